package settings

import bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"

// AsksForDrain tells whether a spec says Drain, and does not merely leave it to the default.
func AsksForDrain(spec *bootstrapv1.WindowsBootstrapConfigSpec) bool {
	return spec.Interruptions.Spot == bootstrapv1.InterruptionDrain || spec.Interruptions.Maintenance == bootstrapv1.InterruptionDrain
}

// DrainsFor tells whether a notice with this reason has the node drained.
func DrainsFor(spec *bootstrapv1.WindowsBootstrapConfigSpec, reason string) bool {
	switch reason {
	case bootstrapv1.SpotReason:
		return spec.Interruptions.Spot != bootstrapv1.InterruptionIgnore
	case bootstrapv1.RetirementReason, bootstrapv1.MaintenanceReason:
		return spec.Interruptions.Maintenance != bootstrapv1.InterruptionIgnore
	default:
		return false
	}
}
