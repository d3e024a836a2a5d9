// Package dn relates Active Directory's distinguished names to its DNS names.
package dn

import (
	"strings"

	"github.com/go-ldap/ldap/v3"
)

// OfDomain returns the root of a domain, such as DC=corp,DC=example.
func OfDomain(name string) string { return "DC=" + strings.ReplaceAll(name, ".", ",DC=") }

// Domain returns the DNS name of the domain that holds an object, in lower case.
func Domain(name string) (string, error) {
	parsed, err := ldap.ParseDN(name)
	if err != nil {
		return "", err
	}
	var labels []string
	for _, part := range parsed.RDNs {
		if first := part.Attributes[0]; strings.EqualFold(first.Type, "DC") {
			labels = append(labels, strings.ToLower(first.Value))
		} else {
			labels = nil
		}
	}
	return strings.Join(labels, "."), nil
}
