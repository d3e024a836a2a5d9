package e2e

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

// journey takes a MachineDeployment through its life with the Kubernetes API alone, so that it also runs on a real
// cluster and cloud.
type journey struct {
	*WithT

	t          *testing.T
	management client.Client
	deployment *clusterv1.MachineDeployment
}

func (j *journey) machines() []clusterv1.Machine {
	var list clusterv1.MachineList
	own := client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: j.deployment.Name}
	j.Expect(j.management.List(j.t.Context(), &list, client.InNamespace(j.deployment.Namespace), own)).To(Succeed())
	return list.Items
}

func (j *journey) node(name string) (*corev1.Node, error) {
	cluster := client.ObjectKey{Namespace: j.deployment.Namespace, Name: j.deployment.Spec.ClusterName}
	config := must(clientcmd.RESTConfigFromKubeConfig(must(kubeconfig.FromSecret(j.t.Context(), j.management, cluster))(j.t)))(j.t)
	return must(kubernetes.NewForConfig(config))(j.t).CoreV1().Nodes().Get(j.t.Context(), name, metav1.GetOptions{})
}

func (j *journey) patch(format string, args ...any) {
	j.Expect(j.management.Patch(j.t.Context(), j.deployment, mergePatch(format, args...))).To(Succeed())
}

// awaitNodes waits until every Machine, but for none of the former, is a Ready Windows Node.
func (j *journey) awaitNodes(former ...clusterv1.Machine) (machines []clusterv1.Machine) {
	j.Eventually(func(g Gomega) {
		machines = j.machines()
		g.Expect(machines).To(HaveLen(int(*j.deployment.Spec.Replicas)))
		for _, machine := range machines {
			g.Expect(describeCondition(&machine, clusterv1.ReadyCondition)).To(HavePrefix("True"))
			g.Expect(former).NotTo(ContainElement(HaveField("Name", machine.Name)))
		}
	}).Should(Succeed())
	for _, machine := range machines {
		node := must(j.node(machine.Status.NodeRef.Name))(j.t)
		j.Expect(node.Spec.ProviderID).To(Equal(machine.Spec.ProviderID))
		j.Expect(node.Labels).To(HaveKeyWithValue(corev1.LabelOSStable, "windows"))
	}
	j.expectNodesGone(former)
	return machines
}

func (j *journey) expectNodesGone(machines []clusterv1.Machine) {
	for _, machine := range machines {
		j.Eventually(func() bool { _, err := j.node(machine.Status.NodeRef.Name); return apierrors.IsNotFound(err) }).Should(BeTrue())
	}
}

// own creates an object that goes with the MachineDeployment.
func (j *journey) own(name string, object client.Object) {
	object.SetNamespace(j.deployment.Namespace)
	object.SetName(name)
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "MachineDeployment", Name: j.deployment.Name, UID: j.deployment.UID}})
	j.Expect(j.management.Create(j.t.Context(), object)).To(Succeed())
}

func (j *journey) rollTo(next infrav1.WindowsMachineTemplateSpec, former []clusterv1.Machine) []clusterv1.Machine {
	name := j.deployment.Name + "-next"
	j.own(name, &infrav1.WindowsMachineTemplate{Spec: next})
	j.patch(`{"spec":{"template":{"spec":{"infrastructureRef":{"name":%q}}}}}`, name)
	return j.awaitNodes(former...)
}

