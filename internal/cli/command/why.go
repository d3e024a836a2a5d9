package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/diagnosis"
)

func newWhyCommand() *cobra.Command {
	var (
		flags  connectionFlags
		output outputFlag
	)
	command := &cobra.Command{
		Use:   "why MACHINE|POOL",
		Short: "Show a Machine's timeline, and why it or a pool has not joined",
		Long: `Why shows what happened to a Machine, from its VM through each step and certificate to its Node, with the cause of a
failure and the end of the node's log. For a Machine that is being deleted it shows what that waits for, such as a
disruption budget. MACHINE may also be the name of its Node, or of a failed Machine that has been deleted.

For a pool it lists the Machines, and explains one for each reason that keeps some from working.

It exits with 2 if a Machine is Blocked, NeverRan, Failed or Unhealthy, or has failed a health check.`,
		Example: `  capw why win-7d9f4-x2k8p
  capw why win
  capw why win-7d9f4-x2k8p -o json | jq -r .logTail`,
		Args:              oneName("a Machine, its Node or a pool"),
		ValidArgsFunction: flags.completeArgument(explainableNames),
		RunE: flags.connected(func(command *cobra.Command, management *connection, args []string) error {
			finder := &diagnosis.Finder{Management: management, Namespace: management.namespace, Warn: warner(command)}
			report, err := finder.Machine(command.Context(), args[0])
			if _, isUnknown := errors.AsType[*diagnosis.UnknownError](err); isUnknown {
				return explainPool(command, finder, output, args[0])
			} else if err != nil {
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

func explainableNames(ctx context.Context, management *connection) ([]string, error) {
	machines, machinesErr := (&diagnosis.Finder{Management: management, Namespace: management.namespace}).Names(ctx)
	pools, err := windowsPoolNames(ctx, management)
	return append(machines, pools...), errors.Join(machinesErr, err)
}

func explainPool(command *cobra.Command, finder *diagnosis.Finder, output outputFlag, name string) error {
	p, err := finder.Pool(command.Context(), name)
	if err != nil {
		return err
	}
	if err := output.print(command, p, func(out io.Writer) { writePool(out, p) }); err != nil {
		return err
	}
	failed := slices.DeleteFunc(slices.Clone(p.Items), func(r diagnosis.Report) bool { return !r.NeedsAttention() })
	if len(failed) > 0 {
		return finding{fmt.Errorf("%s: %d of %d Machines need attention", name, len(failed), len(p.Items))}
	}
	return nil
}

func writePool(out io.Writer, p *diagnosis.PoolReport) {
	if len(p.Items) == 0 {
		row(out, "Pool "+p.Pool+" has no Machines.")
	} else {
		machineTable{}.write(out, p.Items)
	}
	if p.Scaling != "" {
		row(out, "\n"+p.Scaling)
	}
	if len(p.Replaced) > 0 {
		row(out, "\nFailed and deleted; capw why explains each:")
		machineTable{replaced: true}.write(out, p.Replaced)
	}
	for _, report := range p.Items {
		if len(report.Timeline) > 0 {
			row(out)
			writeReport(out, &report)
		}
	}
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
	if r.Paused != "" {
		fields = append(fields, [2]string{"Paused", r.Paused + "; nothing goes on, and the state is from before the pause"})
	}
	if r.Outdated != "" {
		fields = append(fields, [2]string{"Outdated", r.Outdated})
	}
	if len(r.Kept) > 0 {
		fields = append(fields, [2]string{"Kept", strings.Join(r.Kept, ", ") + "; see capw logs " + r.Name})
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
	console := r.Console
	if strings.Contains(r.Cause, console) {
		console = ""
	}
	for _, section := range [][2]string{{heading, r.Cause}, {"On the console", console}, {"End of the log", r.LogTail}, {"Deletion", r.Deletion}} {
		if text := strings.TrimRight(section[1], "\n"); text != "" {
			row(out, "\n"+section[0]+":\n  "+strings.NewReplacer("\n", "\n  ", "\t", "    ").Replace(text))
		}
	}
}
