package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
)

type rollFlags struct {
	management connectionFlags
	output     outputFlag

	file   string
	dryRun bool
}

func newRollCommand() *cobra.Command {
	var f rollFlags
	command := &cobra.Command{
		Use:   "roll POOL [-f FILE]",
		Short: "Replace a pool's Machines, as they are or with a change",
		Long: `Roll has Cluster API replace all of a pool's Machines, by the pool's own strategy. The new ones get what its Secrets and
ConfigMaps hold now. Roll says whether they may also get a newer image.

With -f, it shows the file's difference as capw diff does, stores each edited template under a new name, and points the pool
at it. It also applies the file's MachineDeployment, its MachineHealthCheck of the same name, and the Secrets and ConfigMaps
that its templates name. Machines are then replaced only if the change would not reach them otherwise, or some are outdated.

Roll does not wait for the rollout. It changes nothing if the pool is paused, or if its new Machines could not join.`,
		Example: `  capw roll win
  capw roll win -f win.yaml`,
		Args:              oneName("the pool"),
		ValidArgsFunction: f.management.completeArgument(windowsPoolNames),
		RunE:              f.management.connected(f.run),
	}
	f.management.addTo(command)
	f.output.addTo(command)
	command.Flags().StringVarP(&f.file, "filename", "f", "", "The YAML or JSON file with the edited objects, or - for standard input.")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "Show what would happen, and change nothing.")
	return command
}

func (f *rollFlags) run(command *cobra.Command, management *connection, args []string) (err error) {
	var file *manifest.File
	if f.file != "" {
		if file, err = f.management.readFile(command, f.file); err != nil {
			return err
		}
	} else if command.Flags().Changed("filename") {
		// An unset variable must not replace every Machine.
		return errors.New("-f: the file's name is empty; give one, or leave the flag out to roll the pool as it is")
	}
	roll, err := management.comparer().PlanRoll(command.Context(), args[0], file)
	if err != nil {
		return err
	}
	if err := errors.Join(f.output.printReport(command, roll.Report), roll.Refusal()); err != nil || f.dryRun || !roll.Report.Changed {
		return err
	}
	if err := roll.Apply(command.Context(), func(done string) { command.PrintErrln(text.Line(done)) }); err != nil {
		return err
	}
	if roll.Begins() {
		command.PrintErrf("The rollout has begun. Follow it with:\n  %s\n", again(command, "capw status "+args[0], "namespace"))
	} else {
		command.PrintErrln("Applied the change.")
	}
	return nil
}
