package directory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/dn"
)

// DomainFacts are what a credential spec says of a domain.
type DomainFacts struct{ DNSName, Forest, NetBIOSName, SID, GUID string }

// GMSA is a group managed service account.
type GMSA struct {
	// Name lacks the final $.
	Name   string
	Domain DomainFacts

	// readers is the security descriptor that says who may read the password.
	readers []byte
}

// GMSA takes a name with or without its final $.
func (s *Session) GMSA(name string) (*GMSA, error) {
	name = strings.TrimSuffix(name, "$")
	entry, err := s.find("sAMAccountName", name+"$", "sAMAccountName", "objectClass", "msDS-GroupMSAMembership")
	switch {
	case err != nil:
		return nil, err
	case entry == nil:
		return nil, refused("%s has no gMSA %q; correct the name, or create it with New-ADServiceAccount", s.Domain, name)
	case !slices.Contains(entry.GetEqualFoldAttributeValues("objectClass"), "msDS-GroupManagedServiceAccount"):
		return nil, refused("%s is not a gMSA; name one that Get-ADServiceAccount lists", entry.DN)
	}
	account := &GMSA{Name: strings.TrimSuffix(entry.GetEqualFoldAttributeValue("sAMAccountName"), "$"), readers: entry.GetEqualFoldRawAttributeValue("msDS-GroupMSAMembership")}
	account.Domain, err = s.domainFacts()
	return account, err
}

func (s *Session) domainFacts() (facts DomainFacts, err error) {
	root, err := s.read(s.root, "*", "objectSid", "objectGUID")
	if err != nil {
		return facts, err
	}
	names, err := s.search("CN=Partitions,"+s.configuration, []string{"nETBIOSName"}, "(&(nCName=%s)(nETBIOSName=*))", s.root)
	if err != nil {
		return facts, err
	} else if root == nil || len(names) == 0 {
		return facts, refused("%s cannot read the SID and NetBIOS name of %s; use a user of that domain", s.user, s.Domain)
	}
	facts = DomainFacts{DNSName: s.Domain, NetBIOSName: names[0].GetEqualFoldAttributeValue("nETBIOSName")}
	var errs [3]error
	facts.Forest, errs[0] = dn.Domain(s.forest)
	facts.SID, errs[1] = sidText(root.GetEqualFoldRawAttributeValue("objectSid"))
	facts.GUID, errs[2] = guidText(root.GetEqualFoldRawAttributeValue("objectGUID"))
	if err := errors.Join(errs[:]...); err != nil {
		return facts, fmt.Errorf("reading %s: %w", s.root, err)
	}
	return facts, nil
}

// Principal is the SIDs that an account logs on with.
type Principal []string

// MayRead tells whether a principal may read the managed password.
func (g *GMSA) MayRead(principal Principal) (bool, error) {
	if len(g.readers) == 0 {
		return false, nil
	}
	rules, err := readRules(g.readers)
	if err != nil {
		return false, fmt.Errorf("cannot tell who may read the password of %s: %w", g.Name, err)
	}
	// The first rule that applies decides.
	at := slices.IndexFunc(rules, func(r rule) bool { return slices.Contains(principal, r.sid) })
	return at >= 0 && rules[at].allows, nil
}

// Principal is that of a user, or of a computer if the name ends in $. It is nil if the domain has no such account.
func (s *Session) Principal(domain DomainFacts, name string) (Principal, error) {
	account, err := s.find("sAMAccountName", name, "objectSid", "primaryGroupID")
	if account == nil {
		return nil, err
	}
	return s.logOn(domain.SID+"-"+account.GetEqualFoldAttributeValue("primaryGroupID"), account)
}

// NewComputer is the principal that a computer would be in some groups.
func (s *Session) NewComputer(domain DomainFacts, groups []string) (Principal, error) {
	var entries []*ldap.Entry
	for _, name := range groups {
		group, err := s.read(name, "group", "objectSid", "groupType")
		if err != nil {
			return nil, err
		} else if group == nil {
			return nil, refused("%s has no group %s; create it, or correct domain.groups", s.Domain, name)
		}
		// A distribution group, whose type lacks the sign bit, grants nothing.
		if strings.HasPrefix(group.GetEqualFoldAttributeValue("groupType"), "-") {
			entries = append(entries, group)
		}
	}
	const domainComputers = "-515"
	return s.logOn(domain.SID+domainComputers, entries...)
}

// logOn adds the security groups that hold the entries or the primary group, however deep.
func (s *Session) logOn(primaryGroup string, entries ...*ldap.Entry) (Principal, error) {
	const (
		everyone, authenticatedUsers = "S-1-1-0", "S-1-5-11"
		securityGroupsOf             = "(&(groupType:1.2.840.113556.1.4.803:=2147483648)(member=%s))"
	)
	if primary, err := s.find("objectSid", primaryGroup, "objectSid"); err != nil {
		return nil, err
	} else if primary != nil {
		entries = append(entries, primary)
	}
	principal := Principal{everyone, authenticatedUsers}
	for ; len(entries) > 0; entries = entries[1:] {
		sid, err := sidText(entries[0].GetEqualFoldRawAttributeValue("objectSid"))
		if err != nil {
			return nil, fmt.Errorf("the SID of %s: %w", entries[0].DN, err)
		} else if slices.Contains(principal, sid) {
			continue
		}
		holders, err := s.search(s.root, []string{"objectSid"}, securityGroupsOf, entries[0].DN)
		if err != nil {
			return nil, err
		}
		principal, entries = append(principal, sid), append(entries, holders...)
	}
	return principal, nil
}
