package windowsbootstrapconfig

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

const (
	computerFinalizer = "bootstrap.cluster.x-k8s.io/capw-computer"
	// loginLabel is on a directory's login while that is held.
	loginLabel = "bootstrap.cluster.x-k8s.io/capw-directory-login"
)

// computerGuard holds an account's record and its directory's login for as long as its config is there, so that both
// outlast the VM when a namespace is deleted. It never waits for a directory.
//
// It works by namespace, and not as secretguard does, since this manager's cache has no user's Secret.
type computerGuard struct {
	client client.Client
	live   client.Reader
}

func setupComputerGuard(manager ctrl.Manager, options reconciler.Options) error {
	toNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace()}}}
	})
	login := func(config client.Object) string { return loginNeededBy(config.(*bootstrapv1.WindowsBootstrapConfig)) }
	needChanged := predicate.NewPredicateFuncs(func(config client.Object) bool {
		return settings.HasDirectory(&config.(*bootstrapv1.WindowsBootstrapConfig).Spec)
	})
	needChanged.UpdateFunc = func(e event.UpdateEvent) bool { return login(e.ObjectOld) != login(e.ObjectNew) }
	return ctrl.NewControllerManagedBy(manager).Named(controllerName+"-computer-guard").
		Watches(&corev1.Secret{}, toNamespace, builder.WithPredicates(isComputerRecord(options))).
		Watches(&bootstrapv1.WindowsBootstrapConfig{}, toNamespace, builder.WithPredicates(needChanged, predicate.NewPredicateFuncs(options.Selects))).
		Complete(&computerGuard{manager.GetClient(), manager.GetAPIReader()})
}

// loginNeededBy is empty for a config that will retire no account.
func loginNeededBy(config *bootstrapv1.WindowsBootstrapConfig) string {
	if !config.DeletionTimestamp.IsZero() && !controllerutil.ContainsFinalizer(config, finalizer) {
		return ""
	}
	return config.Spec.Domain.Directory.SecretRef.Name
}

func (g *computerGuard) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	var (
		records, held corev1.SecretList
		configs       bootstrapv1.WindowsBootstrapConfigList
	)
	here := client.InNamespace(request.Namespace)
	if err := errors.Join(g.client.List(ctx, &records, here, client.HasLabels{directory.RecordLabel}),
		g.client.List(ctx, &configs, here, client.UnsafeDisableDeepCopy), g.live.List(ctx, &held, here, client.HasLabels{loginLabel})); err != nil {
		return result, err
	}
	loginOfRecord, needed := map[string]string{}, sets.New[string]()
	for _, config := range configs.Items {
		loginOfRecord[computerRecordKey(&config).Name] = loginNeededBy(&config)
	}
	for _, record := range records.Items {
		if login := loginOfRecord[record.Name]; login != "" {
			needed.Insert(login)
		}
	}
	logins := needed.Clone()
	for _, login := range held.Items {
		logins.Insert(login.Name)
	}

	// The logins come first, since only a record brings a restarted manager back here.
	for name := range logins {
		err := g.edit(ctx, client.ObjectKey{Namespace: request.Namespace, Name: name}, func(login *corev1.Secret) bool { return holdLogin(login, needed.Has(name)) })
		if apierrors.IsNotFound(err) {
			// No watch sees it come.
			result.RequeueAfter = time.Minute
		} else if err != nil {
			return ctrl.Result{}, err
		}
	}
	for _, record := range records.Items {
		change := func(stored *corev1.Secret) bool { return hold(stored, loginOfRecord[record.Name] != "") }
		if !change(&record) {
			continue
		}
		if err := g.edit(ctx, client.ObjectKeyFromObject(&record), change); client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, err
		}
	}
	return result, nil
}

// edit reads past the cache, whose Secrets have no data.
func (g *computerGuard) edit(ctx context.Context, key client.ObjectKey, change func(*corev1.Secret) bool) error {
	var secret corev1.Secret
	if err := g.live.Get(ctx, key, &secret); err != nil || !change(&secret) {
		return err
	}
	return g.client.Update(ctx, &secret)
}

func hold(secret *corev1.Secret, isNeeded bool) (changed bool) {
	if !isNeeded {
		return controllerutil.RemoveFinalizer(secret, computerFinalizer)
	}
	return secret.DeletionTimestamp.IsZero() && controllerutil.AddFinalizer(secret, computerFinalizer)
}

func holdLogin(login *corev1.Secret, isNeeded bool) (changed bool) {
	isLabelled := metav1.HasLabel(login.ObjectMeta, loginLabel)
	if isNeeded {
		metav1.SetMetaDataLabel(&login.ObjectMeta, loginLabel, "")
		// A move that left it behind would leave the finalizer too.
		metav1.SetMetaDataLabel(&login.ObjectMeta, clusterctlv1.ClusterctlMoveLabel, "")
	} else {
		delete(login.Labels, loginLabel)
	}
	return hold(login, isNeeded) || isLabelled != isNeeded
}
