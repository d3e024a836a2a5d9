package winhost

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	physicalAdapter = "Ethernet0"
	gateway         = "198.18.0.1"
	metadataAddress = "169.254.169.254"
)

// firewallRule allows, unless it has ranges to block.
type firewallRule struct{ protocol, ports, blocked string }

func networkCmdlets() map[string]cmdlet {
	const web = `[Parameter(Mandatory, Position = 0)][string]$Uri, [string]$Method = 'Get', [hashtable]$Headers, [int]$TimeoutSec, [switch]$UseBasicParsing`
	return map[string]cmdlet{
		"Get-NetIPAddress": {`[string]$IPAddress, [ValidateSet('IPv4')][string]$AddressFamily`, func(h *Host, p parameters) (any, error) {
			if wanted := p.text("IPAddress"); wanted != "" && wanted != h.IP {
				return nil, fmt.Errorf("No MSFT_NetIPAddress objects found with property 'IPAddress' equal to '%s'", wanted)
			} else if wanted != "" {
				return h.address(), nil
			}
			return []object{{"IPAddress": "127.0.0.1", "InterfaceAlias": "Loopback Pseudo-Interface 1", "AddressState": "Preferred"}, h.address()}, nil
		}},
		"Find-NetRoute": {`[Parameter(Mandatory)][ValidatePattern('^[0-9.]+$')][string]$RemoteIPAddress`, (*Host).findRoute},
		"New-NetFirewallRule": {`[string]$Name, [Parameter(Mandatory)][string]$DisplayName, [string]$Group, [ValidateSet('Inbound')][string]$Direction,
			[ValidateSet('Allow', 'Block')][string]$Action, [string[]]$RemoteAddress, [ValidateSet('TCP', 'UDP')][string]$Protocol, [ValidatePattern('^\d+(-\d+)?$')][string]$LocalPort`,
			func(h *Host, p parameters) (any, error) {
				if _, exists := h.firewall[p.text("Name")]; exists {
					return nil, errors.New("Cannot create a file when that file already exists")
				}
				blocked, err := blockedRanges(p)
				if err != nil {
					return nil, err
				}
				h.firewall[p.text("Name")] = firewallRule{p.text("Protocol"), p.text("LocalPort"), blocked}
				return object{"Name": p.text("Name")}, nil
			}},
		"Remove-NetFirewallRule": {`[Parameter(Mandatory)][string]$Name`, func(h *Host, p parameters) (any, error) {
			if _, exists := h.firewall[p.text("Name")]; !exists {
				return nil, errors.New("No MSFT_NetFirewallRule objects found")
			}
			delete(h.firewall, p.text("Name"))
			return nil, nil
		}},
		"Get-NetRoute": {`[ValidateSet('0.0.0.0/0')][string]$DestinationPrefix, [int]$InterfaceIndex`, func(h *Host, p parameters) (any, error) {
			if p["InterfaceIndex"] != h.interfaceIndex() {
				return nil, errors.New("No matching MSFT_NetRoute objects found")
			}
			return object{"NextHop": gateway}, nil
		}},
		"Remove-NetRoute": {`[ValidateSet('169.254.169.254/32')][string]$DestinationPrefix, [switch]$Confirm`, func(h *Host, _ parameters) (any, error) {
			h.hasMetadataRoute = false
			return nil, nil
		}},
		"New-NetRoute": {`[ValidateSet('169.254.169.254/32')][string]$DestinationPrefix, [int]$InterfaceIndex, [string]$NextHop, [ValidateSet('ActiveStore')][string]$PolicyStore`,
			func(h *Host, p parameters) (any, error) {
				if h.hasMetadataRoute || p["InterfaceIndex"] != h.interfaceIndex() || p.text("NextHop") != gateway {
					return nil, errors.New("The object already exists, or the parameter is incorrect")
				}
				h.hasMetadataRoute = true
				return p, nil
			}},
		"Invoke-RestMethod": {web, (*Host).webRequest},
		"Invoke-WebRequest": {web, func(h *Host, p parameters) (any, error) {
			if !p.flag("UseBasicParsing") {
				return nil, errors.New("The response content cannot be parsed because the Internet Explorer engine is not available")
			}
			content, err := h.webRequest(p)
			if err != nil {
				return nil, err
			}
			return object{"StatusCode": 200, "Content": content}, nil
		}},
	}
}

// adapter has the host's address: the physical one, until a virtual switch takes it over.
func (h *Host) adapter() string {
	if h.hasSwitch() {
		return "vEthernet (" + physicalAdapter + ")"
	}
	return physicalAdapter
}

func (h *Host) address() object {
	state := "Preferred"
	if time.Now().Before(h.addressReadyAt) {
		state = "Tentative"
	}
	return object{"IPAddress": h.IP, "InterfaceAlias": h.adapter(), "AddressState": state, "InterfaceIndex": h.interfaceIndex()}
}

func (h *Host) findRoute(parameters) (any, error) {
	return []object{h.address(), {"DestinationPrefix": "0.0.0.0/0", "InterfaceAlias": h.adapter(), "NextHop": gateway}}, nil
}

// webRequest reaches only what the simulator plays. Nothing leaves the process.
func (h *Host) webRequest(p parameters) (any, error) {
	address, err := url.Parse(p.text("Uri"))
	switch {
	case err != nil:
		return nil, err
	case address.Host == "127.0.0.1:10256" && h.proxyHealthy && slices.Contains([]string{"/livez", "/healthz"}, address.Path):
		return "ok", nil
	case address.Host == metadataAddress && h.Metadata != nil && h.hasMetadataRoute:
		headers := map[string]string{}
		for name, value := range p.object("Headers") {
			headers[strings.ToLower(name)] = fmt.Sprint(value)
		}
		method := "GET"
		if given := p.text("Method"); given != "" {
			method = strings.ToUpper(given)
		}
		return h.Metadata(method, address.RequestURI(), headers)
	default:
		return nil, errors.New("Unable to connect to the remote server")
	}
}

// Allows tells whether the firewall has a rule for a port.
func (h *Host) Allows(protocol string, port int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, rule := range h.firewall {
		if rule == (firewallRule{protocol: protocol, ports: fmt.Sprint(port)}) {
			return true
		}
	}
	return false
}

// interfaceIndex is a number as JSON gives it back.
func (h *Host) interfaceIndex() any {
	return map[bool]float64{false: 4, true: 12}[h.hasSwitch()]
}

// ReachesMetadata tells whether the route to the metadata address is in place.
func (h *Host) ReachesMetadata() bool { return locked(h, func() bool { return h.hasMetadataRoute }) }
