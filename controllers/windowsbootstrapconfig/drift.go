package windowsbootstrapconfig

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/sources"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
)

const (
	driftCondition = bootstrapv1.ContentUpToDateCondition
	// Users' Secrets are not watched, which would take a cache of every Secret in the cluster. Instead, all the Machines that
	// refer to one share a request for its version.
	versionLife = 10 * time.Second
)

type sourceKey struct {
	client.ObjectKey

	kind string
}

// showDrift never holds up the node, and reads content only after a version has changed.
func (s *scope) showDrift(ctx context.Context) {
	if s.machineIsGoing() {
		return
	}
	versions, err := s.versionsOfContent(ctx)
	if err == nil && versions == "" {
		return
	}
	s.RequeueAfter(recheckAfter)
	var found metav1.Condition
	if err == nil {
		found, err = s.comparisons.Get(versions, time.Hour, func() (metav1.Condition, error) { return s.compareContent(ctx) })
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).V(1).Info("Could not compare the Machine's content", "error", err.Error())
		// A change that was seen is not unseen by a failure to look again.
		if conditions.IsFalse(s.config, driftCondition) {
			return
		}
		found = notCompared("%v", err)
	}
	reconciler.Set(s.config, driftCondition, found.Status, found.Reason, found.Message)
}

// versionsOfContent changes with all that compareContent reads. It is empty for a config that refers to nothing.
func (s *scope) versionsOfContent(ctx context.Context) (string, error) {
	var versions []string
	for _, source := range sources.Of(&s.config.Spec, field.NewPath("spec")) {
		key := sourceKey{client.ObjectKey{Namespace: s.config.Namespace, Name: source.Secret.Name}, "Secret"}
		if key.Name == "" {
			key.Name, key.kind = source.ConfigMap.Name, "ConfigMap"
		}
		version, err := s.sourceVersions.Get(key, versionLife, func() (string, error) {
			var object metav1.PartialObjectMetadata
			object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(key.kind))
			err := s.live.Get(ctx, key.ObjectKey, &object)
			return string(object.UID) + "/" + object.ResourceVersion, client.IgnoreNotFound(err)
		})
		if err != nil {
			return "", err
		}
		versions = append(versions, version)
	}
	if len(versions) == 0 {
		return "", nil
	}
	var data corev1.Secret
	err := s.client.Get(ctx, client.ObjectKeyFromObject(s.config), &data)
	return fmt.Sprintln(s.config.UID, data.ResourceVersion, versions), client.IgnoreNotFound(err)
}

func (s *scope) compareContent(ctx context.Context) (metav1.Condition, error) {
	loaded, err := content.Load(ctx, s.live, s.config.Namespace, &s.config.Spec, field.NewPath("spec"))
	// This is not Outdated, since a roll would only make Machines that cannot start.
	if missing, ok := errors.AsType[*field.Error](err); ok {
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: bootstrapv1.ContentUnavailableReason, Message: missing.Error()}, nil
	} else if err != nil {
		return metav1.Condition{}, err
	}
	var data corev1.Secret
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(s.config), &data); apierrors.IsNotFound(err) {
		return notCompared("the Secret %s with the bootstrap data is gone", s.config.Name), nil
	} else if err != nil {
		return metav1.Condition{}, err
	}

	taken, err := content.FingerprintsIn(&data)
	if err != nil {
		return notCompared("%v", err), nil
	}
	if taken == nil {
		// The first release kept none. What its nodes got is not known, but any later change will be.
		taken = content.NewFingerprints(loaded)
		taken.Since = metav1.Now()
		if err := taken.StoreIn(&data); err != nil {
			return metav1.Condition{}, err
		}
		if err := s.client.Update(ctx, &data); err != nil {
			return metav1.Condition{}, err
		}
	}

	if changed, _ := taken.Changed(loaded); len(changed) > 0 {
		fix := "replace the Machine"
		if pool := s.machine.Labels[clusterv1.MachineDeploymentNameLabel]; pool != "" {
			fix = fmt.Sprintf("to replace it, run capw roll %s -n %s", pool, s.config.Namespace)
		}
		message := fmt.Sprintf("The Machine has the old content of %s; %s", strings.Join(changed, ", "), fix)
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: bootstrapv1.OutdatedReason, Message: message}, nil
	}
	same := metav1.Condition{Status: metav1.ConditionTrue, Reason: bootstrapv1.UpToDateReason}
	if !taken.Since.IsZero() {
		same.Message = "An earlier CAPW made the Machine, so a change before " + taken.Since.UTC().Format(time.RFC3339) + " is not checked"
	}
	return same, nil
}

func notCompared(format string, args ...any) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionUnknown, Reason: bootstrapv1.NotCheckedReason, Message: "Not checked: " + fmt.Sprintf(format, args...)}
}
