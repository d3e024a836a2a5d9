package command

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/patching"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
)

const longestSoak = 7 * 24 * time.Hour

type patchFlags struct {
	management connectionFlags
	output     outputFlag

	request plan.Request
	soak    time.Duration
	wait    bool
}

func newPatchCommand() *cobra.Command {
	return group("patch", "Move a pool to its newest image after a canary, or back", newPatchStartCommand(), newPatchStatusCommand(), newPatchHaltCommand(), newPatchRollbackCommand())
}

// complete gives a command of capw patch what all of them have.
func (f *patchFlags) complete(command *cobra.Command, run func(*cobra.Command, *connection, *clusterv1.MachineDeployment) error) *cobra.Command {
	command.Args, command.ValidArgsFunction = oneName("a pool"), f.management.completeArgument(windowsPoolNames)
	command.RunE = f.management.connected(func(command *cobra.Command, management *connection, args []string) error {
		deployment, err := pool.Applied(command.Context(), management, client.ObjectKey{Namespace: management.namespace, Name: args[0]})
		if err != nil {
			return err
		}
		return run(command, management, deployment)
	})
	f.management.addTo(command)
	f.output.addTo(command)
	return command
}

func newPatchStartCommand() *cobra.Command {
	f := &patchFlags{request: plan.Request{Verb: plan.Start}}
	command := f.complete(&cobra.Command{
		Use:   "start POOL",
		Short: "Try the newest image on a canary, and then replace the pool's Machines",
		Long: `Start has the manager try the pool's newest image on a canary, which is an extra Machine. If that works for the whole
soak, the pool's Machines are replaced. If not, the image is rejected. Start waits for no approval, image age or
window, and also goes on with a patch that was halted.

It needs the feature gate PatchPolicies. For a pool without a WindowsPatchPolicy it makes one of the pool's name,
which does nothing unasked. It exits with 2 if the image was rejected, earlier or during --wait.`,
		Example: `  capw patch start win --wait
  capw patch start win --soak 2h`,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if f.soak < 0 || f.soak > longestSoak {
				return fmt.Errorf("--soak: %v is out of range; give from 0s to 168h", f.soak)
			}
			if command.Flags().Changed("soak") {
				f.request.SoakSeconds = new(int32(math.Ceil(f.soak.Seconds())))
			}
			return nil
		},
	}, f.ask)
	flags := command.Flags()
	flags.DurationVar(&f.soak, "soak", 0, "How long the canary must work, such as 90s or 2h. Default: the policy's, or 30m.")
	flags.BoolVar(&f.wait, "wait", false, "Show the progress until the end. Ctrl-C ends only the waiting.")
	flags.BoolVar(&f.request.Retry, "retry", false, "Try the newest image even if it was rejected.")
	return command
}

func newPatchHaltCommand() *cobra.Command {
	f := &patchFlags{request: plan.Request{Verb: plan.Halt}}
	return f.complete(&cobra.Command{
		Use:   "halt POOL",
		Short: "Stop a patch where it is, or keep the next from starting",
		Long: `Halt has the pool's policy delete no more Machines and start no patch, until capw patch start or capw patch rollback.
A Machine that is being deleted still goes, and a canary stays.`,
		Example: "  capw patch halt win",
	}, f.ask)
}

func newPatchRollbackCommand() *cobra.Command {
	f := &patchFlags{request: plan.Request{Verb: plan.RollBack}}
	command := f.complete(&cobra.Command{
		Use:   "rollback POOL",
		Short: "Reject the image of the present or the last patch, and go back to the one before",
		Long: `Rollback rejects the image that is being tried or rolled out, or else that of the last finished patch. The Machines that
have it are replaced, each while a spare stands in. It waits for no window.

If the last patch has been rejected or rolled back already, it changes nothing and exits with 0. Only --to goes further back.`,
		Example: `  capw patch rollback win --wait
  capw patch rollback win --to Windows_Server-2022-English-Core-Base-2026.05.13`,
	}, f.ask)
	command.Flags().BoolVar(&f.wait, "wait", false, "Show the progress until the end. Ctrl-C ends only the waiting.")
	command.Flags().StringVar(&f.request.To, "to", "", "The name or ID of the version to go to. Default: the one before the last patch.")
	return command
}

