// Package directory keeps nodes' computer accounts in Active Directory, and reads its gMSAs, over LDAPS.
package directory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/dn"
)

const (
	timeout = 10 * time.Second
	// refusalLife keeps a pool with a wrong password from locking its user out.
	refusalLife = 15 * time.Minute
)

// Access is a way into a directory.
type Access struct {
	URL, Username, Password string
	// CA is in PEM. Without one, the system's are trusted.
	CA []byte
	// Domain is the one that the server must have, if it is set.
	Domain string
	// Login says where the user and password come from.
	Login string
}

// Dialer opens sessions. It tries a login that was refused only once in a while. Its zero value is ready for use.
type Dialer struct{ logins sync.Map }

// login lets one session at a time try a password.
type login struct {
	turn      sync.Mutex
	refusal   error
	refusedAt time.Time
}

// Session is a user's connection to one domain controller. It ends with the context that opened it.
type Session struct {
	// Domain is the server's, in lower case.
	Domain string

	conn                        *ldap.Conn
	user                        string
	root, forest, configuration string
	stopWatching                func() bool
}

// Open connects, verifies the server's certificate, and only then sends the password.
func (d *Dialer) Open(ctx context.Context, access Access) (*Session, error) {
	conn, err := dial(ctx, access)
	if err != nil {
		return nil, err
	}
	s := &Session{conn: conn, user: access.Username, stopWatching: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	if err = s.readRoot(access); err == nil {
		err = d.bind(conn, access)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the session.
func (s *Session) Close() {
	s.stopWatching()
	// Each write has had its answer.
	_ = s.conn.Close()
}

func dial(ctx context.Context, access Access) (*ldap.Conn, error) {
	address, err := url.Parse(access.URL)
	if err != nil || address.Scheme != "ldaps" || address.Hostname() == "" || address.User != nil {
		return nil, refused("the directory's URL is not one of LDAPS; write it as ldaps://dc1.corp.example")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if access.CA != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(access.CA) {
			return nil, refused("the directory's CA holds no certificate; give one in PEM, which certutil -encode makes of a .cer file")
		}
	}
	dialer := &tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout}, Config: config}
	stream, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), ldap.DefaultLdapsPort)))
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return nil, refused("%s is not trusted: %v; give the CA that has signed its certificate, and use a name that the certificate has", access.URL, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w; check that it serves LDAPS, and that the port is open from here", access.URL, err)
	}
	conn := ldap.NewConn(stream, true)
	conn.SetTimeout(timeout)
	conn.Start()
	return conn, nil
}

// readRoot needs no login.
func (s *Session) readRoot(access Access) error {
	root, err := s.read("", "*", "defaultNamingContext", "rootDomainNamingContext", "configurationNamingContext")
	if err != nil {
		return fmt.Errorf("reading %s: %w", access.URL, err)
	} else if root != nil {
		s.root, s.forest = root.GetEqualFoldAttributeValue("defaultNamingContext"), root.GetEqualFoldAttributeValue("rootDomainNamingContext")
		s.configuration = root.GetEqualFoldAttributeValue("configurationNamingContext")
	}
	if s.Domain, err = dn.Domain(s.root); err != nil || s.Domain == "" {
		return refused("%s has no domain of Active Directory; name a domain controller", access.URL)
	}
	if access.Domain != "" && !strings.EqualFold(access.Domain, s.Domain) {
		return refused("%s serves %s, not %s; correct the domain's name or the URL", access.URL, s.Domain, access.Domain)
	}
	return nil
}

func (d *Dialer) bind(conn *ldap.Conn, access Access) error {
	stored, _ := d.logins.LoadOrStore(sha256.Sum256(fmt.Appendf(nil, "%q", []string{access.URL, access.Username, access.Password, access.Login})), &login{})
	l := stored.(*login)
	l.turn.Lock()
	defer l.turn.Unlock()
	if l.refusal != nil && time.Since(l.refusedAt) < refusalLife {
		return l.refusal
	}
	err := conn.Bind(access.Username, access.Password)
	if !ldap.IsErrorAnyOf(err, ldap.LDAPResultInvalidCredentials, ldap.LDAPResultInvalidDNSyntax, ldap.ErrorEmptyPassword) {
		return failure(err, "log in to "+access.URL, "check that the server allows a simple bind over TLS")
	}
	l.refusedAt, l.refusal = time.Now(), refused(
		`%s refuses the login of %s: %s; correct %s, with the user as name@domain or DOMAIN\name, or unlock the user`, access.URL, access.Username, said(err), access.Login)
	return l.refusal
}

// read returns nil if there is no such object of the class.
func (s *Session) read(name, class string, attributes ...string) (*ldap.Entry, error) {
	result, err := s.conn.Search(&ldap.SearchRequest{BaseDN: name, Scope: ldap.ScopeBaseObject, Filter: "(objectClass=" + class + ")", Attributes: attributes})
	if ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject) {
		return nil, nil
	} else if err != nil || len(result.Entries) == 0 {
		return nil, failure(err, "read "+name, "check the name, and that "+s.user+" may read it")
	}
	return result.Entries[0], nil
}

// search escapes the values that it puts in the filter.
func (s *Session) search(base string, attributes []string, filter string, values ...string) ([]*ldap.Entry, error) {
	escaped := make([]any, len(values))
	for i, value := range values {
		escaped[i] = ldap.EscapeFilter(value)
	}
	result, err := s.conn.Search(&ldap.SearchRequest{BaseDN: base, Scope: ldap.ScopeWholeSubtree, Filter: fmt.Sprintf(filter, escaped...), Attributes: attributes})
	if err != nil {
		return nil, failure(err, "search "+base, "check that "+s.user+" may read it")
	}
	return result.Entries, nil
}

// find returns the one object of the domain with a unique value, or nil.
func (s *Session) find(attribute, value string, attributes ...string) (*ldap.Entry, error) {
	entries, err := s.search(s.root, attributes, "("+attribute+"=%s)", value)
	if len(entries) == 0 {
		return nil, err
	}
	return entries[0], nil
}
