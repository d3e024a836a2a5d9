package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/diagnosis"
)

type statusFlags struct {
	management connectionFlags
	output     outputFlag

	cluster, selector       string
	allNamespaces, replaced bool
}

func newStatusCommand() *cobra.Command {
	var f statusFlags
	command := &cobra.Command{
		Use:   "status",
		Short: "List Windows Machines with their state, step, image and age",
		Long: `Status lists the Machines that have a WindowsBootstrapConfig or a WindowsMachine. It reads only the management
cluster, and exits with 0 whatever their state. capw why explains one of them.`,
		Example: `  capw status
  capw status --cluster prod --replaced
  capw status -A -o json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.management.connected(f.run),
	}
	f.management.addTo(command)
	f.output.addTo(command)
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "List only the Machines of this Cluster.")
	flags.StringVarP(&f.selector, "selector", "l", "", "List only the Machines whose labels match, as with kubectl.")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "List the Machines of every namespace.")
	flags.BoolVar(&f.replaced, "replaced", false, "List the failed Machines that were deleted, newest first.")
	completeFlag(command, "cluster", f.management.complete(namesOf(&clusterv1.ClusterList{})))
	command.MarkFlagsMutuallyExclusive("selector", "replaced")
	return command
}

func (f *statusFlags) run(command *cobra.Command, management *connection, _ []string) error {
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	namespace, where := management.namespace, "namespace "+management.namespace
	if f.allNamespaces {
		namespace, where = "", "any namespace"
	}
	var reports []diagnosis.Report
	if f.replaced {
		reports, err = diagnosis.Records(command.Context(), management, namespace)
	} else {
		reports, err = diagnoseAll(command.Context(), management, namespace, selector)
	}
	if err != nil {
		return err
	}
	items := []diagnosis.Report{}
	for _, report := range reports {
		if report.Timeline = nil; cmp.Or(f.cluster, report.Cluster) == report.Cluster {
			items = append(items, report)
		}
	}
	return f.output.print(command, map[string]any{"items": items}, func(out io.Writer) {
		if len(items) == 0 {
			command.PrintErrf("No such Windows Machines in %s.\n", where)
			return
		}
		f.table(out, items)
	})
}

func (f *statusFlags) table(out io.Writer, reports []diagnosis.Report) {
	line := func(namespace string, cells ...string) {
		if f.allNamespaces {
			cells = slices.Insert(cells, 0, namespace)
		}
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		row(out, cells...)
	}
	since := "AGE"
	if f.replaced {
		since = "DELETED"
	}
	line("NAMESPACE", "NAME", "CLUSTER", "NODE", "STATE", "STEP", "REASON", "VERSION", since, "IMAGE")
	for _, r := range reports {
		state, time := string(r.State), r.Created
		if f.replaced {
			time = r.Deleted
		} else if !r.Deleted.IsZero() {
			state = "Deleting"
		}
		line(r.Namespace, r.Name, r.Cluster, r.Node, state, r.Step, r.Reason, r.Version, ageOf(time), r.Image)
	}
}

func ageOf(since metav1.Time) string { return duration.HumanDuration(max(0, time.Since(since.Time))) }

func windowsMachinesIn(ctx context.Context, management *connection, options ...client.ListOption) ([]clusterv1.Machine, error) {
	var list clusterv1.MachineList
	err := management.List(ctx, &list, options...)
	return slices.DeleteFunc(list.Items, func(machine clusterv1.Machine) bool {
		return !diagnosis.HasOurConfig(&machine) && !diagnosis.HasOurInfrastructure(&machine)
	}), err
}

// diagnoseAll takes three requests, however many Machines there are.
func diagnoseAll(ctx context.Context, management *connection, namespace string, selector labels.Selector) ([]diagnosis.Report, error) {
	machines, err := windowsMachinesIn(ctx, management, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
	if err != nil {
		return nil, err
	}
	var (
		configList bootstrapv1.WindowsBootstrapConfigList
		vmList     infrav1.WindowsMachineList
	)
	for _, list := range []client.ObjectList{&configList, &vmList} {
		// Either provider can be installed without the other.
		if err := management.List(ctx, list, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
	}
	configs, vms := byKey(configList.Items), byKey(vmList.Items)

	reports := make([]diagnosis.Report, len(machines))
	for i := range machines {
		machine := &machines[i]
		configKey, vmKey := partsOf(machine)
		reports[i] = *diagnosis.Of(machine, configs[configKey])
		reports[i].Deletion = diagnosis.DeletionOf(machine)
		if vm := vms[vmKey]; vm != nil {
			reports[i].Image, _ = diagnosis.Requested(vm)
		}
	}
	slices.SortFunc(reports, func(a, b diagnosis.Report) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return reports, nil
}

// partsOf returns the keys of a Machine's WindowsBootstrapConfig and WindowsMachine. One that it lacks has no name.
func partsOf(machine *clusterv1.Machine) (config, vm client.ObjectKey) {
	if diagnosis.HasOurConfig(machine) {
		config = client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.Bootstrap.ConfigRef.Name}
	}
	if ref := machine.Spec.InfrastructureRef; ref.Kind == "WindowsMachine" {
		vm = client.ObjectKey{Namespace: machine.Namespace, Name: ref.Name}
	}
	return config, vm
}

func byKey[T any, Object interface {
	*T
	client.Object
}](items []T) map[client.ObjectKey]Object {
	objects := map[client.ObjectKey]Object{}
	for i := range items {
		objects[client.ObjectKeyFromObject(Object(&items[i]))] = &items[i]
	}
	return objects
}
