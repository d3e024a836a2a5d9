package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/join"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/machinekind"
)

// compareNodes plans a node of each side, as the controller would.
func (p *poolChange) compareNodes(ctx context.Context) error {
	if p.config.after == nil {
		return nil
	}
	after, err := draftOf(p.after, p.config.after, p.vm.after)
	if err != nil {
		return err
	}
	before := &join.Draft{}
	hasBefore := p.before != nil && p.config.before != nil
	if hasBefore {
		if before, err = draftOf(p.before, p.config.before, p.vm.before); err != nil {
			return err
		}
	}
	for _, source := range sourcesOf(&after.Spec) {
		k, _ := sourceKey(p.key.namespace, source)
		p.isConcerned = p.isConcerned || p.now.objects[k] != nil
	}
	if err := p.findSites(ctx, before, after); err != nil || !p.isConcerned {
		return err
	}
	loaded, err := p.loadContents(ctx, &before.Spec, &after.Spec)
	if err != nil {
		return err
	}
	isSame := hasBefore && !p.contentChanged && !p.now.hasSite && !p.old.hasSite && reflect.DeepEqual(before.Input, after.Input) && reflect.DeepEqual(before.Machine, after.Machine)
	if isSame && p.key != p.rolled {
		return nil
	}

	found := p.discover(ctx)
	if err := meet(after, found); err != nil {
		p.problem("%v", err)
	} else if after.Content = loaded.real; found.facts != nil && loaded.real != nil {
		if _, err := windows.Render(after.Input); err != nil {
			p.problem("%v", err)
		}
	}
	if !hasBefore {
		return nil
	}
	// What is wrong with the old side is about to go.
	_ = meet(before, found)
	old, oldErr := sketchOf(before, loaded.shown[0])
	now, newErr := sketchOf(after, loaded.shown[1])
	if err := cmp.Or(newErr, oldErr); err != nil {
		p.note("The node's files and steps are not compared: %s", masked(err.Error()))
		return nil
	}
	p.Files, p.Steps = changedFiles(old.Plan, now.Plan), changedSteps(old.Plan, now.Plan)
	if row := now.Combination; found.facts == nil && len(p.Files)+len(p.Steps) > 0 && after.Spec.Network.Plugin == "" {
		p.note("Files and steps are those of a node in a %s cluster with the network %s, since %s.", row.Distribution, row.Plugin, masked(found.err.Error()))
	} else if found.facts == nil && p.key == p.rolled {
		p.note("Whether the cluster can take the new nodes is not checked, since %s.", masked(found.err.Error()))
	}
	return nil
}

func draftOf(deployment *clusterv1.MachineDeployment, config, vm *object) (*join.Draft, error) {
	var template bootstrapv1.WindowsBootstrapConfigTemplate
	if err := convert(config.Object, &template); err != nil {
		return nil, err
	}
	next := pool.NextMachine(deployment)
	machine := machinekind.Machine{Path: templateSpec}
	if vm != nil {
		machine.Kind = next.Spec.InfrastructureRef.Kind
		machine.Spec, _, _ = unstructured.NestedMap(vm.Object, "spec", "template", "spec")
	}
	draft := join.For(next, &template.Spec.Template.Spec, templateSpec, machine)
	draft.Preview = true
	return &draft, nil
}

func (p *poolChange) findSites(ctx context.Context, before, after *join.Draft) (err error) {
	if p.before != nil {
		// A fault of the old side's sites may be what the change mends.
		before.Extension, _ = p.extensions[0](ctx, p.old.file, p.Management, pool.NextMachine(p.before))
	}
	if after.Extension, err = p.extensions[1](ctx, p.now.file, p.Management, pool.NextMachine(p.after)); err != nil {
		p.problem("%v", err)
	}
	p.isAtSite = after.Extension != nil
	p.isConcerned = p.isConcerned || (p.now.hasSite && (before.Extension != nil || p.isAtSite || err != nil))
	return ctx.Err()
}

func (p *poolChange) discover(ctx context.Context) discovery {
	if p.cluster == nil {
		return discovery{err: errors.New("no cluster was asked")}
	}
	k := coreKey("Cluster", p.cluster.Namespace, p.cluster.Name)
	found, isKnown := p.facts[k]
	if isKnown {
		return found
	}
	if found.told, found.err = workload.Declared(ctx, p.Management, p.cluster); found.err == nil {
		found.facts, found.err = p.Discover(ctx, p.cluster)
	}
	if found.err != nil {
		found.facts, found.err = nil, fmt.Errorf("the workload cluster could not be read: %w", found.err)
	}
	p.facts[k] = found
	return found
}

// meet completes a draft as far as it can, and returns what would keep its node from joining.
func meet(draft *join.Draft, found discovery) error {
	if err := draft.Fit().Err(); err != nil || found.facts == nil {
		return err
	}
	verdict := found.facts.Check(&draft.Spec, draft.KubernetesVersion, found.told)
	draft.Spec, draft.CACert = verdict.Spec, verdict.CACert
	if len(verdict.Problems) > 0 {
		return errors.New(strings.Join(verdict.Problems, ". "))
	}
	return draft.Fit().Err()
}

func sketchOf(draft *join.Draft, shown map[bootstrapv1.ContentSource][]byte) (*windows.Sketch, error) {
	input := draft.Input
	input.Spec, input.Content = *draft.Spec.DeepCopy(), shown
	for i, file := range input.Spec.Files {
		if isStandIn(shown[file.ContentFrom]) {
			input.Spec.Files[i].Encoding = ""
		}
	}
	return windows.SketchOf(input)
}
