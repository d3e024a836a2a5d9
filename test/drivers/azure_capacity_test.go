package drivers

import (
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/armsim"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
)

const (
	azureKey       = "diskEncryptionSet: {id: " + armsim.EncryptionSet + "}"
	azureInSet     = "availabilitySet: " + armsim.AvailabilitySet + ", encryptionAtHost: true, osDisk: {cachingType: None, " + azureKey + "}, dataDisks: [{sizeGiB: 8, cachingType: ReadOnly, " + azureKey + "}]"
	azureReserved  = "capacityReservationGroupID: " + armsim.ReservationGroup
	azureEphemeral = "osDisk: {diffDiskSettings: {option: Local}}"
)

// with begins a Machine that has some more fields of spec.azure. One with a reservation is in that's zone.
func (r *azureRig) with(fields string) *azureRig {
	r.newMachine("company")
	r.Expect(yaml.Unmarshal([]byte("{"+fields+"}"), r.spec)).To(Succeed())
	if strings.HasPrefix(fields, azureReserved) {
		r.machine.FailureDomain = "1"
	}
	return r
}

func TestAzureHonoursACompanysRules(t *testing.T) {
	r := azureStart(t)
	r.with(azureInSet + ", dnsServers: [192.0.2.53]").run()
	p := azureOnly[armcompute.VirtualMachine](r).Properties
	system, data := p.StorageProfile.OSDisk, p.StorageProfile.DataDisks[0]
	r.Expect(p.AvailabilitySet.ID).To(HaveValue(HaveSuffix("/availabilitySets/" + armsim.AvailabilitySet)))
	r.Expect(azureJSON([]any{p.SecurityProfile.EncryptionAtHost, system.Caching, data.Caching})).To(MatchJSON(`[true, "None", "ReadOnly"]`))
	r.Expect([]*string{system.ManagedDisk.DiskEncryptionSet.ID, data.ManagedDisk.DiskEncryptionSet.ID}).To(HaveEach(HaveValue(Equal(armsim.EncryptionSet))))
	r.Expect(azureJSON(azureOnly[armnetwork.Interface](r).Properties.DNSSettings)).To(MatchJSON(`{"dnsServers": ["192.0.2.53"]}`))
	r.remove()

	r.with(azureReserved).run()
	r.Expect(azureOnly[armcompute.VirtualMachine](r).Properties.CapacityReservation.CapacityReservationGroup.ID).To(HaveValue(Equal(armsim.ReservationGroup)))
	r.remove()

	r.with(azureEphemeral + ", vmSize: " + armsim.LocalSize).run()
	r.Expect(r.arm.Inventory("")).To(ConsistOf(HaveSuffix("/company"), HaveSuffix("-nic")))
	r.remove()
}

func TestAzureRefusesWhatDoesNotFitBeforeALaunch(t *testing.T) {
	r := azureStart(t)
	for fields, text := range map[string]string{
		"vmSize: " + armsim.OldSize:                    "only images of generation V1",
		"vmSize: " + armsim.NVMeSize:                   "boots only from SCSI",
		"vmSize: Standard_B2s, encryptionAtHost: true": "no encryption at host",
		azureEphemeral:                                 "no local storage",
		"osDisk: {sizeGiB: 200, diffDiskSettings: {option: Local}}, vmSize: " + armsim.LocalSize: "needs 200 GiB, and Standard_D4ds_v5 has 150 in its ResourceDisk",
		"availabilitySet: absent": "there is no absent",
		"osDisk: {diskEncryptionSet: {id: " + armsim.EncryptionSet + "-old}}": "osDisk.diskEncryptionSet: there is no",
		azureReserved + "-old":                       "there is no",
		azureReserved + ", vmSize: Standard_D4s_v5":  "no reservation for Standard_D4s_v5 in zone 1",
		azureReserved + ", availabilitySet: windows": "a VM in a set has no zone",
	} {
		_, err := r.with(fields).resolve()
		r.Expect(err).To(azureError(cloud.InvalidSpec, text), fields)
	}
	r.arm.Inject(simcloud.Lacking("Microsoft.Compute/availabilitySets/read"))
	r.Expect(r.with(azureInSet).resolve()).NotTo(BeNil())
	r.Expect(r.machine.Unchecked).To(ContainElement(ContainSubstring("availabilitySets/read")))
	r.Expect(r.arm.Inventory("")).To(BeEmpty())
}

