package directory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-ldap/ldap/v3"
	"golang.org/x/text/encoding/unicode"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// Flags of userAccountControl.
const (
	disabled    = 0x2
	workstation = 0x1000
)

// Computer is the account of one Machine.
type Computer struct {
	Mark

	Name string `json:"name"`
	// GUID is known once the account is made. It holds if someone moves or renames the account.
	GUID []byte `json:"guid,omitempty"`
}

func (c Computer) accountName() string { return strings.ToUpper(c.Name) + "$" }

// CheckPlace tells, without writing, what can be told of whether the user may make computers in a unit and groups.
func (s *Session) CheckPlace(ou string, groups []string) error {
	// The server works these two attributes out for whoever asks.
	const children, writable = "allowedChildClassesEffective", "allowedAttributesEffective"
	switch unit, err := s.read(ou, "*", children); {
	case err != nil:
		return err
	case unit == nil:
		return refused("%s has no unit %s; create it, or correct domain.ou", s.Domain, ou)
	case !slices.Contains(unit.GetEqualFoldAttributeValues(children), "computer"):
		return refused("%s may not create computers in %s; delegate that right", s.user, ou)
	}
	for _, name := range groups {
		switch group, err := s.read(name, "group", writable); {
		case err != nil:
			return err
		case group == nil:
			return refused("%s has no group %s; create it, or correct domain.groups", s.Domain, name)
		case !slices.Contains(group.GetEqualFoldAttributeValues(writable), "member"):
			return refused("%s may not write the members of %s; delegate that right", s.user, name)
		}
	}
	return nil
}

var computerAttributes = []string{"objectGUID", "sAMAccountName", "description", "userAccountControl"}

// own returns nil if the account that was made for the computer does not exist. It returns nothing but a computer
// with its mark, whatever a record says.
func (s *Session) own(c Computer) (*ldap.Entry, error) {
	attribute, value := "sAMAccountName", c.accountName()
	if len(c.GUID) > 0 {
		attribute, value = "objectGUID", string(c.GUID)
	}
	entries, err := s.search(s.root, computerAttributes, "(&(objectClass=computer)("+attribute+"=%s))", value)
	switch {
	case len(entries) == 0:
		return nil, err
	case c.ID != "" && markOf(entries[0]).ID == c.ID:
		return entries[0], nil
	case len(c.GUID) > 0:
		return nil, refused("%s lacks CAPW's mark; delete the account yourself, or put this back in its description: %s", entries[0].DN, c.description())
	default:
		return nil, nil
	}
}

// Prepare sees to it that a computer's account exists, with a password and in its groups. It can be repeated after
// any failure. It calls keep to store each change of the GUID.
func (s *Session) Prepare(c Computer, ou string, groups []string, password string, keep func(guid []byte) error) error {
	// The quotes are part of the attribute's syntax.
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(`"` + password + `"`)
	if err != nil {
		return err
	}
	entry, err := s.own(c)
	if err != nil {
		return err
	}
	if entry != nil {
		change := ldap.NewModifyRequest(entry.DN, nil)
		change.Replace("unicodePwd", []string{encoded})
		err = failure(s.conn.Modify(change), "set the password of "+entry.DN, "let "+s.user+" reset the passwords of computers there")
	} else {
		// Someone has deleted it. Its successor must be found by its mark.
		if len(c.GUID) > 0 {
			if err := keep(nil); err != nil {
				return err
			}
			c.GUID = nil
		}
		entry, err = s.create(c, ou, encoded)
	}
	if err != nil {
		return err
	}
	if err := s.writeMark(entry, c.Mark); err != nil {
		return err
	}
	if len(c.GUID) == 0 {
		if err := keep(entry.GetEqualFoldRawAttributeValue("objectGUID")); err != nil {
			return err
		}
	}
	for _, group := range groups {
		change := ldap.NewModifyRequest(group, nil)
		change.Add("member", []string{entry.DN})
		if err := s.conn.Modify(change); err != nil && !ldap.IsErrorAnyOf(err, ldap.LDAPResultEntryAlreadyExists, ldap.LDAPResultAttributeOrValueExists) {
			return failure(err, "add "+c.Name+" to "+group, "let "+s.user+" write its members")
		}
	}
	return nil
}

func (s *Session) create(c Computer, ou, encodedPassword string) (*ldap.Entry, error) {
	if other, err := s.find("sAMAccountName", c.accountName(), "cn"); err != nil {
		return nil, err
	} else if other != nil {
		return nil, nameInUse(other.DN)
	}
	request := ldap.NewAddRequest("CN="+ldap.EscapeDN(strings.ToUpper(c.Name))+","+ou, nil)
	request.Attribute("objectClass", []string{"computer"})
	request.Attribute("sAMAccountName", []string{c.accountName()})
	request.Attribute("description", []string{c.description()})
	request.Attribute("userAccountControl", []string{strconv.Itoa(workstation)})
	request.Attribute("unicodePwd", []string{encodedPassword})
	if err := s.conn.Add(request); ldap.IsErrorWithCode(err, ldap.LDAPResultEntryAlreadyExists) {
		return nil, nameInUse(request.DN)
	} else if err != nil {
		return nil, failure(err, "create "+request.DN, "check that "+s.user+" may create computers there, and that the domain controller is writable")
	}
	entry, err := s.own(c)
	if err == nil && entry == nil {
		err = refused("%s cannot read %s, which it has made; let it read computers there", s.user, request.DN)
	}
	return entry, err
}

func nameInUse(other string) error {
	return &Refusal{IsNameInUse: true, message: fmt.Sprintf(
		"%s exists, and was not made for this Machine; delete it if no computer uses it, or replace the Machine with one of another name", other)}
}

// Retire deletes or disables the account that was made for a computer, if it exists.
func (s *Session) Retire(c Computer) error {
	entry, err := s.own(c)
	if entry == nil {
		return err
	}
	task := "delete"
	if c.OnDelete == bootstrapv1.AccountDisable {
		task, err = "disable", s.disable(entry)
	} else {
		// A computer may have objects below it, such as BitLocker's keys.
		err = s.conn.Del(ldap.NewDelRequest(entry.DN, []ldap.Control{ldap.NewControlSubtreeDelete()}))
	}
	// It has just been deleted, or moved.
	if ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject) {
		if moved, err := s.own(c); moved == nil {
			return err
		}
	}
	return failure(err, task+" "+entry.DN, "give "+s.user+" that right")
}

func (s *Session) disable(entry *ldap.Entry) error {
	flags, err := strconv.Atoi(entry.GetEqualFoldAttributeValue("userAccountControl"))
	if err != nil {
		return fmt.Errorf("its userAccountControl cannot be read: %w", err)
	}
	change := ldap.NewModifyRequest(entry.DN, nil)
	change.Replace("userAccountControl", []string{strconv.Itoa(flags | disabled)})
	return s.conn.Modify(change)
}
