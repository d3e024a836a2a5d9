package command

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capw-project/cluster-api-provider-windows/internal/cli/change"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
)

type diffFlags struct {
	management connectionFlags
	output     outputFlag

	file string
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff (-f FILE | OLD NEW)",
		Short: "Show what a change would do to a pool, and change nothing",
		Long: `Diff compares a file with the management cluster, or two files with each other and no cluster. For each Windows pool it
shows the changed fields, the changed files and steps on a node, and how many Machines would be replaced. It says so if a
change would reach only new Machines. No Secret's value is shown.

It exits with 0 if nothing would change, and with 2 if something would.`,
		Example: `  capw diff -f win.yaml
  git show HEAD:win.yaml | capw diff - win.yaml`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != map[bool]int{true: 2, false: 0}[f.file == ""] {
				return fmt.Errorf("give either a file with -f, or an old and a new file; see %s --help", command.CommandPath())
			} else if len(args) == 2 && args[0] == "-" && args[1] == "-" {
				return errors.New("only one of the two files can be standard input; name the other")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if f.file == "" {
				return f.compareFiles(command, args)
			}
			return f.management.connected(f.compareWithCluster)(command, args)
		},
	}
	f.management.addTo(command)
	f.output.addTo(command)
	command.Flags().StringVarP(&f.file, "filename", "f", "", "The YAML or JSON file to compare with the cluster, or - for standard input.")
	return command
}

func newExtension() change.Extension { return new(siteFinder).extension }

func (c *connection) comparer() *change.Comparer {
	return &change.Comparer{Management: c, Discover: c.discover, Namespace: c.namespace, NewExtension: newExtension}
}

func (f *diffFlags) compareFiles(command *cobra.Command, names []string) (err error) {
	var files [2]*manifest.File
	for i, name := range names {
		if files[i], err = manifest.Read(name, command.InOrStdin()); err != nil {
			return err
		}
	}
	report, err := (&change.Comparer{Namespace: f.management.namespace, NewExtension: newExtension}).Files(command.Context(), files[0], files[1])
	if err != nil {
		return err
	}
	return f.finish(command, report)
}

func (f *diffFlags) compareWithCluster(command *cobra.Command, management *connection, _ []string) error {
	file, err := f.management.readFile(command, f.file)
	if err != nil {
		return err
	}
	report, err := management.comparer().WithCluster(command.Context(), file)
	if err != nil {
		return err
	}
	return f.finish(command, report)
}

func (f *diffFlags) finish(command *cobra.Command, report *change.Report) error {
	if err := f.output.printReport(command, report); err != nil || !report.Changed {
		return err
	}
	return finding{errors.New("there are changes")}
}

// printReport goes round the columns, which would take a file's tabs for their own.
func (o *outputFlag) printReport(command *cobra.Command, report *change.Report) error {
	if *o == "" {
		return report.Write(command.OutOrStdout())
	}
	return o.print(command, report, nil)
}

// readFile refuses objects of another namespace than --namespace, as kubectl does.
func (f *connectionFlags) readFile(command *cobra.Command, name string) (*manifest.File, error) {
	file, err := manifest.Read(name, command.InOrStdin())
	if err != nil {
		return nil, err
	}
	for _, object := range file.Objects {
		if own := object.GetNamespace(); f.namespace != "" && own != "" && f.namespace != own {
			return nil, fmt.Errorf("%s: the namespace is %s, but --namespace is %s; remove one of the two", object.Where("metadata.namespace"), own, f.namespace)
		}
	}
	return file, nil
}
