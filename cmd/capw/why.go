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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/diagnosis"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

func newWhyCommand() *cobra.Command {
	var (
		flags  connectionFlags
		output outputFlag
	)
	command := &cobra.Command{
		Use:   "why MACHINE",
		Short: "Show a Machine's timeline, and why it has not joined",
		Long: `Why shows what happened to a Machine, from its VM through each step and certificate to its Node, with the cause of a
failure and the end of the node's log. For a Machine that is being deleted it shows what that waits for, such as a
disruption budget. MACHINE may also be the name of its Node, or of a failed Machine that has been deleted.

It exits with 2 if the Machine is Blocked, NeverRan, Failed or Unhealthy, or has failed a health check.`,
		Example: `  capw why win-7d9f4-x2k8p
  capw why win-7d9f4-x2k8p -o json | jq -r .logTail`,
		Args:              oneName("a Machine or its Node"),
		ValidArgsFunction: flags.completeArgument(explainableNames),
		RunE: flags.connected(func(command *cobra.Command, management *connection, args []string) error {
			report, err := findReport(command, management, args[0])
			if err != nil {
				return err
			}
			if err := output.print(command, report, func(out io.Writer) { writeReport(out, report) }); err != nil || !report.NeedsAttention() {
				return err
			}
			return finding{fmt.Errorf("%s: %s", report.Name, strings.TrimSpace(string(report.State)+" "+report.Reason))}
		}),
	}
	flags.addTo(command)
	output.addTo(command)
	return command
}

func explainableNames(ctx context.Context, management *connection) (names []string, err error) {
	machines, err := windowsMachinesIn(ctx, management, client.InNamespace(management.namespace))
	if err != nil {
		return nil, err
	}
	for _, machine := range machines {
		names = append(names, machine.Name)
	}
	records, err := diagnosis.Records(ctx, management, management.namespace)
	for _, record := range records {
		names = append(names, record.Name)
	}
	return names, err
}

func findReport(command *cobra.Command, management *connection, name string) (*diagnosis.Report, error) {
	ctx := command.Context()
	machines, err := windowsMachinesIn(ctx, management, client.InNamespace(management.namespace))
	if err != nil {
		return nil, err
	}
	found := slices.IndexFunc(machines, func(machine clusterv1.Machine) bool { return machine.Name == name })
	if found < 0 {
		found = slices.IndexFunc(machines, func(machine clusterv1.Machine) bool { return machine.Status.NodeRef.Name == name })
		if found >= 0 && slices.ContainsFunc(machines[found+1:], func(machine clusterv1.Machine) bool { return machine.Status.NodeRef.Name == name }) {
			return nil, fmt.Errorf("several Machines have a Node %s; name the Machine, which capw status shows", name)
		}
	}
	var deletion string
	if found >= 0 {
		if machines[found].DeletionTimestamp.IsZero() {
			return investigate(command, management, &machines[found])
		}
		deletion = diagnosis.DeletionOf(&machines[found])
	}

	// The record was made before the deletion took the evidence away.
	records, err := diagnosis.Records(ctx, management, management.namespace)
	for _, record := range records {
		if (record.Name == name || record.Node == name) && (found < 0 || record.Created.Equal(&machines[found].CreationTimestamp)) {
			record.Deletion = deletion
			return &record, nil
		}
	}
	if found >= 0 {
		return investigate(command, management, &machines[found])
	}
	return nil, cmp.Or(err, fmt.Errorf("namespace %s has no Windows Machine %s, and no record of its failure; see capw status -A, and capw status --replaced", management.namespace, name))
}

