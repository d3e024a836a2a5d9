package powershell

import (
	"testing"

	. "github.com/onsi/gomega"
)

// noticing has a metadata service that gives the texts in $Served, by the ends of their addresses.
const noticing = `
$With = ConvertFrom-Json '{"condition": "C", "reasons": {"terminate": "Spot", "Preempt": "Spot", "instance-stop": "Retirement", "system-reboot": "Maintenance", "Reboot": "Maintenance"}}'
$Watch, $Slots, $Served, $Server = @{ shown = ''; misses = 0; isRefused = $false; isEnabled = $false }, @{ nodeName = 'win' }, @{}, @{ isUp = $true }
function Write-Log {}
function Invoke-RestMethod { 'session' }
function Invoke-WebRequest([string]$Uri, [int]$TimeoutSec) {
    $text = $Served[($Uri -replace '.*/|\?.*')]
    if (-not $text) { throw 'Der Remoteserver hat einen Fehler gemeldet: (404) Nicht gefunden.' } elseif ($text -eq 'down') { throw 'Timeout' }
    $Server.waited = $TimeoutSec
    @{ Content = $text }
}
function Publish-Condition { if ($Server.isUp) { [Console]::WriteLine("$($args[1..3])".Trim().Replace(' ', '_')) } else { throw 'no' } }
`

func TestTheMostPressingOfEC2sNoticesIsReportedOnce(t *testing.T) {
	NewWithT(t).Expect(withFunctions(t, noticing+`
$Served.scheduled = '[]'
1, 2 | ForEach-Object { Sync-Notice $With $Watch }
$Served.scheduled = '[{"Code": "instance-stop", "NotBefore": "1 Jan 2030 00:00:00 GMT", "State": "canceled"}, {"Code": "new", "NotBefore": "1 Jan 2030 00:00:00 GMT", "State": "active"},
    {"Code": "system-reboot", "NotBefore": "2 Jan 2030 00:00:00 GMT", "NotAfter": "2 Jan 2030 02:00:00 GMT", "State": "completed"},
    {"Code": "instance-stop", "NotBefore": "3 Mar 2030 00:00:00 GMT", "State": "active"}, {"Code": "system-reboot", "NotBefore": "21 Feb 2030 09:00:43 GMT", "State": "active"}]'
foreach ($isUp in $false, $true, $true) { $Server.isUp = $isUp; Sync-Notice $With $Watch }
$Served['instance-action'], $Served.scheduled = '{"action": "terminate", "time": "2030-09-18T08:22:00Z"}', 'down'
Sync-Notice $With $Watch
$Served['instance-action'] = 'down'
1..70 | ForEach-Object { Sync-Notice $With $Watch }
$Served.Clear()
Sync-Notice $With $Watch
$Served.scheduled = 'down'
1..130 | ForEach-Object { Sync-Notice $With $Watch }
`, "notices.ps1", "notices-aws.ps1")).To(HaveExactElements(
		"False_NoNotice", "True_Maintenance_system-reboot_at_2030-02-21T09:00:43Z", "True_Spot_terminate_at_2030-09-18T08:22:00Z", "False_NoNotice", HavePrefix("Unknown_Unreadable"),
	))
}

func TestAzuresFirstAnswerMayBeSlowAndAnEventMayHaveBegun(t *testing.T) {
	NewWithT(t).Expect(withFunctions(t, noticing+`
$Served.scheduledevents = '{"Events": []}'
Sync-Notice $With $Watch
$Server.waited
$Served.scheduledevents = '{"Events": [{"EventType": "Reboot", "Resources": ["win"], "EventSource": "Platform", "NotBefore": "Mon, 19 Sep 2016 18:29:47 GMT"},
    {"EventType": "Reboot", "Resources": ["other", "WIN"], "EventSource": "Platform", "NotBefore": ""}, {"EventType": "Preempt", "Resources": ["win-2"], "EventSource": "Platform", "NotBefore": ""}]}'
Sync-Notice $With $Watch
$Server.waited
`, "notices.ps1", "notices-azure.ps1")).To(Equal([]string{"False_NoNotice", "150", "True_Maintenance_Reboot_now", "5"}))
}

func TestAUsersRestartOnAzureIsANoticeLikeAnyOtherAndIsNeverApproved(t *testing.T) {
	NewWithT(t).Expect(withFunctions(t, noticing+`
function Invoke-Logged([scriptblock]$Action) { & $Action }
function Invoke-RestMethod { [Console]::WriteLine('approved') }
$Served.scheduledevents = '{"Events": [{"EventId": "1", "EventType": "Reboot", "EventStatus": "Scheduled", "Resources": ["win"], "EventSource": "User", "NotBefore": "Mon, 19 Sep 2016 18:29:47 GMT"}]}'
Sync-Notice $With $Watch
$With.reasons = ConvertFrom-Json '{"Preempt": "Spot"}'
Sync-Notice $With $Watch
`, "notices.ps1", "notices-azure.ps1")).To(Equal([]string{"True_Maintenance_Reboot_at_2016-09-19T18:29:47Z", "False_NoNotice"}))
}
