// Command verifyapi fails if a checkout breaks a field, a command or a flag of a release, and its changelog has no
// upgrade step for that. Its arguments are the two folders, each with its programs in bin.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("Usage: verifyapi RELEASE CHECKOUT; make verify-api runs it")
	}
	tree := func(folder string) version {
		return version{os.DirFS(folder), func(command []string) (string, error) { return runProgram(context.Background(), folder, command) }}
	}
	release := filepath.Base(flag.Arg(0))
	if err := verify(release, tree(flag.Arg(0)), tree(flag.Arg(1))); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Each field, command and flag of %s still works, or has an upgrade step.\n", release)
}

// version is a release, or the checkout.
type version struct {
	files fs.FS
	// run returns what one of its programs prints for a command line.
	run func(command []string) (string, error)
}

// breaks has, by the name that an upgrade step must give, what no longer works as it did.
type breaks map[string][]string

func (b breaks) add(name, format string, args ...any) {
	if change := fmt.Sprintf(format, args...); !slices.Contains(b[name], change) {
		b[name] = append(b[name], change)
	}
}

func verify(release string, before, now version) error {
	found := breaks{}
	changelog, err := fs.ReadFile(now.files, "CHANGELOG.md")
	if err := errors.Join(err, found.compareKinds(before.files, now.files), found.comparePrograms(before, now)); err != nil {
		return err
	}
	named, err := namedInSteps(string(changelog), release)
	if err != nil {
		return err
	}
	var lines []string
	for name, changes := range found {
		if !slices.Contains(named, name) {
			lines = append(lines, fmt.Sprintf("- `%s`: %s", name, strings.Join(slices.Sorted(slices.Values(changes)), "; ")))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	return fmt.Errorf("these work in %s, and would break:\n\n%s\n\nKeep each working. Or else start an item under %q in CHANGELOG.md with its name, as above, and say there what a user must do",
		release, strings.Join(lines, "\n"), stepsHeading)
}
