package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/cli/check"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
)

type checkFlags struct {
	management connectionFlags
	clouds     driverFlags
	output     outputFlag

	file        string
	ownIdentity bool
}

const ownIdentityHelp = "For a pool that uses the manager's identity on AWS or Azure, ask the cloud with the one in your environment."

func newCheckCommand() *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check (-f FILE | POOL)",
		Short: "Check a pool against its cluster and cloud, and create nothing",
		Long: `Check applies the controllers' rules to each Windows MachineDeployment in a file, or to one that has been applied.
Templates, Secrets and ConfigMaps are looked for in the file, and then in the management cluster. The workload cluster
and the cloud are reached from this computer, with the credentials that the controllers would use. So are the
servers that nodes download from, to see that each file is there.

Each check passes, fails with its fix, or is skipped with the reason. Check exits with 2 if one fails. If the
network needs a change, check prints the kubectl commands for it, and what they interrupt.`,
		Example: `  capw check -f win.yaml && kubectl apply -f win.yaml
  capw check win -n prod -o json`,
		Args:              fileOrPool(&f.file),
		ValidArgsFunction: f.management.completeArgument(windowsPoolNames),
		RunE:              f.management.connected(f.run),
	}
	f.management.addTo(command)
	f.clouds.addTo(command)
	f.output.addTo(command)
	command.Flags().StringVarP(&f.file, "filename", "f", "", "The YAML or JSON file to read, or - for standard input.")
	command.Flags().BoolVar(&f.ownIdentity, "own-identity", false, ownIdentityHelp)
	return command
}

func windowsPoolNames(ctx context.Context, management *connection) (names []string, err error) {
	var list clusterv1.MachineDeploymentList
	err = management.List(ctx, &list, client.InNamespace(management.namespace))
	for _, deployment := range list.Items {
		if pool.IsWindows(&deployment) {
			names = append(names, deployment.Name)
		}
	}
	return names, err
}

func (f *checkFlags) run(command *cobra.Command, management *connection, args []string) (err error) {
	checker := &check.Checker{
		Management: management, Namespace: management.namespace, Drivers: new(f.clouds.drivers(f.ownIdentity)),
		Downloads: &http.Client{Timeout: 15 * time.Second},
		Extension: new(siteFinder).extension, Progress: func(work string) { command.PrintErrln(work) },
	}
	if f.file == "" {
		err = checker.Applied(command.Context(), args[0])
	} else {
		err = f.checkFile(command, checker)
	}
	if err != nil {
		return err
	}

	warn(command, checker.Warnings...)
	report := struct {
		Items   []check.Result `json:"items"`
		Changes []check.Change `json:"changes,omitempty"`
	}{checker.Results, checker.Changes}
	err = f.output.print(command, report, func(out io.Writer) {
		row(out, "POOL", "CHECK", "OUTCOME", "MESSAGE")
		for _, result := range checker.Results {
			row(out, cmp.Or(result.Pool, "-"), result.Check, string(result.Outcome), result.Message)
		}
	})
	printChanges(command, checker.Changes)
	summary := fmt.Sprintf("%d passed, %d failed, %d skipped", checker.Count(check.Pass), checker.Count(check.Fail), checker.Count(check.Skipped))
	if err == nil && checker.Count(check.Fail) > 0 {
		return finding{errors.New(summary)}
	}
	command.PrintErrln(summary)
	return err
}

func (f *checkFlags) checkFile(command *cobra.Command, checker *check.Checker) error {
	file, err := f.management.readFile(command, f.file)
	if err != nil {
		return err
	}
	return checker.File(command.Context(), file)
}
