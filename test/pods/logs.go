package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const podLogs = "/var/log/pods/"

// showState prints what may explain a failure, since no file outlives the run.
func (w *world) showState(ctx context.Context) {
	disks := scratch("hosts", "*", "C")
	for _, pattern := range []string{scratch("*.log"), scratch("*", "*.log"), disks + "/ProgramData/capw/*.log", disks + "/var/log/kubelet/*.log", podLogs + "*/*/*.log"} {
		// The patterns are well-formed, and a log that is gone has nothing to say.
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, _ := os.ReadFile(file)
			lines, count := strings.Split(strings.TrimSpace(string(text)), "\n"), 10
			if strings.HasPrefix(file, podLogs) {
				count = 25
			}
			fmt.Printf("--- The end of %s\n%s\n", file, strings.Join(lines[max(0, len(lines)-count):], "\n"))
		}
	}
	if w.shell == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, command := range []string{
		"kubectl get nodes,pods --all-namespaces --output wide", "kubectl get events --all-namespaces --field-selector type=Warning",
		"clusterctl describe cluster prod --show-conditions all", "capw status",
	} {
		// What has not been made yet cannot be shown.
		_, _ = w.shell.run(ctx, scratch("home"), command)
	}
}

var badLine = regexp.MustCompile(`.*(is forbidden: User|read-only file system|panic).*`)

// checkManagerLogs finds what a manager got past by trying again or by doing without.
func checkManagerLogs() error {
	files, err := filepath.Glob(podLogs + "cap[iw]-*/manager/*.log")
	errs := []error{err}
	for _, m := range managers {
		if !slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, podLogs+m.namespace+"_") }) {
			errs = append(errs, fmt.Errorf("%s lacks the log of the manager in %s", podLogs, m.namespace))
		}
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if line := badLine.Find(text); line != nil {
			err = fmt.Errorf("%s has: %s", file, line)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
