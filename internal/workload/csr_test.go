package workload

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	certificatesv1 "k8s.io/api/certificates/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

type draft struct {
	x509.CertificateRequest
	certificatesv1.CertificateSigningRequestSpec
}

func nodeRequest(tb testing.TB, serving bool, change func(*draft)) *certificatesv1.CertificateSigningRequest {
	tb.Helper()
	d := &draft{}
	d.Subject = pkix.Name{CommonName: "system:node:win-1", Organization: []string{"system:nodes"}}
	d.SignerName, d.Usages = certificatesv1.KubeAPIServerClientKubeletSignerName, []certificatesv1.KeyUsage{"digital signature", "client auth"}
	if serving {
		d.SignerName, d.Usages[1] = certificatesv1.KubeletServingSignerName, "server auth"
		d.DNSNames, d.IPAddresses = []string{"win-1"}, []net.IP{net.ParseIP("192.0.2.1")}
	}
	change(d)
	raw, err := x509.CreateCertificateRequest(rand.Reader, &d.CertificateRequest, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		tb.Fatal(err)
	}
	d.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: raw})
	return &certificatesv1.CertificateSigningRequest{Spec: d.CertificateSigningRequestSpec}
}

var testAddresses = clusterv1.MachineAddresses{{Type: "ExternalIP", Address: "192.0.2.1"}, {Type: "InternalDNS", Address: "Win-1.corp"}}

func TestOnlyAKubeletsOwnRequestPasses(t *testing.T) {
	g := NewWithT(t)
	check := func(serving bool, change func(*draft)) error {
		if serving {
			_, err := checkServingRequest(nodeRequest(t, true, change), "win-1", testAddresses)
			return err
		}
		_, err := checkClientRequest(nodeRequest(t, false, change), []string{"win-1"})
		return err
	}
	for _, serving := range []bool{false, true} {
		g.Expect(check(serving, func(*draft) {})).To(Succeed())
		for name, change := range map[string]func(*draft){
			"another node":   func(d *draft) { d.Subject.CommonName = "system:node:win-2" },
			"not a node":     func(d *draft) { d.Subject.CommonName = "win-1" },
			"another group":  func(d *draft) { d.Subject.Organization = []string{"system:nodes", "system:masters"} },
			"more subject":   func(d *draft) { d.Subject.OrganizationalUnit = []string{"a"} },
			"an email":       func(d *draft) { d.EmailAddresses = []string{"a@example.com"} },
			"another name":   func(d *draft) { d.DNSNames = append(d.DNSNames, "kubernetes") },
			"another IP":     func(d *draft) { d.IPAddresses = append(d.IPAddresses, net.ParseIP("192.0.2.2")) },
			"both purposes":  func(d *draft) { d.Usages = append(d.Usages, "client auth", "server auth") },
			"lacks purpose":  func(d *draft) { d.Usages = d.Usages[:1] },
			"signing powers": func(d *draft) { d.Usages = append(d.Usages, "cert sign") },
		} {
			g.Expect(check(serving, change)).NotTo(Succeed(), name)
		}
	}
	g.Expect(check(true, func(d *draft) { d.DNSNames = []string{"win-1.corp"} })).To(Succeed())
	g.Expect(check(true, func(d *draft) { d.DNSNames, d.IPAddresses = nil, nil })).NotTo(Succeed())
}

func FuzzRequestChecks(f *testing.F) {
	for _, serving := range []bool{false, true} {
		block, _ := pem.Decode(nodeRequest(f, serving, func(*draft) {}).Spec.Request)
		f.Add(block.Bytes, serving)
		f.Add(block.Bytes[:len(block.Bytes)/2], serving)
	}
	f.Fuzz(func(t *testing.T, raw []byte, serving bool) {
		request := nodeRequest(t, serving, func(*draft) {})
		request.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: raw})
		_, err := checkClientRequest(request, []string{"win-1"})
		if serving {
			_, err = checkServingRequest(request, "win-1", testAddresses)
		}
		if err != nil {
			return
		}
		parsed, err := x509.ParseCertificateRequest(raw)
		if err != nil || parsed.CheckSignature() != nil || parsed.Subject.String() != "CN=system:node:win-1,O=system:nodes" {
			t.Fatalf("passed a request that is not this node's: %x", raw)
		}
	})
}

// Mutated bytes lose their signature, so this one signs what it is given, and reaches the checks behind that.
func FuzzSignedRequests(f *testing.F) {
	f.Add(false, "system:node:win-1", "system:nodes", "", []byte(nil), "digital signature,client auth")
	f.Add(true, "system:node:win-1", "system:nodes", "win-1,WIN-1.corp", []byte{192, 0, 2, 1}, "server auth")
	f.Add(true, "system:node:win-1", "system:nodes", "*.corp", []byte(net.ParseIP("::ffff:192.0.2.1")), "server auth,key encipherment")
	f.Add(false, "system:node:win-1\x00", "system:nodes,system:masters", "", []byte(nil), "client auth,any")
	f.Fuzz(func(t *testing.T, serving bool, commonName, groups, names string, ip []byte, usages string) {
		split := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }
		template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: commonName, Organization: split(groups)}, DNSNames: split(names)}
		if len(ip) > 0 {
			template.IPAddresses = []net.IP{ip}
		}
		raw, err := x509.CreateCertificateRequest(rand.Reader, template, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		if err != nil {
			return
		}
		request := &certificatesv1.CertificateSigningRequest{Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName, Request: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: raw}),
		}}
		purpose, ownNames, ownIP := "client auth", []string{}, net.IP{}
		for _, usage := range split(usages) {
			request.Spec.Usages = append(request.Spec.Usages, certificatesv1.KeyUsage(usage))
		}
		if _, err = checkClientRequest(request, []string{"win-1"}); serving {
			purpose, ownNames, ownIP = "server auth", []string{"win-1", "win-1.corp"}, net.ParseIP("192.0.2.1")
			_, err = checkServingRequest(request, "win-1", testAddresses)
		}
		within := func(some, all []string) bool {
			return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
		}
		isOwn := commonName == "system:node:win-1" && slices.Equal(split(groups), []string{"system:nodes"}) &&
			within(split(strings.ToLower(names)), ownNames) && (len(ip) == 0 || ownIP.Equal(ip)) &&
			slices.Contains(split(usages), purpose) && within(split(usages), []string{purpose, "digital signature", "key encipherment"})
		if err == nil && !isOwn {
			t.Fatal("passed a request that is not this node's")
		} else if err != nil && (len(err.Error()) > 2048 || strings.ContainsAny(err.Error(), "\x1b\n\x00")) {
			t.Fatalf("the refusal is not fit for an event: %q", err)
		}
	})
}
