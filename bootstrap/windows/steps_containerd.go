package windows

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

const containerdEndpoint = "npipe:////./pipe/containerd-containerd"

func (n *node) containerdStep(p *plan) step {
	version := withoutV(cmp.Or(n.Spec.Runtime.Version, n.compat.Containerd))
	containerd, log := containerdArtifact(version), p.log("containerd")
	p.defenderExclusions = append(p.defenderExclusions, containerdExe, ctrExe)

	var older with
	if n.Spec.Runtime.Version == "" {
		containerd.Probe.Pattern = ` v?` + n.compat.ContainerdPattern() + `\s`
		// The config of 1.7 also serves 2.0.
		older = with{"probe": probe{containerdExe, containerd.Probe.Arguments, ` v?(1|2\.0)\.`}, "files": n.containerdFiles(p, "1.7")}
	}
	n.download(p, containerd)
	return step{
		Name: "runtime", Action: "Runtime", When: everyBoot, Logs: []string{log}, Files: n.containerdFiles(p, version),
		With: with{
			"service": service{
				Name: "containerd", Log: log,
				Command: commandLine(containerdExe, "--run-service", "--config", containerdConfig, "--log-file", log),
			},
			"probe": probe{Path: ctrExe, Arguments: []string{"version"}}, "older": older, "program": nil,
		},
	}
}

func (n *node) containerdFiles(p *plan, version string) []file {
	logins := n.registryLogins(dockerHubHost)
	files := []file{p.verbatim(containerdConfig, toml.Marshal, n.containerdConfig(version, logins), len(logins) > 0)}
	for _, registry := range n.Spec.Runtime.Registries {
		if len(registry.Mirrors) == 0 {
			continue
		}
		// A folder's name cannot hold a colon.
		folder := map[bool]string{true: "_default", false: registry.Host}[registry.Host == "*"]
		if host, port, hasPort := strings.Cut(folder, ":"); hasPort {
			folder = host + "_" + port + "_"
		}
		files = append(files, p.verbatim(registryFolder+`\`+folder+`\hosts.toml`, marshalHosts, registry.Mirrors, false))
	}
	return files
}

// marshalHosts makes the last mirror the server, or containerd would fall back on the registry itself. The others are
// tried in the order of the file, which one table would not keep.
func marshalHosts(value any) ([]byte, error) {
	mirrors := value.([]string)
	settings := func(mirror string) table {
		host := table{"capabilities": []string{"pull", "resolve"}}
		if slices.Contains(strings.Split(mirror, "/")[3:], "v2") {
			host["override_path"] = true
		}
		return host
	}
	last := settings(mirrors[len(mirrors)-1])
	last["server"] = mirrors[len(mirrors)-1]
	text, err := toml.Marshal(last)
	for _, mirror := range mirrors[:len(mirrors)-1] {
		section, sectionErr := toml.Marshal(table{"host": table{mirror: settings(mirror)}})
		text, err = append(text, bytes.TrimPrefix(section, []byte("[host]\n"))...), cmp.Or(err, sectionErr)
	}
	return text, err
}

// containerdConfig holds only what differs from containerd's defaults.
func (n *node) containerdConfig(version string, logins map[string]string) table {
	cni := table{"conf_dir": cniConfigFolder}
	// bin_dirs arrived in 2.1, which deprecated bin_dir.
	if strings.HasPrefix(version, "1.") || strings.HasPrefix(version, "2.0.") {
		cni["bin_dir"] = cniBinFolder
	} else {
		cni["bin_dirs"] = []string{cniBinFolder}
	}
	runtime := table{"cni": cni}
	if n.Spec.Runtime.Isolation == bootstrapv1.IsolationHyperV {
		const shim = "io.containerd.runhcs.v1"
		runtime["containerd"] = table{"runtimes": table{
			"runhcs-wcow-process": table{"runtime_type": shim, "container_annotations": []string{"io.microsoft.container.*"}},
			"runhcs-wcow-hypervisor": table{
				"runtime_type": shim, "pod_annotations": []string{"io.microsoft.virtualmachine.*"}, "container_annotations": []string{"io.microsoft.container.*"},
				"options": table{"SandboxIsolation": 1, "ScaleCpuLimitsToSandbox": true},
			},
		}}
	}

	registry := table{"config_path": registryFolder}
	if len(logins) > 0 {
		configs := table{}
		for host, login := range logins {
			configs[host] = table{"auth": table{"auth": login}}
		}
		registry["configs"] = configs
	}
	if strings.HasPrefix(version, "1.") {
		runtime["sandbox_image"], runtime["registry"], runtime["image_pull_progress_timeout"] = n.Spec.Runtime.SandboxImage, registry, n.pullTimeout()
		return table{"version": 2, "plugins": table{"io.containerd.grpc.v1.cri": runtime}}
	}
	images := table{"pinned_images": table{"sandbox": n.Spec.Runtime.SandboxImage}, "registry": registry, "image_pull_progress_timeout": n.pullTimeout()}
	return table{"version": 3, "plugins": table{"io.containerd.cri.v1.images": images, "io.containerd.cri.v1.runtime": runtime}}
}
