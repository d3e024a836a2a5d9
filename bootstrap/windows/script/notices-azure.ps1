function Get-Notice([object]$With, [hashtable]$Watch) {
    $uri, $headers = 'http://169.254.169.254/metadata/scheduledevents?api-version=2020-07-01', @{ Metadata = 'true' }
    # The first call turns the service on, which may take two minutes.
    $seconds = if ($Watch.isEnabled) { 5 } else { 150 }
    $document = ConvertFrom-Json (Invoke-WebRequest $uri -Headers $headers -UseBasicParsing -TimeoutSec $seconds).Content
    $Watch.isEnabled = $true
    # The VMs of an availability set hear of each other's events.
    foreach ($entry in $document.Events | Where-Object { $_.Resources -contains $Slots.nodeName }) {
        if ($entry.EventSource -ne 'User' -or $entry.EventType -notin 'Reboot', 'Redeploy') { New-Notice $With $entry.EventType $entry.NotBefore }
        # With the service on, a restart that a user asks for would wait 15 minutes. An approval holds for every VM of the event.
        elseif ($entry.EventStatus -eq 'Scheduled' -and @($entry.Resources).Count -eq 1) {
            $approval = ConvertTo-Json @{ StartRequests = @(@{ EventId = $entry.EventId }) } -Depth 3
            Invoke-Logged { Invoke-RestMethod -Method Post -Uri $uri -Headers $headers -Body $approval -TimeoutSec 5 }
        }
    }
}
