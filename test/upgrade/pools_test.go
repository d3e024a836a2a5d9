//go:build upgrade

package upgrade

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"text/template"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/lighthost"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/process"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/rig"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/winhost"
)

// vmPools has the cloud of each pool whose Machine joins under the release. The others are racks, and late.
var vmPools = map[string]string{"aws": "aws", "azure": "azure", "vsphere": "vsphere", "edge": "vsphere"}

// makePools returns when each pool has one Machine that is at rest, and that of late is held in the middle of its boot.
func (i *installation) makePools() {
	for _, cloud := range rig.CloudNames {
		i.useLightHosts(cloud)
		i.createSecret(cloud, i.Clouds[cloud].Credentials())
	}
	i.addServer()
	hub := i.World.Executable("capw-hub", "v0.1.0")
	i.World.Internet.Serve("https://files.example/capw-hub.exe", hub)
	// The hub keeps trying a tunnel that it cannot open.
	tunnel := httptest.NewServer(http.NotFoundHandler())
	i.t.Cleanup(tunnel.Close)

	var manifests strings.Builder
	i.Expect(template.Must(template.ParseFiles("testdata/pools.yaml")).Execute(&manifests, map[string]any{
		"Pools": append(slices.Sorted(maps.Keys(vmPools)), "late", "racks"), "CA": string(must(json.Marshal(string(i.Workload.CA.Cert)))),
		"AWS": i.Clouds["aws"].Spec().AWS, "Azure": i.Clouds["azure"].Spec().Azure, "AzureIdentity": armsim.Identity, "AzurePool": armsim.OutboundPool,
		"VCenter": i.VCenter, "SSHPort": i.ssh.Port, "HubSHA256": fmt.Sprintf("%x", sha256.Sum256(hub)), "HubPort": must(process.FreePort()), "Tunnel": tunnel.Listener.Addr(),
	})).To(Succeed())
	i.kubectl("apply", "-f", i.write("pools.yaml", []byte(manifests.String())))

	i.awaitReady(map[string]int{"aws": 1, "azure": 1, "vsphere": 1, "edge": 1, "racks": 1})
	i.Eventually(func() string {
		return i.kubectl("get", "windowsbootstrapconfigs", "-l", "pool=late", "-o", "jsonpath={..progress.step}")
	}).Should(Equal("preJoin/hold"))
	for _, pool := range []string{"vsphere", "edge"} {
		i.Eventually(i.VCenter.Instances).WithArguments(pool).Should(ConsistOf(HaveField("UserData", BeEmpty())))
	}
	i.inWorkload("run", "till", "--image=till", fmt.Sprintf(`--overrides={"spec": {"nodeName": %q, "terminationGracePeriodSeconds": 0}}`, i.machines("edge")[0].Status.NodeRef.Name))
	i.awaitTolerations("259200 259200")
	i.step("The release has made its pools")
}

// useLightHosts spares the time that the script takes.
func (i *installation) useLightHosts(pool string) {
	i.PrepareHosts(pool+"-", lighthost.Prepare(true, func(err error) { i.t.Error(err) }))
}

func (i *installation) createSecret(name string, data map[string][]byte) {
	i.Expect(i.Management.Create(i.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data})).To(Succeed())
}

// addServer starts an existing host that has things of its own, some of which a node replaces.
func (i *installation) addServer() {
	private, public, err := rig.NewSSHKey()
	i.Expect(err).NotTo(HaveOccurred())
	i.createSecret("ssh", map[string][]byte{corev1.SSHAuthPrivateKey: private})
	i.server = must(i.World.NewHost(winhost.Spec{Name: "rack-1"}))
	i.ssh = must(i.server.StartSSH(winhost.Cmd, public))
	i.t.Cleanup(i.ssh.Stop)
	i.server.PowerOn()
	i.server.SetMachineVariable("HTTPS_PROXY", "http://earlier.example")
	for _, path := range []string{`C:\app\theirs.json`, `C:\k\notes.txt`} {
		i.Expect(i.server.Write(path, []byte("theirs"))).To(Succeed())
	}
	i.serverBefore = i.server.Inventory()
}

// releaseLateHost lets the Machine of late go on with its boot.
func (i *installation) releaseLateHost() {
	i.Expect(i.Hosts("late-")[0].Write(`C:\go-on`, nil)).To(Succeed())
}

func (i *installation) machines(pool string) []clusterv1.Machine {
	var list clusterv1.MachineList
	i.Expect(i.Management.List(i.t.Context(), &list, client.MatchingLabels{"pool": pool})).To(Succeed())
	return list.Items
}

// awaitReady waits until pools have so many Machines, and each has finished its bootstrap and is ready.
func (i *installation) awaitReady(sizes map[string]int) {
	i.t.Helper()
	i.Eventually(func(g Gomega) {
		for pool, size := range sizes {
			machines := i.machines(pool)
			g.Expect(len(machines)).To(Equal(size), "Machines of "+pool)
			for _, machine := range machines {
				if conditions.GetReason(&machine, clusterv1.MachineBootstrapConfigReadyCondition) == "StepFailed" {
					StopTrying(conditions.GetMessage(&machine, clusterv1.MachineBootstrapConfigReadyCondition)).Now()
				}
				g.Expect(conditions.IsTrue(&machine, clusterv1.ReadyCondition) && machine.Status.NodeRef.IsDefined()).To(BeTrue(), machine.Name+" is ready")
			}
		}
	}).Should(Succeed())
}

// awaitTolerations waits for the seconds for which the site's Pod outlasts an outage.
func (i *installation) awaitTolerations(seconds string) {
	i.t.Helper()
	i.Eventually(func() string { return i.inWorkload("get", "pod", "till", "-o", "jsonpath={..tolerationSeconds}") }).Should(Equal(seconds))
}
