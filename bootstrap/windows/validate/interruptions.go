package validate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

const noNotices = "only AWS and Azure give notice of an interruption"

func (v *validator) interruptions(path *field.Path) {
	given := v.spec.Interruptions
	oneOf(v, path.Child("spot"), given.Spot, bootstrapv1.InterruptionDrain, bootstrapv1.InterruptionIgnore)
	oneOf(v, path.Child("maintenance"), given.Maintenance, bootstrapv1.InterruptionDrain, bootstrapv1.InterruptionIgnore)
	if v.spec.Platform != "" && !settings.HasMetadataService(v.spec.Platform) {
		v.unused(path, given, noNotices)
	}
}
