package main

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, singular: widget, shortNames: [wd], categories: [all]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [name]
              x-kubernetes-validations: [{rule: has(self.size), message: set size}]
              properties:
                name: {type: string, description: Its name., maxLength: 10, pattern: '^a'}
                size: {type: integer, format: int32, minimum: 1, default: 2}
                colour: {type: string, enum: [red, green]}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                labels: {type: object, additionalProperties: {type: string, maxLength: 63}}
                parts: {type: array, x-kubernetes-list-type: atomic, items: {type: object, properties: {id: {type: string}}}}
`
	noSteps = "# Changelog\n\n## Unreleased\n\n### Upgrade steps\n\n### Changed\n\n## v1\n"
)

// sample is a version in memory, whose help cobra and pflag print.
type sample struct {
	crd, changelog    string
	capw, attach, hub *cobra.Command
	manager           *pflag.FlagSet
}

func newSample() *sample {
	run := func(*cobra.Command, []string) {}
	s := &sample{
		crd: widgets, changelog: noSteps, capw: &cobra.Command{Use: "capw"}, hub: &cobra.Command{Use: "capw-hub", Run: run}, manager: &pflag.FlagSet{},
		attach: &cobra.Command{Use: "attach NAME -f FILE [--edge]", Aliases: []string{"add"}, Run: run},
	}
	s.capw.AddCommand(s.attach, &cobra.Command{Use: "status", Run: run})
	s.attach.Flags().StringP("filename", "f", "", "A file.")
	s.attach.Flags().Bool("edge", false, "More rights.")
	s.attach.Flags().Duration("timeout", time.Minute, "How long\nto wait.")
	s.hub.Flags().String("config", "hub.yaml", "Its file.")
	s.manager.Int("concurrency", 20, "Documented.")
	s.manager.Int("vmodule", 0, "A library's.")
	return s
}

func (s *sample) version() version {
	files := fstest.MapFS{
		"config/a/crd/a_widgets.yaml": {Data: []byte(s.crd)}, "CHANGELOG.md": {Data: []byte(s.changelog)}, "docs/a.md": {Data: []byte("Set `--concurrency`.")},
	}
	return version{files, func(path []string) (string, error) {
		if path[0] == "manager" {
			return "Usage of manager:\n" + s.manager.FlagUsages(), nil
		}
		var help strings.Builder
		root := map[string]*cobra.Command{"capw": s.capw, "capw-hub": s.hub}[path[0]]
		// A program starts anew each time, with no flag set.
		if found, _, _ := root.Find(slices.DeleteFunc(slices.Clone(path[1:]), func(word string) bool { return strings.HasPrefix(word, "__") })); found.Flags().Lookup("help") != nil {
			found.Flag("help").Changed = false
			cobra.CheckErr(found.Flag("help").Value.Set("false"))
		}
		root.SetOut(&help)
		root.SetErr(&help)
		root.SetArgs(path[1:])
		err := root.Execute()
		return help.String(), err
	}}
}

func edit(old, replacement string) func(*sample) {
	return func(s *sample) {
		if !strings.Contains(s.crd, old) {
			panic("the CRD has no " + old)
		}
		s.crd = strings.Replace(s.crd, old, replacement, 1)
	}
}

func check(change func(*sample), changelog string) error {
	now := newSample()
	change(now)
	now.changelog = changelog
	return verify("v1", newSample().version(), now.version())
}

func TestEachBreakNeedsItsStep(t *testing.T) {
	for _, c := range []struct {
		name, says string
		change     func(*sample)
	}{
		{"Widget", "the kind is gone", edit("name: widgets.example.com", "name: gadgets.example.com")},
		{"Widget", "the kind is gone", edit("kind: Widget", "kind: Gadget")},
		{"Widget", "the scope", edit("Namespaced", "Cluster")},
		{"Widget", "kubectl no longer finds it as wd", edit("[wd]", "[wg]")},
		{"Widget", "kubectl no longer finds it as all", edit("[all]", "[]")},
		{"Widget", "version v1 is no longer", edit("name: v1", "name: v2")},
		{"Widget", "version v1 is no longer", edit("served: true", "served: false")},
		{"Widget", "the column Size", edit("name: Size", "name: Bulk")},
		{"Widget", "the subresource status", edit("{status: {}}", "{}")},
		{"Widget.spec.colour", "the field is gone", edit("colour:", "color:")},
		{"Widget.spec.parts.id", "the field is gone", edit("id:", "key:")},
		{"Widget.spec.name", `type was "string"`, edit("name: {type: string", "name: {type: integer")},
		{"Widget.spec.colour", "it is now required", edit("[name]", "[name, colour]")},
		{"Widget.spec.added", "it is now required", edit("[name]", "[name, added]")},
		{"Widget.spec.colour", "enum was", edit("[red, green]", "[red, blue]")},
		{"Widget.spec.name", "enum was not set", edit("maxLength: 10", "maxLength: 10, enum: [a]")},
		{"Widget.spec.name", "pattern was", edit("^a", "^ab")},
		{"Widget.spec.colour", "pattern was not set", edit("enum: [red", "pattern: r, enum: [red")},
		{"Widget.spec.name", "maxLength was 10, and is 9", edit("maxLength: 10", "maxLength: 9")},
		{"Widget.spec.labels", "maxLength was 63", edit("maxLength: 63", "maxLength: 62")},
		{"Widget.spec.labels", "its entries are gone", edit(", additionalProperties: {type: string, maxLength: 63}", "")},
		{"Widget.spec.size", "minimum was 1, and is 2", edit("minimum: 1", "minimum: 2")},
		{"Widget.spec.size", "maximum was not set", edit("minimum: 1", "minimum: 1, maximum: 9")},
		{"Widget.spec.size", "multipleOf", edit("minimum: 1", "minimum: 1, multipleOf: 2")},
		{"Widget.spec.parts", "x-kubernetes-list-type", edit("atomic", "set")},
		{"Widget.spec.free", "x-kubernetes-preserve-unknown-fields", edit(", x-kubernetes-preserve-unknown-fields: true", "")},
		{"Widget.spec.size", "default was 2, and is 3", edit("default: 2", "default: 3")},
		{"Widget.spec.size", "default was 2, and is not set", edit(", default: 2", "")},
		{"Widget.spec", "it has the new or changed rule has(self.name)", edit("has(self.size)", "has(self.name)")},
		{"Widget.spec", "it has the new or changed rule !has(self.size)", edit("has(self.size)", "'!has(self.size) || has(self.colour)'")},
		{"Widget.spec.name", "it has the new or changed rule self == oldSelf", edit("maxLength: 10", "maxLength: 10, x-kubernetes-validations: [{rule: self == oldSelf}]")},

		{"capw attach", "the command is gone", func(s *sample) { s.capw.RemoveCommand(s.attach) }},
		{"capw attach", "the alias add", func(s *sample) { s.attach.Aliases = nil }},
		{"capw attach", "it needs more arguments", func(s *sample) { s.attach.Use = "attach NAME SITE -f FILE" }},
		{"capw attach --edge", "it is now required", func(s *sample) { s.attach.Use = "attach NAME -f FILE --edge" }},
		{"capw attach --timeout", "it is now required", func(s *sample) { cobra.CheckErr(s.attach.MarkFlagRequired("timeout")) }},
		{"capw attach --edge", "the flag is gone", func(s *sample) { s.attach.Flag("edge").Hidden = true }},
		{"capw attach --filename", "it is no longer -f", func(s *sample) { s.attach.Flag("filename").Shorthand = "" }},
		{"capw attach --edge", "its type", func(s *sample) { s.attach.Flag("edge").Value = s.attach.Flag("filename").Value }},
		{"capw attach --timeout", "its default was (1m0s)", func(s *sample) { s.attach.Flag("timeout").DefValue = "2m0s" }},
		{"capw-hub --config", "the flag is gone", func(s *sample) { s.hub.ResetFlags() }},
		{"manager --concurrency", "the flag is gone", func(s *sample) { s.manager.Lookup("concurrency").Hidden = true }},
	} {
		t.Run(c.name+" "+c.says, func(t *testing.T) {
			g, item := NewWithT(t), "- `"+c.name+"`: "
			g.Expect(check(c.change, noSteps)).To(MatchError(ContainSubstring(item + c.says)))
			g.Expect(check(c.change, strings.Replace(noSteps, "steps\n", "steps\n"+item+"Do this.\n", 1))).To(Succeed())
		})
	}
}

func TestWhatOnlyWidensNeedsNoStep(t *testing.T) {
	for name, change := range map[string]func(*sample){
		"nothing":                      func(*sample) {},
		"prose":                        edit("Its name.", "The name."),
		"a rule's message":             edit("set size", "give a size"),
		"no rule":                      edit("[{rule: has(self.size), message: set size}]", "[]"),
		"a new field":                  edit("colour:", "shape: {type: object, required: [x], properties: {x: {type: string}}}\n                colour:"),
		"a rule for a new field":       edit("has(self.size)", "'!has(self.shape) || has(self.colour)'"),
		"no longer required":           edit("[name]", "[]"),
		"required, but with a default": edit("[name]", "[name, size]"),
		"another value":                edit("[red, green]", "[green, blue, red]"),
		"a higher limit":               edit("maxLength: 10", "maxLength: 11"),
		"a lower minimum":              edit("minimum: 1", "minimum: 0"),
		"no pattern":                   edit(", pattern: '^a'", ""),
		"a wider integer":              edit("int32", "int64"),
		"an implied list type":         edit("x-kubernetes-list-type: atomic, ", ""),
		"a new flag":                   func(s *sample) { s.attach.Flags().Bool("rotate", false, "New.") },
		"an optional argument":         func(s *sample) { s.attach.Use = "attach [NAME] [SITE] [-f FILE]" },
		"an undocumented flag":         func(s *sample) { s.manager.Lookup("vmodule").Hidden = true },
	} {
		NewWithT(t).Expect(check(change, noSteps)).To(Succeed(), name)
	}
}

func TestOnlyAStepSinceTheReleaseCounts(t *testing.T) {
	g, remove := NewWithT(t), func(s *sample) { s.capw.RemoveCommand(s.attach) }
	const item = "- `capw attach`: Use capw join.\n"
	for name, changelog := range map[string]string{
		"under another heading": strings.Replace(noSteps, "Changed\n", "Changed\n"+item, 1),
		"of the release":        noSteps + "### Upgrade steps\n" + item,
		"a mention":             "### Upgrade steps\n- Run `capw attach`: it is new.\n## v1\n",
		"no advice":             "### Upgrade steps\n- `capw attach`:\n## v1\n",
		"another name":          "### Upgrade steps\n- `capw attach --edge`: Leave it out.\n## v1\n",
	} {
		g.Expect(check(remove, changelog)).To(MatchError(ContainSubstring("the command is gone")), name)
	}
	g.Expect(check(remove, "### Upgrade steps\n- `capw add`, `capw attach`: Use capw join.\n## v1\n")).To(Succeed())
	g.Expect(check(remove, "### Upgrade steps\n"+item)).To(MatchError(ContainSubstring(`no heading "## v1"`)))
}

func TestOneStepCoversAKindAndItsTemplate(t *testing.T) {
	g, checkout := NewWithT(t), os.DirFS("../..")
	paths, err := fs.Glob(checkout, "config/*/crd/*_*.yaml")
	g.Expect(paths, err).NotTo(BeEmpty())
	renamed := fstest.MapFS{}
	for _, path := range paths {
		text, err := fs.ReadFile(checkout, path)
		g.Expect(err).NotTo(HaveOccurred())
		renamed[path] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(text), " keyName:", " keyPair:"))}
	}
	found := breaks{}
	g.Expect(found.compareKinds(checkout, renamed)).To(Succeed())
	g.Expect(found).To(Equal(breaks{"WindowsMachine.spec.aws.keyName": {"the field is gone"}}))
}
