package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

const configKind = "WindowsBootstrapConfigTemplate"

// Extension returns what other kinds, in a file or else in a cluster, add to a Machine's plan, or nil.
type Extension func(context.Context, *manifest.File, client.Reader, *clusterv1.Machine) (windows.Extension, error)

// Comparer compares files with each other, or with the management cluster.
type Comparer struct {
	// Management and Discover are nil for two files.
	Management client.Client
	Discover   func(context.Context, *clusterv1.Cluster) (*workload.Facts, error)
	// Namespace is that of objects that name none. For two files it may be empty.
	Namespace string
	// NewExtension is called once for each side of the change.
	NewExtension func() Extension
}

// comparison is one run of a Comparer.
type comparison struct {
	*Comparer
	store

	// old is empty if the cluster is the old side.
	old, now *document
	// extensions has one for the old side and one for the new.
	extensions [2]Extension
	facts      map[key]discovery
	// inPools has the objects that are shown with a pool.
	inPools sets.Set[key]
	// rolled is the pool of capw roll.
	rolled key
}

func (c *Comparer) start(old, now *document) *comparison {
	run := &comparison{Comparer: c, store: twoFiles{old, now}, old: old, now: now, extensions: [2]Extension{c.NewExtension(), c.NewExtension()}, facts: map[key]discovery{}, inPools: sets.New[key]()}
	if c.Management != nil {
		run.store = &inCluster{c.Management, now, map[key]pair{}}
	}
	return run
}

func noDocument() *document { return &document{file: &manifest.File{}} }

// WithCluster compares a file with what is applied. It includes the applied pools that use an object of the file.
func (c *Comparer) WithCluster(ctx context.Context, file *manifest.File) (*Report, error) {
	now, err := readDocument(ctx, file, c.Namespace)
	if err != nil {
		return nil, err
	}
	pools, namespaces := now.pools(), sets.New[string]()
	for _, k := range now.order {
		if isCompared(k) {
			namespaces.Insert(k.namespace)
		}
	}
	if len(namespaces) == 0 {
		return nil, fmt.Errorf("%s: holds no object of Cluster API, and no Secret or ConfigMap; check that it is the right file", file.Name)
	}
	for _, namespace := range sets.List(namespaces) {
		var applied clusterv1.MachineDeploymentList
		if err := c.Management.List(ctx, &applied, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		for _, deployment := range applied.Items {
			if k := coreKey("MachineDeployment", namespace, deployment.Name); pool.IsWindows(&deployment) && now.objects[k] == nil {
				pools = append(pools, k)
			}
		}
	}
	return c.start(noDocument(), now).report(ctx, pools)
}

// Files compares two files, and reaches no cluster.
func (c *Comparer) Files(ctx context.Context, oldFile, newFile *manifest.File) (*Report, error) {
	// So the output of kubectl get can be compared with a file that names no namespace.
	named := sets.New[string]()
	for _, o := range slices.Concat(oldFile.Objects, newFile.Objects) {
		named.Insert(o.GetNamespace())
	}
	namespace := cmp.Or(c.Namespace, cmp.Or(sets.List(named)...), "default")
	old, err := readDocument(ctx, oldFile, namespace)
	if err != nil {
		return nil, err
	}
	now, err := readDocument(ctx, newFile, namespace)
	if err != nil {
		return nil, err
	}
	pools := slices.Concat(now.pools(), slices.DeleteFunc(old.pools(), func(k key) bool { return now.objects[k] != nil }))
	if len(pools) == 0 && old.only(configKind) != nil && now.only(configKind) != nil {
		old.addStandIn(namespace)
		pools = append(pools, now.addStandIn(namespace))
	}
	return c.start(old, now).report(ctx, pools)
}

func (d *document) pools() []key {
	return slices.DeleteFunc(slices.Clone(d.order), func(k key) bool {
		return k.kind != "MachineDeployment" || textAt(d.objects[k], "spec", "template", "spec", "bootstrap", "configRef", "kind") != configKind
	})
}

// only returns nil unless exactly one object's kind ends in this way.
func (d *document) only(kind string) *object {
	found := slices.DeleteFunc(slices.Clone(d.order), func(k key) bool { return !strings.HasSuffix(k.kind, kind) })
	if len(found) != 1 {
		return nil
	}
	return d.objects[found[0]]
}

// standIn names the pool of files that have only its templates.
const standIn = "POOL"

func (d *document) addStandIn(namespace string) key {
	refer := func(template *object) map[string]any {
		if template == nil {
			return nil
		}
		return map[string]any{"apiGroup": keyOf(template).group, "kind": template.GetKind(), "name": template.GetName()}
	}
	deployment := &object{Object: map[string]any{"spec": map[string]any{"template": map[string]any{"spec": map[string]any{
		"bootstrap": map[string]any{"configRef": refer(d.only(configKind))}, "infrastructureRef": refer(d.only("MachineTemplate")),
	}}}}}
	deployment.SetGroupVersionKind(clusterv1.GroupVersion.WithKind("MachineDeployment"))
	deployment.SetNamespace(namespace)
	deployment.SetName(standIn)
	d.objects[keyOf(deployment)] = deployment
	return keyOf(deployment)
}

func isCompared(k key) bool {
	return k.isContent() || strings.HasSuffix(k.group, clusterv1.GroupVersion.Group)
}

func (c *comparison) report(ctx context.Context, pools []key) (*Report, error) {
	report := &Report{}
	for _, k := range pools {
		p, err := c.pool(ctx, k)
		if err != nil {
			return nil, err
		}
		if p.isConcerned {
			report.Pools, report.Changed = append(report.Pools, p.Pool), report.Changed || p.Changed
		}
	}
	return report, c.addObjects(ctx, report)
}

func (c *comparison) addObjects(ctx context.Context, report *Report) error {
	passedOver, hasClass := sets.New[string](), false
	for _, k := range slices.Concat(c.now.order, slices.DeleteFunc(slices.Clone(c.old.order), func(k key) bool { return c.now.objects[k] != nil })) {
		p := pair{c.old.objects[k], c.now.objects[k]}
		hasClass = hasClass || k.kind == "ClusterClass" || textAt(p.after, "spec", "topology", "version") != ""
		switch {
		case c.inPools.Has(k):
			continue
		case c.Management != nil && !isCompared(k):
			passedOver.Insert(k.kind)
			continue
		case c.Management != nil:
			var err error
			if p, err = c.get(ctx, k); err != nil {
				return err
			}
		}
		if difference := p.difference(); difference != nil {
			report.Objects, report.Changed = append(report.Objects, *difference), true
		}
	}
	if len(passedOver) > 0 {
		report.Notes = append(report.Notes, "Not compared: "+strings.Join(sets.List(passedOver), ", ")+". kubectl diff compares any kind.")
	}
	if hasClass && report.Changed && c.Management == nil {
		report.Notes = append(report.Notes, "Cluster API makes the pools of a ClusterClass, so files do not tell which Machines it replaces. capw diff -f does.")
	} else if len(report.Pools) == 0 && report.Changed {
		report.Notes = append(report.Notes, "No Windows pool is known to use these objects.")
	}
	return nil
}

// discovery is what a workload cluster has said, or why it has not.
type discovery struct {
	facts *workload.Facts
	told  bootstrapv1.Cluster
	err   error
}
