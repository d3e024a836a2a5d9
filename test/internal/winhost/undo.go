package winhost

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // Windows names certificates by it.
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These hold, among the registry's values, what Windows keeps elsewhere.
const (
	rootStoreKey = `hklm:\software\microsoft\systemcertificates\root\certificates\`
	freeBytesKey = `simulator\freebytes`
	layersKey    = `simulator\layers`
	ownersKey    = `simulator\owners\`
)

// undoCmdlets are those that look at an existing host and take things off it.
func undoCmdlets() map[string]cmdlet {
	const path = `[Parameter(Mandatory, Position = 0)][string]$Path`
	return map[string]cmdlet{
		"Unregister-ScheduledTask": {`[Parameter(Mandatory)][string]$TaskName, [Parameter(Mandatory)][switch]$Confirm`, func(h *Host, p parameters) (any, error) {
			if h.tasks[p.text("TaskName")] == nil {
				return nil, errors.New("No MSFT_ScheduledTask objects found")
			}
			// A run goes on.
			delete(h.tasks, p.text("TaskName"))
			return nil, nil
		}},
		"Get-ItemProperty": {path, func(h *Host, p parameters) (any, error) {
			values := object{"PSPath": p.text("Path")}
			for key, value := range h.registry {
				if name, ok := strings.CutPrefix(key, strings.ToLower(p.text("Path"))+`\`); ok {
					values[name] = value
				}
			}
			return values, nil
		}},
		"Remove-ItemProperty": {path + `, [Parameter(Mandatory, Position = 1)][string]$Name`, func(h *Host, p parameters) (any, error) {
			key := strings.ToLower(p.text("Path") + `\` + p.text("Name"))
			if h.registry[key] == nil {
				return nil, fmt.Errorf("Property %s does not exist at path %s", p.text("Name"), p.text("Path"))
			}
			delete(h.registry, key)
			return nil, nil
		}},
		"Get-Acl": {`[Parameter(Position = 0)][string]$Path, [string]$LiteralPath`, func(h *Host, p parameters) (any, error) {
			if p.text("Path") != "" {
				return h.serviceKeyACL(p.text("Path"))
			}
			if !h.Has(p.text("LiteralPath")) {
				return nil, fmt.Errorf("Cannot find path '%s' because it does not exist", p.text("LiteralPath"))
			}
			owner, _ := h.registry[ownersKey+strings.ToLower(p.text("LiteralPath"))].(string)
			return object{"Sddl": "O:" + cmp.Or(owner, "BA") + "G:SYD:AI(A;OICIID;FA;;;SY)(A;OICIID;FA;;;BA)"}, nil
		}},
		"Get-MpPreference": {``, func(h *Host, _ parameters) (any, error) {
			return object{"ExclusionProcess": h.settings.DefenderExclusions}, nil
		}},
		"Remove-MpPreference": {`[Parameter(Mandatory)][string[]]$ExclusionProcess`, func(h *Host, p parameters) (any, error) {
			h.settings.DefenderExclusions = slices.DeleteFunc(h.settings.DefenderExclusions, func(path string) bool { return slices.Contains(p.list("ExclusionProcess"), path) })
			return nil, nil
		}},
		"HcsDestroyLayer": {`[string]$Path`, func(h *Host, p parameters) (any, error) {
			const sharingViolation = -2147024864
			if h.runtime != nil || !strings.HasPrefix(p.text("Path"), h.disk+"/") {
				return sharingViolation, nil
			}
			h.registry[layersKey] = slices.DeleteFunc(h.layers(), func(layer string) bool { return h.Path(layer) == p.text("Path") })
			return 0, os.RemoveAll(p.text("Path"))
		}},
	}
}

func (h *Host) layers() []string {
	layers, _ := h.registry[layersKey].([]string)
	return layers
}

// AddLayer makes an image layer. It stays in the Inventory unless the Host Compute Service removes it.
func (h *Host) AddLayer(folder string) error {
	h.change(func() { h.registry[layersKey] = append(h.layers(), folder) })
	return h.Write(folder+`\Files\License.txt`, nil)
}

// SetOwner gives what is at a path to a SID. All else belongs to Administrators.
func (h *Host) SetOwner(path, sid string) {
	h.change(func() { h.registry[ownersKey+strings.ToLower(path)] = sid })
}

// SetFreeSpace changes what C: has left. Only SFTP runs out of it.
func (h *Host) SetFreeSpace(bytes int64) { h.change(func() { h.registry[freeBytesKey] = bytes }) }

func (h *Host) freeSpace() int64 {
	if bytes, ok := h.registry[freeBytesKey].(int64); ok {
		return bytes
	}
	return 100 << 30
}

// SetMachineVariable sets a variable of the machine's environment.
func (h *Host) SetMachineVariable(name, value string) {
	h.change(func() { h.registry[strings.ToLower(environmentKey+name)] = value })
}

// AddService installs a service of someone else's, which starts with Windows.
func (h *Host) AddService(name string) {
	h.change(func() {
		h.services[strings.ToLower(name)] = &service{name: name, automatic: true, command: `C:\Windows\System32\svchost.exe`}
	})
}

func (h *Host) trust(certificate *x509.Certificate) {
	h.registry[fmt.Sprintf("%s%x", rootStoreKey, sha1.Sum(certificate.Raw))] = certificate.Subject.CommonName //nolint:gosec // See the import.
	h.settings.TrustedCAs = append(h.settings.TrustedCAs, certificate.Subject.CommonName)
}

func certutil(_ context.Context, e *execution) error {
	if len(e.args) != 3 || (e.args[0] != "-store" && e.args[0] != "-delstore") || e.args[1] != "Root" {
		return errors.New("CertUtil: Unknown arg")
	}
	h, key := e.host, rootStoreKey+strings.ToLower(e.args[2])
	h.mu.Lock()
	defer h.mu.Unlock()
	name := h.registry[key]
	if e.args[0] == "-store" && name == nil {
		_, _ = fmt.Fprintln(e.stdout, "CertUtil: Object was not found.")
		return exitCode(17)
	}
	if e.args[0] == "-delstore" {
		delete(h.registry, key)
		h.settings.TrustedCAs = slices.DeleteFunc(h.settings.TrustedCAs, func(subject string) bool { return subject == name })
	}
	return nil
}

func whoami(_ context.Context, e *execution) error {
	if !slices.Equal(e.args, []string{"/groups"}) {
		return errors.New("ERROR: Invalid argument/option")
	}
	groups := "Administratoren  S-1-5-32-544\r\nHohe Verbindlichkeitsstufe  S-1-16-12288\r\n"
	if cmp.Or(e.getenv("USERNAME"), Administrator) != Administrator {
		groups = "Benutzer  S-1-5-32-545\r\nMittlere Verbindlichkeitsstufe  S-1-16-8192\r\n"
	}
	_, err := fmt.Fprint(e.stdout, groups)
	return err
}

// netshScript saves the WinHTTP proxy as a script, or runs one.
func netshScript(e *execution) error {
	h := e.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.Equal(e.args, []string{"winhttp", "dump"}) {
		command := "reset proxy"
		if proxy := h.settings.WinHTTPProxy; proxy != nil {
			command = "set proxy " + strings.Join(proxy, " ")
		}
		_, err := fmt.Fprintf(e.stdout, "\r\n# WinHTTP Proxy Configuration\r\npushd winhttp\r\n\r\n%s\r\n\r\npopd\r\n", command)
		return err
	}
	_, script, _ := strings.Cut(string(h.Read(e.args[1])), "pushd winhttp")
	words := strings.Fields(script)
	if e.args[0] != "exec" || len(words) < 3 {
		return errors.New("The following command was not found")
	}
	if h.settings.WinHTTPProxy = nil; words[0] == "set" {
		h.settings.WinHTTPProxy = words[2 : len(words)-1]
	}
	return nil
}

func (h *Host) deleteNetwork(id string) error {
	i := slices.IndexFunc(h.networks, func(n *hnsNetwork) bool { return n.ID == id })
	if i < 0 {
		return errors.New("Element not found")
	}
	h.removeNetwork(h.networks[i])
	return nil
}

// Inventory lists all that a restart keeps, but Windows' features and the permissions of files.
func (h *Host) Inventory() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := []string{"computer " + cmp.Or(h.nextComputerName, h.computerName), fmt.Sprintf("settings %+v", h.settings)}
	add := func(kind string, values ...any) {
		all = append(all, strings.TrimSpace(kind+" "+fmt.Sprintln(values...)))
	}
	for _, s := range h.services {
		add("service", s.name, s.automatic, s.command)
	}
	for name := range h.tasks {
		add("task", name)
	}
	for _, n := range h.networks {
		add("network", n.Name)
	}
	for name, rule := range h.firewall {
		add("rule", name, rule)
	}
	for _, layer := range h.layers() {
		add("layer", layer)
	}
	for key, value := range h.registry {
		if strings.HasPrefix(key, "hklm:") {
			add("value", key, value)
		}
	}
	// A file that goes meanwhile is left out.
	_ = filepath.WalkDir(h.disk, func(path string, entry fs.DirEntry, _ error) error {
		if name := "C:" + strings.ReplaceAll(strings.TrimPrefix(path, h.disk), "/", `\`); entry.IsDir() {
			add("folder", name)
		} else if !strings.HasPrefix(name, encodedCommands) && !slices.Contains(unlistedPrograms, strings.TrimSuffix(entry.Name(), ".exe")) {
			add("file", name, fmt.Sprintf("%.4x", sha256.Sum256(h.Read(name))))
		}
		return nil
	})
	slices.Sort(all)
	return all
}
