# Returns whether the privilege was on.
function Set-Privilege([int]$Number, [bool]$On) {
    if (-not ('Capw.Privilege' -as [type])) {
        Add-Type -Namespace Capw -Name Privilege -MemberDefinition '[DllImport("ntdll.dll")] public static extern int RtlAdjustPrivilege(int privilege, byte on, byte ofThread, out byte wasOn);'
    }
    [byte]$wasOn = 0
    $status = [Capw.Privilege]::RtlAdjustPrivilege($Number, [byte]$On, 0, [ref]$wasOn)
    if ($status) { throw "Windows refused privilege $Number with status $status." }
    [bool]$wasOn
}

# Set-Acl would ask for more than the one right that each change takes.
function Set-KeySecurity([string]$Path, [ValidateSet('Owner', 'Access')][string]$Section, [string]$Sddl) {
    $right = @{ Owner = 'TakeOwnership'; Access = 'ChangePermissions' }[$Section]
    $key = (Get-Item HKLM:\).OpenSubKey($Path, 'ReadWriteSubTree', $right)
    try {
        $security = $key.GetAccessControl('None')
        $security.SetSecurityDescriptorSddlForm($Sddl, $Section)
        $key.SetAccessControl($security)
    }
    finally { $key.Close() }
}

# Returns nothing for a key that does not exist.
function Get-KeySecurity([string]$Path) {
    $key = (Get-Item HKLM:\).OpenSubKey($Path)
    if (-not $key) { return }
    try {
        $security = $key.GetAccessControl()
        @{ path = $Path; owner = $security.GetSecurityDescriptorSddlForm('Owner'); access = $security.GetSecurityDescriptorSddlForm('Access') }
    }
    finally { $key.Close() }
}

# Only TrustedInstaller may write the list of plugins, and on Server 2025 some of the plugin's own keys. They are
# borrowed for the import, and given back.
function Invoke-KeyVaultStep([object]$Step) {
    $files = $Step.with.folder
    # These are the keys that AKS's AgentBaker expects after the import. How the file spells them is not known.
    $interface = 'SOFTWARE\Classes\Interface\{6ECDA518-2010-4437-8BC3-46E752B7B172}'
    $class = 'SOFTWARE\Classes\CLSID\{CCC2A336-D7F3-4818-A213-272B7924213E}'
    $paths = 'SYSTEM\CurrentControlSet\Control\CCG\COMClasses', $interface, "$interface\ProxyStubClsid32", $class, "$class\InprocServer32",
        'SOFTWARE\Classes\AppID\{557110E1-88BC-4583-8281-6AAC6F708584}'
    $keys = @(foreach ($path in $paths) { Get-KeySecurity $path })
    if (-not $keys -or $keys[0].path -ne $paths[0]) { throw 'This Windows has no Container Credential Guard for plugins. Use an image with later updates.' }

    $takeOwnership, $restore = 9, 18
    $before = @{}
    foreach ($privilege in $takeOwnership, $restore) { $before[$privilege] = Set-Privilege $privilege $true }
    $borrowed = @()
    try {
        foreach ($key in $keys) {
            Set-KeySecurity $key.path Owner 'O:SY'
            $borrowed += $key
            Set-KeySecurity $key.path Access ($key.access -replace '^[^(]+', '$0(A;CI;KA;;;SY)')
        }
        $null = Invoke-Program reg.exe 'import', "$files\registerplugin.reg"
    }
    finally {
        foreach ($key in $borrowed) {
            Set-KeySecurity $key.path Access $key.access
            Set-KeySecurity $key.path Owner $key.owner
        }
        foreach ($privilege in $takeOwnership, $restore) { $null = Set-Privilege $privilege $before[$privilege] }
    }
    # Without these, neither the guard nor the plugin can log why a pod got no identity.
    foreach ($manifest in 'CCGEvents.man', 'CCGAKVPluginEvents.man') { $null = Invoke-Program wevtutil.exe 'im', "$files\$manifest" }
}
