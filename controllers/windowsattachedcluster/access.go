package windowsattachedcluster

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

const rightsInterval = time.Minute

// storedAccess is a Cluster's credential, and the Secret whose data it changes.
type storedAccess struct {
	*workload.Access

	secret *corev1.Secret
}

func (r *clusterReconciler) openAccess(ctx context.Context, cluster client.ObjectKey) (*storedAccess, error) {
	name := secret.Name(cluster.Name, secret.Kubeconfig)
	unusable := func(problem any) error {
		return reconciler.Failed(available, infrav1.InvalidKubeconfigReason, "Secret %s: %v", name, problem).RetryAfter(retryAfter)
	}
	var stored corev1.Secret
	switch err := r.live.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, &stored); {
	case apierrors.IsNotFound(err):
		return nil, unusable("it does not exist; run capw attach, or create it with the cluster's kubeconfig under the key value")
	case err != nil:
		return nil, err
	case stored.Labels[clusterv1.ClusterNameLabel] != cluster.Name:
		return nil, unusable("Cluster API cannot see it; label it " + clusterv1.ClusterNameLabel + "=" + cluster.Name)
	case len(stored.Data[secret.KubeconfigDataName]) == 0:
		return nil, unusable("it has no key value; put the kubeconfig there")
	}
	access, err := workload.OpenAccess(&stored)
	if err != nil {
		return nil, unusable(err)
	}
	return &storedAccess{access, &stored}, nil
}

// renew fails with a conflict if capw attach has stored another token meanwhile.
func (r *clusterReconciler) renew(ctx context.Context, attached *infrav1.WindowsAttachedCluster, access *storedAccess) error {
	if !access.IsRenewed() {
		attached.Status.TokenExpirationTime = metav1.Time{}
		return nil
	}
	saved, expiration := access.secret.DeepCopy(), access.Token.ExpirationTime()
	err := access.Renew(ctx, func(ctx context.Context) error {
		sent := access.secret.DeepCopy()
		sent.ObjectMeta = saved.ObjectMeta
		if err := r.client.Patch(ctx, sent, client.MergeFromWithOptions(saved, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		saved, expiration = sent, access.Token.ExpirationTime()
		ctrl.LoggerFrom(ctx).Info("Renewed the attached cluster's credential", "expires", expiration)
		return nil
	})
	attached.Status.TokenExpirationTime = metav1.NewTime(expiration)
	return err
}

func missingRights(condition string, missing workload.MissingRightsError) error {
	if !missing.StopsMachines {
		return reconciler.Failed(condition, infrav1.OutdatedRightsReason, "Some checks, logs or edge sites cannot work: %v", missing).RetryAfter(rightsInterval)
	}
	return reconciler.Failed(condition, infrav1.MissingRightsReason, "Machines cannot join or leave: %v", missing).RetryAfter(retryAfter)
}

func (r *clusterReconciler) judgeAccess(ctx context.Context, attached *infrav1.WindowsAttachedCluster, access *storedAccess, renewalErr error) error {
	_, err := r.checkedRights.Get(string(access.secret.UID)+access.secret.ResourceVersion, rightsInterval, func() (struct{}, error) {
		return struct{}{}, workload.CheckRights(ctx, access.Config)
	})
	missing, lacksRights := errors.AsType[workload.MissingRightsError](err)
	switch {
	case lacksRights && missing.StopsMachines:
		return missingRights(granted, missing)
	case access.Token != nil && !access.Token.Expires():
		return reconciler.Failed(granted, infrav1.TokenNeverExpiresReason,
			"The token is from an earlier release and never expires; run capw attach again, which replaces and revokes it").RetryAfter(retryAfter)
	case lacksRights:
		return missingRights(granted, missing)
	case err != nil:
		return reconciler.Waiting(granted, infrav1.UnreachableReason, "The rights could not be checked: %v", err).RetryAfter(retryAfter)
	case renewalErr != nil:
		return reconciler.Failed(granted, infrav1.RenewalFailedReason, "The token ends at %s, and its renewal fails: %v; if this lasts, run capw attach again",
			attached.Status.TokenExpirationTime.UTC().Format(time.RFC3339), renewalErr).RetryAfter(retryAfter)
	}
	reconciler.Set(attached, granted, metav1.ConditionTrue, infrav1.GrantedReason, "")
	return nil
}
