package directory

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/samba"
)

// It stops the domain controller and the manager, and so runs alone.
func TestDirectoryOutageIsMadeUpForBySweeperAndOrphans(t *testing.T) {
	p, ctx := newPool(t, "vsphere", "outage", 0), t.Context()
	p.create(samba.Password)
	p.scale(3, "^True")
	p.Expect(p.capw("orphans")).To(ends(0, "No orphans"))

	t.Log("The sweeper finishes")
	p.samba.Kill()
	p.scale(2, "^True")
	p.Expect(p.samba.Start()).To(Succeed())
	p.Eventually(p.accounts).Should(HaveLen(2))

	t.Log("So does capw orphans, which spares the account of a Machine whose deletion was forced")
	p.samba.Kill()
	p.scale(1, "^True")
	p.Expect(p.capw("orphans", "--delete", "--yes")).To(ends(1, `^outage/\S+ +outage-\S+ +directory ldaps://127.0.0.1 +computer +OUTAGE-\S+ +no$`, "is left: cannot reach"))
	machines, err := p.Machines(ctx)
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(p.Management.Patch(ctx, &machines[0], client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}`)))).To(Succeed())
	p.Expect(p.Scale(ctx, 0)).To(Succeed())
	p.Eventually(func(g Gomega) {
		_ = p.Management.Patch(ctx, &machines[0], client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))
		g.Expect(p.Configs(ctx)).To(BeEmpty())
	}).Should(Succeed())
	manager := p.Management.Providers["bootstrap-windows"]
	p.Eventually(p.Management.Kubectl).WithArguments(ctx, "", "get", "secrets", "-n", p.name, "-o", "jsonpath={.items[*].metadata.finalizers}").
		WithTimeout(30 * time.Second).ShouldNot(ContainSubstring("capw-computer"))
	p.Eventually(p.rig.VCenter.VMs).WithArguments("outage-").Should(BeEmpty())
	manager.Kill()
	t.Cleanup(func() { p.Expect(manager.Start(context.Background())).To(Succeed()) })
	p.Expect(p.samba.Start()).To(Succeed())
	t.Log("The flags stand in for a login that is gone")
	p.Expect(p.Management.Update(ctx, p.login("retired"))).To(Succeed())
	p.Expect(p.capw("orphans", "--delete", "--yes")).To(ends(1, "refuses the login.*give --url"))
	p.Expect(p.capw(p.as(samba.Delegate, "orphans", "--delete", "--yes")...)).To(ends(2, "^Deleted computer OUTAGE-", "its VM was not seen to go$"))
	p.Expect(p.Management.Update(ctx, p.login(samba.Password))).To(Succeed())
	left, err := p.accounts()
	p.Expect(left, err).To(HaveLen(1))
	p.Expect(p.capw("orphans", "--delete", "--yes", strings.ToUpper(left[0].Name)+"."+samba.Domain)).To(ends(0))
	p.Expect(p.accounts()).To(BeEmpty())
	p.Expect(p.capw("orphans")).To(ends(0, "No orphans"))
}

func TestDirectoryAccountWithoutARecordIsFoundByItsMark(t *testing.T) {
	t.Parallel()
	p, ctx := newPool(t, "vsphere", "marks", 0), t.Context()
	p.create(samba.Password)
	p.scale(1, "^True")
	accounts, err := p.accounts()
	p.Expect(accounts, err).To(HaveLen(1))
	_, management, _ := strings.Cut(accounts[0].Description, "management cluster ")
	for name, rest := range map[string]string{"LOST": management, "FOREIGN": "x" + management} {
		p.Expect(p.samba.Add("CN="+name+","+samba.Unit, "computer", "sAMAccountName", name+"$",
			"description", "Made by CAPW for Machine deleted/win of Cluster prod, ID "+name+", management cluster "+rest)).To(Succeed())
	}
	// These go at once when a namespace is deleted. The account of the running Machine is then known by its mark alone.
	p.Eventually(p.Management.Kubectl).WithArguments(ctx, "", "get", "secret", "directory", "-n", p.name, "-o", "jsonpath={.metadata.finalizers}").
		WithTimeout(30 * time.Second).Should(ContainSubstring("capw-computer"))
	p.Expect(p.Management.Kubectl(ctx, "", "delete", "secrets", "-n", p.name, "--wait=false", "-l", "bootstrap.cluster.x-k8s.io/capw-computer")).To(ContainSubstring("deleted"))
	p.Expect(p.Management.Delete(ctx, p.login(""))).To(Succeed())
	p.Expect(p.capw(p.asStranger("orphans")...)).To(ends(0, "No orphans"))

	deleted := *p
	deleted.name = "deleted"
	p.Expect(deleted.capw("orphans")).To(ends(0))
	p.Expect(deleted.capw(p.asStranger("orphans")...)).To(And(
		HaveField("Stdout", MatchRegexp(`deleted/prod +win .* LOST.corp.example +its VM was not seen to go`)), HaveField("Stdout", Not(ContainSubstring("FOREIGN")))))
	p.Expect(deleted.capw(p.asStranger("orphans", "--delete", "--yes", "LOST.corp.example")...)).To(ends(1, "give stranger@corp.example that right"))
	user, err := p.samba.Tool("user", "show", "capw", "--attributes=objectSid")
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(p.samba.Tool("dsacl", "set", "--objectdn=CN=LOST,"+samba.Unit, "--sddl=(A;;SDDT;;;"+regexp.MustCompile(`S-1-[\d-]+`).FindString(user)+")")).Error().NotTo(HaveOccurred())
	p.Expect(deleted.capw(p.as(samba.Delegate, "orphans", "--delete", "--yes", "LOST.corp.example")...)).To(ends(0, "^Deleted computer LOST"))
	p.Expect(p.samba.Computers("LOST")).To(BeEmpty())

	p.scale(0, "")
	p.Expect(p.accounts()).To(BeEmpty())
	p.Eventually(p.Management.Kubectl).WithArguments(ctx, "", "get", "secrets", "-n", p.name, "-o", "name").
		WithTimeout(30 * time.Second).ShouldNot(MatchRegexp("capw-computer|secret/directory"))
}

func TestDirectoryPoolGoesFromNoneToThreeToNone(t *testing.T) {
	t.Parallel()
	p := newPool(t, "aws", "three", 1)
	p.create("marker")
	p.scale(3, "^False DirectoryRefused: .*correct Secret directory")
	p.Expect(p.hosts()).To(BeEmpty())

	p.Expect(p.Management.Update(t.Context(), p.login(samba.Password))).To(Succeed())
	p.await(3, "^True")
	p.Expect(p.accounts()).To(And(HaveLen(3), HaveEach(HaveField("Groups", HaveLen(1)))))
	host := p.hosts()[0]
	p.Expect(host.Settings()).To(And(HaveField("Domain", samba.Domain), HaveField("DomainAccount", host.ComputerName())))
	p.Expect(host.Reboots()).To(Equal(1))
	p.Expect(host.Has(`C:\ProgramData\capw\domain.json`)).To(BeFalse())
	user, password := host.MachineLogin()
	p.Expect(p.samba.ManagedPassword(user, password)).NotTo(BeEmpty())

	var data corev1.Secret
	p.Expect(p.Management.Get(t.Context(), client.ObjectKey{Namespace: p.name, Name: host.Name}, &data)).To(Succeed())
	first := string(data.Data["capw-computer-password"])
	p.Expect(first).NotTo(BeEmpty())
	p.Expect(p.samba.Accepts(user, first)).To(MatchError(ContainSubstring("Invalid Credentials")), "it works once")
	p.expectHidden(first)
	p.expectHidden("marker")

	p.scale(0, "")
	p.Expect(p.accounts()).To(BeEmpty())
	p.Eventually(p.Management.Kubectl).WithArguments(t.Context(), "", "get", "secrets", "-n", p.name, "-o", "jsonpath={.items[*].metadata}").
		WithTimeout(30 * time.Second).ShouldNot(ContainSubstring("capw-computer"))
}

// Its host also has the Key Vault plugin, since a host is costly.
func TestDirectoryNodeJoinsByItselfWithACorrectedPassword(t *testing.T) {
	t.Parallel()
	p := newPool(t, "azure", "itself", 1)
	p.config.Domain.SecretRef, p.config.Domain.Directory = p.config.Domain.Directory.SecretRef, bootstrapv1.Directory{}
	p.config.Addons = []bootstrapv1.Addon{{Name: bootstrapv1.AddonKeyVault}}
	p.create("marker")
	p.scale(1, "^False StepFailed: .*password is incorrect")

	p.Expect(p.Management.Update(t.Context(), p.login(samba.Password))).To(Succeed())
	p.Eventually(func() (string, error) {
		return p.Management.Kubectl(t.Context(), "", "get", "events", "-n", p.name)
	}).WithPolling(time.Second).Should(ContainSubstring("LoginCorrected"))
	host := p.hosts()[0]
	host.Reboot()
	p.Eventually(func() string { return host.Settings().Domain }).Should(Equal(samba.Domain))
	p.Eventually(func() ([]bootstrapv1.WindowsBootstrapConfig, error) { return p.Configs(t.Context()) }).Should(HaveEach(HaveField("Status.Progress.Step", Not(Equal("domain")))))
	p.Eventually(host.Reboots).Should(Equal(2))
	p.await(1, "^True")

	p.Expect(p.samba.ManagedPassword(host.MachineLogin())).NotTo(BeEmpty())
	p.Expect(host.Has(`C:\ProgramData\capw\domain.json`)).To(BeFalse())
	p.Expect(host.CheckKeyVaultPlugin()).To(Succeed())
	p.expectHidden("marker")
	p.scale(0, "")
}
