package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// discover completes an input as the controller would.
func discover(command *cobra.Command, kubeconfig, context string, input *windows.Input) error {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}, &clientcmd.ConfigOverrides{CurrentContext: context}).ClientConfig()
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	facts, err := workload.DiscoverAt(command.Context(), config)
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}

	verdict := facts.Check(&input.Spec, input.KubernetesVersion, bootstrapv1.Cluster{APIServer: config.Host})
	facts.CheckServer(command.Context(), verdict)
	if len(verdict.Problems) > 0 {
		return fmt.Errorf("the cluster cannot take this node:\n  %s", strings.Join(verdict.Problems, "\n  "))
	}
	for _, what := range verdict.Unchecked {
		warn(command, "not checked: "+what)
	}
	input.Spec, input.CACert = verdict.Spec, facts.CACert
	return nil
}
