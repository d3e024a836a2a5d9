package workload

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

// apiServerFor starts a server whose certificate is also for a name and an address that no spec states.
func apiServerFor(t *testing.T, name, ip string) *rest.Config {
	t.Helper()
	g := NewWithT(t)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.ParseIP(ip)}, []string{name})
	g.Expect(err).NotTo(HaveOccurred())
	pair, err := tls.X509KeyPair(certificate, key)
	g.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}}
}

// cachedNode is a Node as the controller's cache has it.
func cachedNode(name string, labels map[string]string, addresses ...corev1.NodeAddress) client.Object {
	node, _ := trim(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Status: corev1.NodeStatus{Addresses: addresses}})
	return node.(client.Object)
}

func TestAMachinesAddressesDoNotMakeItAnotherServer(t *testing.T) {
	config := apiServerFor(t, "win-1.control.example", "192.0.2.10")
	said := bootstrapv1.Cluster{APIServer: "https://API.example:6443", ServiceCIDRs: []string{"198.51.100.0/24"}}
	const ip, dns, hostName = clusterv1.MachineInternalIP, clusterv1.MachineInternalDNS, clusterv1.MachineHostName
	for _, c := range []struct {
		kind clusterv1.MachineAddressType
		// The Machine has the address, and its kubelet asks for it. Without a refusal it is approved.
		address, refusal string
	}{
		{ip, "192.0.2.1", ""},
		{ip, "192.168.1.10", ""},
		{dns, "host.svc.example", ""},
		{hostName, "win-1.corp.example", ""},
		{hostName, "kubernetes", "only its guest says so"},
		{hostName, "vault.corp.example", "only its guest says so"},
		{ip, "vault.corp.example", "only its guest says so"},
		{hostName, "192.0.2.99", "not among the Machine's addresses"},
		{dns, "kubernetes.default", "the API server's"},
		{dns, "api.example", "the API server's"},
		{hostName, "win-1.Control.example", "the API server's"},
		{ip, "192.0.2.10", "the API server's"},
		{ip, "::ffff:192.0.2.10", "the API server's"},
		{ip, "198.51.100.1", "kept for Services"},
		{hostName, "win-1.default.svc.cluster.local", "kept for Services"},
		{ip, "127.0.0.2", "on each host"},
		{ip, "192.0.2.2", "Node other's"},
		{dns, "other", "Node other's"},
		{dns, "other.example", "Node other's"},
		{dns, "shop", "Node shop's"},
	} {
		t.Run(string(c.kind)+" "+c.address, func(t *testing.T) {
			g := NewWithT(t)
			request := nodeRequest(t, true, func(d *draft) {
				if parsed := net.ParseIP(c.address); parsed != nil {
					d.IPAddresses = []net.IP{parsed}
				} else {
					d.DNSNames, d.IPAddresses = append(d.DNSNames, c.address), nil
				}
			})
			request.Name, request.Spec.Username = "serving", nodeUserPrefix+"win-1"
			cluster := fake.NewClientBuilder().WithObjects(request,
				cachedNode("win-1", nil, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "192.0.2.1"}),
				cachedNode("other", nil, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "192.0.2.2"}, corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: "Other.example"}),
				cachedNode("shop", map[string]string{edgeWorkerLabel: "true"}, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "192.168.1.10"}),
			).WithInterceptorFuncs(approvalIsStatus).Build()

			held, err := NewUncachedMachine(cluster, client.ObjectKey{}).ApproveNode(t.Context(), "win-1", clusterv1.MachineAddresses{{Type: c.kind, Address: c.address}},
				func() (*Reserved, error) { return FindReserved(t.Context(), config, said) })
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(request), request)).To(Succeed())
			if c.refusal == "" {
				g.Expect(held).To(BeEmpty())
				g.Expect(request.Status.Conditions).To(ConsistOf(HaveField("Type", certificatesv1.CertificateApproved)))
				return
			}
			g.Expect(held).To(ConsistOf(HaveField("Cause", MatchError(ContainSubstring(c.refusal)))))
			g.Expect(request.Status.Conditions).To(BeEmpty())
		})
	}
}

// The fake client has no subresource for approvals.
var approvalIsStatus = interceptor.Funcs{
	SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, object client.Object, _ ...client.SubResourceUpdateOption) error {
		return c.Status().Update(ctx, object)
	},
}
