package change

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/layout"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
)

const (
	// Comparing lines takes up to the square of their number.
	mostLinesCompared = 3000
	mostLinesShown    = 100
	longestLine       = 240
)

func verbFor(was, is bool) Verb {
	switch {
	case !was:
		return Added
	case !is:
		return Removed
	default:
		return Changed
	}
}

func changedFiles(before, after *plan.Plan) (parts []Part) {
	old, now := filesOf(before), filesOf(after)
	for _, path := range union(old, now) {
		from, was := old[path]
		to, is := now[path]
		if was == is && bytes.Equal(from.Content(), to.Content()) {
			continue
		}
		part := Part{Name: path, Change: verbFor(was, is)}
		switch {
		// The runner of hooks is the same for all.
		case !is, strings.HasSuffix(path, `\run-hook.ps1`):
		case from.Secret || to.Secret:
			part.Lines = []string{hidden}
		case isStandIn(from.Content()) || isStandIn(to.Content()):
			part.Lines = []string{"(its content is not known)"}
		default:
			part.Lines = changedLines(from.Content(), to.Content())
		}
		parts = append(parts, part)
	}
	return parts
}

func filesOf(p *plan.Plan) map[string]plan.File {
	files := map[string]plan.File{}
	for _, file := range p.Files() {
		files[file.Path] = file
	}
	for _, file := range p.Enclosures {
		file.Secret = true
		files[layout.CAPWFolder+`\`+file.Path] = file
	}
	return files
}

func changedLines(before, after []byte) (lines []string) {
	if !utf8.Valid(before) || !utf8.Valid(after) || bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0 {
		return []string{"(not text)"}
	}
	old, now := slices.Collect(strings.Lines(masked(string(before)))), slices.Collect(strings.Lines(masked(string(after))))
	if max(len(old), len(now)) > mostLinesCompared {
		return []string{fmt.Sprintf("(more than %d lines)", mostLinesCompared)}
	}
	add := func(mark string, some []string) {
		for _, line := range some {
			lines = append(lines, mark+text.Cut(strings.TrimSuffix(line, "\n"), longestLine))
		}
	}
	const context = 1
	for i, group := range difflib.NewMatcher(old, now).GetGroupedOpCodes(context) {
		if i > 0 {
			lines = append(lines, "...")
		}
		for _, op := range group {
			if op.Tag == 'e' {
				add("  ", old[op.I1:op.I2])
			} else {
				add("- ", old[op.I1:op.I2])
				add("+ ", now[op.J1:op.J2])
			}
		}
	}
	if more := len(lines) - mostLinesShown; more > 0 {
		return append(lines[:mostLinesShown], fmt.Sprintf("(%d more lines)", more))
	} else if len(lines) == 0 && len(before)+len(after) > 0 {
		return []string{"(only in a hidden value, the line ends, or other characters that do not print)"}
	}
	return lines
}

// settingsStep stands for what a plan says of all its steps.
const settingsStep = "(all)"

func changedSteps(before, after *plan.Plan) (parts []Part) {
	oldOrder, old := stepsOf(before)
	newOrder, now := stepsOf(after)
	for _, name := range slices.Concat(newOrder, slices.DeleteFunc(slices.Clone(oldOrder), func(name string) bool { return now[name] != nil })) {
		part := Part{Name: name, Change: verbFor(old[name] != nil, now[name] != nil)}
		if part.Change == Changed {
			for _, field := range changedFields("", old[name], now[name]) {
				if name == "proxy-login" {
					field = hide(field)
				}
				part.Lines = append(part.Lines, field.String())
			}
		}
		if part.Change != Changed || len(part.Lines) > 0 {
			parts = append(parts, part)
		}
	}
	oldOrder = slices.DeleteFunc(oldOrder, func(name string) bool { return now[name] == nil })
	newOrder = slices.DeleteFunc(newOrder, func(name string) bool { return old[name] == nil })
	for i, name := range newOrder {
		if name != oldOrder[i] {
			parts = append(parts, Part{Name: name, Change: Changed, Lines: []string{"now runs after " + newOrder[i-1]}})
		}
	}
	return parts
}

// stepsOf returns each step's parameters.
func stepsOf(p *plan.Plan) (order []string, steps map[string]map[string]any) {
	order = []string{settingsStep}
	steps = map[string]map[string]any{settingsStep: {"deadlineSeconds": p.Deadline, "logMaxBytes": p.Logs.MaxBytes, "logMaxFiles": p.Logs.MaxFiles}}
	for _, step := range p.Steps {
		with := map[string]any{}
		// The plan is made to be JSON.
		_ = convert(step.Do, &with)
		dropFiles(with)
		if step.Name == "download" {
			for _, artifact := range p.Artifacts {
				with[artifact.Name] = map[string]any{"url": artifact.Source, "sha256": artifact.SHA256}
			}
		}
		order, steps[step.Name] = append(order, step.Name), with
	}
	return order, steps
}

// dropFiles takes out those that a step has among its parameters, such as a config for older runtimes. They repeat its own files.
func dropFiles(with map[string]any) {
	delete(with, "files")
	for _, value := range with {
		if inner, isMap := value.(map[string]any); isMap {
			dropFiles(inner)
		}
	}
}
