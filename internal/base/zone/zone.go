// Package zone tells one zone's name from a list of them.
package zone

import (
	"strings"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// OneOnly is the fix for a list in a pool's failureDomain.
const OneOnly = "write one zone: a pool has no more, and capw pool --failure-domain a,b,c prints a pool for each"

// IsList takes an empty platform if that is not known. Outside AWS and Azure a name may have spaces, as that of a compute
// cluster often does.
func IsList(name string, platform bootstrapv1.Platform) bool {
	if platform == bootstrapv1.PlatformAWS || platform == bootstrapv1.PlatformAzure {
		return strings.ContainsFunc(name, func(r rune) bool {
			return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
		})
	}
	return strings.ContainsAny(name, ",;\n")
}
