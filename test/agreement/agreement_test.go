// Package agreement holds what CAPW accepts and writes against the real programs that will read it.
package agreement

import (
	"hash/fnv"
	"math/rand/v2"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
)

// seeded is the same on every run, unless CAPW_SEED is set.
func seeded(t *testing.T) *rand.Rand {
	t.Helper()
	hash := fnv.New64()
	_, _ = hash.Write([]byte(t.Name() + os.Getenv("CAPW_SEED")))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// filesOf renders a node that a controller watches over.
func filesOf(g Gomega, kubernetes string, runtime bootstrapv1.Runtime) map[string][]byte {
	output, err := render(kubernetes, runtime, bootstrapv1.Kubelet{})
	g.Expect(err).NotTo(HaveOccurred())
	return output.Files
}

func render(kubernetes string, runtime bootstrapv1.Runtime, kubelet bootstrapv1.Kubelet) (*windows.Output, error) {
	ca, err := kube.NewAuthority()
	if err != nil {
		return nil, err
	}
	return windows.Render(windows.Input{
		MachineName: "win-1", KubernetesVersion: kubernetes, CACert: ca.Cert, Token: "unused",
		Controller: &windows.ControllerObjects{Namespace: "a", ReportConfigMap: "a", PayloadSecret: "a"},
		Spec: bootstrapv1.WindowsBootstrapConfigSpec{
			Platform: bootstrapv1.PlatformNone, Runtime: runtime, Kubelet: kubelet, Network: bootstrapv1.Network{Plugin: bootstrapv1.NetworkNone},
			Cluster: bootstrapv1.Cluster{APIServer: "https://api.example.com", ServiceCIDRs: []string{kube.ServiceCIDR}, DNSIPs: []string{kube.DNSIP}, DNSDomain: "cluster.local"},
		},
	})
}
