package windowsbootstrapconfig

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/diagnosis"
)

// joinWithContent returns the Secret and the ConfigMap that a joined Machine refers to.
func (w *world) joinWithContent() (*corev1.Secret, *corev1.ConfigMap) {
	spec, licence := withLicence()
	app := &corev1.ConfigMap{ObjectMeta: meta(namespace, "app"), Data: map[string]string{"k": "a"}}
	source := bootstrapv1.ContentSource{ConfigMap: bootstrapv1.KeyReference{Name: "app", Key: "k"}}
	spec.Files = append(spec.Files, bootstrapv1.File{Path: `C:\app\k`, Content: bootstrapv1.Content{ContentFrom: source}})
	w.create(w.management, licence, app)
	w.addMachine("licensed", spec)
	w.boot()
	w.join()
	return licence, app
}

// drift gives the controller half a minute, and no event.
func (w *world) drift() string {
	w.t.Helper()
	w.wait(30 * time.Second)
	found := conditions.Get(w.config(), driftCondition)
	return string(found.Status) + " " + found.Reason + ": " + found.Message
}

func (w *world) setLicence(licence *corev1.Secret, value string) {
	w.patch(licence, `{"data": {"key": %q}}`, base64.StdEncoding.EncodeToString([]byte(value)))
}

func TestChangedContentOutdatesAMachineThatStaysReady(t *testing.T) {
	inWorld(t, func(w *world) {
		w.boot()
		w.Expect(conditions.Has(w.config(), driftCondition)).To(BeFalse(), "it refers to nothing")
		licence, app := w.joinWithContent()
		w.patch(licence, `{"metadata": {"labels": {"a": "b"}}, "data": {"unused": "YQ=="}}`)
		w.Expect(w.drift()).To(Equal("True UpToDate: "))

		w.setLicence(licence, "second")
		w.patch(app, `{"data": {"k": "b"}}`)
		w.Expect(w.drift()).To(Equal("False Outdated: The Machine has the old content of ConfigMap app (key k), Secret licence (key key); to replace it, run capw roll pool -n team"))
		w.Expect(diagnosis.Of(w.machine(), w.config())).To(And(HaveField("Outdated", ContainSubstring("Secret licence")), HaveField("State", diagnosis.Joined)))
		w.Expect(w.ready()).To(HavePrefix("True"))

		w.refuse = func(object client.Object) error {
			if _, isVersion := object.(*metav1.PartialObjectMetadata); isVersion {
				return apierrors.NewServiceUnavailable("busy")
			}
			return nil
		}
		w.Expect(w.drift()).To(HavePrefix("False Outdated"))
		w.refuse = func(client.Object) error { return nil }

		w.setLicence(licence, "first")
		w.patch(app, `{"data": {"k": "a"}}`)
		w.Expect(w.drift()).To(HavePrefix("True"))
		w.Expect(w.management.Delete(w.t.Context(), licence)).To(Succeed())
		w.Expect(w.drift()).To(HavePrefix("Unknown ContentUnavailable"))
	})
}

func TestAMoveNeitherOutdatesAMachineNorClearsIt(t *testing.T) {
	inWorld(t, func(w *world) {
		licence, app := w.joinWithContent()
		move := func() {
			for _, object := range []client.Object{licence, app, w.dataSecret()} {
				w.Expect(w.management.Delete(w.t.Context(), object)).To(Succeed())
				object.SetResourceVersion("")
				w.create(w.management, object)
			}
			w.loseStatus()
			w.restart()
		}
		move()
		w.Expect(w.drift()).To(Equal("True UpToDate: "))
		w.setLicence(licence, "second")
		move()
		w.Expect(w.drift()).To(HavePrefix("False Outdated"))
	})
}

func TestAMachineOfTheFirstReleaseIsOutdatedOnlyByALaterChange(t *testing.T) {
	inWorld(t, func(w *world) {
		licence, _ := w.joinWithContent()
		w.patch(w.dataSecret(), `{"data": {%q: null}}`, content.FingerprintsKey)
		w.setLicence(licence, "changed before the upgrade")
		userData := w.dataSecret().Data["value"]
		w.restart()
		w.Expect(w.drift()).To(MatchRegexp("^True UpToDate: .*is not checked"))
		w.Expect(w.dataSecret().Data["value"]).To(Equal(userData))
		w.setLicence(licence, "changed after it")
		w.Expect(w.drift()).To(HavePrefix("False Outdated"))
	})
}

func TestLostFingerprintsAreNotChecked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.joinWithContent()
		w.patch(w.dataSecret(), `{"data": {%q: "YQ=="}}`, content.FingerprintsKey)
		w.Expect(w.drift()).To(MatchRegexp("^Unknown NotChecked: .*damaged"))
		w.Expect(w.management.Delete(w.t.Context(), w.dataSecret())).To(Succeed())
		w.Expect(w.drift()).To(MatchRegexp("^Unknown NotChecked: .*gone"))
	})
}

func TestNothingThatIsStoredIsAHashOfASecret(t *testing.T) {
	inWorld(t, func(w *world) {
		w.joinWithContent()
		digest := func() []byte {
			var taken content.Fingerprints
			w.Expect(json.Unmarshal(w.dataSecret().Data[content.FingerprintsKey], &taken)).To(Succeed())
			return taken.Digests["Secret licence (key key)"]
		}
		first, plain := digest(), sha256.Sum256([]byte("first"))
		w.Expect(first).To(And(HaveLen(len(plain)), Not(Equal(plain[:]))))
		w.Expect(fmt.Sprint(w.config(), w.dataSecret().ObjectMeta, w.logs)).NotTo(ContainSubstring(base64.StdEncoding.EncodeToString(first)))
		w.addMachine("twin", w.config().Spec)
		w.pass()
		w.Expect(digest()).To(And(HaveLen(len(plain)), Not(Equal(first))))
	})
}

func TestAListIsNoFailureDomain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.patch(w.machine(), `{"spec": {"failureDomain": "a,b"}}`)
		w.pass()
		w.Expect(w.ready()).To(MatchRegexp("^False Invalid: .*write one zone"))
	})
}
