$Plan = ConvertFrom-Json (Read-Text "$Folder\plan.json")
foreach ($secret in $Plan.secrets) { Add-Secret (ConvertFrom-Base64 $secret) }
foreach ($step in $Plan.steps) {
    foreach ($file in $step.files) { if ($file.secret) { Add-Secret (ConvertFrom-Base64 $file.base64) } }
}
# The other tasks name a function. They must not open the state, which could then not be replaced.
if ($args) { & $args[0]; exit }
$StateFile = "$Folder\state.json"
$BootID = "boot-$(Get-BootID)"
$State = [pscustomobject]@{ done = $false; identity = $null; adapter = ''; finished = @(); reboots = @(); rebootFor = ''; rebootIn = ''; failedIn = ''; failure = $null; network = ''; networkIn = '' }
if (Test-Path $StateFile) { $State = ConvertFrom-Json (Read-Text $StateFile) }

function Save-State { Write-Text $StateFile (ConvertTo-Json $State -Depth 4) }

function Test-Finished([string]$Name) { [bool]($State.finished | Where-Object name -CEQ $Name) }

function Send-Progress([string]$StepName, [string]$Progress) {
    Send-Report @{ step = $StepName; state = $Progress; steps = @($State.finished) }
}

function Request-Reboot([string]$Cause) {
    Write-Log "A restart is needed for $Cause"
    $State.rebootIn, $State.rebootFor = $BootID, $Cause
    Save-State
}

function Invoke-RebootStep([object]$Step) {
    if ($State.rebootIn -ne $BootID) { return }
    if ($BootID -notin $State.reboots) {
        if (@($State.reboots).Count -ge $Plan.maxReboots) { throw "The host has restarted $($Plan.maxReboots) times and still needs a restart for $($State.rebootFor)." }
        $State.reboots = @($State.reboots) + $BootID
        Save-State
    }
    $null = Send-Progress $Step.name Rebooting
    Restart-Computer -Force
    Start-Sleep -Seconds 900
    throw 'Windows did not restart.'
}

function Invoke-Step([object]$Step) {
    if ($Step.when -notin 'everyBoot', 'kept', 'watched' -and $State.done) { return }
    if ($Step.when -eq 'once' -and (Test-Finished $Step.name)) { return }
    $StepLog.Clear()
    Write-Log "Step $($Step.name)"
    if (-not $State.done) { $null = Send-Progress $Step.name Running }
    $elapsed = [Diagnostics.Stopwatch]::StartNew()
    $null = & "Invoke-$($Step.action)Step" $Step
    if ($Step.when -in 'kept', 'watched') { $Kept.steps += $Step }
    if (-not (Test-Finished $Step.name)) {
        $State.finished = @($State.finished) + [pscustomobject]@{ name = $Step.name; seconds = [int]$elapsed.Elapsed.TotalSeconds }
        Save-State
    }
}

# The Node keeps its startup taint until this report arrives, so the token stays until then.
function Complete-Bootstrap {
    if ((Test-Path $TokenFile) -and (Send-Progress $Plan.steps[-1].name Done)) { Remove-Item $TokenFile }
}

function Stop-Bootstrap([object]$Step, [string]$Message) {
    foreach ($path in $Step.logs) { Write-LogTail $path }
    $report = New-FailureReport $Step.name $Message
    Write-Log "Step $($Step.name) failed: $Message"
    # After the bootstrap, a failure is simply tried again when the task next starts.
    if (-not $State.done) {
        $report.steps = @($State.finished)
        $State.failedIn, $State.failure = $BootID, $report
        try { Save-State } finally { $null = Send-Report $report }
    }
    # The report may have the Machine deleted soon, so the logs do not wait for HNS.
    Stop-LogTask
    Publish-Snapshot
    Stop-PodNetwork
    if ($State.done -and $Plan.watchedServices) { Suspend-Node "Step $($Step.name) failed after a restart" }
    Update-HostState
    Publish-Snapshot
    Send-OutageSnapshot
}

# A failed bootstrap is tried again only after a restart. Until then its report is repeated, in case it was lost.
if ($State.failedIn -eq $BootID) {
    Send-Snapshot
    $null = Send-Report $State.failure
    exit 1
}
while ($true) {
    $Kept.steps, $Kept.trouble = @(), ''
    foreach ($step in $Plan.steps) {
        try { Invoke-Step $step }
        catch {
            Stop-Bootstrap $step $_.Exception.Message
            exit 1
        }
    }
    if (-not $State.done) {
        Stop-LogTask
        Write-Text 'C:\run\cluster-api\bootstrap-success.complete' success
        $State.done = $true
        Save-State
        Write-Log 'The bootstrap is done.'
        Publish-Snapshot
    }
    Watch-Node
    Suspend-Node $Kept.trouble
}
