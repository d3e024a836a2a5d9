package reconciler

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

func TestATokensLifeHasAVersion(t *testing.T) {
	const times = `"issueTime":"2001-09-09T01:46:40Z","expirationTime":"2001-09-10T01:46:40Z"}`
	g, secret := NewWithT(t), &corev1.Secret{}
	life := bootstrapv1.TokenStatus{IssueTime: metav1.Unix(1e9, 0), ExpirationTime: metav1.Unix(1e9+86400, 0)}
	g.Expect(SetTokenLife(secret, life)).To(Succeed())
	g.Expect(secret.Annotations).To(HaveKeyWithValue(TokenLifeAnnotation, `{"version":1,`+times))

	for text, want := range map[string]bool{`{"version":1,` + times: true, `{` + times: true, `{"version":2,` + times: false, `{"version":1}`: false, "damaged": false} {
		secret.Annotations[TokenLifeAnnotation] = text
		read, known := TokenLife(secret)
		if g.Expect(known).To(Equal(want), text); known {
			g.Expect(read).To(Equal(life))
		}
	}
}
