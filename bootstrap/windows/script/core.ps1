$LogFile = "$Folder\bootstrap.log"
$TokenFile = "$Folder\token"
$Secrets = [Collections.Generic.List[string]]::new()
$StepLog = [Collections.Generic.List[string]]::new()
# The kept steps that have had their turn, the pauses since they last ran, and why all steps must run again.
# A watched step may add down, which the supervisor treats like a service that is.
$Kept = @{ steps = @(); paused = 0; trouble = '' }

# Programs print line by line, so each line of a secret is hidden by itself.
function Add-Secret([string]$Text) {
    $Secrets.Add([Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($Text)))
    foreach ($line in $Text -split '[\r\n]+') { $Secrets.Add($line.Trim()) }
}

function Hide-Secret([string]$Text) {
    foreach ($secret in $Secrets) {
        if ($secret.Length -ge 4) { $Text = $Text.Replace($secret, '[hidden]') }
    }
    $Text
}

function Write-Log([string]$Text) {
    $line = Hide-Secret $Text
    $StepLog.Add($line)
    if ($StepLog.Count -gt 30) { $StepLog.RemoveAt(0) }
    # Someone reading the log may have it locked, which must not fail a step.
    try { [IO.File]::AppendAllText((Resolve-File $LogFile), "$([DateTime]::UtcNow.ToString('s'))Z $line`r`n") } catch { $null = $_ }
}

# Returns a program's output, or logs it as it comes.
function Invoke-Program([string]$Path, [string[]]$Arguments, [switch]$Log) {
    $null = Get-Command $Path
    # Under Stop, 5.1 throws on any line of stderr, whatever the exit code.
    $ErrorActionPreference = 'Continue'
    $output = & $Path @Arguments 2>&1 | ForEach-Object { if ($Log) { Write-Log "$_" } else { "$_" } }
    if ($LASTEXITCODE) { throw "$Path exited with code $LASTEXITCODE. $output".Trim() }
    $output
}

function Invoke-KeptStep {
    # Their own pauses must not start them again.
    $Kept.paused = -1e9
    foreach ($step in $Kept.steps) {
        try { $null = & "Invoke-$($step.action)Step" $step } catch { Write-Log "Step $($step.name): $($_.Exception.Message)" }
    }
    $Kept.paused = 0
}

# Kept steps go on during a wait, which may be for what they restore.
function Start-Pause([int]$Milliseconds) {
    Start-Sleep -Milliseconds $Milliseconds
    $Kept.paused += $Milliseconds
    if ($Kept.paused -ge 30000) { Invoke-KeptStep }
}

# It keeps whole words and lines, since capw knows some secrets only by what stands before or after them.
function New-FailureReport([string]$Step, [string]$Message) {
    $tail = $StepLog -join "`n"
    $text = Hide-Secret $Message
    if ($text.Length -gt 1000) { $text = $text.Substring(0, 1000) -replace '\s*\S*\z' }
    if ($tail.Length -gt 4000) { $tail = $tail.Substring($tail.Length - 4000) -replace '^.*\n?' }
    @{ step = $Step; state = 'Failed'; message = $text; logTail = $tail }
}

$Access = ConvertFrom-Json (Read-Text "$Folder\access.json")
if (Test-Path $TokenFile) { Add-Secret (Read-Text $TokenFile) }
foreach ($variable in $Access.environment) { [Environment]::SetEnvironmentVariable($variable.name, $variable.value) }
