function Invoke-EksStep([object]$Step) {
    $with = $Step.with
    if (-not (Test-Path $with.script)) { throw "This image has no $($with.script). Use an EKS-optimized Windows AMI." }
    # The AMI's script cannot make services that an interrupted run has left.
    foreach ($service in Get-Service kubelet, kube-proxy -ErrorAction SilentlyContinue) {
        Stop-Service $service.Name -Force
        $null = Invoke-Program sc.exe 'delete', $service.Name
    }
    $null = Write-PlanFile $Step.files
    $with.fixed.Base64ClusterCA = [Convert]::ToBase64String([IO.File]::ReadAllBytes((Resolve-File "$Folder\ca.crt")))
    Write-Text $with.parameters (ConvertTo-Json @{ fixed = $with.fixed; kubeletArguments = (Expand-Slot $with.kubeletArguments) + $with.userArguments } -Depth 4)
    Invoke-Program powershell.exe '-NoProfile', '-NonInteractive', '-ExecutionPolicy', 'Bypass', '-File', $with.runner, $with.script, $with.parameters -Log
}

# The AMI's own task starts the services, on every boot.
function Invoke-EksServicesStep([object]$Step) {
    Restore-CniConfig
    $null = Wait-Until 'the AMI to start the kubelet' 600 { Test-Running kubelet }
    # A node that has joined is Ready by now, so the supervisor must take over soon.
    $seconds = if ($State.done) { 30 } else { 600 }
    try { $null = Wait-Until 'the AMI to start kube-proxy' $seconds { Test-Running kube-proxy } }
    catch { if (-not $State.done) { throw } }
}

# Without this the kubelet would be refused in silence. Its Node may not exist yet.
function Invoke-EksIamStep([object]$Step) {
    try { $null = Wait-Until 'the cluster to accept this instance' $Step.with.seconds { try { Invoke-NodeApi GET } catch { if ("$_" -match 'error: 404') { $true } else { throw } } } }
    catch {
        if ("$_" -notmatch 'error: 40[13]') { throw }
        throw "$_. Give the instance's IAM role an access entry of type EC2_WINDOWS, or map it in aws-auth."
    }
}

# The Node is Ready and has its capacity without them, but no pod could start. EKS always assigns some in advance.
function Invoke-EksAddressesStep([object]$Step) {
    try {
        $null = Wait-Until 'addresses for pods' $Step.with.seconds {
            $base = 'http://169.254.169.254/latest'
            $session = Invoke-RestMethod -Method Put -Uri "$base/api/token" -Headers @{ 'X-aws-ec2-metadata-token-ttl-seconds' = '60' } -TimeoutSec 5
            $get = { Invoke-RestMethod -Uri "$base/meta-data/$args" -Headers @{ 'X-aws-ec2-metadata-token' = $session } -TimeoutSec 5 }
            $adapter = "network/interfaces/macs/$(& $get mac)"
            if ((& $get "$adapter/local-ipv4s") -match '\n\d') { return $true }
            try { & $get "$adapter/ipv4-prefix" } catch { $false }
        }
    }
    catch { throw "$_ Give the cluster's IAM role the policy AmazonEKSVPCResourceController, and check that Windows IPAM is on and the subnet has free addresses." }
}

function Send-NodeStatus([string]$PatchFile) { $null = Invoke-NodeApi PATCH '/status' '--data-binary', "@$PatchFile" }

function Send-NodeSecret([string]$PatchFile) { $null = Invoke-NodeApi PATCH '' '--data-binary', "@$PatchFile" $Access.snapshotPath }

function Read-Node { Invoke-NodeApi GET }

function Invoke-NodeApi([string]$Method, [string]$Part, [string[]]$More = @(), [string]$Path = "/api/v1/nodes/$($Slots.nodeName)") {
    $region = $Slots.providerID -replace '^aws:///(\D+\d+).*', '$1'
    $credential = ConvertFrom-Json "$(Invoke-Program $Plan.statusTool.path ($Plan.statusTool.arguments + $region) | Where-Object { $_.StartsWith('{') })"
    Write-Text "$Folder\headers$PID" "Authorization: Bearer $($credential.status.token)`nContent-Type: application/strategic-merge-patch+json`n"
    try {
        Invoke-Program curl.exe ($More + @('--fail', '--silent', '--show-error', '--max-time', '10', '--ssl-no-revoke', '--cacert', "$Folder\ca.crt", '--request', $Method,
                '--header', "@$Folder\headers$PID", "$($Access.server)$Path$Part"))
    }
    finally { Remove-Item "$Folder\headers$PID" }
}
