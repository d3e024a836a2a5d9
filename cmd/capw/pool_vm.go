package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/compat"
	"github.com/capw-project/cluster-api-provider-windows/internal/placement"
)

var poolClouds = []string{"aws", "azure", "vsphere"}

// poolVMFlags describe the VMs of capw pool.
type poolVMFlags struct {
	cloud, secret                string
	instanceType, release, image string
	vcenter, thumbprint          string
}

func (f *poolVMFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.cloud, "cloud", "", "aws, azure or vsphere. Default: that of the Cluster, or of its Linux workers.")
	flags.StringVar(&f.secret, "credentials-secret", "", "The Secret beside the Cluster that holds the cloud's credentials.")
	flags.StringVar(&f.instanceType, "instance-type", "", "The EC2 instance type or Azure VM size. Default: m5a.large, or Standard_D2s_v3.")
	flags.StringVar(&f.release, "release", "", "The release of Windows Server, for a stock image on AWS or Azure. Default: 2022.")
	flags.StringVar(&f.image, "image", "", "An AMI's ID, an Azure image's URN or ID, or the vSphere template, which is required.")
	flags.StringVar(&f.vcenter, "vcenter", "", "vCenter's host name. Default: that of the VSphereCluster.")
	flags.StringVar(&f.thumbprint, "vcenter-thumbprint", "", "The fingerprint of vCenter's certificate, if no trusted CA signed it.")
	command.MarkFlagsMutuallyExclusive("release", "image")
	completeFlag(command, "cloud", choices(poolClouds...))
	completeFlag(command, "release", choices(windowsReleaseNames()...))
}

func windowsReleaseNames() (names []string) {
	for _, minor := range compat.Minors {
		for _, release := range minor.Windows {
			names = append(names, release.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *poolVMFlags) spec(distribution bootstrapv1.Distribution) (spec infrav1.WindowsMachineSpec, err error) {
	switch {
	case !slices.Contains(poolClouds, f.cloud):
		return spec, fmt.Errorf("--cloud: %q is not known; use %s", f.cloud, strings.Join(poolClouds, ", "))
	case f.release != "" && !slices.Contains(windowsReleaseNames(), f.release):
		return spec, fmt.Errorf("--release: %q is not known; use %s", f.release, strings.Join(windowsReleaseNames(), ", "))
	case f.cloud != "vsphere" && f.vcenter+f.thumbprint != "":
		return spec, fmt.Errorf("the pool is on %s; remove --vcenter and --vcenter-thumbprint, or set --cloud", f.cloud)
	case f.cloud == "vsphere" && (f.image == "" || f.secret == ""):
		return spec, errors.New("on vSphere, name the template to clone with --image, and vCenter's login with --credentials-secret")
	case f.cloud == "vsphere" && f.instanceType != "":
		return spec, errors.New("--instance-type: vSphere has none; set cpus and memoryMiB in the output")
	case f.cloud == "aws" && f.image != "" && !strings.HasPrefix(f.image, "ami-"):
		return spec, fmt.Errorf("--image: %q is not the ID of an AMI; give one like ami-0123456789abcdef0, or use --release", f.image)
	}

	if f.secret != "" {
		spec.IdentityRef.Kind, spec.IdentityRef.Name = "Secret", f.secret
	}
	var stock infrav1.StockImage
	if f.image == "" {
		stock = infrav1.StockImage{Release: cmp.Or(f.release, "2022"), Installation: "Core"}
	}
	switch f.cloud {
	case "aws":
		spec.AWS = &infrav1.AWSMachine{InstanceType: cmp.Or(f.instanceType, "m5a.large"), Image: infrav1.AWSImage{StockImage: stock, ID: f.image}}
		if f.image == "" && distribution == bootstrapv1.DistributionEKS {
			spec.AWS.Image.Variant = "EKS"
		}
	case "azure":
		spec.Azure = &infrav1.AzureMachine{VMSize: cmp.Or(f.instanceType, "Standard_D2s_v3"), Image: infrav1.AzureImage{StockImage: stock, URN: f.image}}
		if strings.HasPrefix(f.image, "/") {
			spec.Azure.Image = infrav1.AzureImage{ID: f.image}
		}
	default:
		spec.VSphere = &infrav1.VSphereMachine{Server: f.vcenter, Thumbprint: f.thumbprint, Template: f.image, CPUs: 4, MemoryMiB: 8192}
	}
	return spec, nil
}

var errNoLinuxWorker = errors.New("no Linux worker of the Cluster has the provider ID of AWS, Azure or vSphere; set --cloud")

// cloudOfCluster goes by the kinds of the Cluster's providers, and then by its workers' provider IDs.
func cloudOfCluster(ctx context.Context, finder *placement.Finder, cluster *clusterv1.Cluster) (string, error) {
	workers, err := finder.Workers(cluster)(ctx)
	for _, sign := range append([]string{cluster.Spec.InfrastructureRef.Kind, cluster.Spec.ControlPlaneRef.Kind}, workers...) {
		for _, name := range poolClouds {
			if strings.HasPrefix(strings.ToLower(sign), name) {
				return name, nil
			}
		}
	}
	return "", cmp.Or(err, errNoLinuxWorker)
}
