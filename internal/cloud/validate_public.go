package cloud

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// Names tell most of this without a cloud. The drivers ask the cloud too.
var (
	awsArm   = regexp.MustCompile(`^(a1|mac\w*|[a-z]+\d+g[a-z]*)[.-]`)
	awsGPU   = regexp.MustCompile(`^(p|g|gr)\d`)
	azureArm = regexp.MustCompile(`(?i)^Standard_[a-z]+\d+(-\d+)?[a-z]*p[a-z]*_v\d`)
	azureGPU = regexp.MustCompile(`(?i)^Standard_N`)

	awsRegion    = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
	azureURN     = regexp.MustCompile(`^[\w.-]+(:[\w.-]+){3}$`)
	azureImageID = regexp.MustCompile(`(?i)^(/subscriptions/.+/providers/Microsoft\.Compute/(images|galleries/[^/]+/images)/.+|/(Community|Shared)Galleries/.+/Versions/\d.*)$`)
)

// The reasons for which a size is refused.
const (
	NotForArm = "Windows Server does not run on this Arm size; use an x86-64 one"
	NoNesting = "cannot run Hyper-V, which runtime.isolation asks for"
	// NoGPUDrivers is also the Origin of such a field error, by which a caller that has no ownGPUDrivers knows it.
	NoGPUDrivers = "stock Windows images have no GPU drivers"
)

// The fixes for NoGPUDrivers. The second goes on with how to say that a hook does so.
const (
	UseOwnImage   = "use an image of your own"
	UseOwnDrivers = UseOwnImage + ", or install them in a hook and "

	setOwnDrivers = UseOwnDrivers + "set ownGPUDrivers"
)

// LacksGPUDrivers is a driver's error for a size whose name does not tell that it has a GPU.
func LacksGPUDrivers(field, size string) error {
	return InvalidSpec.At(field, "%s: %s", size, NoGPUDrivers).AdviseEach(UseOwnImage, setOwnDrivers)
}

func validateAWS(vm *infrav1.AWSMachine, path *field.Path) field.ErrorList {
	errs := validateOptions(vm.Options, path)
	if awsArm.MatchString(vm.InstanceType) {
		errs = append(errs, field.Invalid(path.Child("instanceType"), vm.InstanceType, NotForArm))
	} else if awsGPU.MatchString(vm.InstanceType) && vm.Image.IsStock() && !vm.OwnGPUDrivers {
		errs = append(errs, field.Invalid(path.Child("instanceType"), vm.InstanceType, NoGPUDrivers+"; "+setOwnDrivers).WithOrigin(NoGPUDrivers))
	}
	// It becomes part of a host name.
	if vm.Region != "" && !awsRegion.MatchString(vm.Region) {
		errs = append(errs, field.Invalid(path.Child("region"), vm.Region, "write a region, such as eu-west-1"))
	}
	return errs
}

// IsStockAzureImage is true of an image that Microsoft publishes.
func IsStockAzureImage(image infrav1.AzureImage) bool {
	return image.ID == "" && (image.URN == "" || strings.HasPrefix(strings.ToLower(image.URN), "microsoftwindowsserver:"))
}

func validateAzure(vm *infrav1.AzureMachine, path *field.Path) field.ErrorList {
	errs := validateOptions(vm.Options, path)
	if azureArm.MatchString(vm.VMSize) {
		errs = append(errs, field.Invalid(path.Child("vmSize"), vm.VMSize, NotForArm))
	} else if azureGPU.MatchString(vm.VMSize) && IsStockAzureImage(vm.Image) && !vm.OwnGPUDrivers {
		errs = append(errs, field.Invalid(path.Child("vmSize"), vm.VMSize, NoGPUDrivers+"; "+setOwnDrivers).WithOrigin(NoGPUDrivers))
	}
	if urn := vm.Image.URN; urn != "" && !azureURN.MatchString(urn) {
		errs = append(errs, field.Invalid(path.Child("image", "urn"), urn, "write publisher:offer:sku:version"))
	}
	if id := vm.Image.ID; id != "" && !azureImageID.MatchString(id) {
		errs = append(errs, field.Invalid(path.Child("image", "id"), id, "write an image's resource ID; that of a community or shared gallery needs a version number"))
	}
	for _, id := range [][3]string{
		{"subnetID", vm.SubnetID, "subnets"}, {"outboundPoolID", vm.OutboundPoolID, "backendAddressPools"}, {"networkInterfaceID", vm.NetworkInterfaceID, "networkInterfaces"},
	} {
		errs = append(errs, validateResourceID(id[1], id[2], path.Child(id[0]))...)
	}
	if vm.NetworkInterfaceID != "" && (vm.SubnetID+vm.OutboundPoolID != "" || vm.HasPublicIP() || vm.IPForwarding != nil || vm.RDP != nil || vm.AcceleratedNetworking) {
		errs = append(errs, field.Forbidden(path.Child("networkInterfaceID"), "the NIC is used as it is; remove subnetID, outboundPoolID, publicIP, ipForwarding, rdp and acceleratedNetworking"))
	}
	return errs
}

func validateOptions(options infrav1.Options, path *field.Path) (errs field.ErrorList) {
	if options.RDP == nil {
		return nil
	}
	for i, text := range options.RDP.AllowFrom {
		if !isIPv4Range(text) {
			errs = append(errs, field.Invalid(path.Child("rdp", "allowFrom").Index(i), text, "write an IPv4 range, such as 203.0.113.7/32"))
		}
	}
	return errs
}

func validateTags(spec *infrav1.WindowsMachineSpec, path *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(spec.AdditionalTags)) {
		lower := strings.ToLower(key)
		switch {
		case strings.HasPrefix(lower, "capw-") || (spec.AWS != nil && strings.HasPrefix(lower, "aws:")):
			errs = append(errs, field.Invalid(path.Key(key), key, "this prefix is reserved; use another"))
		case key == "" || len(key) > 128 || len(spec.AdditionalTags[key]) > 256:
			errs = append(errs, field.Invalid(path.Key(key), key, "keep a key to between 1 and 128 characters, and a value to 256"))
		case spec.Azure != nil && strings.ContainsAny(key, `<>%&\?/`):
			errs = append(errs, field.Invalid(path.Key(key), key, `Azure forbids < > % & \ ? / in a tag's name; remove them`))
		}
	}
	return errs
}
