package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/zone"
)

// checkZone refuses a list as the failure domain of a Windows Machine, or of a template for some. Cluster API takes any text.
func (p *Pool) checkZone(object *Object) field.ErrorList {
	spec, path := specOf(object, object.GetKind() != "Machine")
	if kind, _ := referenceIn(mapAt(spec, "bootstrap", "configRef")); !strings.HasPrefix(kind, "WindowsBootstrapConfig") {
		return nil
	}
	_, machine := p.machineOf(object.GetNamespace(), spec)
	name, _ := spec["failureDomain"].(string)
	if _, isList := spec["failureDomain"].([]any); isList || zone.IsList(name, machine.Platform()) {
		return field.ErrorList{field.Invalid(path.Child("failureDomain"), spec["failureDomain"], zone.OneOnly)}
	}
	return nil
}
