package change

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	managed "sigs.k8s.io/cluster-api/util/labels"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
)

// copyOfAnnotation is on a template that capw roll has stored. It lists the names that the template has in files.
const copyOfAnnotation = "bootstrap.cluster.x-k8s.io/capw-copy-of"

// poolChange is the comparison of one pool.
type poolChange struct {
	*comparison
	*Pool

	key key
	// deployment has the objects that before and after are read from. Those are nil if the pool does not exist.
	deployment    pair
	before, after *clusterv1.MachineDeployment
	config, vm    template
	// cluster is as it would be after the change. It is nil without a management cluster, or if there is none.
	cluster *clusterv1.Cluster

	// isConcerned says that the file has an object of the pool.
	isConcerned bool
	// contentChanged says that a Secret or ConfigMap that both sides refer to differs.
	contentChanged bool
	// present is the content that Machines are compared with: the old side's, and the new side's where only that refers to it.
	present settings.Contents
	// dependsOnClass says that only the topology controller can tell whether the templates change.
	dependsOnClass bool
	// isAtSite says that a WindowsEdgeSite selects the pool.
	isAtSite bool
	// begins says that a rollout starts now, and restarts that capw roll sets rollout.after for that.
	begins, restarts bool
	// sets are the pool's MachineSets.
	sets []*clusterv1.MachineSet
}

// template is one of a pool's two.
type template struct {
	pair

	// reference is the path of the MachineDeployment's reference to it.
	reference []string
	// inFile has no name if the file does not have the template.
	inFile key
	// fields are those of its spec that differ.
	fields []Field
	// needsName says that its spec is edited under a name that is taken.
	needsName bool
	// aliases are the names in files of the pool's present template, if the file's is one of them.
	aliases []string
	// relabel is a patch with the file's labels and annotations, for a copy that has the file's spec.
	relabel []byte
}

func (c *comparison) pool(ctx context.Context, k key) (p *poolChange, err error) {
	p = &poolChange{comparison: c, Pool: &Pool{Namespace: k.namespace, Name: k.name}, key: k, isConcerned: c.now.objects[k] != nil || k == c.rolled}
	p.config.reference, p.vm.reference = []string{"spec", "template", "spec", "bootstrap", "configRef"}, []string{"spec", "template", "spec", "infrastructureRef"}
	c.inPools.Insert(k)
	if p.deployment, err = c.get(ctx, k); err != nil {
		return nil, err
	}
	if p.deployment.after == nil {
		p.isConcerned, p.Changed, p.Summary = true, true, "The new file has no such pool. Applying it deletes nothing, unless your tool prunes: then every Machine goes."
		return p, nil
	}
	p.deployment.after = p.deployment.after.DeepCopy()
	for _, step := range []func(context.Context) error{p.findTemplates, p.findCluster, p.followTopology, p.compareNodes} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if !p.isConcerned {
		return p, nil
	}
	p.listObjects()
	p.Changed = len(p.Objects)+len(p.Files)+len(p.Steps) > 0 || p.contentChanged || p.dependsOnClass
	return p, p.judge(ctx)
}

func (p *poolChange) templates() []*template { return []*template{&p.config, &p.vm} }

func (p *poolChange) isOfTopology() bool { return p.before != nil && managed.IsTopologyOwned(p.before) }

func (t *template) keyIn(deployment *object) key {
	at := func(name string) string { return textAt(deployment, append(slices.Clone(t.reference), name)...) }
	return key{at("apiGroup"), at("kind"), deployment.GetNamespace(), at("name")}
}

func (t *template) setNameIn(deployment *object, name string) error {
	return unstructured.SetNestedField(deployment.Object, name, append(slices.Clone(t.reference), "name")...)
}

func (p *poolChange) findTemplates(ctx context.Context) (err error) {
	for _, t := range p.templates() {
		if err := p.findTemplate(ctx, t); err != nil {
			return err
		}
	}
	if p.before, err = typedDeployment(p.deployment.before); err == nil {
		p.after, err = typedDeployment(p.deployment.after)
	}
	return err
}

func typedDeployment(o *object) (*clusterv1.MachineDeployment, error) {
	if o == nil {
		return nil, nil
	}
	deployment := &clusterv1.MachineDeployment{}
	if err := convert(o.Object, deployment); err != nil {
		return nil, fmt.Errorf("MachineDeployment %s: %w", o.GetName(), err)
	}
	// Cluster API's webhook does the same.
	if version := &deployment.Spec.Template.Spec.Version; *version != "" {
		*version = "v" + strings.TrimPrefix(*version, "v")
	}
	return deployment, nil
}

