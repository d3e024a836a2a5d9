# cloudbase-init sets no search domains or routes, and an adapter's settings stay behind when its address moves to the
# virtual switch. While the address is on the move these calls fail, and the next turn comes soon.
function Invoke-AdaptersStep([object]$Step) {
    $domains = @($Step.with.searchDomains | Where-Object { $_ })
    Invoke-Logged {
        if ($domains -and "$((Get-DnsClientGlobalSetting).SuffixSearchList)" -ne "$domains") { Set-DnsClientGlobalSetting -SuffixSearchList $domains }
    }
    foreach ($route in $Step.with.routes) {
        Invoke-Logged {
            $index = @(Find-NetRoute -RemoteIPAddress $route.via)[0].InterfaceIndex
            if (Get-NetRoute -InterfaceIndex $index | Where-Object { $_.DestinationPrefix -eq $route.to -and $_.NextHop -eq $route.via }) { return }
            Write-Log "Adding the route to $($route.to)"
            New-NetRoute -DestinationPrefix $route.to -InterfaceIndex $index -NextHop $route.via -RouteMetric $route.metric -PolicyStore ActiveStore
        }
    }
    foreach ($limit in $Step.with.limits) {
        Invoke-Logged {
            # A pod network may have lowered it further.
            Get-NetIPInterface -AddressFamily IPv4 | Where-Object { $_.InterfaceAlias -in $limit.adapter, "vEthernet ($($limit.adapter))" -and $_.NlMtu -gt $limit.mtu } |
                ForEach-Object { Set-NetIPInterface -InterfaceIndex $_.InterfaceIndex -AddressFamily IPv4 -NlMtuBytes $limit.mtu }
        }
    }
}
