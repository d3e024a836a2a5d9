package windowsbootstrapconfig

import (
	"encoding/json"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
)

func (w *world) setPassword(password string) {
	secret := &corev1.Secret{ObjectMeta: meta(namespace, "login")}
	w.Expect(w.management.Get(w.t.Context(), client.ObjectKeyFromObject(secret), secret)).To(Succeed())
	secret.Data["password"] = []byte(password)
	w.Expect(w.management.Update(w.t.Context(), secret)).To(Succeed())
}

func (w *world) addLogin(username, password string) bootstrapv1.SecretReference {
	w.create(w.management, &corev1.Secret{ObjectMeta: meta(namespace, "login"), Data: map[string][]byte{"username": []byte(username), "password": []byte(password)}})
	return bootstrapv1.SecretReference{Name: "login"}
}

// forNode is what the node's token can read.
func (w *world) forNode() map[string][]byte {
	secret := &corev1.Secret{ObjectMeta: w.own()}
	w.Expect(w.has(secret)).To(BeTrue())
	return secret.Data
}

func (w *world) passwordIn(file []byte) string {
	var login struct{ Password []byte }
	w.Expect(json.Unmarshal(file, &login)).To(Succeed())
	return string(login.Password)
}

func (w *world) bootWithLogin() {
	w.addMachine("member", bootstrapv1.WindowsBootstrapConfigSpec{Domain: bootstrapv1.Domain{Name: "corp.example", SecretRef: w.addLogin("joiner", "wrong")}})
	w.boot()
}

func TestACorrectedPasswordReachesANodeUntilItHasJoinedItsDomain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.bootWithLogin()
		w.report(`{"step": "domain", "state": "Failed"}`)
		payload := w.forNode()["payload"]
		w.Expect(w.forNode()).To(HaveLen(1))
		for _, password := range []string{"right", "wrong"} {
			w.setPassword(password)
			w.wait(recheckAfter + time.Second)
			w.Expect(w.passwordIn(w.forNode()["domain"])).To(Equal(password))
			w.Expect(conditions.IsTrue(w.config(), driftCondition)).To(BeTrue())
		}
		w.Expect(w.forNode()["payload"]).To(Equal(payload), "the user data has its hash")
		data := &corev1.Secret{}
		w.Expect(w.management.Get(w.t.Context(), w.key, data)).To(Succeed())
		taken, err := content.FingerprintsIn(data)
		w.Expect(err).NotTo(HaveOccurred())
		loaded, err := content.Load(w.t.Context(), w.management, namespace, &w.config().Spec, field.NewPath("spec"))
		w.Expect(err).NotTo(HaveOccurred())
		changed, isComplete := taken.Changed(loaded)
		w.Expect(changed).To(BeEmpty())
		w.Expect(isComplete).To(BeTrue())

		w.report(`{"step": "reboot", "state": "Running", "steps": [{"name": "domain", "seconds": 1}]}`)
		w.setPassword("later")
		w.wait(time.Minute)
		w.Expect(w.passwordIn(w.forNode()["domain"])).To(Equal("wrong"))
	})
}

func TestANodeOfTheLastReleaseIsSentNoPassword(t *testing.T) {
	inWorld(t, func(w *world) {
		w.bootWithLogin()
		w.patch(w.dataSecret(), `{"data": {%q: null}}`, content.FingerprintsKey)
		w.wait(time.Minute)
		w.setPassword("right")
		w.wait(time.Minute)
		w.Expect(w.forNode()).To(HaveLen(1))
		w.join()
	})
}

func TestTheLoginOfAnotherPoolsDirectoryReachesNoNode(t *testing.T) {
	inWorld(t, func(w *world) {
		login := w.addLogin("capw", "marker")
		w.addMachine("managed", bootstrapv1.WindowsBootstrapConfigSpec{Domain: bootstrapv1.Domain{Directory: bootstrapv1.Directory{SecretRef: login}}})
		w.addMachine("itself", bootstrapv1.WindowsBootstrapConfigSpec{Domain: bootstrapv1.Domain{Name: "corp.example", SecretRef: login}})
		w.pass()
		w.Expect(w.ready()).To(MatchRegexp("^False .*spec.domain.secretRef.*config managed.*another user and Secret"))
		w.Expect(hasData(w.config())).To(BeFalse())
	})
}

func TestAnEmptyPoolsDirectoryUserReachesNoNode(t *testing.T) {
	inWorld(t, func(w *world) {
		login, template := w.addLogin("capw@corp.example", "marker"), &bootstrapv1.WindowsBootstrapConfigTemplate{ObjectMeta: meta(namespace, "empty")}
		template.Spec.Template.Spec.Domain.Directory.SecretRef = login
		w.create(w.management, template)
		w.addMachine("joiner", bootstrapv1.WindowsBootstrapConfigSpec{Domain: bootstrapv1.Domain{Name: "corp.example", SecretRef: login}})
		w.pass()
		w.Expect(w.ready()).To(MatchRegexp("^False .* directory user of template empty"))
	})
}
