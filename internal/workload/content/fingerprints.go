package content

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

const (
	// FingerprintsKey is in the data of a Machine's data Secret. A move keeps that, and it is as guarded as the sources are.
	FingerprintsKey = "capw-content"
	// fingerprintsVersion goes up when an older reader would act wrongly on what it understands.
	fingerprintsVersion = 1
)

// Fingerprints tell later whether content is still the same. Resource versions would not: they change with a label, and in a move.
type Fingerprints struct {
	Version int `json:"version"`
	// Key is random, so that no two Machines share a digest.
	Key     string            `json:"key"`
	Digests map[string][]byte `json:"digests"`
	// Since is set if they were taken later than the bootstrap data.
	Since metav1.Time `json:"since,omitzero"`
	// CorrectedLogin is the digest of the domain's login, once the node has been given another than its payload has.
	CorrectedLogin []byte `json:"correctedLogin,omitempty"`
}

// NewFingerprints takes them of what a Machine gets.
func NewFingerprints(loaded settings.Contents) *Fingerprints {
	f := &Fingerprints{Version: fingerprintsVersion, Key: rand.Text(), Digests: map[string][]byte{}}
	f.Take(loaded)
	return f
}

// Take notes that the Machine has some content.
func (f *Fingerprints) Take(loaded settings.Contents) {
	for source, data := range loaded {
		f.Digests[nameOf(source)] = f.digest(data)
	}
}

// HasLogin tells whether the node has a login of the domain, which was made from loaded.
func (f *Fingerprints) HasLogin(login []byte, loaded settings.Contents) bool {
	if f.CorrectedLogin != nil {
		return hmac.Equal(f.CorrectedLogin, f.digest(login))
	}
	changed, _ := f.Changed(loaded)
	return len(changed) == 0
}

// TakeLogin notes that the node has been given a corrected login.
func (f *Fingerprints) TakeLogin(login []byte) { f.CorrectedLogin = f.digest(login) }

// FingerprintsIn returns nil if a Machine's data Secret has none.
func FingerprintsIn(secret *corev1.Secret) (*Fingerprints, error) {
	stored, exists := secret.Data[FingerprintsKey]
	if !exists {
		return nil, nil
	}
	f := &Fingerprints{}
	if json.Unmarshal(stored, f) != nil || f.Version != fingerprintsVersion {
		return nil, fmt.Errorf("the key %s of Secret %s is damaged, or from a later CAPW", FingerprintsKey, secret.Name)
	}
	return f, nil
}

func (f *Fingerprints) digest(data []byte) []byte {
	mac := hmac.New(sha256.New, []byte(f.Key))
	mac.Write(data)
	return mac.Sum(nil)
}

// nameOf is stored, so it cannot change.
func nameOf(source bootstrapv1.ContentSource) string {
	if source.Secret.Name != "" {
		return fmt.Sprintf("Secret %s (key %s)", source.Secret.Name, source.Secret.Key)
	}
	return fmt.Sprintf("ConfigMap %s (key %s)", source.ConfigMap.Name, source.ConfigMap.Key)
}

// StoreIn adds them to a Machine's data Secret.
func (f *Fingerprints) StoreIn(secret *corev1.Secret) (err error) {
	if len(f.Digests) == 0 {
		return nil
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[FingerprintsKey], err = json.Marshal(f)
	return err
}

// Changed names the sources that now hold something else. It also says whether it was given all that the Machine got.
func (f *Fingerprints) Changed(loaded settings.Contents) (names []string, isComplete bool) {
	compared := 0
	for source, data := range loaded {
		if digest, isKnown := f.Digests[nameOf(source)]; isKnown {
			if compared++; !hmac.Equal(digest, f.digest(data)) {
				names = append(names, nameOf(source))
			}
		}
	}
	slices.Sort(names)
	return names, compared == len(f.Digests)
}
