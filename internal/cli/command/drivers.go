package command

import (
	"github.com/spf13/cobra"

	"github.com/capw-project/cluster-api-provider-windows/internal/cli/singlevm"
	singleaws "github.com/capw-project/cluster-api-provider-windows/internal/cli/singlevm/aws"
	singleazure "github.com/capw-project/cluster-api-provider-windows/internal/cli/singlevm/azure"
	singlevsphere "github.com/capw-project/cluster-api-provider-windows/internal/cli/singlevm/vsphere"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/aws"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/azure"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/vsphere"
)

// driverFlags are the flags of every command that calls a cloud.
type driverFlags struct {
	awsEndpoint, azureEndpoint string
}

func (f *driverFlags) addTo(command *cobra.Command) {
	command.Flags().StringVar(&f.awsEndpoint, "aws-endpoint", "", "A URL that replaces those of EC2, SSM, STS and Service Quotas. Default: $CAPW_AWS_ENDPOINT.")
	command.Flags().StringVar(&f.azureEndpoint, "azure-endpoint", "", "A URL that replaces those of Azure Resource Manager and Entra ID. Default: $CAPW_AZURE_ENDPOINT.")
}

// drivers returns the manager's drivers. With ownIdentity, a Machine without credentials uses those of the caller's
// environment, as it would use the manager's.
func (f *driverFlags) drivers(ownIdentity bool) cloud.Drivers {
	return cloud.Drivers{
		AWS:     &aws.Driver{Settings: cloud.Settings{AllowManagerIdentity: ownIdentity, Endpoint: f.awsEndpoint}},
		Azure:   &azure.Driver{Settings: cloud.Settings{AllowManagerIdentity: ownIdentity, Endpoint: f.azureEndpoint}},
		VSphere: &vsphere.Driver{},
	}
}

// single returns the driver for a single VM.
func (f *driverFlags) single(machine *cloud.Machine) singlevm.Driver {
	switch driver := f.drivers(machine.Credentials == nil).For(&machine.Spec).(type) {
	case *aws.Driver:
		return singleaws.Driver{Driver: driver}
	case *azure.Driver:
		return singleazure.Driver{Driver: driver}
	default:
		return singlevsphere.Driver{Driver: driver.(*vsphere.Driver)}
	}
}
