package download

import (
	"slices"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

// shippedHashes holds only what its publisher states, or two independent sources agree on.
var shippedHashes = map[string]string{
	// microsoft/winget-pkgs at 7e0e81f, Docker.DockerCLI; ScoopInstaller/Main at a0ef223, bucket/docker.json.
	Docker("28.5.2").URL: "be76f32e6d92f4d3c64b8eb5e0e86e9597c00eb75ee41b5cc23e7674c5514810",
	// rancher/rke2 at 6ce1a80, Dockerfile.windows; ScoopInstaller/Main at 8657423, bucket/containerd.json.
	Containerd("2.3.4").URL: "5a61f42abd362cf21a9af6dff03edf1df2261e6fe6f3c2e45d132d12b99fdf49",
	// rancher/rke2 at 6ce1a80, Dockerfile.windows; ScoopInstaller/Main at 2e4831b, bucket/cni-plugins.json.
	"https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-windows-amd64-v1.9.1.tgz": "c09a62523d76b32b883b6a9ee824c997b5c3cc8b3caebc8612c2f64fbbe97334",
	// The publisher's manifest: kubernetes/k8s.io at dfa146d, artifacts/manifests/k8s-staging-provider-aws/v1.31.0.yaml.
	"https://artifacts.k8s.io/binaries/cloud-provider-aws/v1.31.0/windows/amd64/ecr-credential-provider-windows-amd64": "39944ffca62c02208c2fe21fdb8f31d1c4eab8d37ecb88f00a06cd0cf702afb2",
	// The publisher's notes on its images: Azure/AgentBaker at 28a6eea, vhdbuilder/release-notes/AKSWindows/2022-containerd/20348.4529.251211.txt.
	KeyVaultPlugin("1.1.5").URL: "844bfa33f77bdeba529d353c79a6b361640b0909e6092c572c51aa7a881494ef",
}

// FetchedHashes is URL=SHA256,URL=SHA256 for the other default downloads. The linker sets it to what hack/hashes found.
var FetchedHashes string

// builtInHash is empty if this program does not know the hash of a publisher's file.
func builtInHash(url string) string {
	for pair := range strings.SplitSeq(FetchedHashes, ",") {
		if hash, found := strings.CutPrefix(pair, url+"="); found {
			return hash
		}
	}
	return shippedHashes[url]
}

// defaults are those whose version CAPW chooses.
func defaults() []plan.Artifact {
	all := []plan.Artifact{
		Flannel(), CNIPlugins(""), Crictl(), Docker(compat.Docker), CRIDockerd(),
		CSIProxy(compat.CSIProxy), Exporter(compat.WindowsExporter), ACRProvider(""), ECRProvider(""), KeyVaultPlugin(compat.KeyVaultPlugin),
	}
	for _, minor := range compat.Minors {
		if containerd := Containerd(minor.Containerd); !HasURL(all, containerd.URL) {
			all = append(all, containerd)
		}
	}
	return all
}

// HasURL tells whether one of the artifacts comes from there.
func HasURL(artifacts []plan.Artifact, url string) bool {
	return slices.ContainsFunc(artifacts, func(a plan.Artifact) bool { return a.URL == url })
}

// Unshipped returns the defaults whose hash is not in the source.
func Unshipped() []plan.Artifact {
	artifacts := slices.DeleteFunc(defaults(), func(a plan.Artifact) bool { return shippedHashes[a.URL] != "" })
	for i, a := range artifacts {
		// GitHub limits calls to its API for each address, which build machines share. The file itself tells as much.
		if strings.HasPrefix(a.ChecksumURL, githubAPI) {
			artifacts[i].ChecksumURL = ""
		}
	}
	return artifacts
}
