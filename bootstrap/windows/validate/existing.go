package validate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

// ExistingHost refuses the settings that cannot work on a server that CAPW did not make.
func ExistingHost(spec *bootstrapv1.WindowsBootstrapConfigSpec, path *field.Path) field.ErrorList {
	v := &validator{spec: spec}
	if spec.Platform != "" && spec.Platform != bootstrapv1.PlatformNone {
		v.invalid(path.Child("platform"), spec.Platform, "an existing host has the platform none; remove the field")
	}
	if spec.Format != "" && spec.Format != bootstrapv1.FormatPowerShell {
		v.invalid(path.Child("format"), spec.Format, "no launch agent runs on an existing host; remove the field")
	}
	if settings.IsEKS(spec) {
		v.invalid(path.Child("distribution"), bootstrapv1.DistributionEKS, "nodes of EKS join with Amazon's AMI; use a WindowsMachine")
	}
	if len(spec.SSH.AuthorizedKeys) > 0 {
		v.errs = append(v.errs, field.Forbidden(path.Child("ssh"), "it would replace the administrators' keys, with which the host is reached; remove the field"))
	}
	v.noDirectory(path, "an existing host keeps its name and its account")
	if spec.Platform == "" {
		v.unused(path.Child("interruptions"), spec.Interruptions, noNotices)
	}
	return v.errs
}
