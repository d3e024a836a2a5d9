// Package validate holds the rules for a config, for the webhook, the controllers and the command line.
package validate

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/download"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/advice"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

// Spec holds every rule for a spec that the CRD's schema cannot express; path is where the spec is in its object.
// Without a Kubernetes version, the rules that depend on it are left out. A spec may be valid and still lack facts
// that Render needs.
func Spec(spec *bootstrapv1.WindowsBootstrapConfigSpec, kubernetesVersion string, path *field.Path) (warnings advice.Warnings, errs field.ErrorList) {
	v := &validator{spec: spec}
	v.kubernetesVersion(kubernetesVersion)
	if v.choices(path); len(v.errs) > 0 {
		return v.warnings, v.errs
	}
	v.combination(path)
	v.eks(path)
	v.runtime(path.Child("runtime"))
	v.network(path)
	v.cluster(path.Child("cluster"))
	v.kubelet(path.Child("kubelet"))
	v.host(path)
	v.health(path)
	v.interruptions(path.Child("interruptions"))
	v.files(path.Child("files"))
	v.hooks(path)
	v.artifacts(path.Child("artifacts"))
	return v.warnings, v.errs
}

type validator struct {
	spec *bootstrapv1.WindowsBootstrapConfigSpec
	// kubernetes is nil if the version is not known.
	kubernetes *version.Version

	warnings advice.Warnings
	errs     field.ErrorList
}

func (v *validator) invalid(path *field.Path, value any, format string, args ...any) {
	v.errs = append(v.errs, field.Invalid(path, value, fmt.Sprintf(format, args...)))
}

func (v *validator) required(path *field.Path, fix string) {
	v.errs = append(v.errs, field.Required(path, fix))
}

func (v *validator) warn(path *field.Path, cause, fix string) {
	v.warnings = append(v.warnings, advice.Warning{Field: path.String(), Cause: cause, Fix: fix})
}

// choices come first, because the other rules take them as given.
func (v *validator) choices(path *field.Path) {
	spec, runtime, network := v.spec, path.Child("runtime"), path.Child("network")
	oneOf(v, path.Child("platform"), spec.Platform, bootstrapv1.PlatformAWS, bootstrapv1.PlatformAzure, bootstrapv1.PlatformVSphere, bootstrapv1.PlatformNone)
	oneOf(v, path.Child("format"), spec.Format, bootstrapv1.FormatEC2Launch, bootstrapv1.FormatCloudbaseInit, bootstrapv1.FormatPowerShell)
	oneOf(v, path.Child("distribution"), spec.Distribution, bootstrapv1.DistributionGeneric, bootstrapv1.DistributionEKS, bootstrapv1.DistributionOpenShift)
	oneOf(v, runtime.Child("name"), spec.Runtime.Name, bootstrapv1.RuntimeContainerd, bootstrapv1.RuntimeDocker)
	oneOf(v, runtime.Child("isolation"), spec.Runtime.Isolation, bootstrapv1.IsolationProcess, bootstrapv1.IsolationHyperV)
	oneOf(v, network.Child("plugin"), spec.Network.Plugin,
		bootstrapv1.NetworkFlannel, bootstrapv1.NetworkCalico, bootstrapv1.NetworkOVNKubernetes, bootstrapv1.NetworkAWSVPC, bootstrapv1.NetworkNone)
	oneOf(v, network.Child("backend"), spec.Network.Backend, bootstrapv1.BackendVXLAN, bootstrapv1.BackendHostGW)
	oneOf(v, network.Child("loadBalancing"), spec.Network.LoadBalancing, bootstrapv1.LoadBalancingNAT, bootstrapv1.LoadBalancingDSR)
	oneOf(v, network.Child("instanceMetadata"), spec.Network.InstanceMetadata, bootstrapv1.InstanceMetadataBlocked, bootstrapv1.InstanceMetadataAllowed)
	oneOf(v, path.Child("kubelet", "cloudProvider"), spec.Kubelet.CloudProvider, bootstrapv1.CloudProviderNone, bootstrapv1.CloudProviderExternal)
}

// oneOf repeats an enum of the schema, for callers that have no API server. Unset is allowed.
func oneOf[T ~string](v *validator, path *field.Path, value T, allowed ...T) {
	if value != "" && !slices.Contains(allowed, value) {
		v.errs = append(v.errs, field.NotSupported(path, value, allowed))
	}
}

func (v *validator) kubernetesVersion(text string) {
	if text == "" {
		return
	}
	path := field.NewPath("kubernetesVersion")
	parsed, err := version.ParseSemantic(text)
	oldest := compat.Oldest().Number
	if settings.IsEKS(v.spec) {
		oldest = compat.OldestEKS
	}
	switch {
	case err != nil || parsed.Major() != 1:
		v.invalid(path, text, "write a full version, such as v1.34.3")
		return
	case parsed.Minor() < oldest:
		v.invalid(path, text, "use Kubernetes 1.%d or later", oldest)
		return
	case parsed.Minor() > compat.Newest().Number:
		v.warn(path, fmt.Sprintf("%s is newer than this release of CAPW knows; it is treated like 1.%d", text, compat.Newest().Number), "")
	}
	v.kubernetes = parsed
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

func (v *validator) artifacts(path *field.Path) {
	if mirror := v.spec.Artifacts.Mirror; strings.Contains(mirror, "?") {
		v.invalid(path.Child("mirror"), field.OmitValueType{}, "paths are added to it, so it cannot have a query; use overrides for signed URLs")
	} else if mirror != "" {
		v.url(path.Child("mirror"), mirror, "http", "https")
	}
	if v.spec.Artifacts.Mirror != "" && len(v.spec.SSH.AuthorizedKeys) > 0 {
		v.warn(path.Child("mirror"), "an image without the OpenSSH server gets it from Windows Update, not from the mirror", "add it to the image, or remove ssh")
	}
	for i, override := range v.spec.Artifacts.Overrides {
		at := path.Child("overrides").Index(i)
		if !slices.Contains(download.Names, override.Name) {
			v.errs = append(v.errs, field.NotSupported(at.Child("name"), override.Name, download.Names))
		}
		if override.URL != "" {
			v.url(at.Child("url"), override.URL, "http", "https")
		}
		if !sha256Pattern.MatchString(override.SHA256) {
			v.invalid(at.Child("sha256"), override.SHA256, "give the file's SHA-256 as 64 hexadecimal digits, as sha256sum or Get-FileHash prints it")
		}
	}
}

// Nothing here needs quoting on a command line or looks like a slot.
var plainURL = regexp.MustCompile(`^[A-Za-z0-9._~:/?@!$&'()*+,;=%\[\]-]+$`)

// url never repeats the value, which may hold a password or a signature.
func (v *validator) url(path *field.Path, text string, schemes ...string) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || !plainURL.MatchString(text) || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme):
		v.invalid(path, field.OmitValueType{}, "write a URL that starts with %s:// and has special characters percent-encoded", strings.Join(schemes, ":// or "))
	case parsed.User != nil:
		v.invalid(path, field.OmitValueType{}, "remove the user name and password: anyone who can read the spec or the user data would see them. A proxy or a registry takes them from secretRef")
	}
}
