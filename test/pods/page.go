package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// page is what the quick start tells its reader to type.
type page struct {
	commands []string
	// clouds has the rows of the table of clouds, by their names in lower case.
	clouds map[string]cloudRow
}

type cloudRow struct {
	secretKeys []string
	vm         string
}

var (
	codeBlock    = regexp.MustCompile("(?ms)^([ \t]*)```(\\w*)\n(.*?)^[ \t]*```$")
	hereDocument = regexp.MustCompile(`<<['"]?(\w+)`)
	tableRow     = regexp.MustCompile("(?m)^\\| \\[(\\w+)\\][^|]*\\| `([^|]*)` \\|[^|]*\\| `([^|]*)` \\|$")
)

func readPage() (*page, error) {
	text, err := os.ReadFile(filepath.Join(tools.Root(), "docs", "quick-start.md"))
	if err != nil {
		return nil, err
	}
	return parsePage(string(text))
}

func parsePage(text string) (*page, error) {
	p := &page{clouds: map[string]cloudRow{}}
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		if block[1] != "" || block[2] != "sh" {
			return nil, fmt.Errorf("the quick start has a block that would not be run; start it with ```sh and no indent:\n%s", block[0])
		}
		var command, end string
		for line := range strings.Lines(block[3]) {
			command += line
			if match := hereDocument.FindStringSubmatch(line); match != nil && end == "" {
				end = match[1] + "\n"
			} else if line == end {
				end = ""
			}
			if end == "" && !strings.HasSuffix(line, "\\\n") && strings.TrimSpace(command) != "" {
				p.commands, command = append(p.commands, strings.TrimSpace(command)), ""
			}
		}
		if strings.TrimSpace(command) != "" {
			return nil, fmt.Errorf("the quick start has a command without an end:\n%s", command)
		}
	}
	for _, row := range tableRow.FindAllStringSubmatch(text, -1) {
		p.clouds[strings.ToLower(row[1])] = cloudRow{secretKeys: strings.Split(row[2], "`, `"), vm: row[3]}
	}
	return p, nil
}
