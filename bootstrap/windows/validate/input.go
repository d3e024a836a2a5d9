package validate

import (
	"bytes"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/sources"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
)

var bearerToken = regexp.MustCompile(`^[A-Za-z0-9._~+/=:-]+$`)

// Givens are what rendering needs beside a spec. The renderer's input describes them.
type Givens struct {
	MachineName, KubernetesVersion, Token, PayloadURL string
	CACert                                            []byte
	Content                                           settings.Contents
	ExistingHost, HasController                       bool
}

// ForRendering checks the givens, and what a spec may leave open but rendering needs.
func ForRendering(config *bootstrapv1.WindowsBootstrapConfigSpec, input *Givens) field.ErrorList {
	v := &validator{spec: config}
	if len(validation.IsDNS1123Subdomain(input.MachineName)) > 0 {
		v.invalid(field.NewPath("machineName"), input.MachineName, "use lower-case letters, digits, hyphens and dots, such as win-1")
	}
	if input.KubernetesVersion == "" {
		v.required(field.NewPath("kubernetesVersion"), "give the kubelet's version, such as v1.34.3")
	}
	v.certificates(field.NewPath("caCert"), input.CACert)
	if !bearerToken.MatchString(input.Token) {
		v.invalid(field.NewPath("token"), field.OmitValueType{}, "give one bearer token and nothing else, such as the output of kubeadm token create")
	}
	if input.PayloadURL != "" {
		v.url(field.NewPath("payloadURL"), input.PayloadURL, "http", "https")
	}

	spec := field.NewPath("spec")
	if input.ExistingHost {
		v.errs = append(v.errs, ExistingHost(v.spec, spec)...)
	} else if config.Platform == bootstrapv1.PlatformNone {
		v.unused(spec.Child("network", "instanceMetadata"), config.Network.InstanceMetadata, "this platform has no metadata service")
	}
	if input.HasController {
		v.hookSyntax(spec)
	} else {
		v.unused(spec.Child("health", "probe"), config.Health.Probe == bootstrapv1.ProbeRequired, "no controller watches this node, so nothing would read the probe")
		v.unused(spec.Child("interruptions"), config.Interruptions, "no controller watches this node, so nothing would drain it")
		v.noDirectory(spec, "no controller watches this node, so nothing would make its account")
	}
	v.facts(spec)
	v.referencedContent(input, spec)
	v.proxyLoginInput(input, spec.Child("proxy", "secretRef"))
	return v.errs
}

func (v *validator) referencedContent(input *Givens, spec *field.Path) {
	for at, source := range sources.Of(v.spec, spec) {
		if data, given := input.Content[source]; !given {
			v.required(at, "the data of this source was not given")
			return
		} else if strings.HasSuffix(at.String(), "secretRef") {
			v.loginPart(at, source.Secret, data)
		}
	}
	for i, f := range v.spec.Files {
		if _, err := settings.Decode(input.Content[f.ContentFrom], f.Encoding); err != nil {
			v.invalid(spec.Child("files").Index(i).Child("contentFrom"), field.OmitValueType{}, "%v", err)
		}
	}
	for i, ca := range v.spec.TrustedCAs {
		if ca.ContentFrom != (bootstrapv1.ContentSource{}) {
			v.certificates(spec.Child("trustedCAs").Index(i).Child("contentFrom"), input.Content.Of(ca))
		}
	}
}

func (v *validator) loginPart(path *field.Path, ref bootstrapv1.KeyReference, data []byte) {
	if decoded, err := text.Decode("key "+ref.Key, data); err != nil {
		v.invalid(path, ref.Name, "%v", err)
	} else if len(bytes.TrimSpace(decoded)) == 0 {
		v.invalid(path, ref.Name, "its key %s is empty; correct the Secret", ref.Key)
	}
}

func (v *validator) facts(spec *field.Path) {
	const unknown = "it was not discovered and is never guessed; "
	if v.spec.Platform == "" {
		v.required(spec.Child("platform"), "set aws, azure, vsphere or none")
	}
	network, eks, openshift := v.spec.Network, settings.IsEKS(v.spec), v.spec.Distribution == bootstrapv1.DistributionOpenShift
	if network.Plugin == "" && !eks && !openshift {
		v.required(spec.Child("network", "plugin"), unknown+"name the cluster's network plugin")
	}
	if (openshift || network.Plugin == bootstrapv1.NetworkOVNKubernetes) && v.spec.Platform == bootstrapv1.PlatformVSphere && network.VXLAN.Port == 0 {
		v.required(spec.Child("network", "vxlan", "port"), portOnVSphere)
	}

	path, cluster := spec.Child("cluster"), v.spec.Cluster
	if cluster.APIServer == "" {
		v.required(path.Child("apiServer"), unknown+"give the URL at which nodes reach the API server")
	}
	if eks && cluster.EKSClusterName == "" {
		v.required(path.Child("eksClusterName"), unknown+"give the cluster's name in EKS")
	}
	if openshift && cluster.KubeletClientCA == "" {
		v.required(path.Child("kubeletClientCA"), unknown+"give client-ca-file of ConfigMap kube-system/extension-apiserver-authentication")
	}
	if len(settings.OnlyIPv4(cluster.PodCIDRs)) == 0 && !eks && network.Plugin != bootstrapv1.NetworkNone {
		v.required(path.Child("podCIDRs"), unknown+"give the cluster's IPv4 pod range")
	}
	if len(settings.OnlyIPv4(cluster.ServiceCIDRs)) == 0 {
		v.required(path.Child("serviceCIDRs"), unknown+"give the cluster's IPv4 Service range")
	}
	if len(settings.OnlyIPv4(cluster.DNSIPs)) == 0 {
		v.required(path.Child("dnsIPs"), unknown+"give the IPv4 address of the cluster's DNS Service")
	}
	if cluster.DNSDomain == "" && !eks {
		v.required(path.Child("dnsDomain"), unknown+"give the cluster's DNS domain, usually cluster.local")
	}
}
