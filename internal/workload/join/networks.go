package join

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// takeNetworks passes on what only the node can set. CAPV's machines are left to CAPV.
func (d *Draft) takeNetworks() field.ErrorList {
	fields, isOnVSphere := d.Machine.Spec["vsphere"].(map[string]any)
	if d.Machine.Kind != "WindowsMachine" || !isOnVSphere {
		return nil
	}
	var vm infrav1.VSphereMachine
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &vm); err != nil {
		return field.ErrorList{field.Invalid(d.Machine.Path.Child("vsphere"), field.OmitValueType{}, err.Error())}
	}
	d.Networks = vm.Networks
	return nil
}
