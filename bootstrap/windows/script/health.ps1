function Publish-Condition([string]$Type, [string]$Status, [string]$Reason, [string]$Message) {
    $now, $file = "$([DateTime]::UtcNow.ToString('s'))Z", "$Folder\$Type.json"
    $condition = @{ type = $Type; status = $Status; reason = $Reason; message = $Message; lastHeartbeatTime = $now; lastTransitionTime = $now }
    Write-Text $file (ConvertTo-Json @{ apiVersion = 'v1'; kind = 'Node'; metadata = @{ name = $Slots.nodeName }; status = @{ conditions = @($condition) } } -Depth 4)
    Send-NodeStatus $file
}

# The kubelet only says that there is no CNI config, so the cause gets a condition of its own.
function Publish-Health([string]$Cause) {
    if ($Cause) { Publish-Condition WindowsServicesReady False ServiceDown $Cause } else { Publish-Condition WindowsServicesReady True Running }
}

function Suspend-Node([string]$Cause) {
    $message = "$Cause, so the CNI config is withdrawn. See $Folder on the node."
    Write-Log $message
    Invoke-Logged { Suspend-CniConfig }
    Invoke-Logged { Publish-Health $message }
}
