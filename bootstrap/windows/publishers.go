package windows

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/capw-project/cluster-api-provider-windows/internal/compat"
)

func versionProbe(path, wanted string) *probe {
	return &probe{Path: path, Arguments: []string{"--version"}, Pattern: `(^|\s)v?` + regexp.QuoteMeta(strings.TrimPrefix(wanted, "v")) + `(\s|$)`}
}

func kubernetesArtifact(name, path string, kubernetes *version.Version) artifact {
	// Build metadata, as in v1.34.3+rke2r1, is not part of the release's address.
	release := "v" + kubernetes.WithBuildMetadata("").String()
	url := "https://dl.k8s.io/release/" + release + "/bin/windows/amd64/" + name + ".exe"
	return artifact{Name: name, url: url, checksumURL: url + ".sha256", Probe: versionProbe(path, release), Install: []installedFile{{To: path}}}
}

// kubectlArtifact only ever patches the Node's status, which any version that an image has can do.
func kubectlArtifact(kubernetes *version.Version) artifact {
	a := kubernetesArtifact("kubectl", kubectlExe, kubernetes)
	a.Probe = &probe{Path: kubectlExe, Arguments: []string{"version", "--client"}, Pattern: "Client"}
	return a
}

func logRunnerArtifact(kubernetes *version.Version) artifact {
	a := kubernetesArtifact("kube-log-runner", logRunnerExe, kubernetes)
	// It cannot tell its version, but ships with the kubelet.
	a.Probe.Path = kubeletExe
	return a
}

func containerdArtifact(release string) artifact {
	url := "https://github.com/containerd/containerd/releases/download/v" + release + "/containerd-" + release + "-windows-amd64.tar.gz"
	a := artifact{Name: "containerd", url: url, checksumURL: url + ".sha256sum", Archive: true, Probe: versionProbe(containerdExe, release)}
	for _, name := range []string{"containerd.exe", "containerd-shim-runhcs-v1.exe", "ctr.exe"} {
		a.Install = append(a.Install, installedFile{From: `bin\` + name, To: containerdFolder + `\` + name})
	}
	return a
}

func crictlArtifact() artifact {
	const url = "https://github.com/kubernetes-sigs/cri-tools/releases/download/" + compat.CRITools + "/crictl-" + compat.CRITools + "-windows-amd64.tar.gz"
	return artifact{
		Name: "crictl", url: url, checksumURL: url + ".sha256", Archive: true,
		Probe: versionProbe(crictlExe, compat.CRITools), Install: []installedFile{{"crictl.exe", crictlExe}},
	}
}

func cniPluginsArtifact(plugin string) artifact {
	url := "https://github.com/containernetworking/plugins/releases/download/" + compat.CNIPlugins + "/cni-plugins-windows-amd64-" + compat.CNIPlugins + ".tgz"
	a := artifact{Name: "cni-plugins", url: url, checksumURL: url + ".sha256", Archive: true}
	for _, name := range []string{plugin + ".exe", "host-local.exe"} {
		a.Install = append(a.Install, installedFile{From: name, To: cniBinFolder + `\` + name})
	}
	// Run without a CNI command, a plugin prints its version.
	a.Probe = versionProbe(a.Install[0].To, compat.CNIPlugins)
	a.Probe.Arguments = []string{}
	return a
}

// The publishers of the next five have no checksum files.

func flannelArtifact() artifact {
	return artifact{
		Name: "flanneld", url: "https://github.com/flannel-io/flannel/releases/download/" + compat.Flannel + "/flanneld.exe",
		Probe: versionProbe(flanneldExe, compat.Flannel), Install: []installedFile{{To: flanneldExe}},
	}
}

func dockerArtifact(release string) artifact {
	return artifact{
		Name: "docker", url: "https://download.docker.com/win/static/stable/x86_64/docker-" + release + ".zip", Archive: true,
		Probe:   &probe{Path: dockerdExe, Arguments: []string{"--version"}, Pattern: " " + regexp.QuoteMeta(release) + ","},
		Install: []installedFile{{`docker\dockerd.exe`, dockerdExe}, {`docker\docker.exe`, dockerExe}},
	}
}

func criDockerdArtifact() artifact {
	const release = compat.CRIDockerd
	return artifact{
		Name: "cri-dockerd", url: "https://github.com/Mirantis/cri-dockerd/releases/download/v" + release + "/cri-dockerd-" + release + ".win.amd64.zip", Archive: true,
		Probe: versionProbe(criDockerdExe, release), Install: []installedFile{{`cri-dockerd\cri-dockerd.exe`, criDockerdExe}},
	}
}

// csiProxyArtifact is Microsoft's build, as the project itself publishes none.
func csiProxyArtifact(release string) artifact {
	return artifact{
		Name: "csi-proxy", url: "https://packages.aks.azure.com/csi-proxy/v" + release + "/binaries/csi-proxy-v" + release + ".tar.gz", Archive: true,
		Install: []installedFile{{`bin\csi-proxy.exe`, csiProxyExe}},
	}
}

func acrArtifact(path string) artifact {
	const release = compat.ACRCredentialProvider
	return artifact{
		Name: "acr-credential-provider", Archive: true, Install: []installedFile{{"azure-acr-credential-provider.exe", path}},
		url: "https://packages.aks.azure.com/cloud-provider-azure/" + release + "/binaries/azure-acr-credential-provider-windows-amd64-" + release + ".tar.gz",
	}
}

func ecrArtifact(path string) artifact {
	const url = "https://artifacts.k8s.io/binaries/cloud-provider-aws/" + compat.ECRCredentialProvider + "/windows/amd64/ecr-credential-provider-windows-amd64"
	return artifact{Name: "ecr-credential-provider", url: url, checksumURL: url + ".sha256", Install: []installedFile{{To: path}}}
}

func exporterArtifact(release string) artifact {
	folder, name := "https://github.com/prometheus-community/windows_exporter/releases/download/v"+release+"/", "windows_exporter-"+release+"-amd64.exe"
	return artifact{
		Name: "windows-exporter", url: folder + name, checksumURL: folder + "sha256sums.txt", ChecksumPattern: listedChecksum(name),
		Probe: versionProbe(exporterExe, release), Install: []installedFile{{To: exporterExe}},
	}
}

// listedChecksum finds a file's hash in the output of sha256sum.
func listedChecksum(name string) string { return `([0-9a-f]{64})\s+\*?` + regexp.QuoteMeta(name) }
