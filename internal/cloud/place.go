package cloud

import (
	"cmp"
	"fmt"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// Place is where a Machine's resources are, and how that is reached from its namespace.
type Place struct {
	// Cloud is aws, azure or vsphere.
	Cloud string `json:"cloud"`
	// Identity names the Secret with the credentials, or with an IdentityKind an identity object.
	Identity          string `json:"identity,omitempty"`
	IdentityKind      string `json:"identityKind,omitempty"`
	IdentityNamespace string `json:"identityNamespace,omitempty"`

	Region         string `json:"region,omitempty"`
	Environment    string `json:"environment,omitempty"`
	SubscriptionID string `json:"subscriptionID,omitempty"`
	ResourceGroup  string `json:"resourceGroup,omitempty"`
	Server         string `json:"server,omitempty"`
	Thumbprint     string `json:"thumbprint,omitempty"`
}

// PlaceOf takes a valid spec.
func PlaceOf(spec *infrav1.WindowsMachineSpec) (place Place) {
	switch {
	case spec.AWS != nil:
		place = Place{Cloud: "aws", Region: spec.AWS.Region}
	case spec.Azure != nil:
		place = Place{Cloud: "azure", Environment: spec.Azure.Environment, SubscriptionID: spec.Azure.SubscriptionID, ResourceGroup: spec.Azure.ResourceGroup}
	default:
		place = Place{Cloud: "vsphere", Server: spec.VSphere.Server, Thumbprint: spec.VSphere.Thumbprint}
	}
	if place.Identity = spec.IdentityRef.Name; spec.IdentityRef.IsObject() {
		place.IdentityKind, place.IdentityNamespace = spec.IdentityRef.Kind, spec.IdentityRef.Namespace
	}
	return place
}

// Spec has only what a driver needs to reach the place.
func (p Place) Spec() infrav1.WindowsMachineSpec {
	spec := infrav1.WindowsMachineSpec{IdentityRef: infrav1.IdentityReference{Kind: p.IdentityKind, Name: p.Identity, Namespace: p.IdentityNamespace}}
	switch p.Cloud {
	case "aws":
		spec.AWS = &infrav1.AWSMachine{Region: p.Region}
	case "azure":
		spec.Azure = &infrav1.AzureMachine{Environment: p.Environment, SubscriptionID: p.SubscriptionID, ResourceGroup: p.ResourceGroup}
	default:
		spec.VSphere = &infrav1.VSphereMachine{Server: p.Server, Thumbprint: p.Thumbprint}
	}
	return spec
}

func (p Place) String() string {
	return fmt.Sprint(p.Cloud, " ", cmp.Or(p.Region, p.ResourceGroup, p.Server))
}
