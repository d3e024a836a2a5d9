package change

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
)

// Roll is a change to one pool that has been worked out, and not yet made.
type Roll struct {
	Report *Report

	pool *poolChange
	// others are the file's objects that go with the pool, beside its MachineDeployment and templates.
	others []key
}

// PlanRoll writes nothing. Without a file, the pool stays as it is and all its Machines are replaced.
func (c *Comparer) PlanRoll(ctx context.Context, name string, file *manifest.File) (*Roll, error) {
	if _, err := pool.Applied(ctx, c.Management, client.ObjectKey{Namespace: c.Namespace, Name: name}); err != nil {
		return nil, err
	}
	rolled, now := coreKey("MachineDeployment", c.Namespace, name), noDocument()
	if file != nil {
		var err error
		if now, err = readDocument(ctx, file, c.Namespace); err != nil {
			return nil, err
		}
		if pools := now.pools(); len(pools) > 0 && now.objects[rolled] == nil {
			return nil, fmt.Errorf("%s: has the pool %s in namespace %s, and not %s in %s; correct the name or --namespace", file.Name, pools[0].name, pools[0].namespace, name, c.Namespace)
		}
		// Sites belong to many pools, so the file's are not applied.
		now.file = &manifest.File{Name: file.Name}
	}
	run := c.start(noDocument(), now)
	run.rolled = rolled
	p, err := run.pool(ctx, rolled)
	if err != nil {
		return nil, err
	}
	roll := &Roll{pool: p, Report: &Report{Changed: p.Changed, Pools: []*Pool{p.Pool}}}
	return roll, roll.findOthers(ctx)
}

func (r *Roll) findOthers(ctx context.Context) error {
	p := r.pool
	own := sets.New(coreKey("MachineHealthCheck", p.key.namespace, p.key.name))
	if p.config.after != nil {
		draft, err := draftOf(p.after, p.config.after, nil)
		if err != nil {
			return err
		}
		for _, source := range sourcesOf(&draft.Spec) {
			k, _ := sourceKey(p.key.namespace, source)
			own.Insert(k)
		}
	}
	if identity := textAt(p.vm.after, "spec", "template", "spec", "identityRef", "name"); textAt(p.vm.after, "spec", "template", "spec", "identityRef", "kind") == "Secret" {
		own.Insert(key{"", "Secret", p.key.namespace, identity})
	}
	var left []string
	for _, k := range p.now.order {
		if !own.Has(k) {
			if k != p.key && k != p.config.inFile && k != p.vm.inFile {
				left = append(left, k.String())
			}
			continue
		}
		found, err := p.get(ctx, k)
		if err != nil {
			return err
		}
		if difference := found.difference(); difference != nil {
			r.others, r.Report.Objects, r.Report.Changed = append(r.others, k), append(r.Report.Objects, *difference), true
		}
	}
	const mostNamed = 10
	if len(left) > 0 && len(left) == len(p.now.order) {
		return fmt.Errorf("%s: holds nothing that the pool %s uses; add its MachineDeployment, or give its templates the names that it refers to", p.now.file.Name, p.key.name)
	} else if len(left) > mostNamed {
		left = append(left[:mostNamed], fmt.Sprint(len(left)-mostNamed, " more"))
	}
	if len(left) > 0 {
		r.Report.Notes = append(r.Report.Notes, "Neither compared nor applied, as no part of this pool: "+strings.Join(left, ", ")+".")
	}
	return nil
}

