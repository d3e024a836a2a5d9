package azure

import (
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

func isSovereign(environment string) bool {
	return environment != "" && environment != "AzurePublicCloud"
}

// olderVersions asks in API versions that have all that the driver uses. China and the US government's cloud get a new
// one months after the SDK does. The SDK's own option takes one version, and Compute's types do not share theirs.
type olderVersions struct{}

func (olderVersions) Do(request *policy.Request) (*http.Response, error) {
	url := request.Raw().URL
	for kind, version := range map[string]string{
		"Compute/virtualMachines": "2024-03-01", "Compute/locations": "2024-03-01", "Compute/disks": "2023-10-02", "Compute/galleries": "2023-07-03", "Network/": "2024-01-01",
		"Compute/availabilitySets": "2024-03-01", "Compute/capacityReservationGroups": "2024-03-01", "Compute/diskEncryptionSets": "2023-10-02",
	} {
		if query := url.Query(); strings.Contains(url.Path, "/providers/Microsoft."+kind) && query.Get("api-version") > version {
			query.Set("api-version", version)
			url.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
		}
	}
	return request.Next()
}
