package cloud

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

func TestWhichSpecsFollowTheNewest(t *testing.T) {
	const gallery = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/galleries/images/images/win"
	g := NewWithT(t)
	for id, follows := range map[string]bool{
		"": true, gallery: true, gallery + "/versions/latest": true, gallery + "/versions/1.0.0": false,
		"/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/images/win": false, "/CommunityGalleries/a/Images/b/Versions/1.0.0": false,
	} {
		g.Expect(HowToFollow(&infrav1.WindowsMachineSpec{Azure: &infrav1.AzureMachine{Image: infrav1.AzureImage{ID: id}}}) == "").To(Equal(follows), id)
	}
	for urn, follows := range map[string]bool{"a:b:c:Latest": true, "a:b:c:1.2.3": false} {
		g.Expect(HowToFollow(&infrav1.WindowsMachineSpec{Azure: &infrav1.AzureMachine{Image: infrav1.AzureImage{URN: urn}}}) == "").To(Equal(follows), urn)
	}
	for template, follows := range map[string]bool{"templates/win-*": true, "/DC/vm/a/win-??": true, "win-*": false, "*/win": false, "win": false} {
		g.Expect(HowToFollow(&infrav1.WindowsMachineSpec{VSphere: &infrav1.VSphereMachine{Template: template}}) == "").To(Equal(follows), template)
	}
}

func TestDigitsInNamesAreNumbers(t *testing.T) {
	ordered := []string{"win", "win-2", "win-09", "win-9", "win-9a", "win-10", "win-10.2", "win-10.11", "win-99999999999999999999", "win-a"}
	for i, earlier := range ordered {
		for _, later := range ordered[i+1:] {
			NewWithT(t).Expect(CompareNames(earlier, later) < 0 && CompareNames(later, earlier) > 0).To(BeTrue(), "%s before %s", earlier, later)
		}
	}
}
