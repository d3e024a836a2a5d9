package cloud

import (
	"testing"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/released"
)

func TestReleasedAttemptsOpenWhole(t *testing.T) {
	released.Each(t, func(r *released.Release) {
		for _, machine := range released.Objects[infrav1.WindowsMachine](r, released.Management, "") {
			r.ExpectWhole(machine.Annotations[AttemptAnnotation], AttemptOf(machine))
		}
	})
}
