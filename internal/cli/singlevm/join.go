package singlevm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/hostname"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/join"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/machinekind"
)

// joiner does for one node, while the command runs, what the bootstrap controller does for a Machine.
type joiner struct {
	*Session

	input   join.Draft
	objects *workload.Machine
	// lastNote keeps progress from being repeated.
	lastNote string
}

// newJoiner checks that the cluster can take the node.
func (s *Session) newJoiner(ctx context.Context, request *Request) (*joiner, error) {
	j := &joiner{Session: s, input: *request.Join}
	if j.input.Spec.Health.Probe == bootstrapv1.ProbeRequired {
		return nil, errors.New("--join: no controller watches a single VM, so nothing would read the probe; remove spec.health from the file of -f")
	}
	if j.input.Spec.Interruptions != (bootstrapv1.Interruptions{}) {
		return nil, errors.New("--join: no controller watches a single VM, so nothing would drain it; remove spec.interruptions from the file of -f")
	}
	if settings.HasDirectory(&j.input.Spec) {
		return nil, errors.New("--join: no controller watches a single VM, so nothing would make its computer account; use spec.domain.secretRef in place of spec.domain.directory in the file of -f")
	}
	j.objects = s.objectsOf(s.Machine)
	facts, err := workload.DiscoverAt(ctx, s.Config)
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	if parsed, err := version.ParseGeneric(facts.Version); err == nil && j.input.KubernetesVersion == "" {
		j.input.KubernetesVersion = "v" + parsed.String()
	}
	// The image is chosen by what is found here, so the machine is fitted after that.
	verdict, _ := j.input.Meet(ctx, facts, bootstrapv1.Cluster{APIServer: s.Config.Host})
	if len(verdict.Problems) > 0 {
		return nil, fmt.Errorf("--join: the cluster cannot take this node (settings of spec go into the file of -f):\n  %s", strings.Join(verdict.Problems, "\n  "))
	}
	for _, what := range verdict.Unchecked {
		s.Warn("not checked: %s", what)
	}
	j.input.Controller = j.objects.Objects()
	spec := &j.input.Spec
	// Nothing would act on a notice.
	if s.Platform != bootstrapv1.PlatformVSphere {
		spec.Interruptions = bootstrapv1.Interruptions{Spot: bootstrapv1.InterruptionIgnore, Maintenance: bootstrapv1.InterruptionIgnore}
	}
	spec.PreJoin = slices.Insert(spec.PreJoin, 0, bootstrapv1.PreJoinHook{Hook: bootstrapv1.Hook{Name: "capw-access", Script: accessScript(request)}})
	if spec.Kubelet.Taints == nil {
		spec.Kubelet.Taints = pool.WithOSTaint(nil, spec.Distribution)
	}

	s.Machine.KubernetesVersion = j.input.KubernetesVersion
	if aws := s.Machine.Spec.AWS; aws != nil && aws.Image.ID == "" && spec.Distribution == bootstrapv1.DistributionEKS {
		aws.Image.Variant = "EKS"
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&s.Machine.Spec)
	if err != nil {
		return nil, err
	}
	j.input.Path = field.NewPath("spec")
	j.input.Machine = machinekind.Machine{Kind: "WindowsMachine", Spec: fields, Path: j.input.Path}
	if err := j.input.Fit().Err(); err != nil {
		return nil, fmt.Errorf("--join: %w (settings of spec go into the file of -f)", err)
	}
	return j, nil
}

func (j *joiner) render(token string) (*windows.Output, error) {
	j.input.MachineName, j.input.Token = j.Machine.Name, token
	output, err := windows.Render(j.input.Input)
	if err != nil {
		return nil, fmt.Errorf("--join: %w (settings of spec go into the file of -f)", err)
	}
	return output, nil
}

// grant makes the node's credentials, and returns its user data.
func (j *joiner) grant(ctx context.Context) ([]byte, error) {
	token, err := j.objects.Grant(ctx, workload.Terms{MayRequestCertificate: j.input.Spec.Distribution != bootstrapv1.DistributionEKS})
	if err != nil {
		return nil, fmt.Errorf("--join: %w", err)
	}
	output, err := j.render(token.Value)
	if err != nil {
		return nil, err
	}
	for _, warning := range output.Warnings {
		j.Warn("%s", warning)
	}
	return output.UserData, j.objects.StorePayload(ctx, output.Payload)
}

