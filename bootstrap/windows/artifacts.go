package windows

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// hubArtifact is downloaded for an Extension. Its name is known here because a spec is validated without one.
const hubArtifact = "capw-hub"

// artifactNames are the names that spec.artifacts.overrides may use.
var artifactNames = []string{
	"acr-credential-provider", hubArtifact, "cni-plugins", "containerd", "cri-dockerd", "crictl", "csi-proxy", "docker", "ecr-credential-provider", "flanneld",
	hybridOverlay, "kube-log-runner", "kube-proxy", "kubectl", "kubelet", "windows-exporter",
}

// artifact is one download.
type artifact struct {
	Name string `json:"name"`
	// Source is the URL for logs, without a query that might be a signature.
	Source string `json:"source"`
	// Curl is the command line that fetches the file and its checksum file.
	Curl   string `json:"curl"`
	SHA256 string `json:"sha256"`
	// ChecksumPattern finds the hash in the checksum file, if there is one.
	ChecksumPattern string `json:"checksumPattern"`
	Archive         bool   `json:"archive"`
	// Probe tells whether the image's own copy will do.
	Probe   *probe          `json:"probe"`
	Install []installedFile `json:"install"`

	url, checksumURL string
}

type installedFile struct {
	// From is a path inside the archive.
	From string `json:"from"`
	To   string `json:"to"`
}

// download adds an artifact to the plan, with the user's override applied.
func (n *node) download(p *plan, a artifact) {
	if mirror := strings.TrimRight(n.Spec.Artifacts.Mirror, "/"); mirror != "" {
		a.url, a.checksumURL = strings.Replace(a.url, "https:/", mirror, 1), strings.Replace(a.checksumURL, "https:/", mirror, 1)
	}
	for _, override := range n.Spec.Artifacts.Overrides {
		if override.Name != a.Name {
			continue
		}
		if override.URL != "" {
			a.url = override.URL
		}
		// The user wants these very bytes, not whatever the image has.
		a.SHA256, a.checksumURL, a.ChecksumPattern, a.Probe = strings.ToLower(override.SHA256), "", "", nil
	}

	target := downloadFolder + `\` + a.Name
	// Every option is known to curl 7.55, which Windows Server 2019 shipped with. Schannel would otherwise insist on
	// revocation lists, which closed networks cannot reach.
	arguments := []string{
		"--fail", "--fail-early", "--location", "--silent", "--show-error", "--globoff", "--ssl-no-revoke",
		"--retry", "4", "--connect-timeout", "20", "--speed-limit", "1024", "--speed-time", "60",
		"--stderr", target + ".log", "--output", target, a.url,
	}
	if a.SHA256 == "" {
		arguments = append(arguments, "--proto-redir", "=https")
	}
	if a.checksumURL != "" {
		a.ChecksumPattern = cmp.Or(a.ChecksumPattern, `^\s*([0-9a-f]{64})\b`)
		arguments = append(arguments, "--output", target+".sha256", a.checksumURL)
	}
	a.Curl = commandLine(arguments...)
	a.Source, _, _ = strings.Cut(a.url, "?")
	p.Artifacts = append(p.Artifacts, a)
}

// checkArtifactsAreUsed refuses what would have no effect. Only the plan knows what a node downloads.
func (n *node) checkArtifactsAreUsed(p *plan) error {
	v, path := &validator{}, field.NewPath("spec", "artifacts")
	if len(p.Artifacts) == 0 {
		v.unused(path.Child("mirror"), n.Spec.Artifacts.Mirror, "this node downloads nothing")
	}
	for i, override := range n.Spec.Artifacts.Overrides {
		isUnused := !slices.ContainsFunc(p.Artifacts, func(a artifact) bool { return a.Name == override.Name })
		why := "this node does not download " + override.Name
		if override.Name == hubArtifact {
			why += " unless the feature gate Edge is on and a WindowsEdgeSite selects its Machine"
		}
		v.unused(path.Child("overrides").Index(i), isUnused, why)
	}
	return v.errs.ToAggregate()
}
