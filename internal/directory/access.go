package directory

import (
	"context"

	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
)

// AccessOf reads what a directory refers to in a namespace. A missing object or key is a *field.Error.
//
// These are not among a spec's sources, so that the renderer never has them.
func AccessOf(ctx context.Context, getter content.Getter, namespace, domain string, directory bootstrapv1.Directory) (Access, error) {
	path := field.NewPath("spec", "domain", "directory")
	loaded, err := content.LoadEach(ctx, getter, namespace, func(yield func(*field.Path, bootstrapv1.ContentSource) bool) {
		login, ca := directory.SecretRef, directory.CA.ContentFrom
		if yield(path.Child("secretRef"), login.Username()) && yield(path.Child("secretRef"), login.Password()) && ca != (bootstrapv1.ContentSource{}) {
			yield(path.Child("ca", "contentFrom"), ca)
		}
	})
	access := Access{URL: directory.URL, Domain: domain, Login: "Secret " + directory.SecretRef.Name}
	access.Username, access.Password = settings.Contents(loaded).Login(directory.SecretRef)
	if directory.CA != (bootstrapv1.Content{}) {
		access.CA = Certificates(settings.Contents(loaded).Of(directory.CA))
	}
	return access, err
}

// Certificates makes a file fit for Access.CA. It is never nil, so a file without a certificate is refused.
func Certificates(file []byte) []byte { return append([]byte{}, settings.CertificatesOnly(file)...) }
