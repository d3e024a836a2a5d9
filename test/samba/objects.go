package samba

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-ldap/ldap/v3"
	"golang.org/x/text/encoding/unicode"
)

// EncodePassword returns a value for unicodePwd.
func EncodePassword(password string) string {
	// All of UTF-8 can be UTF-16.
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(`"` + password + `"`)
	return encoded
}

// Add makes an object from its attributes' names and values, in turn.
func (s *Server) Add(name, class string, attributes ...string) error {
	request := ldap.NewAddRequest(name, nil)
	request.Attribute("objectClass", []string{class})
	for i := 0; i < len(attributes); i += 2 {
		request.Attribute(attributes[i], attributes[i+1:i+2])
	}
	return s.AsAdministrator(func(conn *ldap.Conn) error { return conn.Add(request) })
}

// Replace sets an attribute.
func (s *Server) Replace(name, attribute string, values ...string) error {
	request := ldap.NewModifyRequest(name, nil)
	request.Replace(attribute, values)
	return s.AsAdministrator(func(conn *ldap.Conn) error { return conn.Modify(request) })
}

// Delete removes an object.
func (s *Server) Delete(name string) error {
	return s.AsAdministrator(func(conn *ldap.Conn) error { return conn.Del(ldap.NewDelRequest(name, nil)) })
}

func (s *Server) populate() error {
	const readers = "CN=Readers,CN=Users," + Root
	var errs []error
	for _, name := range []string{"capw", "stranger", PluginUser} {
		errs = append(errs, s.Add("CN="+name+",CN=Users,"+Root, "user", "sAMAccountName", name, "userAccountControl", "512", "unicodePwd", EncodePassword(Password)))
	}
	errs = append(errs,
		s.Add(Unit, "organizationalUnit"), s.Add(Hosts, "group", "sAMAccountName", "hosts"), s.Add(readers, "group", "sAMAccountName", "readers"),
		s.Replace(readers, "member", Hosts, "CN="+PluginUser+",CN=Users,"+Root),
		// Netlogon, by which a real computer changes its password, knows no minimum age.
		s.Replace(Root, "minPwdAge", "0"))
	user, err := s.Tool("user", "show", "capw", "--attributes=objectSid")
	errs = append(errs, err)

	const computerClass, memberAttribute = "bf967a86-0de6-11d0-a285-00aa003049e2", "bf9679c0-0de6-11d0-a285-00aa003049e2"
	sid := regexp.MustCompile(`S-1-[\d-]+`).FindString(user)
	for _, arguments := range [][]string{
		{"dsacl", "set", "--objectdn=" + Unit, fmt.Sprintf("--sddl=(OA;;CC;%s;;%s)", computerClass, sid)},
		{"dsacl", "set", "--objectdn=" + Hosts, fmt.Sprintf("--sddl=(OA;;WP;%s;;%s)", memberAttribute, sid)},
		{"service-account", "create", "--name=" + GMSA, "--dns-host-name=webapp01." + Domain},
		{"service-account", "group-msa-membership", "add", "--name=" + GMSA, "--principal=" + readers},
	} {
		_, err := s.Tool(arguments...)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Account is what tests ask of a computer.
type Account struct {
	DN, Name, Description string
	IsDisabled            bool
	// Groups has each group's own name.
	Groups []string
}

// Computers returns those whose name has a prefix.
func (s *Server) Computers(prefix string) (accounts []Account, err error) {
	err = s.AsAdministrator(func(conn *ldap.Conn) error {
		result, err := conn.Search(&ldap.SearchRequest{BaseDN: Root, Scope: ldap.ScopeWholeSubtree, Filter: "(&(objectClass=computer)(sAMAccountName=" + prefix + "*))"})
		if err != nil {
			return err
		}
		for _, entry := range result.Entries {
			account := Account{
				DN: entry.DN, Name: strings.ToLower(strings.TrimSuffix(entry.GetAttributeValue("sAMAccountName"), "$")),
				Description: entry.GetAttributeValue("description"), IsDisabled: entry.GetAttributeValue("userAccountControl") == "4098",
			}
			for _, group := range entry.GetAttributeValues("memberOf") {
				parsed, err := ldap.ParseDN(group)
				if err != nil {
					return err
				}
				account.Groups = append(account.Groups, parsed.RDNs[0].Attributes[0].Value)
			}
			accounts = append(accounts, account)
		}
		return nil
	})
	return accounts, err
}

// ManagedPassword is that of GMSA, as an account reads it. It is empty for one that may not.
func (s *Server) ManagedPassword(user, password string) (blob []byte, err error) {
	err = s.as(user, password, func(conn *ldap.Conn) error {
		result, err := conn.Search(&ldap.SearchRequest{
			BaseDN: "CN=" + GMSA + ",CN=Managed Service Accounts," + Root, Filter: "(objectClass=*)", Attributes: []string{"msDS-ManagedPassword"},
		})
		if err == nil {
			blob = result.Entries[0].GetRawAttributeValue("msDS-ManagedPassword")
		}
		return err
	})
	return blob, err
}
