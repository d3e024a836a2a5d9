package workload

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// edgeWorkerLabel marks a Node behind its site's NAT, whose IP addresses others may rightly have too.
const edgeWorkerLabel = "openyurt.io/is-edge-worker"

// Reserved is what no node may serve. The signer is often the cluster's CA, so a certificate for any of it would pass
// for the API server's or a Service's.
type Reserved struct {
	apiServer []string
	services  []netip.Prefix
}

// FindReserved takes all that is said of a cluster, and adds what the API server's own certificate is for.
func FindReserved(ctx context.Context, config *rest.Config, said ...bootstrapv1.Cluster) (*Reserved, error) {
	hosts, err := apiServerHosts(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's certificate: %w", err)
	}
	r := &Reserved{}
	for _, cluster := range said {
		if server, err := url.Parse(cluster.APIServer); err == nil && server.Hostname() != "" {
			hosts = append(hosts, server.Hostname())
		}
		for _, cidr := range cluster.ServiceCIDRs {
			if prefix, err := netip.ParsePrefix(cidr); err == nil {
				r.services = append(r.services, prefix)
			}
		}
	}
	for _, host := range append(hosts, "kubernetes", "kubernetes.default") {
		r.apiServer = append(r.apiServer, canonicalHost(host))
	}
	return r, nil
}

// Cluster returns the addresses and ranges that were found.
func (f *Facts) Cluster() bootstrapv1.Cluster { return f.cluster }

func apiServerHosts(ctx context.Context, config *rest.Config) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.JoinPath("version").String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := connection.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	hosts := []string{server.Hostname()}
	if response.TLS != nil {
		certificate := response.TLS.PeerCertificates[0]
		hosts = append(hosts, certificate.DNSNames...)
		for _, ip := range certificate.IPAddresses {
			hosts = append(hosts, ip.String())
		}
	}
	// Reading to the end keeps the connection for the next node.
	_, err = io.Copy(io.Discard, response.Body)
	return hosts, err
}

// canonicalHost gives one spelling to all that a TLS client takes for the same name or address.
func canonicalHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// serviceName matches NAME.NAMESPACE.svc, with or without a pod's name before it and a domain after it.
var serviceName = regexp.MustCompile(`\..+\.svc(\.|$)`)

func (r *Reserved) check(hosts []string) error {
	for _, host := range hosts {
		ip, _ := netip.ParseAddr(host)
		switch {
		case slices.Contains(r.apiServer, host):
			return fmt.Errorf("%.100q is the API server's; give the node another name or address", host)
		case serviceName.MatchString(host), slices.ContainsFunc(r.services, func(services netip.Prefix) bool { return services.Contains(ip) }):
			return fmt.Errorf("%.100q is kept for Services; give the node another name or address", host)
		case host == "localhost" || (ip.IsValid() && !ip.IsGlobalUnicast()):
			return fmt.Errorf("%.100q means something else on each host; give the node another name or address", host)
		}
	}
	return nil
}

// checkOtherNodes refuses the hosts of every Node but the one that is named.
func (m *Machine) checkOtherNodes(ctx context.Context, nodeName string, hosts []string) (refusal, err error) {
	var nodes corev1.NodeList
	if err := m.cached.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if node.Name == nodeName {
			continue
		}
		theirs := []string{node.Name}
		for _, address := range node.Status.Addresses {
			if address.Type != corev1.NodeInternalIP || node.Labels[edgeWorkerLabel] != "true" {
				theirs = append(theirs, canonicalHost(address.Address))
			}
		}
		if taken := slices.IndexFunc(hosts, func(host string) bool { return slices.Contains(theirs, host) }); taken >= 0 {
			return fmt.Errorf("%.100q is Node %s's; delete that Node if its host is gone, or give one of them another address", hosts[taken], node.Name), nil
		}
	}
	return nil, nil
}
