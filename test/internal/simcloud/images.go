package simcloud

import (
	"time"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// Publisher is a Cloud whose images get new versions. All three are.
type Publisher interface {
	// Follow makes a spec that Spec returned ask for the newest image of a family. A new family has none.
	Follow(spec *infrav1.WindowsMachineSpec, family string)
	// Publish adds the newest version of the image that a spec follows. The hosts of a broken one fail their bootstrap.
	Publish(spec *infrav1.WindowsMachineSpec, at time.Time, isBroken bool) (Version, error)
	// Withdraw removes a version that was published. Its VMs keep running.
	Withdraw(version Version) error
}

// Version is a published image.
type Version struct {
	// ID and Name are as capw shows them, and Image is what an Instance has.
	ID, Name, Image string
}

// BrokenImage is the fault of an Instance's Image whose hosts fail their bootstrap.
func BrokenImage(image string) Fault { return Fault("Broken " + image) }

// FailAt is the step in which the hosts of an image fail, if they do.
func (f *Faults) FailAt(image string) string {
	if f.Has(BrokenImage(image)) {
		return "kubelet"
	}
	return ""
}