// findTemplate takes a template of the file for the pool's own also if capw roll has stored it under another name.
func (p *poolChange) findTemplate(ctx context.Context, t *template) error {
	wanted := t.keyIn(p.deployment.after)
	used := wanted
	if p.deployment.before != nil {
		used = t.keyIn(p.deployment.before)
	}
	if wanted.name == "" || used.name == "" {
		return nil
	}
	stored, err := p.get(ctx, used)
	if err != nil {
		return err
	}
	aliases := strings.Split(textAt(stored.before, "metadata", "annotations", copyOfAnnotation), ",")
	if p.now.objects[p.key] == nil && p.now.objects[wanted] == nil {
		wanted = p.inFileInPlaceOf(used, aliases)
	}
	isCopy := wanted.kind == used.kind && wanted != used && slices.Contains(aliases, wanted.name)
	if isCopy && p.now.objects[wanted] == nil {
		p.note("capw roll has stored %s as %s, so the file is taken to mean that. kubectl apply would roll the pool back to the old template.", wanted, used.name)
		wanted, isCopy = used, false
	}
	if isCopy || wanted == used {
		t.aliases = aliases
	}
	asked, err := p.get(ctx, wanted)
	if err != nil {
		return err
	}
	if t.after = asked.after; p.deployment.before != nil {
		t.before = stored.before
	}
	if p.now.objects[wanted] != nil {
		t.inFile, p.isConcerned = wanted, true
		p.inPools.Insert(wanted)
		if p.now.objects[used] == nil {
			p.inPools.Insert(used)
		}
	}
	if t.before != nil && t.after != nil {
		t.fields = changedFields("spec", specOf(t.before), specOf(t.after))
	}

	switch {
	case t.after == nil && p.Management != nil:
		p.problem("there is no %s in namespace %s; add it to the file, or correct the MachineDeployment", wanted, wanted.namespace)
	case isCopy:
		if t.needsName, wanted.name = len(t.fields) > 0, used.name; !t.needsName && t.before != nil {
			if err := t.takeMetadata(p.now.objects[t.inFile]); err != nil {
				return err
			}
		}
		if p.key != p.rolled {
			p.note("capw roll has stored %s as %s, so it is compared with that. Go on with capw roll -f, or write that name into the file: kubectl apply would roll the pool back to the old template.", t.inFile, used.name)
		}
	case wanted != used && (t.before == nil || t.after == nil) && p.Management == nil:
		p.note("The files do not have both %s and %s, so those are not compared.", used, wanted.name)
	default:
		t.needsName = asked.before != nil && asked.after != nil && len(changedFields("spec", specOf(asked.before), specOf(asked.after))) > 0
	}
	return t.setNameIn(p.deployment.after, wanted.name)
}

func (t *template) takeMetadata(asked *object) (err error) {
	annotations := labels.Merge(nil, asked.GetAnnotations())
	delete(annotations, copyOfAnnotation)
	if t.relabel, err = json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels.Merge(nil, asked.GetLabels()), "annotations": annotations}}); err == nil {
		t.after, err = withPatch(t.before, t.relabel)
	}
	return err
}

// inFileInPlaceOf is for a file without the MachineDeployment. It returns the pool's own template if it has none for that.
func (p *poolChange) inFileInPlaceOf(used key, aliases []string) key {
	for _, alias := range aliases {
		if k := (key{used.group, used.kind, used.namespace, alias}); p.now.objects[k] != nil {
			return k
		}
	}
	if only := p.now.only(used.kind); only != nil && p.key == p.rolled && only.GetKind() == used.kind && only.GetNamespace() == used.namespace {
		return keyOf(only)
	}
	return used
}

func (p *poolChange) findCluster(ctx context.Context) error {
	if p.Management == nil {
		return nil
	}
	found, err := p.get(ctx, coreKey("Cluster", p.key.namespace, p.after.Spec.ClusterName))
	if err != nil {
		return err
	}
	if p.key == p.rolled {
		found.after = found.before
	}
	if found.after == nil {
		p.problem("namespace %s has no Cluster %q; correct spec.clusterName or the namespace", p.key.namespace, p.after.Spec.ClusterName)
		return nil
	} else if found.after.GetAPIVersion() != clusterv1.GroupVersion.String() {
		return fmt.Errorf("%s: write the Cluster as %s", p.now.written[keyOf(found.after)].Where("apiVersion"), clusterv1.GroupVersion)
	}
	p.cluster = &clusterv1.Cluster{}
	return convert(found.after.Object, p.cluster)
}

func (p *poolChange) listObjects() {
	differences := []*Object{p.deployment.difference()}
	for _, t := range p.templates() {
		switch {
		case t.before != nil && t.after != nil && t.before.GetName() == t.after.GetName():
			differences = append(differences, t.difference())
		case t.before != nil && t.after != nil:
			differences = append(differences, changedObject(t.after, t.fields))
		case t.inFile.name != "":
			differences = append(differences, t.difference())
		}
	}
	for _, difference := range differences {
		if difference != nil {
			p.Objects = append(p.Objects, *difference)
		}
	}
}
