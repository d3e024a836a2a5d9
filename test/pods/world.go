package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/process"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// world is what the page's reader has before the first step.
type world struct {
	etcd       *kube.Etcd
	management *kube.Cluster
	clouds     clouds
	shell      *shell
}

func (w *world) start(ctx context.Context) (err error) {
	if err := errors.Join(os.Mkdir(scratch("tmp"), 0o700), os.Setenv("TMPDIR", scratch("tmp"))); err != nil {
		return err
	}
	if err := startNetwork(ctx); err != nil {
		return err
	}
	if w.etcd, err = kube.StartEtcd(ctx, scratch()); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		w.management, err = w.startCluster(ctx, "management")
		return err
	})
	group.Go(func() error {
		if err := w.clouds.start(ctx); err != nil {
			return err
		}
		if err := startInternet(ctx, &w.clouds); err != nil {
			return err
		}
		return publishImages(ctx)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if w.shell, err = newShell(ctx, w.management); err != nil {
		return err
	}
	return startNode(ctx, w.management, w.clouds.workers["aws"])
}

// scratch is a path in the folder that isolate.sh makes.
func scratch(path ...string) string { return filepath.Join("/run/capw-pods", filepath.Join(path...)) }

// podTools is a path in the folder that hack/install-pod-tools.sh fills.
func podTools(path ...string) string {
	return filepath.Join(tools.Root(), ".tools", "pods", filepath.Join(path...))
}

// rootsFile has the only root that the private network's servers need.
var rootsFile = scratch("internet.crt")

func toolEnvironment() []string {
	return []string{"PATH=" + podTools("bin") + ":/usr/sbin:/usr/bin:/sbin:/bin", "LD_LIBRARY_PATH=" + podTools("lib"), "SSL_CERT_FILE=" + rootsFile, "HOME=" + scratch()}
}

func daemon(name, path string, args ...string) (*process.Process, error) {
	return process.StartLogged(scratch(name+".log"), toolEnvironment(), path, args...)
}

func runTool(ctx context.Context, path string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := exec.CommandContext(ctx, path, args...)
	command.Env = toolEnvironment()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(path), strings.Join(args, " "), err, output)
	}
	return nil
}

// writeScratch saves a formatted text.
func writeScratch(name, format string, args ...any) error {
	return errors.Join(os.MkdirAll(filepath.Dir(scratch(name)), 0o700), os.WriteFile(scratch(name), fmt.Appendf(nil, format, args...), 0o600))
}