// restart has Cluster API replace every Machine. The time is just past the newest MachineSet's, and not that of this computer:
// Cluster API does not wake up for one that is still to come, and keeps a set that is newer than one from a slow clock.
func (p *poolChange) restart() {
	after := &p.after.Spec.Rollout.After
	if p.isScheduled(p.after) && after.After(time.Now().Add(time.Minute)) {
		p.problem("spec.rollout.after has a rollout start at %s, which a roll would call off; remove the field first", after.UTC().Format(time.RFC3339))
	}
	newest := slices.MaxFunc(p.sets, func(a, b *clusterv1.MachineSet) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	*after, p.restarts = metav1.NewTime(newest.CreationTimestamp.Add(time.Second)), true
	p.checkRestartInTopology()
}

// Begins is false of a change that replaces no Machine, or only at a later time.
func (r *Roll) Begins() bool { return r.pool.begins }

// Refusal is nil if the roll can be made.
func (r *Roll) Refusal() error {
	p := r.pool
	switch {
	case !p.before.DeletionTimestamp.IsZero():
		return fmt.Errorf("the pool %s is being deleted; name another", p.key.name)
	case r.Report.Changed && len(p.Problems) > 0:
		return fmt.Errorf("nothing was changed, because %s", p.Problems[0])
	case p.Rolls && p.pause() != "":
		return fmt.Errorf("nothing was changed, because the pool is paused; %s, and try again", p.pause())
	default:
		return nil
	}
}

// Apply tells of each write. The MachineDeployment comes last, so a roll that was cut short has replaced nothing, and
// can be repeated.
func (r *Roll) Apply(ctx context.Context, tell func(string)) error {
	p := r.pool
	for _, k := range r.others {
		if err := p.write(ctx, k, p.now.objects[k]); err != nil {
			return err
		}
		tell("Applied " + k.String())
	}
	asked := p.now.objects[p.key]
	edit := &object{Object: map[string]any{"metadata": map[string]any{"namespace": p.key.namespace}}}
	var renamed []string
	for _, t := range p.templates() {
		name, err := p.storeTemplate(ctx, t, tell)
		if err == nil && name != t.keyIn(p.deployment.before).name {
			err = t.setNameIn(edit, name)
		}
		if err == nil && asked != nil {
			err = t.setNameIn(asked, name)
		}
		if err != nil {
			return err
		}
		if t.inFile.name != "" && t.inFile.name != name {
			renamed = append(renamed, fmt.Sprintf("%s to %s", t.inFile, name))
		}
	}
	if p.restarts {
		// The time is then sure to have come.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
	if err := p.writeDeployment(ctx, asked, edit); err != nil {
		return fmt.Errorf("the pool was not changed: %w", err)
	}
	if len(renamed) > 0 {
		tell(fmt.Sprintf("%s still has the old names. Go on using it with capw diff -f and capw roll -f. Before you use kubectl apply, or commit it for a GitOps tool, "+
			"rename %s, in the MachineDeployment too: otherwise that rolls the pool back.", p.now.file.Name, strings.Join(renamed, " and ")))
	}
	return nil
}

// writeDeployment makes one write, since two could make two MachineSets. The file's object may be nil.
func (p *poolChange) writeDeployment(ctx context.Context, asked, edit *object) error {
	if p.isOfTopology() {
		if !p.restarts {
			return nil
		}
		asked = nil
	}
	if p.restarts {
		if err := unstructured.SetNestedField(edit.Object, p.after.Spec.Rollout.After.UTC().Format(time.RFC3339), "spec", "rollout", "after"); err != nil {
			return err
		}
	}
	patch, err := json.Marshal(edit.Object)
	if err == nil && asked != nil {
		var fromFile []byte
		if fromFile, err = applyPatch(p.deployment.before, asked); err == nil {
			patch, err = jsonpatch.MergeMergePatches(fromFile, patch)
		}
	}
	if err != nil {
		return err
	}
	return p.Management.Patch(ctx, p.deployment.before.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// applyPatch also notes what was applied, as kubectl does, so that the next file can remove a field.
func applyPatch(live, asked *object) ([]byte, error) {
	noted, err := withRecord(asked)
	if err != nil {
		return nil, err
	}
	return patchFor(live, noted)
}

// withRecord leaves a Secret alone, whose annotations are not guarded as its data is. A ConfigMap may be too large for one.
func withRecord(asked *object) (*object, error) {
	noted := asked.DeepCopy()
	if keyOf(asked).isContent() {
		return noted, nil
	}
	text, err := asked.MarshalJSON()
	return noted, errors.Join(err, unstructured.SetNestedField(noted.Object, string(text), "metadata", "annotations", corev1.LastAppliedConfigAnnotation))
}

func (p *poolChange) write(ctx context.Context, k key, asked *object) error {
	found, err := p.get(ctx, k)
	if err != nil {
		return err
	}
	var (
		made  *object
		patch []byte
	)
	if found.before == nil {
		if made, err = withRecord(asked); err == nil {
			err = p.Management.Create(ctx, made)
		}
	} else if patch, err = applyPatch(found.before, asked); err == nil {
		err = p.Management.Patch(ctx, found.before.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	}
	if err != nil {
		return fmt.Errorf("%s was not applied, nor the pool changed: %w", k, err)
	}
	return nil
}

// storeTemplate returns the name that the pool is to refer to.
func (p *poolChange) storeTemplate(ctx context.Context, t *template, tell func(string)) (string, error) {
	wanted := t.keyIn(p.deployment.after)
	if t.needsName {
		return p.storeCopy(ctx, t, tell)
	} else if t.relabel != nil && t.difference() != nil {
		if err := p.Management.Patch(ctx, t.before.DeepCopy(), client.RawPatch(types.MergePatchType, t.relabel)); err != nil {
			return "", fmt.Errorf("%s was not applied, nor the pool changed: %w", wanted, err)
		}
		tell("Applied " + wanted.String())
		return wanted.name, nil
	} else if wanted != t.inFile {
		return wanted.name, nil
	}
	found, err := p.get(ctx, wanted)
	if err != nil || found.difference() == nil {
		return wanted.name, err
	}
	if err := p.write(ctx, wanted, p.now.objects[wanted]); err != nil {
		return "", err
	}
	tell("Applied " + wanted.String())
	return wanted.name, nil
}

// storeCopy names a template after its spec, so that a second try finds the first one's.
func (p *poolChange) storeCopy(ctx context.Context, t *template, tell func(string)) (string, error) {
	made := p.now.objects[t.inFile].DeepCopy()
	// A file from kubectl get has a copy's name, to which nothing more is added.
	first, _, _ := strings.Cut(textAt(t.after, "metadata", "annotations", copyOfAnnotation), ",")
	first = cmp.Or(first, t.inFile.name)
	// Another file may still have an earlier name.
	others := sets.New(t.aliases...).Insert(t.inFile.name).Delete(first, "")
	aliases := strings.Join(append([]string{first}, sets.List(others)...), ",")
	spec, err := json.Marshal(specOf(t.after))
	if err := errors.Join(err, unstructured.SetNestedField(made.Object, aliases, "metadata", "annotations", copyOfAnnotation)); err != nil {
		return "", err
	}
	for try := 0; ; try++ {
		made.SetName(fmt.Sprintf("%s-%.3x", strings.TrimRight(fmt.Sprintf("%.246s", first), ".-"), sha256.Sum256(fmt.Append(spec, aliases, try))))
		found, err := p.get(ctx, keyOf(made))
		if err == nil && found.before == nil {
			err = p.Management.Create(ctx, made)
		} else if err == nil && !reflect.DeepEqual(specOf(found.before), specOf(t.after)) {
			// It has been edited since.
			continue
		}
		if err != nil {
			return "", fmt.Errorf("%s was not stored, nor the pool changed: %w", t.inFile, err)
		}
		tell(fmt.Sprintf("Stored %s as %s", t.inFile, made.GetName()))
		return made.GetName(), nil
	}
}
