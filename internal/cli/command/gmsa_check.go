package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/check"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/gmsa"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

type gmsaCheckFlags struct {
	gmsaFlags

	workload            connectionFlags
	account, pluginUser string
}

func newGMSACheckCommand() *cobra.Command {
	var f gmsaCheckFlags
	command := &cobra.Command{
		Use:   "check POOL --account NAME",
		Short: "Check that pods on a pool can run as a gMSA, and create nothing",
		Long: `Check looks for the CRD, the credential spec and the webhooks in the pool's cluster, asks whether the pods'
ServiceAccount may use the spec, and tries a pod in a dry run. It then works out from the directory whether the pool's
nodes, or their plugin's user, may read the account's password. It never reads that password.

Each check passes, fails with its fix, or is skipped with the reason. Check exits with 2 if one fails.`,
		Example: `  capw gmsa check win --account WebApp01 --service-account shop/web --workload-kubeconfig prod.kubeconfig`,
		Args:    oneName("a pool"), ValidArgsFunction: f.management.completeArgument(windowsPoolNames),
		RunE: f.management.connected(f.run),
	}
	f.addTo(command)
	flags := command.Flags()
	flags.StringVar(&f.account, "account", "", "The gMSA.")
	flags.StringVar(&f.pluginUser, "plugin-user", "", "For nodes outside the domain, the user whose login their plugin fetches.")
	flags.StringVar(&f.workload.kubeconfig, "workload-kubeconfig", "", "Your kubeconfig of the pool's cluster. Default: the manager's, which in an attached cluster may read too little.")
	flags.StringVar(&f.workload.context, "workload-context", "", "The context of the pool's cluster, in that kubeconfig or else in the management cluster's.")
	require(command, "account")
	completeFlag(command, "workload-context", f.workload.completeContexts)
	return command
}

func (f *gmsaCheckFlags) workloadConfig(ctx context.Context, management *connection, pool *gmsa.Pool) (*rest.Config, error) {
	if f.workload == (connectionFlags{}) {
		return workload.StoredConfig(ctx, management, client.ObjectKey{Namespace: pool.Namespace, Name: pool.Spec.ClusterName})
	}
	f.workload.kubeconfig = cmp.Or(f.workload.kubeconfig, f.management.kubeconfig)
	return f.workload.loader().ClientConfig()
}

func (f *gmsaCheckFlags) newChecker(command *cobra.Command, management *connection, pool string) (_ *gmsa.Checker, err error) {
	ctx, checker := command.Context(), &gmsa.Checker{PluginUser: f.pluginUser}
	if checker.Use, err = f.use(f.account); err != nil {
		return nil, err
	}
	if checker.Pool, err = gmsa.FindPool(ctx, management, client.ObjectKey{Namespace: management.namespace, Name: pool}); err != nil {
		return nil, err
	}
	if checker.Directory, err = f.access(command); checker.Directory == nil && err == nil {
		checker.IsManagers = true
		checker.Directory, err = checker.Pool.Access(ctx)
	}
	if err != nil {
		return nil, err
	}
	config, err := f.workloadConfig(ctx, management, checker.Pool)
	if err != nil {
		return nil, fmt.Errorf("the workload cluster: %w; check --workload-kubeconfig and --workload-context", err)
	}
	config.Timeout, config.UserAgent = 30*time.Second, "capw"
	checker.Distribution = func(ctx context.Context) (bootstrapv1.Distribution, error) {
		facts, err := workload.DiscoverAt(ctx, config)
		if err != nil {
			return "", err
		}
		return facts.Distribution(), nil
	}
	checker.Workload, err = client.New(config, client.Options{})
	return checker, err
}

func (f *gmsaCheckFlags) run(command *cobra.Command, management *connection, args []string) error {
	checker, err := f.newChecker(command, management, args[0])
	if err != nil {
		return err
	}
	results, err := checker.Run(command.Context())
	if err != nil {
		return err
	}
	err = f.output.print(command, map[string]any{"items": results}, func(out io.Writer) {
		row(out, "CHECK", "OUTCOME", "MESSAGE")
		for _, result := range results {
			row(out, result.Check, string(result.Outcome), result.Message)
		}
	})
	count := (&check.Checker{Results: results}).Count
	summary := fmt.Sprintf("%d passed, %d failed, %d skipped", count(check.Pass), count(check.Fail), count(check.Skipped))
	if err == nil && count(check.Fail) > 0 {
		return finding{errors.New(summary)}
	}
	command.PrintErrln(summary)
	return err
}
