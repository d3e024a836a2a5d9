function Invoke-TrustStep([object]$Step) {
    $null = Write-PlanFile $Step.files
    foreach ($file in $Step.files) { $null = Import-Certificate -FilePath $file.path -CertStoreLocation Cert:\LocalMachine\Root }
}

function Invoke-TimeStep([object]$Step) {
    if ($Step.with.zone) { Set-TimeZone -Id $Step.with.zone }
    if (-not $Step.with.ntpServers) { return }
    Invoke-Retried { Set-Service W32Time -StartupType Automatic; Start-Service W32Time }
    $null = Invoke-Program w32tm.exe '/config', "/manualpeerlist:$($Step.with.ntpServers)", '/syncfromflags:manual', '/update'
}

function Invoke-SshStep([object]$Step) {
    Install-Sshd 600
    # It ignores a key file that anyone else can change.
    foreach ($file in $Step.files) { Write-File $file.path ([Convert]::FromBase64String($file.base64)) -Private }
    Disable-SshPassword
}
