package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// generatePools attaches a cluster, and gives it one generated pool of one Machine on each cloud.
func generatePools(t *testing.T, name string) *pool {
	t.Helper()
	p := newPool(t, name, 3)
	p.Cluster.Name, p.Kubeconfig.Name, p.Kubeconfig.Labels[clusterv1.ClusterNameLabel] = name, name+"-kubeconfig", name
	p.Expect(p.Management.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(Succeed())
	p.Expect(p.Management.Create(t.Context(), &p.Kubeconfig)).To(Succeed())
	p.Expect(p.Management.Create(t.Context(), &p.Attached)).To(Succeed())
	p.Expect(p.Management.Create(t.Context(), &p.Cluster)).To(Succeed())
	p.Expect(p.rig.InstallProbe(t.Context(), p.Workload)).To(Succeed())
	for _, cloud := range rig.CloudNames {
		example := must(p.rig.NewPool(cloud, name, name))(t)
		p.Expect(p.Management.Create(t.Context(), &example.Credentials)).To(Succeed())
		spec := example.MachineTemplate.Spec.Template.Spec
		vm := must(json.Marshal(map[string]any{"aws": spec.AWS, "azure": spec.Azure, "vsphere": spec.VSphere}[cloud]))(t)
		applyIn(t, p.Management, name, generateCluster(t, p.Management, name, "",
			"WINDOWS_POOL="+cloud, "WINDOWS_CREDENTIALS="+example.Credentials.Name, "WINDOWS_VM="+cloud+": "+string(vm)))
	}
	return p
}

func testGenerateAndMove(t *testing.T, target *rig.Management) {
	t.Helper()
	p := generatePools(t, "moved")
	identities := func() (all []string) {
		for _, machine := range p.awaitReady() {
			var data corev1.Secret
			p.get(machine.Name, &data)
			all = append(all, machine.Spec.ProviderID, string(p.node(machine.Status.NodeRef.Name).UID), string(data.Data["value"]))
		}
		return all
	}
	instances := func() (all []simcloud.Instance) {
		for _, cloud := range rig.CloudNames {
			all = append(all, p.rig.Clouds[cloud].Instances(p.name)...)
		}
		return all
	}
	// This pool's Secret is one that no Machine has ever used.
	p.kubectl("create", "secret", "generic", "unused")
	applyIn(t, p.Management, p.name, strings.Replace(generateCluster(t, p.Management, p.name, "",
		"WINDOWS_POOL=empty", "WINDOWS_CREDENTIALS=unused", "WINDOWS_VM=aws: {instanceType: m5a.large}"), "replicas: 1", "replicas: 0", 1))
	before := identities()
	p.Expect(instances()).To(HaveLen(3))
	p.useAzureIdentity(p.name+"-azure", target)
	// A token needs its ServiceAccount, and those of joined Machines are gone.
	p.Eventually(p.leftovers).ShouldNot(ContainElement(HavePrefix("ServiceAccount")))
	accounts := must(p.Workload.Clients.CoreV1().ServiceAccounts("").Watch(t.Context(), metav1.ListOptions{}))(t)
	defer accounts.Stop()
	made := make(chan string, 100)
	go func() {
		for event := range accounts.ResultChan() {
			if account, ok := event.Object.(*corev1.ServiceAccount); ok && strings.HasPrefix(account.Name, "capw-"+p.name+".") {
				made <- account.Name
			}
		}
	}()

	p.Expect(p.Management.Move(t.Context(), p.name, target)).To(Succeed())
	p.Expect(p.machines()).To(BeEmpty())
	p.Eventually(func() string { return p.kubectl("get", "cluster-api,secrets", "-o", "name") }).Should(BeEmpty())
	p.Management = target
	p.get("unused", &corev1.Secret{})
	p.Expect(identities()).To(Equal(before))
	p.Consistently(instances).Should(HaveLen(3))
	p.Expect(made).NotTo(Receive())

	p.kubectl("scale", "machinedeployment", p.name+"-aws", "--replicas=2")
	*p.Deployment.Spec.Replicas++
	p.Expect(identities()).To(ContainElements(before))
	p.Expect(made).To(Receive(), "the new Machine's token shows that one would be seen")

	p.kubectl("delete", "azureclusteridentity/principal", "secret/principal", "--wait=false")
	p.Expect(p.principals()).To(HaveLen(2), "they have moved, and stay for the VM that needs them")

	t.Log("The cluster outlives its Cluster, so its budgets hold")
	held := p.machines()[0]
	lift := protectPod(t, p.Workload, p.name, held.Status.NodeRef.Name)
	p.kubectl("delete", "cluster", p.name, "--wait=false")
	*p.Deployment.Spec.Replicas = 1
	p.awaitInfrastructure("Draining Node .*The disruption budget moved needs")
	p.Expect(instances()).To(ConsistOf(HaveField("ProviderID", held.Spec.ProviderID)))
	lift()
	p.kubectl("wait", "cluster", p.name, "--for=delete", "--timeout=4m")
	for _, cloud := range p.rig.Clouds {
		p.Expect(cloud.Inventory(p.name)).To(BeEmpty())
	}
	p.Eventually(p.leftovers).Should(BeEmpty())
	p.Eventually(p.principals, "1m").Should(BeEmpty())
	p.Eventually(p.probe).WithArguments(p.Kubeconfig.Data["value"]).Should(Satisfy(apierrors.IsUnauthorized), "the target revokes the token that the source left alone")
}
