package windowsmachinetemplate

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler/secretguard"
)

// setupCredentialsLabel has clusterctl move take along the Secret of a pool that has had no Machine. No template has
// the finalizer, so no Secret gets it.
func setupCredentialsLabel(manager ctrl.Manager, options reconciler.Options) error {
	guard := &secretguard.Guard[*infrav1.WindowsMachineTemplate]{
		Name: "windowsmachinetemplate-credentials", Finalizer: "infrastructure.cluster.x-k8s.io/windowsmachinetemplate", MoveUnused: true,
		New:     func() *infrav1.WindowsMachineTemplate { return &infrav1.WindowsMachineTemplate{} },
		NewList: func() client.ObjectList { return &infrav1.WindowsMachineTemplateList{} },
		Secret:  func(t *infrav1.WindowsMachineTemplate) string { return t.Spec.Template.Spec.IdentityRef.SecretName() },
	}
	return guard.Setup(manager, options)
}
