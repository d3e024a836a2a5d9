// Package samba runs a real domain controller for the tests of make test-directory, in the namespaces of isolate.sh.
package samba

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-ldap/ldap/v3"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/process"
)

// What every test's directory has.
const (
	Domain = "corp.example"
	Root   = "DC=corp,DC=example"
	URL    = "ldaps://127.0.0.1"

	// Delegate may create computers in Unit and write the members of Hosts, and no more. Stranger has no rights.
	Delegate = "capw@" + Domain
	Stranger = "stranger@" + Domain
	// Password is that of both, and awkward on purpose.
	Password = `marker "Pass' wörd$1`

	Unit = `OU=Nodes\, (k8s)*,` + Root
	// Hosts is a member of the group that may read the password of GMSA. So is the user PluginUser.
	Hosts      = `CN=Web\, Hosts (*)/1,CN=Users,` + Root
	GMSA       = "WebApp01"
	PluginUser = "ccg"

	adminPassword = "Administrator-1"
	config        = "/tmp/dc/etc/smb.conf"
)

// Server is the domain controller. It ends with the test's process.
type Server struct {
	// CA is in PEM.
	CA []byte

	root    string
	pair    tls.Certificate
	running *process.Process
}

var shared = sync.OnceValues(provision)

// For returns the one server of a package's tests, and skips a test that is not run by make test-directory.
func For(t *testing.T) *Server {
	t.Helper()
	if os.Getenv("CAPW_SAMBA") == "" {
		t.Skip("make test-directory runs it")
	}
	s, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func provision() (*Server, error) {
	s := &Server{root: os.Getenv("CAPW_SAMBA")}
	if err := errors.Join(s.makeCertificate(), os.WriteFile(filepath.Join(s.root, "tmp", "empty.conf"), nil, 0o600)); err != nil {
		return nil, err
	}
	arguments := []string{
		"domain", "provision", "--configfile=/tmp/empty.conf", "--targetdir=/tmp/dc", "--realm=" + Domain, "--domain=CORP", "--server-role=dc",
		"--dns-backend=NONE", "--adminpass=" + adminPassword, "--host-name=dc1", "--host-ip=127.0.0.1",
	}
	for _, option := range []string{
		"interfaces=lo", "bind interfaces only=yes", "server services=ldap", "tls certfile=/tmp/tls.crt", "tls keyfile=/tmp/tls.key", "tls cafile=/tmp/tls.crt",
		// Not every tmpfs has extended attributes.
		"xattr_tdb:file=/tmp/xattr.tdb", "vfs objects=dfs_samba4 acl_xattr xattr_tdb",
	} {
		arguments = append(arguments, "--option="+option)
	}
	if _, err := s.run(arguments...); err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		return nil, err
	}
	return s, s.populate()
}

func (s *Server) run(arguments ...string) (string, error) {
	output, err := exec.Command("chroot", append([]string{s.root, "/usr/bin/samba-tool"}, arguments...)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("samba-tool %q: %w\n%s", arguments, err, output)
	}
	return string(output), err
}

// Tool runs samba-tool on the server's database.
func (s *Server) Tool(arguments ...string) (string, error) {
	return s.run(append(arguments, "--configfile="+config, "--URL=/tmp/dc/private/sam.ldb")...)
}

// Start returns when LDAPS answers.
func (s *Server) Start() error {
	chroot, err := exec.LookPath("chroot")
	if err != nil {
		return err
	}
	s.running, err = process.StartLogged(filepath.Join(s.root, "tmp", "samba.log"), nil, chroot,
		s.root, "/usr/sbin/samba", "--configfile="+config, "--foreground", "--no-process-group", "--debug-stdout", "--model=single",
		// By default, a password that was replaced works for another hour.
		"--option=old password allowed period=0")
	if err != nil {
		return err
	}
	return s.running.Await(context.Background(), func(context.Context) error { return s.Accepts(`CORP\Administrator`, adminPassword) })
}

// Kill is an outage, until Start.
func (s *Server) Kill() { s.running.Kill() }

func (s *Server) trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CA)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

// LogIn binds as a user, or as a computer with a name such as CORP\WIN$.
func (s *Server) LogIn(user, password string) (*ldap.Conn, error) {
	conn, err := ldap.DialURL(URL, ldap.DialWithTLSConfig(s.trust()))
	if err != nil {
		return nil, err
	}
	if err := conn.Bind(user, password); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// Accepts is nil if a login works.
func (s *Server) Accepts(user, password string) error {
	return s.as(user, password, func(*ldap.Conn) error { return nil })
}

// AsAdministrator runs requests with every right.
func (s *Server) AsAdministrator(work func(*ldap.Conn) error) error {
	return s.as(`CORP\Administrator`, adminPassword, work)
}

func (s *Server) as(user, password string, work func(*ldap.Conn) error) error {
	conn, err := s.LogIn(user, password)
	if err != nil {
		return err
	}
	return errors.Join(work(conn), conn.Close())
}
