function Invoke-Kubectl([string[]]$Arguments) { Invoke-Program $Plan.statusTool.path ($Plan.statusTool.arguments + $Arguments) }

function Read-Node { Invoke-Kubectl 'get', '--raw', "/api/v1/nodes/$($Slots.nodeName)" }

# Given a name in place of the file, kubectl would first read the object, which a node may not.
function Send-NodeStatus([string]$PatchFile) { $null = Invoke-Kubectl 'patch', '--subresource=status', '--filename', $PatchFile, '--patch-file', $PatchFile }

function Send-NodeSecret([string]$PatchFile) { $null = Invoke-Kubectl 'patch', '--filename', $PatchFile, '--patch-file', $PatchFile }
