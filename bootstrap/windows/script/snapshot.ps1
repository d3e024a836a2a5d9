# A snapshot is what capw logs needs of this host: names and masked texts, with a zero byte between them, gzipped.
$Snapshot = @{ taken = [DateTime]::UtcNow; asked = [DateTime]::UtcNow; logLength = 0; unsent = "$Folder\snapshot.gz"; looked = [DateTime]0; pause = 30; isRefused = $false; taints = @() }

# The clock may have been set back.
function Get-Age([DateTime]$Time) { [Math]::Abs(([DateTime]::UtcNow - $Time).TotalSeconds) }

function Get-FileAge([string]$Path) { Get-Age ([IO.FileInfo](Resolve-File $Path)).LastWriteTimeUtc }

function Read-LogEnd([string]$Path) {
    $stream = [IO.File]::Open((Resolve-File $Path), 'Open', 'Read', 'ReadWrite, Delete')
    try {
        $reader = [IO.StreamReader]::new($stream)
        # Half a line may begin with half a secret.
        if ($stream.Length -gt 1MB) {
            $stream.Position = $stream.Length - 1MB
            $null = $reader.ReadLine()
        }
        $reader.ReadToEnd()
    }
    finally { $stream.Close() }
}

# Only a process can be freed from a call of HNS that hangs. What it had saved by then stays.
function Update-HostState([int]$Milliseconds = 15000) {
    $Snapshot.asked = [DateTime]::UtcNow
    Invoke-Logged {
        $null = Write-PlanFile ($Plan.steps | Where-Object name -CEQ snapshot).files
        Remove-Item "$Folder\host-state" -Recurse -Force -ErrorAction SilentlyContinue
        $time, $note = "$($Snapshot.asked.ToString('s'))Z", "$Folder\host-state\host-state.txt"
        Write-Text $note $time
        $child = Start-Process powershell.exe -ArgumentList "-NoProfile -NonInteractive -ExecutionPolicy Bypass -File $Folder\host-state.ps1" -NoNewWindow -PassThru
        if ($child.WaitForExit($Milliseconds)) { return }
        $child.Kill()
        Write-Text $note "$time HNS or an event log did not answer in time, so parts are missing."
    }
}

# A part that cannot be read says why, and stops no other.
function Get-SnapshotPart([string[]]$Logs) {
    $Snapshot.taken = [DateTime]::UtcNow
    $parts = @{ 'time.txt' = "$($Snapshot.taken.ToString('s'))Z" }
    foreach ($file in Get-ChildItem "$Folder\host-state" -File -ErrorAction SilentlyContinue) {
        $parts[$file.Name] = try { Read-LogEnd $file.FullName } catch { "Not read: $_" }
    }
    foreach ($path in $Logs | Where-Object { Test-Path $_ }) {
        $name = $path -replace '.*\\'
        $text = try { Read-LogEnd $path } catch { "Not read: $_" }
        if ($text -or -not $parts[$name]) { $parts[$name] = $text }
    }
    $parts
}

# Keeps the end of each part. It masks first and keeps whole lines, so that no secret is cut in two.
function Compress-Snapshot([hashtable]$Parts, [int]$Characters) {
    $texts = foreach ($name in $Parts.Keys) {
        $text = (Hide-Secret $Parts[$name]) -replace '\x00'
        $name
        if ($text.Length -gt $Characters) { "[cut]`n" + ($text.Substring($text.Length - $Characters) -replace '^.*\n?') } else { $text }
    }
    $bytes, $memory = [Text.Encoding]::UTF8.GetBytes($texts -join [char]0), [IO.MemoryStream]::new()
    $gzip = [IO.Compression.GZipStream]::new($memory, [IO.Compression.CompressionMode]::Compress)
    $gzip.Write($bytes, 0, $bytes.Length)
    $gzip.Close()
    , $memory.ToArray()
}

function Send-Snapshot {
    if (-not (Test-Path $Snapshot.unsent)) { return }
    Invoke-Logged {
        $text = [Convert]::ToBase64String([IO.File]::ReadAllBytes((Resolve-File $Snapshot.unsent)))
        if ((Invoke-Api PATCH $Access.snapshotPath ('{"data":{"snapshot":"' + $text + '"}}')).status -ne 200) { return }
        # The manager watches the report, and no Secret.
        if ((Invoke-Api PATCH $Access.reportPath ('{"data":{"snapshotSent":"' + [DateTime]::UtcNow.Ticks + '"}}')).status -eq 200) { Remove-Item $Snapshot.unsent }
    }
}

