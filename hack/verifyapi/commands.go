package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// command is what a help text promises.
type command struct {
	aliases, below []string
	// What its usage does not put in brackets is required.
	requiredFlags     []string
	requiredArguments int
	flags             map[string]option
}

// option is a flag.
type option struct{ short, kind, byDefault string }

func runProgram(ctx context.Context, folder string, path []string) (string, error) {
	process := exec.CommandContext(ctx, filepath.Join(folder, "bin", path[0]), path[1:]...)
	// A default must not show the caller's environment.
	process.Env = []string{"HOME=~"}
	output, err := process.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", process, err, output)
	}
	return string(output), nil
}

var (
	flagLine     = regexp.MustCompile(`(?m)^ {2}(?:-(\w), | {4})--([\w-]+)(?: (\S+))?(?: {2,}(.*(?:\n {8,}\S.*)*))?$`)
	defaultValue = regexp.MustCompile(`(?s)\(default (.*)\)$`)
	optional     = regexp.MustCompile(`\[[^\]]*\]`)
	flagInUsage  = regexp.MustCompile(`(--?[\w-]+)(?: [A-Z]\S*)?`)
	flagInDocs   = regexp.MustCompile(`--([\w-]+)`)
)

func parseHelp(help string, depth int) command {
	section := func(heading string) string {
		_, text, _ := strings.Cut("\n"+help, "\n"+heading+":\n")
		text, _, _ = strings.Cut(text, "\n\n")
		return text
	}
	c := command{aliases: strings.Fields(strings.ReplaceAll(section("Aliases"), ",", " ")), flags: map[string]option{}}
	for line := range strings.Lines(section("Available Commands")) {
		// That one is cobra's own.
		if name := strings.Fields(line)[0]; name != "help" {
			c.below = append(c.below, name)
		}
	}
	usage, _, _ := strings.Cut(optional.ReplaceAllString(section("Usage"), ""), "\n")
	usage = strings.Join(strings.Fields(usage)[min(depth, len(strings.Fields(usage))):], " ")
	for _, match := range flagInUsage.FindAllStringSubmatch(usage, -1) {
		c.requiredFlags = append(c.requiredFlags, match[1])
	}
	c.requiredArguments = len(strings.Fields(flagInUsage.ReplaceAllString(usage, "")))
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		f := option{short: match[1], kind: match[3]}
		if value := defaultValue.FindStringSubmatch(match[4]); value != nil {
			f.byDefault = value[1]
		}
		c.flags[match[2]] = f
	}
	return c
}

func (v version) describe(path []string) (command, error) {
	help, err := v.run(slices.Concat(path, []string{"--help"}))
	c := parseHelp(help, len(path))
	if err != nil || path[0] != "capw" {
		return c, err
	}
	// Help does not show which flags are marked as required. Completion offers those alone, if there are any.
	offered, err := v.run(slices.Concat([]string{path[0], "__completeNoDesc"}, path[1:], []string{"--"}))
	if marked := strings.Fields(offered); !slices.Contains(marked, "--help") {
		c.requiredFlags = append(c.requiredFlags, slices.DeleteFunc(marked, func(word string) bool { return !strings.HasPrefix(word, "--") })...)
	}
	return c, err
}

func (b breaks) comparePrograms(before, now version) error {
	documented, err := flagsInDocs(before.files)
	all := func(string) bool { return true }
	// Most of the manager's flags are its libraries'.
	return errors.Join(err, b.compareCommand(before, now, []string{"capw"}, all), b.compareCommand(before, now, []string{"capw-hub"}, all),
		b.compareCommand(before, now, []string{"manager"}, func(name string) bool { return documented[name] }))
}

func flagsInDocs(files fs.FS) (map[string]bool, error) {
	names := map[string]bool{}
	return names, fs.WalkDir(files, "docs", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, path)
		for _, match := range flagInDocs.FindAllSubmatch(text, -1) {
			names[string(match[1])] = true
		}
		return err
	})
}

// compareCommand goes down from a command that both versions have.
func (b breaks) compareCommand(before, now version, path []string, isPromised func(flagName string) bool) error {
	old, oldErr := before.describe(path)
	kept, keptErr := now.describe(path)
	if err := errors.Join(oldErr, keptErr); err != nil {
		return err
	}
	name := strings.Join(path, " ")
	if len(old.flags) == 0 {
		return fmt.Errorf("the released %s lists no flag in its help, so there is nothing to compare", name)
	}
	for _, alias := range missing(old.aliases, append(kept.aliases, path[len(path)-1])) {
		b.add(name, "the alias %s is gone", alias)
	}
	for _, required := range missing(kept.requiredFlags, old.requiredFlags) {
		b.add(name+" "+required, "it is now required")
	}
	if kept.requiredArguments > old.requiredArguments {
		b.add(name, "it needs more arguments")
	}
	maps.DeleteFunc(old.flags, func(flagName string, _ option) bool { return !isPromised(flagName) })
	for flagName, f := range old.flags {
		keptFlag, exists := kept.flags[flagName]
		switch flagName = name + " --" + flagName; {
		case !exists:
			b.add(flagName, "the flag is gone")
		case f.short != "" && f.short != keptFlag.short:
			b.add(flagName, "it is no longer -%s", f.short)
		case f.kind != keptFlag.kind:
			b.add(flagName, "its type was %q, and is %q", f.kind, keptFlag.kind)
		case f.byDefault != keptFlag.byDefault:
			b.add(flagName, "its default was (%s), and is (%s)", f.byDefault, keptFlag.byDefault)
		}
	}
	for _, below := range old.below {
		if !slices.Contains(kept.below, below) {
			b.add(name+" "+below, "the command is gone")
		} else if err := b.compareCommand(before, now, append(slices.Clone(path), below), isPromised); err != nil {
			return err
		}
	}
	return nil
}
