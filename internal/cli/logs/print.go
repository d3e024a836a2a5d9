package logs

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/diagnosis"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/evidence"
)

// Bootstrap is the service that is the script itself.
const Bootstrap = "bootstrap"

const console = "console"

var groups = map[string][]string{"runtime": {"containerd", "docker", "cri-dockerd"}, "network": {"flanneld", "hybrid-overlay-node", "kube-proxy"}}

// Services are the names that Print takes.
func Services() []string {
	return slices.Concat([]string{Bootstrap, "runtime", "network", console}, evidence.Programs)
}

// Print writes the log of one of Services. Several logs each get a heading.
func (c *Collector) Print(ctx context.Context, out io.Writer, service string) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	if service == console {
		return c.printConsole(out)
	}
	if err := c.checkReach(); err != nil {
		return err
	}
	names := groups[service]
	if names == nil {
		names = []string{service}
	}
	programs := names
	if service == Bootstrap {
		programs = nil
	}
	files, err := c.files(ctx, programs)
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return files[name+".log"] == "" })
	switch {
	case len(names) == 0 && err != nil:
		return err
	case len(names) == 0:
		return c.explainLack(service, files)
	case err != nil:
		c.note("%v", err)
	}
	// A joined node's kubelet serves the programs' files as they are now, but not what they write to an event log.
	if taken := strings.TrimSpace(c.mask.Clean(files[evidence.TimeFile])); taken != "" && slices.ContainsFunc(names, func(name string) bool { return !c.current[name] }) {
		c.note("this is from a snapshot that the node took at %.20s, by its own clock", taken)
	}
	if c.maskErr != nil && c.hasJoined() && service != Bootstrap {
		c.note("the values of the config's Secrets are not masked: %v", c.maskErr)
	}
	for _, name := range names {
		text := strings.TrimRight(c.mask.Clean(files[name+".log"]), "\n") + "\n"
		if len(names) > 1 {
			text = "==> " + name + " <==\n" + text
		}
		if _, err := io.WriteString(out, text); err != nil {
			return err
		}
	}
	return nil
}

func (c *Collector) printConsole(out io.Writer) error {
	if trouble := c.kept.Trouble(); trouble != "" {
		c.note("the cloud did not give all: %s", trouble)
	}
	text := strings.TrimRight(c.mask.Clean(c.kept.Console()), "\n")
	if text == "" {
		return fmt.Errorf("nothing is kept of the console of %s; it is read when a VM has not reported by its deadline, and before a failed one is deleted", c.Report.Name)
	}
	_, err := fmt.Fprintln(out, text)
	return err
}

func (c *Collector) explainLack(service string, files evidence.Files) error {
	var has []string
	for _, name := range Services() {
		if files[name+".log"] != "" || (name == console && c.kept.Console() != "") {
			has = append(has, name)
		}
	}
	next := "see capw why " + c.Report.Name
	switch {
	case c.hasJoined() && c.Workload != nil:
		next = "the node does not run that, or it has written nothing; --bundle collects all that there is"
	case len(has) > 0:
		next = "--service can be " + strings.Join(has, ", ")
	case c.machine != nil && c.Report.State == diagnosis.Running && c.Workload == nil:
		next = "a node that is at work sends its logs every minute; to read them, " + giveWorkload
	}
	return fmt.Errorf("there is no %s log of %s, which is %s; %s", service, c.Report.Name, c.Report.State, next)
}
