package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

func compatibility() page {
	p := page{"# Compatibility"}
	p.add("These tables give CAPW's defaults and refusals. [Verification](verification.md) says how each was checked.")
	p.addDistributions()
	p.addMinors()
	p.addEKS()
	p.addCombinations()
	p.addPrograms()
	return p
}

func (p *page) addMinors() {
	p.add("## Kubernetes, Windows and containerd")
	var rows [][]string
	for _, minor := range compat.Minors {
		criDockerd := compat.CRIDockerd
		for _, gate := range minor.CRIDockerdLacks {
			criDockerd += ", with the kubelet's gate " + code(gate) + " off"
		}
		rows = append(rows, []string{
			minorName(minor.Number),
			releaseNames(compat.WindowsReleases(bootstrapv1.DistributionGeneric, minor.Number, false)),
			releaseNames(compat.WindowsReleases(bootstrapv1.DistributionGeneric, minor.Number, true)),
			minor.Containerd, strings.Join(minor.ContainerdFloors, ", "), criDockerd,
		})
	}
	p.table([]string{"Kubernetes", "Windows Server", "With a custom VXLAN port", "Default containerd", "Oldest containerd of each line", "cri-dockerd"}, rows)
	p.add("An older Kubernetes is refused. A newer one gets a warning and is treated like %s. Later lines of containerd 2 are\n"+
		"accepted too. The node checks its Windows build in the step `host`.", minorName(compat.Newest().Number))
}

// addEKS joins neighbouring releases of Kubernetes that take the same releases of Windows.
func (p *page) addEKS() {
	p.add("## EKS")
	p.add("The AMI brings the kubelet and the runtime.")
	releases := func(minor uint) string {
		return releaseNames(compat.WindowsReleases(bootstrapv1.DistributionEKS, minor, false))
	}
	var rows [][]string
	first, newest := uint(compat.OldestEKS), compat.Newest().Number
	for last := first; last <= newest; last++ {
		if last < newest && releases(last+1) == releases(last) {
			continue
		}
		span := minorName(first)
		if last > first {
			span += " to " + minorName(last)
		}
		rows, first = append(rows, []string{span, releases(last)}), last+1
	}
	p.table([]string{"Kubernetes", "Windows Server"}, rows)
}

func (p *page) addCombinations() {
	p.add("## Distributions, networks and runtimes")
	p.add("The first row that fits a spec gives its defaults. A spec that fits no row is refused.")
	var rows [][]string
	for _, c := range compat.Combinations {
		limit := ""
		if c.LastMinor != 0 {
			limit = "Up to Kubernetes " + minorName(c.LastMinor)
		}
		rows = append(rows, []string{code(c.Distribution), networkLink(c.Plugin), code(c.Backend), code(c.Runtime), limit})
	}
	p.table([]string{"Distribution", "Network", "Backend", "Runtime", "Limit"}, rows)

	rows = nil
	for _, plugin := range slices.Sorted(maps.Keys(compat.WhyNotDocker)) {
		rows = append(rows, []string{networkLink(plugin), compat.WhyNotDocker[plugin]})
	}
	p.table([]string{"Network", "Why `docker` is refused"}, rows)
}

func (p *page) addPrograms() {
	p.add("## Other programs")
	p.table([]string{"Program", "Default version"}, [][]string{
		{"Docker Engine", compat.Docker + "; the oldest accepted is " + compat.OldestDocker},
		{"cri-dockerd", compat.CRIDockerd},
		{"crictl", compat.CRITools},
		{"Flannel", compat.Flannel},
		{"CNI plugins", compat.CNIPlugins},
		{"windows_exporter", compat.WindowsExporter},
		{"csi-proxy", compat.CSIProxy},
		{"Key Vault plugin for gMSA", compat.KeyVaultPlugin},
		{"ECR credential provider", compat.ECRCredentialProvider},
		{"ACR credential provider", compat.ACRCredentialProvider},
		{"Sandbox image", code(compat.SandboxImage)},
	})
}

func minorName(minor uint) string { return fmt.Sprint("1.", minor) }

func networkLink(plugin bootstrapv1.NetworkPlugin) string {
	return fmt.Sprintf("[%s](networks/%s.md)", code(plugin), plugin)
}

func releaseNames(releases []compat.WindowsRelease) string {
	names := make([]string, 0, len(releases))
	for _, release := range releases {
		names = append(names, release.Name)
	}
	return strings.Join(names, ", ")
}
