# A spot VM may have 30 seconds, so the notices have a task of their own, which no repair and no call of HNS holds up.
function Invoke-NoticesStep([object]$Step) {
    $with = $Step.with
    Write-Text "$Folder\notices.json" (ConvertTo-Json @{ condition = $with.condition; reasons = $with.reasons; identity = $State.identity })
    Register-BootTask capw-notices "$Folder\bootstrap.ps1 Invoke-NoticeTask"
    Start-ScheduledTask -TaskName capw-notices
}

# Returns nothing for an event that the plan has no reason for. One without a time has begun.
function New-Notice([object]$With, [string]$Code, [object]$Time) {
    $reason = $With.reasons.PSObject.Properties[$Code]
    if (-not $reason) { return }
    $when = if ($Time) { "at $(([DateTimeOffset]$Time).UtcDateTime.ToString('s'))Z" } else { 'now' }
    [pscustomobject]@{ reason = $reason.Value; message = "$Code $when"; order = "$([int]($reason.Value -ne 'Spot'))$([int][bool]$Time)$when" }
}

# Puts the most pressing notice on the Node. A service that cannot be read withdraws none.
function Sync-Notice([object]$With, [hashtable]$Watch) {
    try {
        $first = Get-Notice $With $Watch | Sort-Object order | Select-Object -First 1
        $Watch.misses = 0
        $wanted = if ($first) { 'True', $first.reason, $first.message } else { 'False', 'NoNotice', '' }
    }
    catch {
        if (++$Watch.misses -lt 60 -or $Watch.shown -match '^(True|Unknown)') { return }
        Write-Log "Cannot read the cloud's notices: $($_.Exception.Message)"
        $wanted, $Watch.misses = ('Unknown', 'Unreadable', 'The metadata service does not answer.'), 0
    }
    if ("$wanted" -ceq $Watch.shown) { return }
    try {
        Publish-Condition $With.condition $wanted[0] $wanted[1] $wanted[2]
        Write-Log "Notice: $($wanted[1]) $($wanted[2])"
        $Watch.shown, $Watch.isRefused = "$wanted", $false
    }
    catch {
        if (-not $Watch.isRefused) { Write-Log "Cannot report on notices for now: $($_.Exception.Message)" }
        $Watch.isRefused = $true
    }
}

function Invoke-NoticeTask {
    # No proxy can reach a metadata service.
    [Net.WebRequest]::DefaultWebProxy = $null
    $given = ConvertFrom-Json (Read-Text "$Folder\notices.json")
    $Slots.nodeName, $Slots.providerID = $given.identity.name, $given.identity.providerID
    $watch = @{ shown = ''; misses = 0; isRefused = $false; isEnabled = $false }
    while ($true) {
        Sync-Notice $given $watch
        Start-Sleep -Seconds 2
    }
}
