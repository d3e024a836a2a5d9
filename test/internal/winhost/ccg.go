package winhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// registryKeySource stands in for .NET's RegistryKey, as far as a key's security goes.
const registryKeySource = `
function global:Get-Item {
    if ("$args" -ne 'HKLM:\') { return Microsoft.PowerShell.Management\Get-Item @args }
    [pscustomobject]@{} | Add-Member ScriptMethod OpenSubKey {
        param([string]$Path, [Microsoft.Win32.RegistryKeyPermissionCheck]$Check = 'Default', [Security.AccessControl.RegistryRights]$Right = 'ReadKey')
        Open-SimulatedKey $Path $Right -ErrorAction Stop | Where-Object { $_ } |
            Add-Member ScriptMethod Close { } -PassThru |
            Add-Member ScriptMethod SetAccessControl { Set-SimulatedKey $this.Path $this.Right $args[0].Section $args[0].Sddl -ErrorAction Stop } -PassThru |
            Add-Member ScriptMethod GetAccessControl {
                if ($this.Right -ne 'ReadKey' -and "$args" -ne 'None') { throw 'Attempted to perform an unauthorized operation.' }
                [object]::new() | Add-Member -NotePropertyMembers @{ Owner = $this.Owner; Access = $this.Access; Section = ''; Sddl = '' } -PassThru |
                    Add-Member ScriptMethod GetSecurityDescriptorSddlForm { $this.($args[0]) } -PassThru |
                    Add-Member ScriptMethod SetSecurityDescriptorSddlForm { $this.Sddl, $this.Section = $args } -PassThru
            } -PassThru
    } -PassThru
}
[AppDomain]::CurrentDomain.SetData('RtlAdjustPrivilege', [Func[int, byte, byte]] {
    param([int]$Number, [byte]$On)
    [byte](Send-Simulator Set-SimulatedPrivilege @{ Number = "$Number"; On = [bool]$On }).output
})
`

const (
	pluginList       = `system\currentcontrolset\control\ccg\comclasses`
	pluginInterface  = `software\classes\interface\{6ecda518-2010-4437-8bc3-46e752b7b172}`
	keyVaultClass    = "{ccc2a336-d7f3-4818-a213-272b7924213e}"
	trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"

	takeOwnershipPrivilege, restorePrivilege = "9", "18"
)

