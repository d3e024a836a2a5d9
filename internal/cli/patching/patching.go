// Package patching gives a pool's WindowsPatchPolicy commands, and follows what it does.
package patching

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch"
	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
)

const (
	// A command is answered at once, and a patch takes minutes.
	pollInterval, followInterval = 500 * time.Millisecond, 2 * time.Second
	// detailInterval is how often it is shown how a single Machine is doing.
	detailInterval = 10 * time.Second
	// answerLimit allows for a cloud's call that times out.
	answerLimit = 45 * time.Second
	// outageLimit is how long the management cluster may fail to answer while a patch is followed.
	outageLimit = 5 * time.Minute
)

// Ask returns the policy once it has answered. For a pool that has none it makes one, which does nothing unasked, and
// keeps that only if the request is carried out. A request that gets no answer is taken back.
func Ask(ctx context.Context, c client.Client, deployment *clusterv1.MachineDeployment, request plan.Request) (*patchv1.WindowsPatchPolicy, error) {
	policy, err := patch.PolicyOf(ctx, c, deployment)
	if err != nil {
		return nil, err
	}
	request.ID = rand.Text()
	text, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	isNew := policy == nil
	if isNew {
		policy, err = create(ctx, c, deployment, request.Verb, string(text))
	} else {
		err = annotate(ctx, c, policy, new(string(text)))
	}
	if err != nil {
		return nil, err
	}
	err = awaitAnswer(ctx, c, policy, request.ID)
	cleanUp := context.WithoutCancel(ctx)
	if isNew && (err != nil || policy.Status.LastRequest.Reason != "") {
		err = errors.Join(err, client.IgnoreNotFound(c.Delete(cleanUp, policy.DeepCopy())))
	} else if err != nil {
		err = errors.Join(err, annotate(cleanUp, c, policy, nil))
	}
	return policy, err
}

func create(ctx context.Context, c client.Client, deployment *clusterv1.MachineDeployment, verb plan.Verb, request string) (*patchv1.WindowsPatchPolicy, error) {
	if verb == plan.Halt {
		return nil, fmt.Errorf("pool %s has no WindowsPatchPolicy, so no patch is under way", deployment.Name)
	}
	spec, err := poolimage.SpecOf(ctx, c, deployment)
	if err != nil {
		return nil, err
	}
	if unfit := patch.CheckPool(deployment, spec); unfit != nil {
		return nil, unfit
	}
	policy := &patchv1.WindowsPatchPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: deployment.Name, Annotations: map[string]string{plan.RequestAnnotation: request}},
		Spec:       patchv1.WindowsPatchPolicySpec{MachineDeploymentName: deployment.Name},
	}
	// kubectl apply would leave a machineDeploymentName in place beside the user's topology.
	if entry := deployment.Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel]; entry != "" {
		policy.Spec = patchv1.WindowsPatchPolicySpec{Topology: patchv1.TopologyPool{ClusterName: deployment.Spec.ClusterName, Name: entry}}
	}
	if filter, isSet := deployment.Labels[clusterv1.WatchLabel]; isSet {
		policy.Labels = map[string]string{clusterv1.WatchLabel: filter}
	}
	if err = c.Create(ctx, policy); apierrors.IsAlreadyExists(err) {
		err = fmt.Errorf("the WindowsPatchPolicy %s is another pool's; write one of another name for this pool", policy.Name)
	}
	return policy, err
}

// annotate removes the request if it is nil.
func annotate(ctx context.Context, c client.Client, policy *patchv1.WindowsPatchPolicy, request *string) error {
	change, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]any{plan.RequestAnnotation: request}}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, policy, client.RawPatch(types.MergePatchType, change))
}

func awaitAnswer(ctx context.Context, c client.Reader, policy *patchv1.WindowsPatchPolicy, id string) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, answerLimit, true, func(ctx context.Context) (bool, error) {
		if err := reread(ctx, c, policy); err != nil || policy.Status.LastRequest.ID == id {
			return true, err
		}
		if conditions.IsTrue(policy, clusterv1.PausedCondition) {
			return false, fmt.Errorf("the WindowsPatchPolicy %s is paused: %s", policy.Name, conditions.GetMessage(policy, clusterv1.PausedCondition))
		}
		if conditions.GetReason(policy, clusterv1.ReadyCondition) == patchv1.RecordDamagedReason {
			return false, errors.New(conditions.GetMessage(policy, clusterv1.ReadyCondition))
		}
		return false, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("no manager has answered in %v, so the command is taken back; check that the infrastructure provider runs, "+
			"and was installed with EXP_WINDOWS_PATCH_POLICIES=true", answerLimit)
	}
	return err
}

// reread leaves no field of the earlier reading behind.
func reread(ctx context.Context, c client.Reader, policy *patchv1.WindowsPatchPolicy) error {
	var now patchv1.WindowsPatchPolicy
	err := c.Get(ctx, client.ObjectKeyFromObject(policy), &now)
	if err == nil {
		*policy = now
	}
	return err
}

// headline leaves out how single Machines are doing.
func headline(status *patchv1.WindowsPatchPolicyStatus) string {
	first, _, _ := strings.Cut(status.Message, ". ")
	return fmt.Sprint(status.Phase, first, status.Next)
}

// Follow shows the progress of the policy, until it is at rest or cannot go on.
func Follow(ctx context.Context, c client.Reader, policy *patchv1.WindowsPatchPolicy, show func(*patchv1.WindowsPatchPolicyStatus)) error {
	var shown patchv1.WindowsPatchPolicyStatus
	shownAt, answered := time.Now(), time.Now()
	return wait.PollUntilContextCancel(ctx, followInterval, true, func(ctx context.Context) (bool, error) {
		if err := reread(ctx, c, policy); apierrors.IsNotFound(err) {
			return false, fmt.Errorf("the WindowsPatchPolicy %s has been deleted, or moved to another management cluster", policy.Name)
		} else if err != nil && time.Since(answered) > outageLimit {
			return false, err
		} else if err == nil {
			answered = time.Now()
		}
		status := &policy.Status
		if headline(status) != headline(&shown) || (status.Message != shown.Message && time.Since(shownAt) > detailInterval) {
			shown, shownAt = *status, time.Now()
			show(status)
		}
		unfit := []string{patchv1.PolicyInvalidReason, patchv1.PoolNotFoundReason, patchv1.FixedImageReason, patchv1.DrainTimeoutReason, patchv1.RecordDamagedReason}
		if slices.Contains(unfit, conditions.GetReason(policy, clusterv1.ReadyCondition)) {
			return false, errors.New(conditions.GetMessage(policy, clusterv1.ReadyCondition))
		}
		return status.Phase == patchv1.PatchIdle || status.Phase == patchv1.PatchHalted, nil
	})
}
