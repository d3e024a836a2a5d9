package windowsmachine

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler/secretguard"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch

// newCredentialsGuard keeps a Secret until the VMs that need it are gone.
func newCredentialsGuard() *secretguard.Guard[*infrav1.WindowsMachine] {
	return &secretguard.Guard[*infrav1.WindowsMachine]{
		Name: "windowsmachine-credentials", Finalizer: finalizer, Early: true,
		New:     func() *infrav1.WindowsMachine { return &infrav1.WindowsMachine{} },
		NewList: func() client.ObjectList { return &infrav1.WindowsMachineList{} },
		Secret:  func(m *infrav1.WindowsMachine) string { return m.Spec.IdentityRef.SecretName() },
	}
}
