package powershell

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAdapterSettingsAreSetOnceAndFollowTheAddress(t *testing.T) {
	NewWithT(t).Expect(withFunctions(t, `
Set-StrictMode -Version 3
function Write-Log([string]$Text) { if ($Text -notlike 'Adding*') { [Console]::WriteLine($Text) } }
$net = @{ domains = @(); index = 4; routes = @(); interfaces = @(@{ InterfaceAlias = 'eth0'; InterfaceIndex = 4; NlMtu = 1400 }, @{ InterfaceAlias = 'eth1'; InterfaceIndex = 5; NlMtu = 1500 }) }
function Get-DnsClientGlobalSetting { @{ SuffixSearchList = $net.domains } }
function Set-DnsClientGlobalSetting([string[]]$SuffixSearchList) { $net.domains = $SuffixSearchList; [Console]::WriteLine($SuffixSearchList -join ',') }
function Find-NetRoute([string]$RemoteIPAddress) { if (-not $net.index) { throw 'moving' }; @{ InterfaceIndex = $net.index } }
function Get-NetRoute([int]$InterfaceIndex) { $net.routes | Where-Object { $_.index -eq $InterfaceIndex } }
function New-NetRoute([string]$DestinationPrefix, [int]$InterfaceIndex, [string]$NextHop, [int]$RouteMetric, [string]$PolicyStore) {
    $net.routes += @{ index = $InterfaceIndex; DestinationPrefix = $DestinationPrefix; NextHop = $NextHop }
    [Console]::WriteLine("$DestinationPrefix,$NextHop,$RouteMetric@$InterfaceIndex")
}
function Get-NetIPInterface([string]$AddressFamily) { $net.interfaces }
function Set-NetIPInterface([int]$InterfaceIndex, [string]$AddressFamily, [int]$NlMtuBytes) {
    ($net.interfaces | Where-Object { $_.InterfaceIndex -eq $InterfaceIndex }).NlMtu = $NlMtuBytes
    [Console]::WriteLine("$NlMtuBytes@$InterfaceIndex")
}
$Step = ConvertFrom-Json '{"with": {"searchDomains": ["a.example", "b.example"], "limits": [{"adapter": "eth0", "mtu": 1400}],
    "routes": [{"to": "10.20.0.0/16", "via": "192.0.2.1", "metric": 7}]}}'
1, 2 | ForEach-Object { Invoke-AdaptersStep $Step }
$net.index = 0
Invoke-AdaptersStep $Step
$net.index, $net.interfaces[0] = 9, @{ InterfaceAlias = 'vEthernet (eth0)'; InterfaceIndex = 9; NlMtu = 1500 }
1, 2 | ForEach-Object { Invoke-AdaptersStep $Step }
Invoke-AdaptersStep (ConvertFrom-Json '{"with": {"searchDomains": null, "limits": null, "routes": null}}')
`, "supervisor.ps1", "adapters.ps1")).To(Equal([]string{"a.example,b.example", "10.20.0.0/16,192.0.2.1,7@4", "moving", "10.20.0.0/16,192.0.2.1,7@9", "1400@9"}))
}
