package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// ClusterctlEnv makes clusterctl and capw use the rig's config and local repositories.
func (r *Rig) ClusterctlEnv() []string {
	return []string{"XDG_CONFIG_HOME=" + filepath.Join(r.Folder, "config"), "CLUSTERCTL_DISABLE_VERSIONCHECK=true"}
}

// WriteClusterctlConfig points clusterctl at a local copy of Cluster API, and at a repository with cert-manager. The
// folder is what XDG_CONFIG_HOME names.
func WriteClusterctlConfig(folder, certManagerRepository string) error {
	certManager, err := filepath.Glob(filepath.Join(certManagerRepository, "cert-manager", "*", "cert-manager.yaml"))
	if len(certManager) != 1 {
		return errors.Join(err, errors.New("the rig's repository is incomplete; remove .tools and run make tools"))
	}
	config := fmt.Sprintf("cert-manager: {url: %q, version: %s}\nproviders:\n", certManager[0], filepath.Base(filepath.Dir(certManager[0])))
	for _, provider := range [][3]string{
		{"cluster-api", "CoreProvider", "cluster-api"},
		{"kubeadm", "BootstrapProvider", "bootstrap-kubeadm"},
		{"kubeadm", "ControlPlaneProvider", "control-plane-kubeadm"},
	} {
		config += fmt.Sprintf("  - {name: %s, type: %s, url: %q}\n", provider[0], provider[1], filepath.Join(tools.Path("repository"), provider[2], "latest", "components.yaml"))
	}
	folder = filepath.Join(folder, "cluster-api")
	return errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "clusterctl.yaml"), []byte(config), 0o600))
}

// configureClusterctl adds our providers as a user does.
func (r *Rig) configureClusterctl(ctx context.Context) error {
	capw, err := r.Program("capw")
	if err := errors.Join(err, WriteClusterctlConfig(filepath.Join(r.Folder, "config"), tools.Path("repository"))); err != nil {
		return err
	}
	_, err = r.run(ctx, nil, capw, "repository")
	return err
}

// Clusterctl runs the real clusterctl against the cluster, with variables as NAME=value, and returns its standard output.
func (m *Management) Clusterctl(ctx context.Context, variables []string, args ...string) (string, error) {
	return m.rig.run(ctx, append([]string{"KUBECONFIG=" + m.Kubeconfig}, variables...), tools.Path("clusterctl"), args...)
}

// Move is clusterctl move.
func (m *Management) Move(ctx context.Context, namespace string, to *Management) error {
	_, err := m.Clusterctl(ctx, nil, "move", "--namespace", namespace, "--to-kubeconfig", to.Kubeconfig)
	return err
}

func (r *Rig) run(ctx context.Context, env []string, program string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stderr = append(append(r.ClusterctlEnv(), "HOME="+r.Folder), env...), &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), err
}
