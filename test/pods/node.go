package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

const linuxNode, containerdSocket = "linux", "/run/containerd/containerd.sock"

// AppArmor is off, because its profiles are the whole machine's.
const containerdConfig = `
version = 2
imports = []
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = %q
  conf_dir = %q
`

const cniConfig = `{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}}]}`

// The machine's memory, disks and swap are not this node's to judge. A changed Secret reaches its pods at a sync.
const kubeletConfig = `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://` + containerdSocket + `
providerID: %q
clusterDNS: [%s]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
makeIPTablesUtilChains: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
oomScoreAdj: 0
failSwapOn: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
syncFrequency: 10s
`

// startNode makes a real Linux worker of the private namespaces.
func startNode(ctx context.Context, cluster *kube.Cluster, providerID string) error {
	identity, err := cluster.CA.Issue("system:node:"+linuxNode, "system:nodes")
	if err != nil {
		return err
	}
	config := rest.AnonymousClientConfig(cluster.Config)
	config.CertData, config.KeyData = identity.Cert, identity.Key
	if err := errors.Join(
		writeScratch("containerd.toml", containerdConfig, pauseImage, podTools("bin"), scratch("cni")),
		writeScratch("kubelet.yaml", kubeletConfig, providerID, kube.DNSIP),
		kube.WriteKubeconfig(scratch("kubelet.kubeconfig"), map[string]*rest.Config{"self": config}, "self"),
	); err != nil {
		return err
	}

	// Under cgroup v1 the kubelet needs to see the memory hierarchy, and runc would fail to write to it.
	containerd, err := daemon("containerd", "unshare", "--mount", "--propagation=slave", "sh", "-ec",
		`if mountpoint -q /sys/fs/cgroup/memory; then umount /sys/fs/cgroup/memory; fi; exec containerd --config "$0"`, scratch("containerd.toml"))
	if err != nil {
		return err
	}
	if err := awaitListener(ctx, containerd, "unix", containerdSocket); err != nil {
		return err
	}
	kubelet, err := daemon("kubelet", tools.Path("kubelet"), "--config="+scratch("kubelet.yaml"), "--kubeconfig="+scratch("kubelet.kubeconfig"),
		"--hostname-override="+linuxNode, "--node-ip="+nodeIP)
	if err != nil {
		return err
	}
	var node corev1.Node
	if err := kubelet.Await(ctx, func(ctx context.Context) error {
		if err := cluster.Get(ctx, client.ObjectKey{Name: linuxNode}, &node); err != nil || node.Spec.PodCIDR != "" {
			return err
		}
		return errors.New("the Node has no pod range")
	}); err != nil {
		return err
	}
	// The size of the connection table is the whole machine's.
	_, err = daemon("kube-proxy", tools.Path("kube-proxy"), "--kubeconfig="+cluster.Kubeconfig, "--hostname-override="+linuxNode, "--proxy-mode=nftables",
		"--cluster-cidr="+kube.PodCIDR, "--conntrack-max-per-core=0", "--oom-score-adj=0")
	if err := errors.Join(err, writeScratch("cni/pods.conflist", cniConfig, node.Spec.PodCIDR)); err != nil {
		return err
	}
	return await(ctx, "the Linux node", func() error {
		if err := cluster.Get(ctx, client.ObjectKey{Name: linuxNode}, &node); err != nil {
			return err
		}
		return checkReady(&node)
	})
}

func checkReady(node *corev1.Node) error {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("the Node %s is not Ready: %v", node.Name, node.Status.Conditions)
}
