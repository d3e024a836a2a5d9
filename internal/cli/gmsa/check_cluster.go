package gmsa

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/check"
)

const (
	// webhookName is that of both webhooks of kubernetes-sigs/windows-gmsa.
	webhookName = "admission-webhook.windows-gmsa.sigs.k8s.io"
	installThem = "install the chart of kubernetes-sigs/windows-gmsa, as docs/gmsa.md shows"
)

func (c *Checker) clusterFailed(name string, err error) {
	if apierrors.IsForbidden(err) {
		c.say(name, check.Skipped, "%v; give an administrator's --workload-kubeconfig", err)
	} else {
		c.say(name, check.Fail, "%v; check that the workload cluster can be reached from here", err)
	}
}

func (c *Checker) applySpec() string {
	return "apply what capw gmsa spec " + text.ShellWords(c.Account) + " prints"
}

func (c *Checker) checkSpec(ctx context.Context) {
	if _, err := c.Workload.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) {
		c.say("crd", check.Fail, "the cluster has no %s of %s; %s", kind.Kind, kind.GroupVersion(), installThem)
		return
	} else if err != nil {
		c.clusterFailed("crd", err)
		return
	}
	c.say("crd", check.Pass, "the cluster has the kind %s", kind.Kind)

	const name = "spec"
	var stored unstructured.Unstructured
	stored.SetGroupVersionKind(kind)
	if err := c.Workload.Get(ctx, client.ObjectKey{Name: c.Name}, &stored); apierrors.IsNotFound(err) {
		c.say(name, check.Fail, "there is no %s %s; %s, or give its --name", kind.Kind, c.Name, c.applySpec())
		return
	} else if err != nil {
		c.clusterFailed(name, err)
		return
	}
	var spec credentialSpec
	fields, _ := stored.Object["credspec"].(map[string]any)
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec)
	switch join := spec.DomainJoinConfig; {
	case err != nil:
		c.say(name, check.Fail, "%s %s: %v; %s", kind.Kind, c.Name, err, c.applySpec())
	case !strings.EqualFold(strings.TrimSuffix(join.Account, "$"), strings.TrimSuffix(c.Account, "$")):
		c.say(name, check.Fail, "%s %s is for the account %q; %s, or give another --name", kind.Kind, c.Name, join.Account, c.applySpec())
	// Kubernetes' own guide has the account's SID there, which begins with the domain's.
	case c.account != nil && (!strings.EqualFold(join.DNSName, c.account.Domain.DNSName) || !strings.HasPrefix(join.SID+"-", c.account.Domain.SID+"-")):
		c.say(name, check.Fail, "%s %s is for the domain %s with SID %s, which is not the directory's; %s", kind.Kind, c.Name, join.DNSName, join.SID, c.applySpec())
	default:
		c.spec = &spec
		c.say(name, check.Pass, "%s %s is for %s in %s", kind.Kind, c.Name, join.Account, join.DNSName)
	}
}

func (c *Checker) checkWebhooks(ctx context.Context) (areThere bool) {
	const name = "webhook"
	var (
		mutating   admissionv1.MutatingWebhookConfigurationList
		validating admissionv1.ValidatingWebhookConfigurationList
	)
	for _, list := range []client.ObjectList{&mutating, &validating} {
		if err := c.Workload.List(ctx, list); err != nil {
			c.clusterFailed(name, err)
			return false
		}
	}
	fills := slices.ContainsFunc(mutating.Items, func(config admissionv1.MutatingWebhookConfiguration) bool {
		return slices.ContainsFunc(config.Webhooks, func(hook admissionv1.MutatingWebhook) bool { return hook.Name == webhookName })
	})
	guards := slices.ContainsFunc(validating.Items, func(config admissionv1.ValidatingWebhookConfiguration) bool {
		return slices.ContainsFunc(config.Webhooks, func(hook admissionv1.ValidatingWebhook) bool { return hook.Name == webhookName })
	})
	switch {
	case !fills:
		c.say(name, check.Fail, "there is no mutating webhook %s, so no pod gets its credential spec; %s", webhookName, installThem)
	case !guards:
		c.say(name, check.Fail, "there is no validating webhook %s, so any pod may use any gMSA; %s", webhookName, installThem)
	default:
		c.say(name, check.Pass, "both webhooks %s are registered", webhookName)
	}
	return fills && guards
}

// checkRight asks what the validating webhook asks.
func (c *Checker) checkRight(ctx context.Context, account client.ObjectKey) (mayUse bool) {
	const name = "use"
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: serviceaccount.MakeUsername(account.Namespace, account.Name), Groups: serviceaccount.MakeGroupNames(account.Namespace),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: account.Namespace, Verb: "use", Group: kind.Group, Resource: resource, Name: c.Name},
	}}
	switch err := c.Workload.Create(ctx, review); {
	case err != nil:
		c.clusterFailed(name, err)
	case !review.Status.Allowed:
		c.say(name, check.Fail, "ServiceAccount %s may not use %s; %s with --service-account %[1]s, or name another", account, c.Name, c.applySpec())
	default:
		c.say(name, check.Pass, "ServiceAccount %s may use %s", account, c.Name)
	}
	return review.Status.Allowed
}

// tryPod shows whether the webhooks answer, and cover the namespace.
func (c *Checker) tryPod(ctx context.Context, account client.ObjectKey) {
	const name = "pod"
	if err := c.Workload.Get(ctx, account, &corev1.ServiceAccount{}); apierrors.IsNotFound(err) {
		c.say(name, check.Fail, "there is no ServiceAccount %s; run kubectl create serviceaccount %s -n %s", account, account.Name, account.Namespace)
		return
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, GenerateName: "capw-gmsa-"}, Spec: corev1.PodSpec{
		ServiceAccountName: account.Name, OS: &corev1.PodOS{Name: corev1.Windows}, Containers: []corev1.Container{{Name: "trial", Image: compat.SandboxImage}},
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), WindowsOptions: &corev1.WindowsSecurityContextOptions{GMSACredentialSpecName: &c.Name}},
	}}
	switch err := c.Workload.Create(ctx, pod, client.DryRunAll); {
	case err != nil && strings.Contains(err.Error(), webhookName):
		c.say(name, check.Fail, "%v; check the webhook's pods, Service and certificate", err)
	case err != nil:
		c.say(name, check.Skipped, "a dry run of a pod was refused for another reason: %v", err)
	case pod.Spec.SecurityContext.WindowsOptions.GMSACredentialSpec == nil:
		c.say(name, check.Fail, "a pod in %s does not get its credential spec; remove the namespace's label windows.k8s.io/disabled=true, use another namespace than the chart's own, or correct the webhook's selectors", account.Namespace)
	default:
		c.say(name, check.Pass, "in a dry run, a pod of %s gets its credential spec", account)
	}
}
