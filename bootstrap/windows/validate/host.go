package validate

import (
	"net/netip"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/cert"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
)

var windowsZone = regexp.MustCompile(`^(UTC([+-]\d\d)?|[A-Za-z. -]+ (Standard Time( \(Mexico\))?|Time Zone \d+))$`)

func (v *validator) host(path *field.Path) {
	spec := v.spec
	v.proxy(path.Child("proxy"))
	v.proxyLogin(path.Child("proxy", "secretRef"))
	for i, ca := range spec.TrustedCAs {
		if v.content(path.Child("trustedCAs").Index(i), ca); ca.ContentFrom == (bootstrapv1.ContentSource{}) {
			v.certificates(path.Child("trustedCAs").Index(i).Child("content"), []byte(ca.Content))
		}
	}
	for i, key := range spec.SSH.AuthorizedKeys {
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil || strings.ContainsAny(strings.TrimSpace(key), "\r\n") {
			// It may be the private key.
			v.invalid(path.Child("ssh", "authorizedKeys").Index(i), field.OmitValueType{}, "give one public key, as in the one line of id_ed25519.pub")
		}
	}
	v.domain(path)
	if zone := spec.Time.Zone; zone != "" && !windowsZone.MatchString(zone) {
		v.invalid(path.Child("time", "zone"), zone, "write Windows' name for the zone, as tzutil /l lists it, such as UTC or W. Europe Standard Time")
	}
	for i, server := range spec.Time.NTPServers {
		if _, err := netip.ParseAddr(server); (err != nil || strings.Contains(server, "%")) && len(validation.IsDNS1123Subdomain(strings.ToLower(server))) > 0 {
			v.invalid(path.Child("time", "ntpServers").Index(i), server, "write one host name or address")
		}
	}
	for i, addon := range spec.Addons {
		v.addon(path.Child("addons").Index(i), addon)
	}
}

func (v *validator) addon(path *field.Path, addon bootstrapv1.Addon) {
	oneOf(v, path.Child("name"), addon.Name, bootstrapv1.AddonWindowsExporter, bootstrapv1.AddonCSIProxy, bootstrapv1.AddonKeyVault)
	if platform := v.spec.Platform; addon.Name == bootstrapv1.AddonKeyVault && platform != "" && platform != bootstrapv1.PlatformAzure {
		v.invalid(path.Child("name"), addon.Name, "the plugin needs an Azure VM's managed identity; on %s, remove it and see docs/gmsa.md", platform)
	}
	v.version(path.Child("version"), addon.Version, "1.2.3")
	switch {
	case addon.Name != bootstrapv1.AddonWindowsExporter:
		v.unused(path.Child("clientCA"), addon.ClientCA, "only windows-exporter has clients")
	case addon.ClientCA != "":
		v.certificates(path.Child("clientCA"), []byte(addon.ClientCA))
	case settings.IsEKS(v.spec) || v.spec.Distribution == bootstrapv1.DistributionOpenShift:
		v.required(path.Child("clientCA"), "a scrape needs a client certificate, and on EKS and OpenShift the cluster's CA issues none; give the CA of Prometheus's certificate in PEM")
	}
}

func (v *validator) certificates(path *field.Path, bundle []byte) {
	if _, err := text.Decode("the certificate", bundle); err != nil {
		v.invalid(path, field.OmitValueType{}, "%v, in PEM", err)
	} else if _, err := cert.ParseCertsPEM(settings.CertificatesOnly(bundle)); err != nil {
		v.invalid(path, field.OmitValueType{}, "%v; give a CA certificate in PEM", err)
	}
}

func (v *validator) proxy(path *field.Path) {
	proxy := v.spec.Proxy
	for _, server := range []struct{ Name, Value string }{{"http", proxy.HTTP}, {"https", proxy.HTTPS}} {
		if server.Value != "" {
			v.url(path.Child(server.Name), server.Value, "http", "https")
		}
	}
	if proxy.HTTP+proxy.HTTPS == "" {
		v.unused(path.Child("noProxy"), proxy.NoProxy, "there is no proxy")
	}
	v.noProxy(path.Child("noProxy"))
}
