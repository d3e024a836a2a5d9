# An item that is not found is no notice. The number is in the message in every language.
function Read-Ec2Item([string]$Path, [string]$Session) {
    try { $reply = Invoke-WebRequest "http://169.254.169.254/latest/meta-data/$Path" -Headers @{ 'X-aws-ec2-metadata-token' = $Session } -UseBasicParsing -TimeoutSec 5 }
    catch { if ($_.Exception.Message -match '\(404\)') { return } else { throw } }
    # 5.1 passes a list on as one object.
    foreach ($item in (ConvertFrom-Json $reply.Content)) { $item }
}

function Get-Notice([object]$With, [hashtable]$Watch) {
    $session = Invoke-RestMethod -Method Put -Uri 'http://169.254.169.254/latest/api/token' -Headers @{ 'X-aws-ec2-metadata-token-ttl-seconds' = '60' } -TimeoutSec 5
    $spot = Read-Ec2Item spot/instance-action $session | ForEach-Object { New-Notice $With $_.action $_.time }
    if ($spot) { return $spot }
    Read-Ec2Item events/maintenance/scheduled $session | Where-Object { $_.State -notin 'canceled', 'completed' } | ForEach-Object { New-Notice $With $_.Code $_.NotBefore }
}