// revoke runs however the command ends, since nobody would approve what the token asked for afterwards.
func (j *joiner) revoke(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	return j.retry(ctx, "the node's token to be revoked", func() error { return j.objects.Revoke(ctx) })
}

func (j *joiner) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); text != j.lastNote {
		j.lastNote = text
		j.Info("%s", text)
	}
}

// follow returns the Node's name when it is Ready for workloads.
func (j *joiner) follow(ctx context.Context) (nodeName string, err error) {
	err = j.await(ctx, "the node to join", func() (done bool, err error) {
		nodeName, done, err = j.step(ctx)
		return done, err
	})
	if err != nil {
		if j.lastNote == "" && ctx.Err() != nil {
			err = fmt.Errorf("%w\nNo report came from the VM. Check that its image runs user data and that it can reach %s", err, j.input.Spec.Cluster.APIServer)
		}
		return "", err
	}
	j.Info("Node %s is Ready", nodeName)
	// Told this, a driver removes the user data where it can.
	joined := *j.Machine
	joined.HasJoined = true
	if err := j.retry(ctx, "the user data to be removed", func() error { _, err := j.Driver.Get(ctx, &joined); return err }); err != nil {
		return nodeName, err
	}
	return nodeName, j.awaitServingCertificate(ctx, nodeName)
}

func (j *joiner) step(ctx context.Context) (nodeName string, done bool, err error) {
	vm, err := j.running(ctx)
	if err != nil {
		return "", false, err
	}
	report, err := j.objects.Report(ctx)
	switch {
	case err != nil:
		return "", false, err
	case report == nil:
	case report.State == bootstrapv1.ProgressFailed:
		return "", false, final{fmt.Errorf("the node's step %s failed: %s\nEnd of the log:\n%s", report.Step, report.Message, report.LogTail)}
	default:
		j.note("Step %s: %s", report.Step, report.State)
	}
	names := j.nodeNames(vm)
	node, err := workload.WindowsNode(ctx, j.Cluster, instanceID(j.Machine))
	if err != nil {
		return "", false, err
	}
	// A kubelet may claim any provider ID, so the name must be right too.
	if node == nil || !slices.Contains(names, node.Name) {
		held, err := j.objects.ApproveJoin(ctx, names)
		for _, request := range held {
			if inUse, ok := errors.AsType[*workload.NodeNameInUseError](request.Cause); ok {
				return "", false, final{inUse}
			}
			j.Debug("%s", request)
		}
		return "", false, err
	}
	if err := j.objects.GrantProxyRights(ctx, node.Name); err != nil || report == nil || report.State != bootstrapv1.ProgressDone {
		return "", false, err
	}
	isReady := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	return node.Name, isReady, j.objects.LiftAllStartupTaints(ctx, node)
}

// nodeNames leaves out what a guest reports of itself, as on vSphere, which proves nothing.
func (j *joiner) nodeNames(vm *cloud.VM) []string {
	names := []string{hostname.For(j.Machine.Name)}
	if name := addressOf(vm, clusterv1.MachineInternalDNS); name != "" {
		names = append(names, strings.ToLower(name))
	}
	return names
}

// awaitServingCertificate does not fail without one: the node runs pods all the same.
func (j *joiner) awaitServingCertificate(ctx context.Context, nodeName string) error {
	giveUp := time.Now().Add(2 * time.Minute)
	return j.await(ctx, "the kubelet to ask for its serving certificate", func() (bool, error) {
		vm, err := j.running(ctx)
		if err != nil {
			return false, err
		}
		held, err := j.objects.ApproveNode(ctx, nodeName, vm.Addresses, func() (*workload.Reserved, error) { return workload.FindReserved(ctx, j.Config, j.input.Spec.Cluster) })
		if err != nil {
			return false, err
		}
		if has, err := j.objects.HasServingCertificate(ctx, nodeName); has || err != nil || time.Now().Before(giveUp) {
			return has, err
		}
		for _, request := range held {
			j.Warn("%s", request)
		}
		j.Warn("kubectl logs and exec fail on %s until its serving certificate is approved; see kubectl get csr", nodeName)
		return true, nil
	})
}
