package windowsbootstrapconfig

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/sources"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
)

// correctLogin hands a changed login to a node that is yet to join its domain. It never holds the node up.
func (s *scope) correctLogin(ctx context.Context) {
	hasJoined := slices.ContainsFunc(s.config.Status.Progress.Steps, func(step bootstrapv1.StepTime) bool { return step.Name == "domain" })
	if s.config.Spec.Domain.SecretRef.Name == "" || hasJoined || s.outcome() != "" || s.machineIsGoing() {
		return
	}
	s.RequeueAfter(recheckAfter)
	// ContentUpToDate tells of a Secret that is missing.
	if err := s.sendLogin(ctx); err != nil && !errors.As(err, new(*field.Error)) {
		reconciler.Warn(s.recorder, s.config, "LoginNotCorrected", action, "Cannot keep the node's login of the domain up to date: "+err.Error())
	}
}

func (s *scope) sendLogin(ctx context.Context) error {
	ref, path := s.config.Spec.Domain.SecretRef, field.NewPath("spec")
	loaded, err := content.Load(ctx, s.live, s.config.Namespace, &bootstrapv1.WindowsBootstrapConfigSpec{Domain: s.config.Spec.Domain}, path)
	if err != nil {
		return err
	}
	var data corev1.Secret
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(s.config), &data); err != nil {
		return client.IgnoreNotFound(err)
	}
	// The script of a release that took no fingerprints looks for no correction.
	taken, err := content.FingerprintsIn(&data)
	if taken == nil || !taken.Since.IsZero() || taken.Digests == nil {
		return err
	}
	login, err := windows.DomainLogin(settings.Contents(loaded).Login(ref))
	if err != nil || taken.HasLogin(login, loaded) {
		return err
	}

	objects, err := s.workload(ctx)
	if err != nil {
		return err
	}
	if err := objects.CorrectLogin(ctx, login); err != nil {
		return err
	}
	s.note("LoginCorrected", "The node has the new content of Secret %s; if its step domain has failed, restart the host", ref.Name)
	taken.TakeLogin(login)
	// The Machine is up to date, unless its payload has the Secret for something else too.
	others := s.config.Spec.DeepCopy()
	others.Domain = bootstrapv1.Domain{}
	for _, source := range sources.Of(others, path) {
		delete(loaded, source)
	}
	taken.Take(loaded)
	if err := taken.StoreIn(&data); err != nil {
		return err
	}
	return s.client.Update(ctx, &data)
}
