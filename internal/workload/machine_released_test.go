package workload_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/test/released"
)

func releasedCluster(r *released.Release) client.Client {
	builder := fake.NewClientBuilder()
	for _, object := range r.Unstructured(released.Workload) {
		builder.WithObjects(object)
	}
	return builder.Build()
}

func TestAllThatAReleaseMadeForMachinesIsFound(t *testing.T) {
	released.Each(t, func(r *released.Release) {
		var remains []workload.Remains
		for _, config := range released.Objects[bootstrapv1.WindowsBootstrapConfig](r, released.Management, "") {
			remains = append(remains, workload.Remains{Config: client.ObjectKeyFromObject(config), ID: workload.ID(config)})
		}
		cluster := releasedCluster(r)
		r.Expect(workload.Sweep(t.Context(), cluster, remains)).To(Succeed())
		for _, object := range r.Unstructured(released.Workload) {
			isKept := cluster.Get(t.Context(), client.ObjectKeyFromObject(object), object.DeepCopy()) == nil
			isOthers := object.GetKind() == "Node" || object.GetKind() == "Pod" || workload.IsAccessObject(object)
			r.Expect(isKept).To(Equal(isOthers), "%s %s", object.GetKind(), object.GetName())
		}
	})
}

// A node keeps the script that it was given, which alone reads its files. They say where it reports, and what.
func TestAReleasedNodeIsHeard(t *testing.T) {
	released.Each(t, func(r *released.Release) {
		config := released.Objects[bootstrapv1.WindowsBootstrapConfig](r, released.Management, "late-")[0]
		machine := workload.NewMachine(releasedCluster(r), nil, client.ObjectKeyFromObject(config))
		var access struct {
			ReportPath string
			Payload    struct{ SecretPath string }
		}
		r.Decode("node/access.json", &access)
		names := machine.Objects()
		r.Expect(access.ReportPath).To(Equal("/api/v1/namespaces/" + names.Namespace + "/configmaps/" + names.ReportConfigMap))
		r.Expect(access.Payload.SecretPath).To(Equal("/api/v1/namespaces/" + names.Namespace + "/secrets/" + names.PayloadSecret))

		report, err := machine.Report(t.Context())
		r.Expect(err).NotTo(HaveOccurred())
		r.ExpectWhole(released.Objects[corev1.ConfigMap](r, released.Workload, names.ReportConfigMap)[0].Data["report"], report)
		var state struct{ Finished json.RawMessage }
		r.Decode("node/state.json", &state)
		r.ExpectWhole(string(state.Finished), report.Steps)
		var plan struct{ Steps []struct{ Name string } }
		r.Decode("node/plan.json", &plan)
		r.Expect(plan.Steps[len(report.Steps)].Name).To(Equal(report.Step))
	})
}