// investigate does without what it cannot read, and says so: a broken cluster is when it is needed.
func investigate(command *cobra.Command, management *connection, machine *clusterv1.Machine) (*diagnosis.Report, error) {
	ctx, evidence := command.Context(), &diagnosis.Evidence{Machine: machine}
	var (
		config bootstrapv1.WindowsBootstrapConfig
		vm     infrav1.WindowsMachine
	)
	configKey, vmKey := partsOf(machine)
	for object, key := range map[client.Object]client.ObjectKey{&config: configKey, &vm: vmKey} {
		if key.Name == "" {
			continue
		}
		if err := management.Get(ctx, key, object); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	if config.UID != "" {
		evidence.Config = &config
	}
	report := diagnosis.Of(machine, evidence.Config)
	report.Deletion = diagnosis.DeletionOf(machine)
	image, requested := diagnosis.Requested(&vm)
	report.Image, evidence.VMRequested = cmp.Or(image, report.Image), requested

	var err error
	if evidence.Warnings, err = warningsAbout(ctx, management, machine.UID, config.UID, vm.UID); err != nil {
		warn(command, "events are left out: "+err.Error())
	}
	if machine.Spec.Bootstrap.DataSecretName != nil {
		cluster, err := workload.StoredConfig(ctx, management, client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.ClusterName})
		if err == nil {
			evidence.Traces, err = workload.FindTraces(ctx, cluster, configKey, report.Node)
		}
		if err != nil {
			warn(command, "certificate requests and the Node are left out: "+err.Error())
		}
	}
	report.Timeline = evidence.Timeline(report.Reason)
	return report, nil
}

// warningsAbout returns each warning once, though it may be on several of the objects.
func warningsAbout(ctx context.Context, management *connection, uids ...types.UID) (warnings []corev1.Event, err error) {
	for _, uid := range slices.DeleteFunc(uids, func(uid types.UID) bool { return uid == "" }) {
		var events corev1.EventList
		fields := client.MatchingFields{"involvedObject.uid": string(uid), "type": corev1.EventTypeWarning}
		if err := management.List(ctx, &events, client.InNamespace(management.namespace), fields); err != nil {
			return nil, err
		}
		for _, event := range events.Items {
			if !slices.ContainsFunc(warnings, func(seen corev1.Event) bool { return seen.Reason == event.Reason && seen.Message == event.Message }) {
				warnings = append(warnings, event)
			}
		}
	}
	return warnings, nil
}

var stateMeanings = map[diagnosis.State]string{
	diagnosis.Pending:   "there is no VM yet",
	diagnosis.Blocked:   "no VM is made until the cause is fixed",
	diagnosis.Booting:   "the VM exists, and the script has not reported yet",
	diagnosis.NeverRan:  "the script never ran, or never reached the API server",
	diagnosis.Running:   "the script is still running",
	diagnosis.Failed:    "the node did not finish joining",
	diagnosis.Joined:    "the bootstrap is done",
	diagnosis.Unhealthy: "the bootstrap was done, but the node is not working",
}

func writeReport(out io.Writer, r *diagnosis.Report) {
	stamp := func(t metav1.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(time.RFC3339)
	}
	fields := [][2]string{
		{"Machine", r.Namespace + "/" + r.Name}, {"Cluster", r.Cluster}, {"Node", r.Node}, {"Image", r.Image}, {"Deleted", stamp(r.Deleted)},
		{"State", string(r.State) + ": " + stateMeanings[r.State]}, {"Step", r.Step}, {"Reason", r.Reason}, {"Health check", r.HealthCheck},
	}
	if r.Deleted.IsZero() {
		fields = append(fields, [2]string{"Deadline", stamp(r.Deadline)})
	}
	for _, field := range fields {
		if field[1] != "" {
			row(out, field[0]+":", field[1])
		}
	}

	row(out, "\nTIME", "TOOK", "OF", "WHAT")
	for _, entry := range r.Timeline {
		var took string
		if entry.Seconds != nil {
			took = (time.Duration(*entry.Seconds) * time.Second).String()
		}
		row(out, stamp(entry.Time), took, entry.Of, entry.What)
	}
	heading := "Now"
	if r.NeedsAttention() {
		heading = "Cause"
	}
	for _, section := range [][2]string{{heading, r.Cause}, {"End of the log", r.LogTail}, {"Deletion", r.Deletion}} {
		if text := strings.TrimRight(section[1], "\n"); text != "" {
			row(out, "\n"+section[0]+":\n  "+strings.NewReplacer("\n", "\n  ", "\t", "    ").Replace(text))
		}
	}
}
