// Package change says what a change to a pool would do to its Machines and nodes, and carries it out by a rollout.
package change

import (
	"fmt"
	"io"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
)

// Report is the result of a comparison. Its JSON is printed, so fields may be added and not changed.
type Report struct {
	Changed bool `json:"changed"`
	// Objects are the changed ones that are no pool's MachineDeployment or template.
	Objects []Object `json:"objects,omitempty"`
	Pools   []*Pool  `json:"pools,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Verb is what happens to an object, a file or a step.
type Verb string

// The verbs.
const (
	Added   Verb = "added"
	Removed Verb = "removed"
	Changed Verb = "changed"
)

// Object is one that differs. Only a changed one has fields.
type Object struct {
	Kind   string  `json:"kind"`
	Name   string  `json:"name"`
	Change Verb    `json:"change"`
	Fields []Field `json:"fields,omitempty"`
}

// Field has its values as people would read them. One that is not set is empty.
type Field struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// Part is a file or a step of the node.
type Part struct {
	Name   string `json:"name"`
	Change Verb   `json:"change"`
	// Lines say how it differs.
	Lines []string `json:"lines,omitempty"`
}

// Pool is what a change does to one MachineDeployment.
type Pool struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Changed   bool     `json:"changed"`
	Objects   []Object `json:"objects,omitempty"`
	Files     []Part   `json:"files,omitempty"`
	Steps     []Part   `json:"steps,omitempty"`

	// Machines are those that the pool has now. It is nil if files do not tell, and Replaced is then zero.
	Machines *int `json:"machines,omitempty"`
	Replaced int  `json:"replaced"`
	// Rolls says that the change starts a rollout, and OnlyNewMachines that the Machines that exist never get it.
	Rolls           bool     `json:"rolls"`
	OnlyNewMachines bool     `json:"onlyNewMachines"`
	Summary         string   `json:"summary"`
	Notes           []string `json:"notes,omitempty"`
	// Problems would keep the new Machines from coming.
	Problems []string `json:"problems,omitempty"`
}

func (p *Pool) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Pool) problem(format string, args ...any) {
	p.Problems = append(p.Problems, masked(fmt.Sprintf(format, args...)))
}

// Write prints the report for people.
func (r *Report) Write(out io.Writer) error {
	var all strings.Builder
	line := func(depth int, words ...string) {
		all.WriteString(strings.Repeat("  ", depth) + text.Line(strings.Join(words, " ")) + "\n")
	}
	objects := func(depth int, objects []Object) {
		for _, object := range objects {
			line(depth, object.Kind, object.Name+":", string(object.Change))
			for _, field := range object.Fields {
				line(depth+1, field.String())
			}
		}
	}
	objects(0, r.Objects)
	for _, pool := range r.Pools {
		if all.Len() > 0 {
			line(0)
		}
		line(0, "Pool", pool.Name)
		objects(1, pool.Objects)
		for kind, parts := range [][]Part{pool.Files, pool.Steps} {
			for _, part := range parts {
				line(1, []string{"File", "Step"}[kind], part.Name+":", string(part.Change))
				for _, detail := range part.Lines {
					line(2, detail)
				}
			}
		}
		line(1, pool.Summary)
		for _, note := range pool.Notes {
			line(1, note)
		}
		for _, problem := range pool.Problems {
			line(1, "Problem:", problem)
		}
	}
	for _, note := range r.Notes {
		line(0, note)
	}
	if all.Len() == 0 {
		line(0, "No change.")
	}
	_, err := io.WriteString(out, all.String())
	return err
}

func (f Field) String() string {
	switch {
	case f.From == "":
		return "+ " + f.Path + ": " + f.To
	case f.To == "":
		return "- " + f.Path + ": " + f.From
	default:
		return "~ " + f.Path + ": " + f.From + " -> " + f.To
	}
}
