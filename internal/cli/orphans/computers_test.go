package orphans

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
)

func TestAccountsComeFromMarksAndSecretsButNoConfigMap(t *testing.T) {
	g := NewWithT(t)
	computer := func(namespace, name, cluster string) directory.Computer {
		return directory.Computer{Name: name, Mark: directory.Mark{Namespace: namespace, Machine: name, Cluster: cluster, ID: name, OnDelete: bootstrapv1.AccountDelete}}
	}
	in := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "team", Name: name, Labels: map[string]string{directory.RecordLabel: ""}}
	}
	recorded, other := &corev1.Secret{ObjectMeta: in("recorded")}, &corev1.Secret{}
	g.Expect((&directory.Record{Computer: computer("team", "recorded", "prod"), VMIsGone: true}).Store(recorded)).To(Succeed())
	g.Expect((&directory.Record{Computer: computer("team", "other", "prod"), VMIsGone: true}).Store(other)).To(Succeed())
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, clusterv1.AddToScheme, bootstrapv1.AddToScheme)
	g.Expect(builder.AddToScheme(scheme)).To(Succeed())
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(recorded,
		&corev1.ConfigMap{ObjectMeta: in("other"), Data: map[string]string{"computer.v1": string(other.Data["computer.v1"])}},
		&clusterv1.Machine{ObjectMeta: in("running")}, &clusterv1.Cluster{ObjectMeta: in("paused"), Spec: clusterv1.ClusterSpec{Paused: new(true)}},
	).WithIndex(&corev1.ConfigMap{}, "metadata.name", func(o client.Object) []string { return []string{o.GetName()} }).Build()
	search := &Search{Client: c, Warn: func(string) {}, marked: markedAccounts{computers: []directory.Computer{
		computer("team", "recorded", "prod"), computer("team", "running", "prod"), computer("team", "moving", "paused"), computer("deleted", "lost", "prod"),
	}}}

	g.Expect(search.Namespaces(t.Context())).To(ConsistOf("team", "deleted"))
	g.Expect(search.In(t.Context(), "team")).To(ConsistOf(And(HaveField("Machine", "recorded"), HaveField("Spared", ""))))
	g.Expect(search.In(t.Context(), "deleted")).To(ConsistOf(And(HaveField("Machine", "lost"), HaveField("Spared", Not(BeEmpty())))))
}
