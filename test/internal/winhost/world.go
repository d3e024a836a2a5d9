// Package winhost simulates Windows Server hosts. A host runs the unmodified bootstrap script in real PowerShell, and
// stands in only for Windows and the programs that the script installs. It refuses what they would refuse.
//
// It knows nothing of the product's Go code: all that it has is the user data and what the script did.
package winhost

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

//go:embed prelude.ps1
var prelude string

// World is what hosts share.
type World struct {
	Internet *Internet
	// HubProgram is the capw-hub that hosts run. Default: the checkout's.
	HubProgram string
	// APIAddress is for a test with a network namespace of its own, whose API servers are not on loopback.
	APIAddress net.IP

	folder, shim string
	// kubeletFlags are those of the real kubelet.
	kubeletFlags []string

	mu    sync.Mutex
	hosts []*Host
}

// NewWorld keeps its hosts' disks in a folder, whose path must be short enough for a socket.
func NewWorld(ctx context.Context, folder string) (*World, error) {
	shim, err := tools.Build(ctx, "test/internal/winhost/shim")
	if err != nil {
		return nil, err
	}
	help, err := exec.CommandContext(ctx, tools.Path("kubelet"), "--help").Output()
	if err != nil {
		return nil, fmt.Errorf("asking the kubelet for its flags: %w", err)
	}
	// The checkout's path may be too long for a #! line, or have a space.
	w := &World{folder: folder, shim: filepath.Join(folder, "shim")}
	w.Internet = &Internet{world: w, files: map[string][]byte{}}
	for _, match := range regexp.MustCompile(`(?m)^\s+(?:-\w, )?--([a-z0-9-]+)`).FindAllSubmatch(help, -1) {
		w.kubeletFlags = append(w.kubeletFlags, string(match[1]))
	}
	return w, errors.Join(
		os.MkdirAll(filepath.Join(folder, "cache"), 0o700),
		os.Symlink(shim, w.shim),
		os.WriteFile(filepath.Join(folder, "prelude.ps1"), []byte(strings.Replace(prelude, "# STAND-INS", standInSource(), 1)), 0o600),
	)
}

func (w *World) routes(address net.IP) bool {
	return address.IsLoopback() || (address != nil && address.Equal(w.APIAddress))
}

// Hosts returns every host that there has been.
func (w *World) Hosts() []*Host {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.hosts)
}

// Stop powers every host off.
func (w *World) Stop() {
	for _, host := range w.Hosts() {
		host.PowerOff()
	}
}

// Executable returns the file of a simulated program.
func (w *World) Executable(name, version string) []byte {
	return fmt.Appendf(nil, "#!%s\n%s %s\n", w.shim, name, version)
}
