package windowsbootstrapconfig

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
	// fingerprintsKey is in the data of a Machine's data Secret. A move keeps that, and it is as guarded as the sources are.
	fingerprintsKey = "capw-content"
	// fingerprintsVersion goes up when an older reader would act wrongly on what it understands.
	fingerprintsVersion = 1
)

// fingerprints tell later whether content is still the same. Resource versions would not: they change with a label, and in a move.
type fingerprints struct {
	Version int `json:"version"`
	// Key is random, so that no two Machines share a digest.
	Key     string            `json:"key"`
	Digests map[string][]byte `json:"digests"`
	// Since is set if they were taken later than the bootstrap data.
	Since metav1.Time `json:"since,omitzero"`
}

func newFingerprints(loaded settings.Contents) *fingerprints {
	f := &fingerprints{Version: fingerprintsVersion, Key: rand.Text(), Digests: map[string][]byte{}}
	for source, data := range loaded {
		f.Digests[nameOf(source)] = f.digest(data)
	}
	return f
}

func (f *fingerprints) digest(data []byte) []byte {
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

func (f *fingerprints) writeTo(secret *corev1.Secret) (err error) {
	if len(f.Digests) == 0 {
		return nil
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[fingerprintsKey], err = json.Marshal(f)
	return err
}

// changed names the sources that now hold something else.
func (f *fingerprints) changed(loaded settings.Contents) (names []string) {
	for source, data := range loaded {
		if digest, isKnown := f.Digests[nameOf(source)]; isKnown && !hmac.Equal(digest, f.digest(data)) {
			names = append(names, nameOf(source))
		}
	}
	slices.Sort(names)
	return names
}
