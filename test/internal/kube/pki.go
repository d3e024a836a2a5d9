package kube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Authority is a cluster's CA.
type Authority struct {
	KeyPair

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// KeyPair is a certificate and its key, in PEM.
type KeyPair struct{ Cert, Key []byte }

// NewAuthority makes a CA.
func NewAuthority() (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "kubernetes", NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, err
	}
	pair, err := encode(certificate, key)
	return &Authority{pair, certificate, key}, err
}

// Issue makes a certificate that serves on loopback and identifies a client.
func (a *Authority) Issue(name string, groups ...string) (KeyPair, error) {
	return a.issue(pkix.Name{CommonName: name, Organization: groups}, loopback)
}

// IssueFor makes a certificate that serves under host names and addresses.
func (a *Authority) IssueFor(hosts ...string) (KeyPair, error) {
	return a.issue(pkix.Name{CommonName: hosts[0]}, hosts...)
}

func (a *Authority) issue(subject pkix.Name, hosts ...string) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	var (
		names     []string
		addresses []net.IP
	)
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			addresses = append(addresses, address)
		} else {
			names = append(names, host)
		}
	}
	raw, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: subject, DNSNames: names, IPAddresses: addresses,
		NotBefore: a.certificate.NotBefore, NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, a.certificate, key.Public(), a.key)
	if err != nil {
		return KeyPair{}, err
	}
	return encode(&x509.Certificate{Raw: raw}, key)
}

func encode(certificate *x509.Certificate, key *ecdsa.PrivateKey) (KeyPair, error) {
	certPEM, certErr := cert.EncodeCertificates(certificate)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return KeyPair{certPEM, keyPEM}, errors.Join(certErr, keyErr)
}

// Write saves name.crt and name.key in a folder.
func (p KeyPair) Write(folder, name string) error {
	return errors.Join(os.MkdirAll(folder, 0o700),
		os.WriteFile(filepath.Join(folder, name+".crt"), p.Cert, 0o600), os.WriteFile(filepath.Join(folder, name+".key"), p.Key, 0o600))
}
