package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// ErrNotHere is inside the error for a size or zone that is out of reach, and may not have been yesterday.
var ErrNotHere = errors.New("not to be had here")

type notHere struct{ error }

func (notHere) Is(target error) bool { return target == ErrNotHere }

// NotHere has a new error match ErrNotHere. Its text stays.
func (e *Error) NotHere() *Error {
	e.Err = notHere{e.Err}
	return e
}

// Candidate is one way in which a VM may be launched.
type Candidate struct {
	Size string `json:"size"`
	Zone string `json:"zone,omitempty"`
	// Spot is nil on demand.
	Spot *infrav1.Spot `json:"spot,omitempty"`
	// SubnetID and PublicIP go with a zone on AWS.
	SubnetID string `json:"subnetID,omitempty"`
	PublicIP *bool  `json:"publicIP,omitempty"`
	// Refusal is why it was last passed over.
	Refusal ErrorKind `json:"refusal,omitempty"`
}

// CandidateOf returns what a spec asks for. It is empty on vSphere.
func CandidateOf(spec *infrav1.WindowsMachineSpec, zone string) Candidate {
	switch {
	case spec.AWS != nil:
		return Candidate{Size: spec.AWS.InstanceType, Zone: zone, Spot: spec.AWS.Spot, SubnetID: spec.AWS.SubnetID, PublicIP: spec.AWS.PublicIP}
	case spec.Azure != nil:
		return Candidate{Size: spec.Azure.VMSize, Zone: zone, Spot: spec.Azure.Spot}
	default:
		return Candidate{}
	}
}

// ApplyTo has a spec ask for this. The zone is not part of a spec.
func (c Candidate) ApplyTo(spec *infrav1.WindowsMachineSpec) {
	if vm := spec.AWS; vm != nil {
		vm.InstanceType, vm.Spot, vm.SubnetID, vm.PublicIP = c.Size, c.Spot, c.SubnetID, c.PublicIP
	} else if vm := spec.Azure; vm != nil {
		vm.VMSize, vm.Spot = c.Size, c.Spot
	}
}

func (c Candidate) String() string {
	name := c.Size
	if c.Spot != nil {
		name = "spot " + name
	}
	if c.Zone != "" {
		name += " in zone " + c.Zone
	}
	return name
}

// Choices are the candidates of a Machine with a fallback, and how far it has got with them.
type Choices struct {
	// Candidates come best first.
	Candidates []Candidate `json:"candidates"`
	Current    int         `json:"current"`
	// LacksFirst says that the spec's own choice was out of reach, so that all of them are fallbacks.
	LacksFirst bool `json:"lacksFirst,omitempty"`
	// GivenUp is set once the cloud has turned the current one down. Nothing is launched under the attempt's ID after that.
	GivenUp *GivenUp `json:"givenUp,omitempty"`
}

// GivenUp is the end of an ID.
type GivenUp struct {
	Time metav1.Time `json:"time"`
	// IsSettled says that the cloud's answer to every call for the ID was seen, so that none can still take effect.
	IsSettled bool `json:"isSettled,omitempty"`
}

// Choose makes one of the candidates the attempt's.
func (a *Attempt) Choose(index int) {
	chosen := a.Choices.Candidates[index]
	chosen.ApplyTo(&a.Spec)
	a.FailureDomain, a.Choices.Current = chosen.Zone, index
}

// Launched describes the attempt's VM. The zone is the one that the cloud has told, if it has.
func (a *Attempt) Launched(zone string) infrav1.Launched {
	chosen := CandidateOf(&a.Spec, cmp.Or(zone, a.FailureDomain))
	if chosen.Size == "" {
		return infrav1.Launched{}
	}
	launched := infrav1.Launched{Size: chosen.Size, Zone: chosen.Zone, Market: "OnDemand"}
	if chosen.Spot != nil {
		launched.Market = "Spot"
	}
	const maxReasons = 6
	var reasons []string
	if a.Choices.LacksFirst {
		reasons = append(reasons, "the first choice is out of reach")
	}
	for _, better := range a.Choices.Candidates[:min(a.Choices.Current, maxReasons)] {
		reasons = append(reasons, fmt.Sprint(better, ": ", better.Refusal))
	}
	if more := a.Choices.Current - maxReasons; more > 0 {
		reasons = append(reasons, fmt.Sprintf("and %d more", more))
	}
	launched.Reason = strings.Join(reasons, "; ")
	return launched
}