func TestAzureListsOnlyCandidatesThatTheSubscriptionCanHave(t *testing.T) {
	r := azureStart(t)
	drivers := cloud.Drivers{Azure: r.driver()}
	r.Expect(candidatesOf(t.Context(), drivers, r.machine, infrav1.Fallback{Sizes: []string{armsim.ClosedSize, armsim.PartlyClosedSize}, Zones: []string{"2"}})).To(Equal(
		"[Standard_D2s_v5 Standard_E2s_v5 Standard_D2s_v5 in zone 2]"))
	r.Expect(r.machine.OutOfReach).To(ConsistOf(ContainSubstring(armsim.ClosedSize + " cannot be used")))
	r.Expect(candidatesOf(t.Context(), drivers, r.with("").machine, infrav1.Fallback{Sizes: []string{armsim.NVMeSize}})).Error().To(azureError(cloud.InvalidSpec, "spec.fallback: with "+armsim.NVMeSize))
}

func TestAzurePassesOverAFirstChoiceThatIsOutOfReach(t *testing.T) {
	r := azureStart(t)
	drivers, closed := cloud.Drivers{Azure: r.driver()}, "vmSize: "+armsim.ClosedSize
	r.Expect(candidatesOf(t.Context(), drivers, r.with(closed).machine, infrav1.Fallback{Sizes: []string{armsim.Size}})).To(Equal("[" + armsim.Size + "]"))
	r.Expect(r.machine.OutOfReach).To(ConsistOf(ContainSubstring("the first choice cannot be used")))
	r.Eventually(r.provision).Should(HaveField("State", cloud.Running))
	r.Expect(candidatesOf(t.Context(), drivers, r.with(closed).machine, infrav1.Fallback{Zones: []string{"1"}})).Error().To(azureError(cloud.InvalidSpec, "cannot have it"))
	r.Expect(candidatesOf(t.Context(), drivers, r.with(closed).machine, infrav1.Fallback{Sizes: []string{"Standard_B2s"}})).Error().To(azureError(cloud.InvalidSpec, "no smaller size"))
}

func TestAzureTurnsDownALowPriceAndAForbiddenSize(t *testing.T) {
	r := azureStart(t)
	r.arm.Inject(simcloud.Disallowing("Standard_D4s_v5"))
	for fields, kind := range map[string]cloud.ErrorKind{`spot: {maxPrice: "0.001"}`: cloud.NoCapacity, "vmSize: Standard_D4s_v5": cloud.InvalidSpec} {
		r.Expect(r.with(fields).resolve()).NotTo(BeNil())
		r.Eventually(func() error { _, err := r.provision(); return err }).Should(And(azureError(kind, ""), Satisfy(cloud.IsTurnedDown)))
		r.remove()
	}
}

func TestAzureTellsQuotasAndTurnsDownWhatIsShort(t *testing.T) {
	r := azureStart(t)
	r.arm.LimitQuota(simcloud.OnDemand, 4)
	r.arm.Limit(simcloud.Offer{Size: armsim.Size}, 1)
	r.run()
	r.Expect(r.driver().Quotas(t.Context(), r.machine)).To(ConsistOf(
		cloud.Quota{Name: "Total Regional vCPUs", Limit: 4, Used: 2, PerVM: 2}, And(HaveField("Name", HaveSuffix("Family vCPUs")), HaveField("Used", int64(2)))))
	r.Expect(r.driver().Quotas(t.Context(), r.with("spot: {}").machine)).To(ConsistOf(And(HaveField("Name", ContainSubstring("Low-priority")), HaveField("Used", BeZero()))))
	for size, kind := range map[string]cloud.ErrorKind{armsim.Size: cloud.NoCapacity, "Standard_D4s_v5": cloud.QuotaExceeded} {
		r.Expect(r.with("vmSize: " + size).resolve()).NotTo(BeNil())
		r.Eventually(func() error { _, err := r.provision(); return err }).Should(And(azureError(kind, ""), Satisfy(cloud.IsTurnedDown)))
		r.remove()
	}
	r.arm.Inject(simcloud.Lacking("Microsoft.Compute/locations/usages/read"))
	r.Expect(r.driver().Quotas(t.Context(), r.machine)).Error().To(MatchError(ContainSubstring("lack the right Microsoft.Compute/locations/usages/read")))
}

func TestAzureLogsInWithAnIdentitysCertificate(t *testing.T) {
	r := azureStart(t)
	r.machine.Spec.IdentityRef = infrav1.IdentityReference{Kind: infrav1.AzureIdentity, Name: "a"}
	certificate, err := armsim.ClientCertificate()
	r.Expect(err).NotTo(HaveOccurred())
	r.machine.Credentials["clientSecret"], r.machine.Credentials["clientCertificate"] = nil, certificate
	r.Expect(r.resolve()).NotTo(BeNil())
	r.machine.Credentials["clientCertificate"] = []byte("not PEM")
	r.Expect(r.resolve()).Error().To(MatchError(ContainSubstring("needs a certificate and its key")))
}
