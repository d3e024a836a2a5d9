# Takes the place of api.ps1 and snapshot.ps1 where no controller watches the node.
function Send-Report([object]$Report) { $true }
function Sync-Clock {}
function Publish-Snapshot {}
function Send-Snapshot {}
function Update-HostState {}
function Send-OutageSnapshot {}
function Stop-LogTask {}
