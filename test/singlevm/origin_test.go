package singlevm

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/ec2sim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/vcenter"
)

// elsewhere returns flags that lead to a place where all is well, and none of the user's VMs are.
func (u *user) elsewhere() []string {
	switch u.name {
	case "aws":
		secret := ec2sim.OtherCredentials()
		u.write("other", fmt.Sprintf("[openshift]\naws_access_key_id = %s\naws_secret_access_key = %s\n", secret["AccessKeyID"], secret["SecretAccessKey"]))
		return []string{"--credentials=~/other"}
	case "azure":
		return []string{"--resource-group=another"}
	default:
		other := must(vcenter.Start(u.t.Context(), nil))
		u.t.Cleanup(other.Stop)
		return []string{"--server", other.Server}
	}
}

// dropOrigins leaves the state file as the first release wrote it.
func (u *user) dropOrigins() {
	var state map[string]any
	u.Expect(json.Unmarshal([]byte(u.read("vms/"+stateFile)), &state)).To(Succeed())
	delete(state, "CAPWOriginsV1")
	u.write("vms/"+stateFile, string(must(json.Marshal(state))))
}

func TestGoneIsBelievedOnlyWhereTheVMWasMade(t *testing.T) {
	onOpenShift(t).eachCloud(t, func(u *user) {
		made, elsewhere, node := u.create(), u.elsewhere(), "windows-"+u.name
		u.kubectl(fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata: {name: %s, labels: {kubernetes.io/os: windows}}\nspec: {providerID: %q}", node, made.ProviderID), "apply", "-f", "-")
		expectKept := func(why string) {
			before := u.read("vms/" + stateFile)
			u.Expect(u.fail(made.InstanceID+" was not found, and may still run: .*"+why, "destroy", elsewhere...).Stdout).To(BeEmpty())
			u.Expect(u.read("vms/" + stateFile)).To(MatchJSON(before))
			u.Expect(u.files()).To(ConsistOf(stateFile, made.AccessFile))
			u.kubectl("", "get", "node", node)
		}
		expectKept(map[string]string{"aws": "AWS account " + ec2sim.Account, "azure": "made in azure CAPW-Nodes", "vsphere": u.vcenter.Server}[u.name])
		u.dropOrigins()
		expectKept("does not say where")

		u.destroy()
		u.Expect(u.kubectl("", "get", "nodes")).NotTo(ContainSubstring(node))
	})
}

// On Azure an unfinished VM is asked for in its own subscription and group, whatever the flags say.
func TestAnInterruptedCreateIsNotStruckOutElsewhere(t *testing.T) {
	s := onOpenShift(t)
	for cloud, launch := range map[string]int{"aws": 3, "vsphere": 1} {
		u := s.newUser(t, cloud)
		u.kill(u.tripwire(), "create", launch, true)
		u.Eventually(u.cloud.Instances).WithArguments("").Should(HaveLen(1))
		u.fail("was not found, and may still run", "destroy", u.elsewhere()...)
		u.Expect(u.read("vms/" + stateFile)).To(ContainSubstring("CAPWUnfinishedV1"))
		u.destroy()
	}
}

func TestForgetStrikesOutAnOldEntryThatIsNotFound(t *testing.T) {
	u := onOpenShift(t).newUser(t, "vsphere")
	made := u.create()
	u.Expect(u.cloud.RemoveByHand(made.ProviderID)).To(Succeed())
	u.dropOrigins()
	u.fail("add --forget", "destroy")
	u.Expect(u.destroy("--forget").Stdout).To(Equal("Forgot " + made.InstanceID + "\n"))
}
