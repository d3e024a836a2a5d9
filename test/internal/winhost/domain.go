package winhost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/capw-project/cluster-api-provider-windows/test/samba"
)

// ldapSource stands in for .NET's LdapConnection, which on Linux cannot use Negotiate. The requests are .NET's own.
const ldapSource = `
function global:New-SimulatedLdapConnection([string]$Server) {
    [pscustomobject]@{ Server = $Server; Login = ''; SessionOptions = [pscustomobject]@{ Signing = $false; Sealing = $false } } |
        Add-Member ScriptMethod Dispose { } -PassThru |
        Add-Member ScriptMethod Bind {
            if (-not $this.SessionOptions.Signing) { throw 'Strong authentication is required for this operation.' }
            $this.Login = "$($args[0].Domain)\$($args[0].UserName):$($args[0].Password)".TrimStart('\')
            Send-SimulatedLdap $this.Server $this.Login -ErrorAction Stop
        } -PassThru |
        Add-Member ScriptMethod SendRequest {
            $request = $args[0]
            if ($request -is [DirectoryServices.Protocols.SearchRequest]) {
                return Send-SimulatedLdap $this.Server $this.Login $request.DistinguishedName -Filter $request.Filter -ErrorAction Stop
            }
            $change = $request.Modifications[0]
            if ($change.Operation -ne 'Add') { throw 'The simulator only adds values.' }
            Send-SimulatedLdap $this.Server $this.Login $request.DistinguishedName -Attribute $change.Name -Value $change[0] -Controls @($request.Controls | ForEach-Object Type) -ErrorAction Stop
        } -PassThru
}
`

var errWrongLogin = errors.New("The user name or password is incorrect")

func domainCmdlets() map[string]cmdlet {
	return map[string]cmdlet{
		"Add-Computer": {`[Parameter(Mandatory)][string]$DomainName, [Parameter(Mandatory)][pscredential]$Credential, [string]$OUPath,
			[ValidateSet('AccountCreate', 'JoinWithNewName', 'UnsecuredJoin', 'PasswordPass')][string[]]$Options, [switch]$Force`, (*Host).joinDomain},
		"Send-SimulatedLdap": {`[string]$Server, [string]$Login, [string]$Name, [string]$Filter, [string]$Attribute, [string]$Value, [string[]]$Controls`, (*Host).sendLDAP},
	}
}

func (h *Host) joinDomain(p parameters) (any, error) {
	has := func(option string) bool { return slices.Contains(p.list("Options"), option) }
	user, password, _ := strings.Cut(p.text("Credential"), ":")
	account := h.computerName
	if has("JoinWithNewName") {
		account = cmp.Or(h.nextComputerName, account)
	}
	var err error
	switch {
	case h.settings.Domain != "":
		err = errors.New("Cannot add the computer to the domain because it is already in that domain")
	case has("PasswordPass") && (!has("UnsecuredJoin") || user != ""):
		err = errors.New("The parameter is incorrect")
	case h.DomainController == nil:
		if user != DomainUser || password != DomainPassword {
			err = errWrongLogin
		}
	case !strings.EqualFold(p.text("DomainName"), samba.Domain):
		err = errors.New("The specified domain either does not exist or could not be contacted")
	case has("PasswordPass"):
		h.machinePassword, err = password, h.inDirectory(`CORP\`+account+"$", password, func(*ldap.Conn) error { return nil })
	case has("AccountCreate"):
		h.machinePassword = rand.Text()
		request := ldap.NewAddRequest("CN="+account+","+cmp.Or(p.text("OUPath"), "CN=Computers,"+samba.Root), nil)
		for name, value := range map[string]string{
			"objectClass": "computer", "sAMAccountName": account + "$", "userAccountControl": "4096", "unicodePwd": samba.EncodePassword(h.machinePassword),
		} {
			request.Attribute(name, []string{value})
		}
		err = h.inDirectory(user, password, func(conn *ldap.Conn) error { return conn.Add(request) })
	default:
		err = errors.New("No mapping between account names and security IDs was done")
	}
	if err == nil {
		h.settings.Domain, h.settings.OU, h.settings.DomainAccount = p.text("DomainName"), p.text("OUPath"), strings.ToLower(account)
	}
	return nil, err
}

func (h *Host) inDirectory(user, password string, work func(*ldap.Conn) error) error {
	if h.DomainController == nil {
		return errors.New("The LDAP server is unavailable")
	}
	conn, err := h.DomainController.LogIn(user, password)
	if ldap.IsErrorWithCode(err, ldap.LDAPResultInvalidCredentials) {
		return errWrongLogin
	} else if err != nil {
		return err
	}
	return errors.Join(work(conn), conn.Close())
}

func (h *Host) sendLDAP(p parameters) (reply any, err error) {
	if !strings.EqualFold(p.text("Server"), samba.Domain) {
		return nil, errors.New("The LDAP server is unavailable")
	}
	user, password, _ := strings.Cut(p.text("Login"), ":")
	err = h.inDirectory(user, password, func(conn *ldap.Conn) error {
		if p.text("Attribute") != "" {
			request := ldap.NewModifyRequest(p.text("Name"), nil)
			request.Add(p.text("Attribute"), []string{p.text("Value")})
			for _, control := range p.list("Controls") {
				request.Controls = append(request.Controls, ldap.NewControlString(control, true, ""))
			}
			return conn.Modify(request)
		} else if p.text("Filter") == "" {
			return nil
		}
		result, err := conn.Search(&ldap.SearchRequest{BaseDN: p.text("Name"), Scope: ldap.ScopeWholeSubtree, Filter: p.text("Filter")})
		if err != nil {
			return err
		}
		entries := []object{}
		for _, entry := range result.Entries {
			entries = append(entries, object{"DistinguishedName": entry.DN})
		}
		reply = object{"Entries": entries}
		return nil
	})
	return reply, err
}

// nltest changes the computer's password, which takes the secure channel that a restart in the domain sets up.
func nltest(_ context.Context, e *execution) error {
	h := e.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Equal(e.args, []string{"/sc_change_pwd:" + h.settings.Domain}) || !strings.EqualFold(h.computerName, h.settings.DomainAccount) || h.boots < 2 {
		return errors.New("I_NetLogonControl failed: Status = 1355 0x54b ERROR_NO_SUCH_DOMAIN")
	}
	next := rand.Text() + "-a"
	err := h.inDirectory(`CORP\`+h.computerName+"$", h.machinePassword, func(conn *ldap.Conn) error {
		result, err := conn.Search(&ldap.SearchRequest{BaseDN: samba.Root, Scope: ldap.ScopeWholeSubtree, Filter: fmt.Sprintf("(sAMAccountName=%s$)", h.computerName)})
		if err != nil {
			return err
		}
		request := ldap.NewModifyRequest(result.Entries[0].DN, nil)
		request.Delete("unicodePwd", []string{samba.EncodePassword(h.machinePassword)})
		request.Add("unicodePwd", []string{samba.EncodePassword(next)})
		return conn.Modify(request)
	})
	if err == nil {
		h.machinePassword = next
	}
	return err
}

// MachineLogin is what the computer logs in to its domain with.
func (h *Host) MachineLogin() (user, password string) {
	h.change(func() { user, password = `CORP\`+h.settings.DomainAccount+"$", h.machinePassword })
	return user, password
}