# Has the programs' logs too, and fits a Secret.
function Compress-EveryLog {
    $parts = Get-SnapshotPart $Plan.logs.paths
    foreach ($characters in 256KB, 32KB, 4KB) {
        $bytes = Compress-Snapshot $parts $characters
        if ($bytes.Length -le 256KB) { break }
    }
    , $bytes
}

function Send-EveryLog {
    Write-File $Snapshot.unsent (Compress-EveryLog)
    Send-Snapshot
}

# Until the node has joined, the snapshot goes to its Machine's Secret. Then the kubelet serves it, beside the programs' logs.
function Publish-Snapshot {
    Invoke-Logged {
        if ($State.done) { Write-File 'C:\var\log\capw\snapshot.gz' (Compress-Snapshot (Get-SnapshotPart $LogFile) 1MB) -Private }
        else { Send-EveryLog }
    }
}

# The task capw-logs runs this every minute, since any call of a step may hang.
function Invoke-LogTask {
    Send-EveryLog
    if ((Get-FileAge "$Folder\plan.json") -lt 120 -or (Get-FileAge "$Folder\host-state\host-state.txt") -lt 300) { return }
    Update-HostState
    Send-EveryLog
}

function Stop-LogTask { if (-not $State.done) { Invoke-Logged { Stop-Task capw-logs } } }

function Test-Outage([string]$Node) {
    if ($Node -cnotmatch '"type":\s*"Ready",\s*"status":\s*"True"') { return $true }
    foreach ($taint in $Snapshot.taints) {
        if ($Node -cmatch ('"key":\s*"' + [regex]::Escape($taint.key) + '"') -and (Get-FileAge 'C:\run\cluster-api\bootstrap-success.complete') -ge $taint.afterSeconds) { return $true }
    }
    $false
}

# A node that is not Ready or fails the probe may be replaced, and its token is gone. The manager then makes the Secret
# again, for the node's own identity.
function Send-OutageSnapshot {
    if (-not $State.done -or -not $Plan.statusTool -or (Get-Age $Snapshot.looked) -lt $Snapshot.pause) { return }
    $Snapshot.looked, $Snapshot.pause = [DateTime]::UtcNow, 30
    try {
        if (Test-Outage "$(Read-Node)") {
            if ((Get-Age $Snapshot.asked) -ge 60) { Update-HostState }
            $path = $Access.snapshotPath -split '/'
            $data = @{ snapshot = [Convert]::ToBase64String((Compress-EveryLog)) }
            Write-Text "$Folder\snapshot.json" (ConvertTo-Json @{ apiVersion = 'v1'; kind = 'Secret'; metadata = @{ namespace = $path[-3]; name = $path[-1] }; data = $data })
            Send-NodeSecret "$Folder\snapshot.json"
            $Snapshot.pause = 120
        }
        $Snapshot.isRefused = $false
    }
    catch {
        if (-not $Snapshot.isRefused) { Write-Log "Cannot send the logs for now: $($_.Exception.Message)" }
        $Snapshot.isRefused = $true
    }
}

# A snapshot takes a moment, so it never comes between two steps, or before the last report.
function Invoke-SnapshotStep([object]$Step) {
    $Snapshot.taints = $Step.with.taints
    if (-not ($Kept.steps | Where-Object name -EQ $Step.name)) {
        if (-not $State.done) { Invoke-Logged { Register-BootTask capw-logs "$Folder\bootstrap.ps1 Invoke-LogTask" -Late } }
        return
    }
    if (-not $State.done -or (Test-Path $TokenFile)) { return }
    $length = ([IO.FileInfo](Resolve-File $LogFile)).Length
    $due = if (-not $Snapshot.logLength) { 0 } elseif ($length -ne $Snapshot.logLength) { 30 } else { 300 }
    if ((Get-Age $Snapshot.taken) -ge $due) {
        $Snapshot.logLength = $length
        if ((Get-Age $Snapshot.asked) -ge 300) { Update-HostState }
        Publish-Snapshot
    }
    Send-OutageSnapshot
}
