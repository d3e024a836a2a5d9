package windowsbootstrapconfig

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/test/released"
)

func TestReleasedConfigsKeepTheirOutcomeAndID(t *testing.T) {
	released.Each(t, func(r *released.Release) {
		config := released.Objects[bootstrapv1.WindowsBootstrapConfig](r, released.Management, "aws-")[0]
		r.Expect((&scope{config: config}).outcome()).To(Equal(bootstrapv1.BootstrappedReason))
		r.Expect(config.Finalizers).To(ConsistOf(finalizer))
		first := config.UID
		config.UID = "after-a-move"
		r.Expect(workload.ID(config)).To(BeEquivalentTo(first))
	})
}

func TestReleasedDataSecretOpensWhole(t *testing.T) {
	released.Each(t, func(r *released.Release) {
		config := released.Objects[bootstrapv1.WindowsBootstrapConfig](r, released.Management, "late-")[0]
		secret := released.Objects[corev1.Secret](r, released.Management, config.Name)[0]
		r.ExpectWhole(secret.Annotations[reconciler.TokenLifeAnnotation], tokenLife(secret))
		r.Expect(tokenLife(secret)).To(Equal(*config.Status.Token))

		machine := released.Objects[clusterv1.Machine](r, released.Management, "late-")[0]
		r.Expect(reconciler.BootstrapData(t.Context(), fake.NewClientBuilder().WithObjects(secret).Build(), machine, "")).To(BeEquivalentTo("removed"))
	})
}

func TestReleasedRemainsOpenWhole(t *testing.T) {
	released.Each(t, func(r *released.Release) {
		stored := released.Objects[corev1.ConfigMap](r, released.Management, "capw-remains-")[0]
		s := &sweeper{client: fake.NewClientBuilder().WithObjects(stored).Build()}
		_, remains, err := s.records(t.Context(), client.ObjectKey{Namespace: stored.Namespace, Name: "prod"})
		r.Expect(remains, err).To(HaveLen(1))
		r.ExpectWhole(stored.Data["v1"], map[string]any{"config": remains[0].Config.Name, "id": remains[0].ID, "host": remains[0].Host})
	})
}