// keyVaultRegistration has keys that the plugin's own file sets. That may spell a class either way.
var keyVaultRegistration = "Windows Registry Editor Version 5.00\r\n\r\n[HKEY_CLASSES_ROOT\\" + strings.TrimPrefix(pluginInterface, `software\classes\`) + "]\r\n" +
	"[HKEY_LOCAL_MACHINE\\software\\classes\\clsid\\" + keyVaultClass + "]\r\n[HKEY_LOCAL_MACHINE\\" + pluginList + `\` + keyVaultClass + "]\r\n"

// keySecurity is in SDDL.
type keySecurity struct{ owner, access string }

var stockSecurity = keySecurity{"O:" + trustedInstaller, "D:PAI(A;CI;KR;;;SY)(A;CI;KR;;;BA)(A;CI;KA;;;" + trustedInstaller + ")"}

// guard is the state of Container Credential Guard.
type guard struct {
	// changed has the protected keys whose security was set.
	changed    map[string]keySecurity
	privileges map[string]bool
	imported   []string
	manifests  []string
}

// security is false for a key that does not exist. Server 2025 comes with the plugins' interface.
func (h *Host) security(path string) (keySecurity, bool) {
	path = strings.ToLower(path)
	return cmp.Or(h.guard.changed[path], stockSecurity), path == pluginList || (path == pluginInterface && h.Build == "26100")
}

func guardCmdlets() map[string]cmdlet {
	return map[string]cmdlet{
		"Set-SimulatedPrivilege": {`[string]$Number, [bool]$On`, func(h *Host, p parameters) (any, error) {
			was := h.guard.privileges[p.text("Number")]
			h.guard.privileges[p.text("Number")] = p.flag("On")
			return was, nil
		}},
		"Open-SimulatedKey": {`[string]$Path, [string]$Right`, func(h *Host, p parameters) (any, error) {
			key, exists := h.security(p.text("Path"))
			switch right := p.text("Right"); {
			case !exists:
				return nil, nil
			case right == "ReadKey", right == "TakeOwnership" && h.guard.privileges[takeOwnershipPrivilege], right == "ChangePermissions" && key.owner == "O:SY":
				return object{"Path": p.text("Path"), "Right": right, "Owner": key.owner, "Access": key.access}, nil
			default:
				return nil, errors.New("Requested registry access is not allowed.")
			}
		}},
		"Set-SimulatedKey": {`[string]$Path, [string]$Right, [string]$Section, [string]$Sddl`, func(h *Host, p parameters) (any, error) {
			key, _ := h.security(p.text("Path"))
			switch sddl, change := p.text("Sddl"), p.text("Right")+" "+p.text("Section"); {
			case change == "ChangePermissions Access" && strings.HasPrefix(sddl, "D:"):
				key.access = sddl
			case change == "TakeOwnership Owner" && (sddl == "O:SY" || h.guard.privileges[restorePrivilege]):
				key.owner = sddl
			default:
				return nil, errors.New("Attempted to perform an unauthorized operation.")
			}
			h.guard.changed[strings.ToLower(p.text("Path"))] = key
			return nil, nil
		}},
	}
}

var importedKey = regexp.MustCompile(`\[HKEY_LOCAL_MACHINE\\(.+)\]`)

// reg says that it has succeeded on standard error, as the real one does.
func reg(_ context.Context, e *execution) error {
	h := e.host
	if len(e.args) != 2 || e.args[0] != "import" || !h.Has(e.args[1]) {
		return errors.New("ERROR: Error opening the file. There may be a disk or file system error.")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	file := strings.ReplaceAll(string(h.Read(e.args[1])), "[HKEY_CLASSES_ROOT", `[HKEY_LOCAL_MACHINE\software\classes`)
	for _, match := range importedKey.FindAllStringSubmatch(file, -1) {
		for _, path := range []string{match[1], match[1][:strings.LastIndex(match[1], `\`)]} {
			if key, isProtected := h.security(path); isProtected && !strings.Contains(key.access, ";KA;;;SY)") {
				return errors.New("ERROR: Error accessing the registry.")
			}
		}
		h.guard.imported = append(h.guard.imported, match[1])
	}
	e.logf("The operation completed successfully.")
	return nil
}

func wevtutil(_ context.Context, e *execution) error {
	if len(e.args) != 2 || e.args[0] != "im" || !e.host.Has(e.args[1]) {
		return errors.New("The system cannot find the file specified.")
	}
	e.host.change(func() { e.host.guard.manifests = append(e.host.guard.manifests, e.args[1]) })
	return nil
}

// CheckKeyVaultPlugin is nil if the plugin is installed, and Windows is as protected as before.
func (h *Host) CheckKeyVaultPlugin() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch g := h.guard; {
	case !h.Has(`C:\Windows\System32\CCGAKVPlugin.dll`) || !slices.Contains(g.imported, pluginList+`\`+keyVaultClass) || len(g.manifests) != 2:
		return fmt.Errorf("the plugin is not whole: keys %q, manifests %q", g.imported, g.manifests)
	case slices.ContainsFunc(slices.Collect(maps.Values(g.changed)), func(key keySecurity) bool { return key != stockSecurity }):
		return fmt.Errorf("keys were not given back: %v", g.changed)
	case g.privileges[takeOwnershipPrivilege] || g.privileges[restorePrivilege]:
		return errors.New("a privilege is still on")
	default:
		return nil
	}
}
