package armsim

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"sync"
	"time"
)

var clientKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// ClientCertificate stands in for the client's secret. It is in PEM, with its key.
func ClientCertificate() ([]byte, error) {
	key, err := clientKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return append(text, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})...), err
}

// isSigned takes both algorithms that Entra ID does.
func isSigned(assertion string) bool {
	end := strings.LastIndex(assertion, ".")
	if end < 0 {
		return false
	}
	key, keyErr := clientKey()
	signature, err := base64.RawURLEncoding.DecodeString(assertion[end+1:])
	sum := sha256.Sum256([]byte(assertion[:end]))
	return err == nil && keyErr == nil &&
		(rsa.VerifyPSS(&key.PublicKey, crypto.SHA256, sum[:], signature, nil) == nil || rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, sum[:], signature) == nil)
}
