package main

import (
	"fmt"
	"regexp"
	"strings"
)

const stepsHeading = "### Upgrade steps"

// step is an item that starts with names. One that only mentions a command, as most do, does not excuse its removal.
var step = regexp.MustCompile("^- `([^`]+(?:`, `[^`]+)*)`: +\\S")

// namedInSteps returns what the upgrade steps since a release are about.
func namedInSteps(changelog, release string) (names []string, err error) {
	inSteps := false
	for line := range strings.Lines(changelog) {
		switch line = strings.TrimRight(line, " \r\n"); {
		case line == "## "+release:
			return names, nil
		case strings.HasPrefix(line, "#"):
			inSteps = line == stepsHeading
		case inSteps:
			if match := step.FindStringSubmatch(line); match != nil {
				names = append(names, strings.Split(match[1], "`, `")...)
			}
		}
	}
	return nil, fmt.Errorf("CHANGELOG.md has no heading \"## %s\"; add it, below what has changed since that release", release)
}
