function Test-Domain([string]$Name) { (Get-CimInstance Win32_ComputerSystem).Domain -eq $Name }

function Read-DomainPassword([object]$Login) {
    Add-Secret (ConvertFrom-Base64 $Login.password)
    ConvertTo-SecureString (ConvertFrom-Base64 $Login.password) -AsPlainText -Force
}

# The manager puts a corrected login beside the payload.
function Get-DomainLogin {
    if ($Access.payload.secretPath) {
        $secret = Wait-Until 'the current login of the domain' 300 {
            $reply = Invoke-Api GET $Access.payload.secretPath
            if ($reply.status -ne 200) { throw "The API server answered $($reply.status)." }
            ConvertFrom-Json $reply.text
        }
        if ($secret.data.PSObject.Properties['domain']) { return ConvertFrom-Json (ConvertFrom-Base64 $secret.data.domain) }
    }
    ConvertFrom-Json (Read-Text "$Folder\domain.json")
}

# Unlike ADSI's paths, these requests take a distinguished name as it is.
function Join-DomainGroup([object]$With, [pscredential]$Credential) {
    Add-Type -AssemblyName System.DirectoryServices.Protocols
    $computer = $With.computer
    if (-not $computer) { $computer = $env:COMPUTERNAME }
    $filter = '(sAMAccountName=' + $computer.Replace('(', '\28').Replace(')', '\29') + '$)'
    $connection = New-Object DirectoryServices.Protocols.LdapConnection $With.name
    try {
        $connection.SessionOptions.Signing = $true
        $connection.SessionOptions.Sealing = $true
        $connection.Bind($Credential.GetNetworkCredential())
        # The join may have reached another domain controller.
        $account = Wait-Until "the account of $computer in the directory" 300 {
            $search = [DirectoryServices.Protocols.SearchRequest]::new($With.root, $filter, 'Subtree', [string[]]'cn')
            foreach ($entry in $connection.SendRequest($search).Entries) { $entry.DistinguishedName }
        }
        foreach ($group in $With.groups) {
            $request = [DirectoryServices.Protocols.ModifyRequest]::new($group, 'Add', 'member', [object[]]"$account")
            # With this, a member that is there already is no error.
            $null = $request.Controls.Add([DirectoryServices.Protocols.PermissiveModifyControl]::new())
            try { $null = $connection.SendRequest($request) }
            catch { throw "Could not join the group ${group}: $($_.Exception.GetBaseException().Message) Check that it exists, and that $($Credential.UserName) may write its members." }
        }
    }
    finally { $connection.Dispose() }
}

# The node makes its own account. The login's file goes last, so without it only the record of this step is missing.
function Invoke-DomainStep([object]$Step) {
    $with = $Step.with
    if (-not (Test-Path "$Folder\domain.json")) { return }
    $login = Get-DomainLogin
    $credential = [pscredential]::new((ConvertFrom-Base64 $login.username), (Read-DomainPassword $login))
    if (-not (Test-Domain $with.name)) {
        $join = @{ DomainName = $with.name; Credential = $credential; Options = 'AccountCreate', 'JoinWithNewName' }
        if ($with.ou) { $join.OUPath = $with.ou }
        # Not tried again: a wrong password would lock the account.
        Add-Computer @join -Force -WarningAction SilentlyContinue
    }
    if ($with.groups) { Join-DomainGroup $with $credential }
    Request-Reboot "the domain $($with.name)"
    # The password is of use to others, and no longer to us.
    Remove-Item "$Folder\domain.json"
}

# The manager has made the account, and its password is all that the join takes.
function Invoke-AccountStep([object]$Step) {
    $with = $Step.with
    if (-not (Test-Path "$Folder\domain.json")) { return }
    $password = Read-DomainPassword (ConvertFrom-Json (Read-Text "$Folder\domain.json"))
    # Only this constructor allows for no user, which such a join demands. It does not unwrap what a cmdlet returns.
    $credential = [pscredential]::new([pscustomobject]@{ UserName = $null; Password = $password.PSObject.BaseObject })
    $join = @{ DomainName = $with.name; Credential = $credential; Options = 'UnsecuredJoin', 'PasswordPass', 'JoinWithNewName' }
    # The account may not have reached this site's domain controllers yet.
    $null = Wait-Until "the domain $($with.name) to accept this computer" 900 {
        if (-not (Test-Domain $with.name)) { $null = Add-Computer @join -Force -WarningAction SilentlyContinue }
        $true
    }
    Request-Reboot "the domain $($with.name)"
    Remove-Item "$Folder\domain.json"
}

# Windows would keep the password of the join for 30 days, and both clusters have seen it.
function Invoke-AccountPasswordStep([object]$Step) {
    $name = $Step.with.name
    $null = Wait-Until "a domain controller of $name to change this computer's password" 300 {
        $null = Invoke-Program nltest.exe "/sc_change_pwd:$name"
        $true
    }
}
