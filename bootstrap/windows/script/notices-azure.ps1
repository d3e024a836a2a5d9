# No event is approved: that would start it for every VM that it lists, and before any drain has ended.
function Get-Notice([object]$With, [hashtable]$Watch) {
    # The first call turns the service on, which may take two minutes.
    $seconds = if ($Watch.isEnabled) { 5 } else { 150 }
    $reply = Invoke-WebRequest 'http://169.254.169.254/metadata/scheduledevents?api-version=2020-07-01' -Headers @{ Metadata = 'true' } -UseBasicParsing -TimeoutSec $seconds
    $Watch.isEnabled = $true
    # The VMs of an availability set hear of each other's events.
    (ConvertFrom-Json $reply.Content).Events | Where-Object { $_.Resources -contains $Slots.nodeName } | ForEach-Object { New-Notice $With $_.EventType $_.NotBefore }
}
