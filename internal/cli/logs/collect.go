// Package logs gathers what capw logs prints and bundles, with its user's rights alone.
package logs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/diagnosis"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/evidence"
)

// Collector serves one call of Print or Bundle.
type Collector struct {
	Management client.Reader
	// Workload is the user's own way into the Machine's cluster, or nil.
	Workload *rest.Config
	Report   *diagnosis.Report
	// Warn is told of what is left out.
	Warn func(string)

	// These three are nil if they are gone, or out of reach.
	machine *clusterv1.Machine
	config  *bootstrapv1.WindowsBootstrapConfig
	node    *corev1.Node

	kept evidence.Kept
	mask evidence.Mask
	// maskErr says why the mask lacks the config's Secrets.
	maskErr error
	notes   []string
	// current has the programs whose logs came from the kubelet, not from a snapshot.
	current map[string]bool
}

const giveWorkload = "give your own way into its cluster with --workload-kubeconfig or --workload-context"

func (c *Collector) note(format string, args ...any) {
	note := c.mask.Clean(fmt.Sprintf(format, args...))
	c.notes = append(c.notes, note)
	c.Warn(strings.ReplaceAll(note, "\n", "; "))
}

// open reads the management cluster.
func (c *Collector) open(ctx context.Context) (err error) {
	key := client.ObjectKey{Namespace: c.Report.Namespace, Name: c.Report.Name}
	if c.kept, err = evidence.Read(ctx, c.Management, key, c.Report.ID); err != nil {
		c.note("what was kept of a failure is left out: %v", err)
	}
	var (
		machine clusterv1.Machine
		config  bootstrapv1.WindowsBootstrapConfig
	)
	if err := c.Management.Get(ctx, key, &machine); err != nil || !machine.CreationTimestamp.Equal(&c.Report.Created) {
		return client.IgnoreNotFound(err)
	}
	if c.machine = &machine; !diagnosis.HasOurConfig(&machine) {
		return nil
	}
	key.Name = machine.Spec.Bootstrap.ConfigRef.Name
	if c.maskErr = c.Management.Get(ctx, key, &config); c.maskErr != nil {
		return client.IgnoreNotFound(c.maskErr)
	}
	c.config = &config
	var values map[bootstrapv1.ContentSource][]byte
	values, c.maskErr = content.Load(ctx, c.Management, key.Namespace, &config.Spec, field.NewPath("spec"))
	var secrets [][]byte
	for source, value := range values {
		// A user's name, such as admin, is part of too many other words.
		if source.Secret.Name != "" && source.Secret.Key != corev1.BasicAuthUsernameKey {
			secrets = append(secrets, value)
		}
	}
	c.mask = evidence.NewMask(secrets)
	return nil
}

// hasJoined is true if the kubelet serves the logs, which it also does for a node that waits for the probe.
func (c *Collector) hasJoined() bool {
	isDone := c.Report.State == diagnosis.Joined || c.Report.State == diagnosis.Unhealthy ||
		(c.config != nil && conditions.IsTrue(c.config, bootstrapv1.NodeBootstrappedCondition))
	return isDone && c.machine != nil && c.machine.Status.NodeRef.IsDefined()
}

func (c *Collector) checkReach() error {
	if c.hasJoined() && c.Workload == nil && c.Report.Deleted.IsZero() {
		return fmt.Errorf("%s has joined, so its logs are read from its Node; %s", c.Report.Name, giveWorkload)
	}
	return nil
}

// files returns the node's snapshot, with the logs of some programs as they are now. It may return some beside an error.
func (c *Collector) files(ctx context.Context, programs []string) (evidence.Files, error) {
	if c.Workload == nil || !c.hasJoined() {
		return c.sent(ctx, c.Workload != nil)
	}
	files, err := c.fromKubelet(ctx, programs)
	if err == nil || len(files) > 0 {
		return files, err
	}
	// Only the Machine's own Node shows that this is its cluster.
	files, sentErr := c.sent(ctx, c.node != nil)
	return files, errors.Join(err, sentErr)
}

// sent returns the last snapshot that the node has sent. Until that is kept, only the workload cluster has it.
func (c *Collector) sent(ctx context.Context, asksWorkload bool) (evidence.Files, error) {
	if asksWorkload && c.config != nil {
		var snapshot []byte
		cluster, err := client.New(c.Workload, client.Options{})
		if err == nil {
			snapshot, err = workload.NewMachine(cluster, cluster, client.ObjectKeyFromObject(c.config)).Snapshot(ctx)
		}
		if err != nil {
			c.note("what the node has sent to its Secret is left out: %v", err)
		} else if snapshot != nil {
			return evidence.OpenSnapshot(snapshot)
		}
	}
	files, err := c.kept.Snapshot()
	if files == nil && c.Report.LogTail != "" {
		c.note("only the end of the bootstrap log is known")
		files = evidence.Files{evidence.BootstrapLog: c.Report.LogTail}
	}
	return files, err
}

func (c *Collector) fromKubelet(ctx context.Context, programs []string) (evidence.Files, error) {
	reader, err := client.New(c.Workload, client.Options{})
	if err != nil {
		return nil, err
	}
	var node corev1.Node
	if err := reader.Get(ctx, client.ObjectKey{Name: c.machine.Status.NodeRef.Name}, &node); err != nil {
		return nil, fmt.Errorf("%w; check that %s is Cluster %s", err, c.Workload.Host, c.Report.Cluster)
	} else if node.Spec.ProviderID != c.machine.Spec.ProviderID {
		return nil, fmt.Errorf("the Node %s is another VM's; check that %s is Cluster %s", node.Name, c.Workload.Host, c.Report.Cluster)
	}
	c.node = &node
	kubelet, err := evidence.NewKubelet(c.Workload, node.Name)
	if err != nil {
		return nil, err
	}
	files := evidence.Files{}
	c.current = map[string]bool{}
	for _, program := range programs {
		text, err := kubelet.Log(ctx, program)
		if err != nil {
			return files, err
		} else if text != "" {
			files[program+".log"], c.current[program] = text, true
		}
	}
	snapshot, err := kubelet.Snapshot(ctx)
	if snapshot == nil && err == nil {
		err = errors.New("the node has no snapshot of its bootstrap log, event logs and HNS state, as when an older CAPW made it")
	}
	if snapshot != nil {
		maps.Copy(snapshot, files)
		files = snapshot
	}
	return files, err
}
