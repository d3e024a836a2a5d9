package windows

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
)

type table = map[string]any

const dockerHubHost = "registry-1.docker.io"

func (n *node) runtimeSteps(p *plan) []step {
	for _, registry := range n.Spec.Runtime.Registries {
		if username, password := n.login(registry.SecretRef); registry.SecretRef.Name != "" {
			p.Secrets = append(p.Secrets, []byte(password), []byte(username+":"+password))
		}
	}
	runtime := n.containerdStep
	if n.usesDocker() {
		runtime = n.dockerStep
	}
	steps := []step{runtime(p)}
	if len(n.Spec.Runtime.PrePull) == 0 {
		return steps
	}

	p.needs("extras.ps1")
	var images []reference.Named
	for _, image := range n.Spec.Runtime.PrePull {
		// Validate has seen that it parses.
		named, _ := reference.ParseDockerRef(image)
		images = append(images, named)
	}
	puller, arguments := n.puller(p, images)
	var pulls []table
	for _, image := range images {
		pulls = append(pulls, table{"image": image.String(), "arguments": commandLine(arguments...) + " " + commandLine(image.String())})
	}
	return append(steps, step{Name: "pull", Action: "Pull", When: once, With: with{"path": puller, "pulls": pulls}, Logs: []string{capwFolder + `\pull.log`}})
}

// puller chooses a program that finds logins in a file, since audit logs and security agents export command lines.
func (n *node) puller(p *plan, images []reference.Named) (path string, arguments []string) {
	switch {
	case n.usesDocker():
		return dockerExe, []string{"--config", kubeletRoot, "pull", "--quiet"}
	case slices.ContainsFunc(images, n.needsLogin):
		// Only containerd's CRI service reads the logins in its config, and ctr does not go through that.
		n.download(p, crictlArtifact())
		return crictlExe, []string{"--image-endpoint", containerdEndpoint, "pull"}
	default:
		return ctrExe, []string{"--namespace", "k8s.io", "images", "pull", "--hosts-dir", registryFolder}
	}
}

func (n *node) needsLogin(image reference.Named) bool {
	runtime, host := &n.Spec.Runtime, reference.Domain(image)
	if mirrors := mirrorsOf(runtime, host); len(mirrors) > 0 {
		return slices.ContainsFunc(mirrors, func(mirror string) bool { return hasLogin(runtime, hostOf(mirror)) })
	}
	return hasLogin(runtime, host)
}

func hasLogin(runtime *bootstrapv1.Runtime, host string) bool {
	// The registry docker.io is served by this host, under which it may be among its own mirrors.
	if host == dockerHubHost && hasLogin(runtime, "docker.io") {
		return true
	}
	return registryOf(runtime, host).SecretRef.Name != ""
}

func mirrorsOf(runtime *bootstrapv1.Runtime, host string) []string {
	return firstNonEmpty(registryOf(runtime, host).Mirrors, registryOf(runtime, "*").Mirrors)
}

func registryOf(runtime *bootstrapv1.Runtime, host string) bootstrapv1.Registry {
	for _, registry := range runtime.Registries {
		if registry.Host == host {
			return registry
		}
	}
	return bootstrapv1.Registry{}
}

// registryLogins maps each host that has a login to it, in base64. Docker Hub goes by the name that the runtime knows.
func (n *node) registryLogins(dockerHub string) map[string]string {
	logins := map[string]string{}
	for _, registry := range n.Spec.Runtime.Registries {
		if username, password := n.login(registry.SecretRef); registry.SecretRef.Name != "" {
			host := registry.Host
			if host == "docker.io" {
				host = dockerHub
			}
			logins[host] = base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
		}
	}
	return logins
}

func (n *node) pullTimeout() string {
	return (time.Duration(n.Spec.Runtime.ImagePullTimeoutSeconds) * time.Second).String()
}

// hostOf takes a URL that has been validated.
func hostOf(address string) string {
	parsed, _ := url.Parse(address)
	return parsed.Host
}

func firstNonEmpty(a, b []string) []string {
	if len(a) > 0 {
		return a
	}
	return b
}

func withoutV(version string) string { return strings.TrimPrefix(version, "v") }
