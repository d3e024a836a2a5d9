package host

import (
	"crypto/ed25519"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
)

func TestOnlyTheKeyThatWasShownIsPinned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		presented := string(ssh.MarshalAuthorizedKey(key))
		presents := func(w *world) { w.host.Status.PresentedHostKey = presented }
		for want, change := range map[string]func(*world){
			"has not been tried":   func(w *world) { w.host.Generation = 2 },
			"has presented no key": func(w *world) { w.host.Status.PresentedHostKey = "" },
		} {
			w := newWorld(t, presents, change)
			offers, missing, err := Offers(t.Context(), w.client, "racks", nil)
			w.Expect(offers, err).To(BeEmpty())
			w.Expect(missing).To(ConsistOf(MatchError(ContainSubstring(want))))
		}

		w := newWorld(t, presents)
		offered := func(names ...string) ([]Offer, error) {
			offers, _, err := Offers(t.Context(), w.client, "racks", names)
			return offers, err
		}
		w.Expect(offered("rack-9")).Error().To(MatchError(ContainSubstring("has no WindowsHost rack-9")))
		offers, err := offered()
		w.Expect(offers, err).To(ConsistOf(HaveField("Fingerprint", ssh.FingerprintSHA256(key))))
		w.host.Spec.Address = "another.example"
		w.update(&w.host)
		w.Expect(offers[0].Pin(t.Context(), w.client)).To(MatchError(ContainSubstring("has changed")))

		offers, err = offered("rack-1")
		w.Expect(offers, err).To(HaveLen(1))
		w.Expect(offers[0].Pin(t.Context(), w.client)).To(Succeed())
		w.Expect(w.exists(&w.host)).To(BeTrue())
		w.Expect(w.host.Spec.HostKey).To(Equal(presented))
		w.Expect(offered()).To(BeEmpty())
	})
}
