package faults

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/controllers/windowsbootstrapconfig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
)

// describePool points the example pool at the run's proxies. Its objects get the run's name, so that two runs can share
// a namespace.
func (r *run) describePool() {
	template := &r.Deployment.Spec.Template.Spec
	config, machine := &r.ConfigTemplate.Spec.Template.Spec, &r.MachineTemplate.Spec.Template.Spec
	for _, name := range []*string{
		&r.Cluster.Name, &r.Attached.Name, &r.Cluster.Spec.InfrastructureRef.Name, &r.Cluster.Spec.ControlPlaneRef.Name,
		&r.Deployment.Spec.ClusterName, &template.ClusterName, &r.ConfigTemplate.Name, &template.Bootstrap.ConfigRef.Name,
		&r.MachineTemplate.Name, &template.InfrastructureRef.Name, &r.Credentials.Name, &machine.IdentityRef.Name,
	} {
		*name = r.name
	}
	// Without these, Cluster API waits for ever to drain a Node that it cannot reach.
	template.Deletion = clusterv1.MachineDeletionSpec{NodeDrainTimeoutSeconds: new(int32(1)), NodeVolumeDetachTimeoutSeconds: new(int32(1))}
	*config = bootstrapv1.WindowsBootstrapConfigSpec{Files: []bootstrapv1.File{{Path: `C:\app\key`, Content: bootstrapv1.Content{
		ContentFrom: bootstrapv1.ContentSource{Secret: bootstrapv1.KeyReference{Name: r.name + "-content", Key: "key"}},
	}}}}
	if machine.VSphere != nil {
		machine.VSphere.Server = strings.TrimPrefix(r.cloudURL, "https://")
	}
	for key, value := range r.Credentials.StringData {
		if slices.Contains([]string{"SecretAccessKey", "clientSecret", "password"}, key) {
			r.secrets.add(value)
		}
	}

	r.workloadURL = r.proxyCluster(workloadAt, r.Workload)
	r.Expect(os.MkdirAll(r.file(""), 0o700)).To(Succeed())
	r.Kubeconfig.Name, r.Kubeconfig.Labels[clusterv1.ClusterNameLabel] = r.name+"-kubeconfig", r.name
	r.grantAccess()
}

// grantAccess puts a new token of the account that capw attach makes into the kubeconfig.
func (r *run) grantAccess() {
	access := must(rig.GrantAccess(r.t.Context(), r.Workload, false))(r.t)
	access.Host = r.workloadURL
	r.secrets.add(access.BearerToken)
	r.Kubeconfig.Data = map[string][]byte{"value": must(kube.Kubeconfig(map[string]*rest.Config{"workload": access}, "workload"))(r.t)}
}

func (r *run) create() {
	marker := "marker-" + rand.Text()
	r.secrets.add(marker)
	r.Deployment.Spec.Replicas, r.made = new(r.replicas), int(r.replicas)
	r.Expect(r.Management.Create(r.t.Context(), &corev1.Secret{ObjectMeta: r.meta(r.name + "-content"), StringData: map[string]string{"key": marker}})).To(Succeed())
	r.Expect(r.Create(r.t.Context())).To(Succeed())
}

func (r *run) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.Namespace(), Name: name}
}

func (r *run) patch(object client.Object, format string, args ...any) {
	r.t.Helper()
	r.Expect(r.Management.Patch(r.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))).To(Succeed())
}

func (r *run) scale(replicas int32) {
	r.replicas = replicas
	r.patch(&r.Deployment, `{"spec":{"replicas":%d}}`, replicas)
}

// addMachine makes one like the pool's, with a name of our choice.
func (r *run) addMachine(name string) {
	r.note("Adding Machine %s", name)
	machine := &clusterv1.Machine{ObjectMeta: r.meta(name), Spec: *r.Deployment.Spec.Template.Spec.DeepCopy()}
	config, infrastructure := &machine.Spec.Bootstrap.ConfigRef, &machine.Spec.InfrastructureRef
	config.Kind, config.Name, infrastructure.Kind, infrastructure.Name = "WindowsBootstrapConfig", name, "WindowsMachine", name
	r.replicas++
	r.made++
	for _, object := range []client.Object{
		&bootstrapv1.WindowsBootstrapConfig{ObjectMeta: r.meta(name), Spec: r.ConfigTemplate.Spec.Template.Spec},
		&infrav1.WindowsMachine{ObjectMeta: r.meta(name), Spec: r.MachineTemplate.Spec.Template.Spec}, machine,
	} {
		r.Expect(r.Management.Create(r.t.Context(), object)).To(Succeed())
	}
}

func (r *run) machines() []clusterv1.Machine {
	return slices.DeleteFunc(must(r.Machines(r.t.Context()))(r.t), func(m clusterv1.Machine) bool { return m.Spec.ClusterName != r.name })
}

func (r *run) machineNames() sets.Set[string] {
	names := sets.New[string]()
	for _, machine := range r.machines() {
		names.Insert(machine.Name)
	}
	return names
}

func (r *run) reasons(condition string) (reasons []string) {
	for _, machine := range r.machines() {
		reasons = append(reasons, conditions.GetReason(&machine, condition))
	}
	return reasons
}

func (r *run) storedSecrets() []corev1.Secret {
	var stored corev1.SecretList
	r.Expect(r.Management.List(r.t.Context(), &stored, client.InNamespace(r.Namespace()))).To(Succeed())
	return stored.Items
}

// records are the sweeper's.
func (r *run) records() []corev1.ConfigMap {
	var stored corev1.ConfigMapList
	r.Expect(r.Management.List(r.t.Context(), &stored, client.InNamespace(r.Namespace()), client.HasLabels{windowsbootstrapconfig.RemainsLabel})).To(Succeed())
	return stored.Items
}

// deleteAll waits for nothing that it deletes.
func (r *run) deleteAll() {
	r.note("Deleting")
	r.deleting.Store(true)
	for _, what := range r.order {
		objects := map[string][]client.Object{"Cluster": {&r.Cluster}, "Machines": {&r.Deployment}, "kubeconfig": {&r.Kubeconfig}, "credentials": {&r.Credentials}}[what]
		if objects == nil {
			for _, stored := range r.storedSecrets() {
				if password := stored.Data["password"]; password != nil {
					r.secrets.add(string(password))
				}
				if stored.Name != r.Kubeconfig.Name && stored.Name != r.Credentials.Name {
					objects = append(objects, &stored)
				}
			}
		}
		for _, object := range objects {
			r.Expect(client.IgnoreNotFound(r.Management.Delete(r.t.Context(), object))).To(Succeed())
		}
		time.Sleep(time.Duration(r.roll(3, "pause after", what)) * 500 * time.Millisecond)
	}
}