// replaceFailedBootstrap rolls out a hook that fails, and waits for a health check to replace a Machine that has it.
func (j *journey) replaceFailedBootstrap() {
	name, broken := j.deployment.Name+"-broken", &bootstrapv1.WindowsBootstrapConfigTemplate{}
	key := client.ObjectKey{Namespace: j.deployment.Namespace, Name: j.deployment.Spec.Template.Spec.Bootstrap.ConfigRef.Name}
	j.Expect(j.management.Get(j.t.Context(), key, broken)).To(Succeed())
	broken.ObjectMeta, broken.Spec.Template.Spec.PreJoin = metav1.ObjectMeta{}, []bootstrapv1.PreJoinHook{{Hook: bootstrapv1.Hook{Name: "broken", Script: "throw 'as intended'"}}}
	j.own(name, broken)
	j.patch(`{"spec":{"template":{"spec":{"bootstrap":{"configRef":{"name":%q}}}}}}`, name)

	var failed clusterv1.Machine
	j.Eventually(j.machines).Should(ContainElement(Satisfy(func(machine clusterv1.Machine) bool {
		return strings.Contains(conditions.GetMessage(&machine, clusterv1.MachineBootstrapConfigReadyCondition), "preJoin/broken failed")
	}), &failed))
	known := j.machines()
	j.own(name, &clusterv1.MachineHealthCheck{Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: j.deployment.Spec.ClusterName,
		Selector:    metav1.LabelSelector{MatchLabels: map[string]string{clusterv1.MachineDeploymentNameLabel: j.deployment.Name}},
		Checks: clusterv1.MachineHealthCheckChecks{
			NodeStartupTimeoutSeconds: new(int32(3600)),
			UnhealthyMachineConditions: []clusterv1.UnhealthyMachineCondition{
				{Type: clusterv1.MachineBootstrapConfigReadyCondition, Status: metav1.ConditionFalse, TimeoutSeconds: new(int32(1))},
			},
		},
	}})
	j.Eventually(j.machines).Should(And(HaveLen(len(known)), Not(ContainElement(HaveField("Name", failed.Name)))))
}

func (j *journey) scaleToZero(joined []clusterv1.Machine) {
	j.patch(`{"spec":{"replicas":0}}`)
	j.Eventually(j.machines).Should(BeEmpty())
	j.expectNodesGone(joined)
}

func TestJourneyOnEachCloud(t *testing.T) {
	t.Parallel()
	for _, cloud := range rig.CloudNames {
		t.Run(cloud, func(t *testing.T) {
			t.Parallel()
			p := newPoolOn(t, cloud, "journey"+cloud, 1)
			p.create()
			j := &journey{WithT: p.WithT, t: t, management: p.Management, deployment: &p.Deployment}
			machines := j.awaitNodes()
			first := p.Cloud.Instances(p.name)[0]
			p.Expect(machines[0].Spec.ProviderID).To(Equal(first.ProviderID))
			p.Eventually(func() string {
				return p.kubectl("get", "wmt", "win", "-o", "jsonpath={.status.capacity}{.status.nodeInfo}")
			}).
				Should(MatchRegexp(`"cpu":"[24]",.*"memory":"8Gi".*"architecture":"amd64","operatingSystem":"windows"`))

			// Rolling and replacing are Cluster API's doing and the same on every cloud, so one cloud does for them.
			switch cloud {
			case "aws":
				next := p.MachineTemplate.Spec.DeepCopy()
				p.Cloud.SetImage(&next.Template.Spec, simcloud.OtherWindowsImage)
				machines = j.rollTo(*next, machines)
				p.Expect(p.Cloud.Instances(p.name)).To(ConsistOf(HaveField("Image", Not(Equal(first.Image)))))
				j.replaceFailedBootstrap()
			case "azure":
				var admin corev1.Secret
				p.get(machines[0].Name+"-admin", &admin)
				p.expectHidden(string(admin.Data["password"]), string(p.Cloud.Credentials()["clientSecret"]))
			case "vsphere":
				p.Eventually(func() []byte { return p.Cloud.Instances(p.name)[0].UserData }).Should(BeEmpty())
			}
			j.scaleToZero(machines)
			p.Expect(p.Cloud.Inventory(p.name)).To(BeEmpty())
			// Only the evidence of the Machines that failed outlives them.
			secrets := func() []string { return strings.Fields(p.kubectl("get", "secrets", "-o", "name")) }
			p.Eventually(secrets).Should(HaveEach(Or(Not(ContainSubstring(p.name)), HaveSuffix("-capw-evidence"))))
			p.Expect(strings.Contains(fmt.Sprint(secrets()), p.name)).To(Equal(cloud == "aws"))
		})
	}
}
