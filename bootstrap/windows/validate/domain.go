package validate

import (
	"net/url"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/dn"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/sources"
)

func (v *validator) domain(spec *field.Path) {
	domain, path := v.spec.Domain, spec.Child("domain")
	if reflect.ValueOf(domain).IsZero() {
		return
	}
	if len(validation.IsDNS1123Subdomain(strings.ToLower(domain.Name))) > 0 {
		v.invalid(path.Child("name"), domain.Name, "write the domain's DNS name, such as corp.example")
		return
	}
	for i, group := range domain.Groups {
		v.inDomain(path.Child("groups").Index(i), group, "CN=WebHosts,OU=Groups,")
	}
	if settings.HasDirectory(v.spec) {
		v.directory(spec)
		return
	}
	if domain.OU != "" && !strings.Contains(strings.ToUpper(domain.OU), "DC=") {
		v.invalid(path.Child("ou"), domain.OU, "write a distinguished name, such as OU=Nodes,DC=corp,DC=example")
	}
	if domain.SecretRef.Name == "" {
		v.required(path.Child("secretRef"), "name a Secret with the keys username and password, or set directory")
	}
	v.unused(path.Child("onDelete"), domain.OnDelete, "without directory, the manager cannot reach the account")
}

func (v *validator) inDomain(path *field.Path, name, example string) {
	if domain, err := dn.Domain(name); err != nil || !strings.EqualFold(domain, v.spec.Domain.Name) {
		v.invalid(path, name, `write a distinguished name in the domain, such as %s%s, with \ before a comma that is part of a name`, example, dn.OfDomain(v.spec.Domain.Name))
	}
}

func (v *validator) directory(spec *field.Path) {
	domain, path := v.spec.Domain, spec.Child("domain")
	v.inDomain(path.Child("ou"), domain.OU, "OU=Nodes,")
	v.unused(path.Child("secretRef"), domain.SecretRef, "with directory, a node joins with a password of its own")
	oneOf(v, path.Child("onDelete"), domain.OnDelete, bootstrapv1.AccountDelete, bootstrapv1.AccountDisable, bootstrapv1.AccountKeep)

	directory, path := domain.Directory, path.Child("directory")
	v.url(path.Child("url"), directory.URL, "ldaps")
	if address, err := url.Parse(directory.URL); err == nil && address.Host != "" && strings.Trim(address.Path, "/")+address.RawQuery != "" {
		v.invalid(path.Child("url"), field.OmitValueType{}, "give only the host and perhaps a port, such as ldaps://dc1.corp.example")
	}
	if v.content(path.Child("ca"), directory.CA); directory.CA.Content != "" {
		v.certificates(path.Child("ca", "content"), []byte(directory.CA.Content))
	}
	if directory.SecretRef.Name == "" {
		v.required(path.Child("secretRef"), "name a Secret with the keys username and password")
	}
	for at, source := range sources.Of(v.spec, spec) {
		if source == directory.SecretRef.Password() && source != domain.SecretRef.Password() {
			v.invalid(at, source.Secret.Name, "it would send the directory user's password to each node; use another Secret")
		}
	}
}

// noDirectory is for a node whose computer account the manager cannot make.
func (v *validator) noDirectory(spec *field.Path, why string) {
	if settings.HasDirectory(v.spec) {
		v.errs = append(v.errs, field.Forbidden(spec.Child("domain", "directory"), why+"; use domain.secretRef in its place"))
	}
}