func newPatchStatusCommand() *cobra.Command {
	f := &patchFlags{}
	return f.complete(&cobra.Command{
		Use:     "status POOL",
		Short:   "Say what a pool's patch is doing, and what comes next",
		Long:    "Status prints that of the pool's WindowsPatchPolicy. It reads only the management cluster, and exits with 0 whatever the phase.",
		Example: "  capw patch status win\n  capw patch status win -o json",
	}, func(command *cobra.Command, management *connection, deployment *clusterv1.MachineDeployment) error {
		policy, err := patch.PolicyOf(command.Context(), management, deployment)
		switch {
		case err != nil:
			return err
		case policy == nil:
			policy = &patchv1.WindowsPatchPolicy{Status: patchv1.WindowsPatchPolicyStatus{
				Phase: patchv1.PatchIdle, Message: "The pool has no WindowsPatchPolicy", Next: "Nothing until capw patch start " + deployment.Name,
			}}
		case len(policy.Status.Conditions) == 0:
			policy.Status.Message = "No manager has seen the policy. It needs an infrastructure provider that was installed with EXP_WINDOWS_PATCH_POLICIES=true"
		}
		policy.Status.MachineDeploymentName = deployment.Name
		return f.print(command, policy)
	})
}

func (f *patchFlags) ask(command *cobra.Command, management *connection, deployment *clusterv1.MachineDeployment) error {
	policy, err := patching.Ask(command.Context(), management, deployment, f.request)
	if err != nil {
		return err
	}
	switch answer := policy.Status.LastRequest; answer.Reason {
	case "":
	case patchv1.AnswerUpToDate:
		return f.output.print(command, policy.Status, func(out io.Writer) { row(out, text.Line(answer.Message)) })
	case patchv1.AnswerRejected:
		return finding{errors.New(answer.Message)}
	default:
		return errors.New(answer.Message)
	}
	if !f.wait {
		return f.print(command, policy)
	}
	began, next := time.Now(), ""
	if err := patching.Follow(command.Context(), management, policy, func(status *patchv1.WindowsPatchPolicyStatus) {
		command.PrintErrf("%6s  %-11s  %s\n", time.Since(began).Round(time.Second), status.Phase, text.Line(status.Message))
		if status.Next != next && status.Phase != patchv1.PatchIdle {
			command.PrintErrf("%21sNext: %s\n", "", text.Line(status.Next))
		}
		next = status.Next
	}); err != nil {
		return fmt.Errorf("no longer waiting: %w; see capw patch status %s", err, deployment.Name)
	}
	return errors.Join(f.print(command, policy), f.outcome(&policy.Status))
}

// outcome is nil if the pool has got where it was asked to go.
func (f *patchFlags) outcome(status *patchv1.WindowsPatchPolicyStatus) error {
	last, isStart := status.LastResult, f.request.Verb == plan.Start
	switch {
	case isStart && last.Outcome == patchv1.ImageRejected:
		return finding{fmt.Errorf("the image %s was rejected. %s", last.Image.Name, last.Cause)}
	case status.Phase == patchv1.PatchHalted:
		return errors.New(status.Message)
	case isStart && last.Outcome == patchv1.ImageAbandoned:
		return fmt.Errorf("the patch to %s was given up. %s", last.Image.Name, last.Cause)
	default:
		return nil
	}
}

func (f *patchFlags) print(command *cobra.Command, policy *patchv1.WindowsPatchPolicy) error {
	status := policy.Status
	return f.output.print(command, status, func(out io.Writer) {
		line := func(label, value string) {
			if value != "" {
				row(out, label+":", text.Line(value))
			}
		}
		line("Pool", status.MachineDeploymentName)
		line("Policy", policy.Name)
		line("Phase", string(status.Phase))
		if conditions.IsTrue(policy, clusterv1.PausedCondition) {
			line("Paused", conditions.GetMessage(policy, clusterv1.PausedCondition))
		}
		line("Doing", status.Message)
		line("Next", status.Next)
		if conditions.GetReason(policy, clusterv1.ReadyCondition) != patchv1.PatchHaltedReason && conditions.GetMessage(policy, clusterv1.ReadyCondition) != status.Message {
			line("Problem", conditions.GetMessage(policy, clusterv1.ReadyCondition))
		}
		line("Current", status.CurrentImage.Name)
		line("Candidate", status.CandidateImage.Name)
		line("Previous", status.PreviousImage.Name)
		line("Newest", status.NewestImage.Name)
		for _, rejected := range status.RejectedImages {
			line("Rejected", rejected.Image.Name+". "+rejected.Cause)
		}
		if last := status.LastResult; last.Outcome != "" {
			line("Last result", fmt.Sprintf("%s %s, %s ago", last.Outcome, last.Image.Name, ageOf(last.Time)))
		}
	})
}
