package workload

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

var errRevokedToken = errors.New("it was made with a token that has been revoked")

// checkClientRequest returns the node's name, which is one of those given.
func checkClientRequest(request *certificatesv1.CertificateSigningRequest, names []string) (string, error) {
	if request.Spec.SignerName != certificatesv1.KubeAPIServerClientKubeletSignerName {
		return "", errors.New("it is not for a client certificate")
	}
	parsed, name, err := parseNodeRequest(request, certificatesv1.UsageClientAuth, names)
	if err != nil {
		return "", err
	}
	if len(parsed.DNSNames)+len(parsed.IPAddresses) > 0 {
		return "", errors.New("a client certificate may not have alternative names")
	}
	return name, nil
}

// checkServingRequest returns the names and addresses that the request is for, as canonicalHost writes them.
func checkServingRequest(request *certificatesv1.CertificateSigningRequest, nodeName string, addresses clusterv1.MachineAddresses) (hosts []string, err error) {
	parsed, _, err := parseNodeRequest(request, certificatesv1.UsageServerAuth, []string{nodeName})
	if err != nil {
		return nil, err
	}
	if len(parsed.DNSNames)+len(parsed.IPAddresses) == 0 {
		return nil, errors.New("it has no name or address to serve")
	}
	names, ips := ownHosts(nodeName, addresses)
	for _, name := range parsed.DNSNames {
		if !slices.Contains(names, strings.ToLower(name)) {
			return nil, fmt.Errorf("%.100q is not among the Machine's addresses, or only its guest says so", name)
		}
		hosts = append(hosts, canonicalHost(name))
	}
	for _, ip := range parsed.IPAddresses {
		if !slices.ContainsFunc(ips, ip.Equal) {
			return nil, fmt.Errorf("%s is not among the Machine's addresses", ip)
		}
		hosts = append(hosts, canonicalHost(ip.String()))
	}
	return hosts, nil
}

// ownHosts goes by each address's type. DNS names come from the cloud or the user, but a host name and an IP address
// may be whatever the guest reports.
func ownHosts(nodeName string, addresses clusterv1.MachineAddresses) (names []string, ips []net.IP) {
	names = []string{nodeName}
	for _, address := range addresses {
		switch text := strings.ToLower(address.Address); address.Type {
		case clusterv1.MachineInternalDNS, clusterv1.MachineExternalDNS:
			names = append(names, text)
		case clusterv1.MachineHostName:
			// A guest in a domain adds that to its name.
			if strings.HasPrefix(text, nodeName+".") {
				names = append(names, text)
			}
		case clusterv1.MachineInternalIP, clusterv1.MachineExternalIP:
			ips = append(ips, net.ParseIP(text))
		}
	}
	return names, ips
}

// parseNodeRequest checks what client and serving requests have in common.
func parseNodeRequest(request *certificatesv1.CertificateSigningRequest, purpose certificatesv1.KeyUsage, names []string) (*x509.CertificateRequest, string, error) {
	block, _ := pem.Decode(request.Spec.Request)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return nil, "", errors.New("it holds no certificate request")
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil || parsed.CheckSignature() != nil {
		return nil, "", errors.New("it is malformed or wrongly signed")
	}

	allowed := []certificatesv1.KeyUsage{purpose, certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment}
	usages := request.Spec.Usages
	name, isNode := strings.CutPrefix(parsed.Subject.CommonName, nodeUserPrefix)
	switch {
	case !isNode || !slices.Contains(names, name):
		return nil, "", fmt.Errorf("it is for %.100q, but this Machine's node is %s", parsed.Subject.CommonName, strings.Join(names, " or "))
	case !slices.Equal(parsed.Subject.Organization, []string{"system:nodes"}) || len(parsed.Subject.Names) != 2:
		return nil, "", errors.New("its subject must be the node's name and the group system:nodes, and nothing else")
	case len(parsed.EmailAddresses)+len(parsed.URIs) > 0:
		return nil, "", errors.New("it has an email address or a URI")
	case !slices.Contains(usages, purpose) || slices.ContainsFunc(usages, func(u certificatesv1.KeyUsage) bool { return !slices.Contains(allowed, u) }):
		return nil, "", errors.New("its usages are not a kubelet's")
	}
	return parsed, name, nil
}
