package settings

import bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"

// HasDirectory tells whether the manager makes the node's computer account.
func HasDirectory(spec *bootstrapv1.WindowsBootstrapConfigSpec) bool {
	return spec.Domain.Directory != bootstrapv1.Directory{}
}
