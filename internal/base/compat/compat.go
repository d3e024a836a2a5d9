// Package compat is the one table of what goes together: Kubernetes, Windows and the programs on a node.
package compat

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// WindowsRelease is a release of Windows Server.
type WindowsRelease struct {
	Name  string
	Build string
}

var (
	server2019 = WindowsRelease{"2019", "17763"}
	server2022 = WindowsRelease{"2022", "20348"}
	server2025 = WindowsRelease{"2025", "26100"}
)

// Releases are those that will do for some purpose.
type Releases []WindowsRelease

// AllReleases can each run some supported Kubernetes.
var AllReleases = Releases{server2019, server2022, server2025}

// ReleasesFor returns those that can run a Kubernetes version. A Machine need not name one, and then all will do.
func ReleasesFor(kubernetesVersion string) (Releases, error) {
	if kubernetesVersion == "" {
		return AllReleases, nil
	}
	kubernetes, err := version.ParseSemantic(kubernetesVersion)
	if err != nil {
		return nil, err
	}
	return For(kubernetes).Windows, nil
}

// Accepts tells whether a build of Windows will do.
func (r Releases) Accepts(build string) bool {
	return slices.ContainsFunc(r, func(release WindowsRelease) bool { return release.Build == build })
}

// Minor is what goes with one minor release of Kubernetes 1.
type Minor struct {
	Number  uint
	Windows []WindowsRelease
	// Containerd is the default version. ContainerdFloors has the oldest usable patch of each release line; a line
	// newer than all of them is accepted too.
	Containerd       string
	ContainerdFloors []string
	// CRIDockerdLacks has the kubelet's feature gates that must be off for cri-dockerd.
	CRIDockerdLacks []string
}

// With this gate the kubelet takes cri-dockerd's streaming URL, which has no scheme, for HTTPS, so exec and attach fail.
const webSockets = "ExtendWebSocketsToKubelet"

// Minors lists the supported releases, oldest first. The floors are from containerd's RELEASES.md, which has no row
// for 1.31 or 1.37; those repeat their neighbour's.
var Minors = []Minor{
	{31, []WindowsRelease{server2019, server2022}, "2.2.7", []string{"1.7.24", "2.0.1", "2.1.0"}, nil},
	{32, []WindowsRelease{server2019, server2022, server2025}, "2.2.7", []string{"1.7.24", "2.0.1", "2.1.0"}, nil},
	{33, []WindowsRelease{server2019, server2022, server2025}, "2.2.7", []string{"1.7.24", "2.0.4", "2.1.0"}, nil},
	{34, []WindowsRelease{server2019, server2022, server2025}, "2.2.7", []string{"1.7.28", "2.0.6", "2.1.3"}, nil},
	{35, []WindowsRelease{server2019, server2022, server2025}, "2.2.7", []string{"1.7.28", "2.1.5", "2.2.0"}, nil},
	{36, []WindowsRelease{server2022, server2025}, "2.3.4", []string{"2.2.0", "2.3.0"}, []string{webSockets}},
	{37, []WindowsRelease{server2022, server2025}, "2.3.4", []string{"2.2.0", "2.3.0"}, []string{webSockets}},
}

// Versions of the programs that do not depend on Kubernetes.
const (
	Docker = "28.5.2"
	// OldestDocker has the API that cri-dockerd needs.
	OldestDocker          = "23.0.0"
	CRIDockerd            = "0.4.3"
	CRITools              = "v1.36.0"
	WindowsExporter       = "0.31.8"
	CSIProxy              = "1.1.3"
	KeyVaultPlugin        = "1.1.5"
	ECRCredentialProvider = "v1.31.0"
	ACRCredentialProvider = "v1.33.3"
	Flannel               = "v0.28.9"
	CNIPlugins            = "v1.9.1"
	SandboxImage          = "registry.k8s.io/pause:3.10.2"
)

// Oldest returns the oldest supported release.
func Oldest() Minor { return Minors[0] }

// Newest returns the newest known release.
func Newest() Minor { return Minors[len(Minors)-1] }

// For returns the row of a Kubernetes version, or the nearest row if it has none.
func For(kubernetes *version.Version) Minor { return ForMinor(kubernetes.Minor()) }

// ForMinor is For by the number of the minor release.
func ForMinor(number uint) Minor {
	for _, minor := range Minors {
		if minor.Number >= number {
			return minor
		}
	}
	return Newest()
}

// AcceptsContainerd tells whether a containerd version works with this release.
func (m Minor) AcceptsContainerd(containerd *version.Version) bool {
	for i, text := range m.ContainerdFloors {
		floor := version.MustParseSemantic(text)
		sameLine := floor.Major() == containerd.Major() && floor.Minor() == containerd.Minor()
		if containerd.AtLeast(floor) && (sameLine || i == len(m.ContainerdFloors)-1) {
			return true
		}
	}
	return false
}

// ContainerdPattern matches the versions that AcceptsContainerd does, up to 2.9.
func (m Minor) ContainerdPattern() string {
	var lines []string
	var floor *version.Version
	for _, text := range m.ContainerdFloors {
		floor = version.MustParseSemantic(text)
		tens, units := floor.Patch()/10, floor.Patch()%10
		patch := fmt.Sprintf(`[%d-9]|\d\d`, units)
		if tens > 0 {
			patch = fmt.Sprintf(`%d[%d-9]|[%d-9]\d`, tens, units, tens+1)
		}
		lines = append(lines, fmt.Sprintf(`%d\.%d\.(%s)`, floor.Major(), floor.Minor(), patch))
	}
	return fmt.Sprintf(`(%s|%d\.[%d-9]\.\d+)`, strings.Join(lines, "|"), floor.Major(), floor.Minor()+1)
}
