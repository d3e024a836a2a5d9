package winhost

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

// realHashes are those of the published files, where they are known. A stand-in that is whole has its file's hash, so
// that a node which was told the real one accepts it, and no other.
var realHashes = map[string]string{
	"https://download.docker.com/win/static/stable/x86_64/docker-28.5.2.zip":                                           "be76f32e6d92f4d3c64b8eb5e0e86e9597c00eb75ee41b5cc23e7674c5514810",
	"https://github.com/containerd/containerd/releases/download/v2.3.4/containerd-2.3.4-windows-amd64.tar.gz":          "5a61f42abd362cf21a9af6dff03edf1df2261e6fe6f3c2e45d132d12b99fdf49",
	"https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-windows-amd64-v1.9.1.tgz":     "c09a62523d76b32b883b6a9ee824c997b5c3cc8b3caebc8612c2f64fbbe97334",
	"https://artifacts.k8s.io/binaries/cloud-provider-aws/v1.31.0/windows/amd64/ecr-credential-provider-windows-amd64": "39944ffca62c02208c2fe21fdb8f31d1c4eab8d37ecb88f00a06cd0cf702afb2",
	"https://packages.aks.azure.com/ccgakvplugin/v1.1.5/binaries/windows-gmsa-ccgakvplugin-v1.1.5.zip":                 "844bfa33f77bdeba529d353c79a6b361640b0909e6092c572c51aa7a881494ef",
}

// hash is a file's SHA-256 as hosts and publishers see it.
func (i *Internet) hash(content []byte) string {
	i.findStandIns.Do(func() {
		i.standIns = map[[sha256.Size]byte]string{}
		for url, hash := range realHashes {
			if standIn, err := i.published(url); err == nil {
				i.standIns[sha256.Sum256(standIn)] = hash
			}
		}
	})
	sum := sha256.Sum256(content)
	if hash, isStandIn := i.standIns[sum]; isStandIn {
		return hash
	}
	return fmt.Sprintf("%x", sum)
}

func hashCmdlets() map[string]cmdlet {
	return map[string]cmdlet{"Get-FileHash": {`[string]$Path, [ValidateSet('SHA256')][string]$Algorithm`, func(h *Host, p parameters) (any, error) {
		content, err := os.ReadFile(h.Path(p.text("Path")))
		if err != nil {
			return nil, fmt.Errorf("Cannot find path '%s' because it does not exist.", p.text("Path"))
		}
		return object{"Hash": strings.ToUpper(h.world.Internet.hash(content))}, nil
	}}}
}
