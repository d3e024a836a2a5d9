package change

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment/mdutil"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/machinekind"
)

func machines(count int) string {
	if count == 1 {
		return "1 Machine"
	}
	return fmt.Sprint(count, " Machines")
}

// judge says what becomes of the Machines. Cluster API's own code decides which MachineSet is the current one.
func (p *poolChange) judge(ctx context.Context) error {
	if p.before == nil {
		p.Machines, p.Summary = new(0), "A new pool. No Machine is replaced."
		if replicas := p.after.Spec.Replicas; replicas != nil {
			p.Summary = fmt.Sprintf("A new pool of %s. No Machine is replaced.", machines(int(*replicas)))
		}
		return nil
	}
	counted, err := p.count(ctx)
	if err != nil {
		return err
	}
	intended := p.after.DeepCopy()
	if p.dependsOnClass || slices.ContainsFunc(p.templates(), p.getsNewName) {
		intended.Spec.Template.Spec.InfrastructureRef.Name += "-new"
	}
	was, is := p.currentSet(p.before), p.currentSet(intended)
	same, _ := mdutil.MachineTemplateUpToDate(&p.before.Spec.Template, &intended.Spec.Template)
	p.begins = !same || was != is
	schedules := p.isScheduled(p.after) && !p.after.Spec.Rollout.After.Equal(&p.before.Spec.Rollout.After)
	reachesNodes := p.contentChanged || len(p.Files)+len(p.Steps)+len(p.config.fields)+len(p.vm.fields) > 0
	// Also an earlier MachineSet that is taken up again may have Machines with the old content.
	if hasNoFile := len(p.now.order) == 0; p.key == p.rolled && !schedules && (hasNoFile || p.contentChanged || (reachesNodes && !p.begins) || counted.outdated[is] > 0) {
		if is != "" {
			p.restart()
		}
		p.begins, is = true, ""
	}
	if p.Rolls = p.begins || schedules; schedules {
		is = ""
	}
	p.Changed = p.Changed || p.Rolls
	p.OnlyNewMachines = !p.Rolls && (reachesNodes || p.before.Spec.MachineNaming != p.after.Spec.MachineNaming)
	p.summarize(counted, is)

	if outdated := total(counted.outdated); outdated > 0 && !p.Rolls {
		p.note("Outdated, since a Secret or ConfigMap has changed: %s. To replace them: capw roll %s", machines(outdated), p.key.name)
	}
	if left := total(counted.all) - counted.all[was]; left > 0 && !p.Rolls {
		p.note("An earlier change has yet to replace %s.", machines(left))
	}
	if !p.restarts && p.isScheduled(p.after) {
		p.note("spec.rollout.after has a rollout start at %s.", p.after.Spec.Rollout.After.UTC().Format(time.RFC3339))
	}
	p.remarkOnNames()
	if !p.Rolls {
		return nil
	}
	p.remarkOnRollout()
	return p.remarkOnImage(ctx, is != "")
}

// getsNewName is false of an edit that kubectl apply may make in place, unless capw roll makes it.
func (p *poolChange) getsNewName(t *template) bool {
	mayChange := []string{"spec.template.metadata."}
	if t.after != nil && t.after.GetKind() == "WindowsMachineTemplate" {
		mayChange = append(mayChange, "spec.template.spec.identityRef", "spec.template.spec.vsphere.thumbprint")
	}
	return t.needsName && (p.key == p.rolled || t.inFile.name != t.keyIn(p.deployment.before).name || slices.ContainsFunc(t.fields, func(f Field) bool {
		return !slices.ContainsFunc(mayChange, func(start string) bool { return strings.HasPrefix(f.Path, start) })
	}))
}

// isScheduled says that rollout.after is still to come. A MachineSet made since then proves this computer's clock wrong.
func (p *poolChange) isScheduled(deployment *clusterv1.MachineDeployment) bool {
	after := &deployment.Spec.Rollout.After
	return after.After(time.Now()) && !slices.ContainsFunc(p.sets, func(set *clusterv1.MachineSet) bool { return !set.CreationTimestamp.Before(after) })
}

// currentSet returns its name, or nothing if Cluster API would make one now.
func (p *poolChange) currentSet(deployment *clusterv1.MachineDeployment) string {
	at := deployment.Spec.Rollout.After
	if p.isScheduled(deployment) {
		at = metav1.Now()
	}
	if current, _, _, _ := mdutil.FindNewAndOldMachineSets(deployment, slices.Clone(p.sets), at); current != nil {
		return current.Name
	}
	return ""
}

func (p *poolChange) summarize(counted census, current string) {
	have, kept := total(counted.all), counted.all[current]
	from, to := p.before.Spec.Replicas, p.after.Spec.Replicas
	isResized := from != nil && to != nil && *from != *to
	if p.Rolls {
		if p.Replaced = have - kept; isResized {
			p.Replaced = max(0, min(p.Replaced, int(*to)-kept))
		}
	}
	switch {
	case !p.Changed:
		p.Summary = "No change."
	case p.Rolls && p.Machines == nil:
		p.Summary = "Replaces every Machine."
	case p.dependsOnClass:
		p.Summary = fmt.Sprintf("Replaces up to %d of %s: all if the ClusterClass, with its patches, now gives the pool another template.", p.Replaced, machines(have))
	case p.Rolls:
		p.Summary = fmt.Sprintf("Replaces %d of %s.", p.Replaced, machines(have))
	case p.OnlyNewMachines:
		p.Summary = "Replaces no Machine, so this reaches only new Machines. To bring it to all, apply it and run: capw roll " + p.key.name
	default:
		p.Summary = "Replaces no Machine."
	}
	if isResized {
		p.note("The pool goes from %d to %s.", *from, machines(int(*to)))
	}
}

func (p *poolChange) remarkOnNames() {
	for _, t := range p.templates() {
		if p.key == p.rolled || p.isOfTopology() || !p.getsNewName(t) {
			continue
		}
		otherwise := "is refused, or reaches only new Machines"
		if strings.HasPrefix(t.inFile.kind, "Windows") && t.before != nil && t.before.GetName() == t.inFile.name && (t.inFile.kind != configKind || ptr.Deref(p.Machines, 0) > 0) {
			otherwise = "is refused"
		}
		p.note("%s needs a new name, which capw roll %s -f FILE gives it. With kubectl apply the edit %s.", t.inFile, p.key.name, otherwise)
	}
}

// pause says how to end it, or is empty.
func (p *poolChange) pause() string {
	switch {
	case p.cluster != nil && ptr.Deref(p.cluster.Spec.Paused, false):
		return "unset spec.paused of Cluster " + p.cluster.Name
	case annotations.HasPaused(p.after):
		return "remove its annotation " + clusterv1.PausedAnnotation
	case ptr.Deref(p.after.Spec.Paused, false):
		return "run clusterctl alpha rollout resume machinedeployment/" + p.key.name
	default:
		return ""
	}
}

func (p *poolChange) remarkOnRollout() {
	if fix := p.pause(); fix != "" {
		p.note("The pool is paused, so nothing is replaced until you %s.", fix)
	}
	if p.after.Spec.Rollout.Strategy.Type == clusterv1.OnDeleteMachineDeploymentStrategyType {
		p.note("The strategy is OnDelete, so a Machine is replaced only when you delete it. kubectl get machines -l %s lists them, with UP-TO-DATE False.",
			labels.Set{clusterv1.MachineDeploymentNameLabel: p.key.name})
	}
	if p.after.Spec.Template.Spec.InfrastructureRef.Kind == machinekind.Host+clusterv1.TemplateSuffix {
		p.note("Each host is drained, reset and joined again, and keeps its Windows.")
	}
	if p.isAtSite {
		p.note("The pool is at an edge site, whose uplink must be up for nodes to be drained and to join.")
	}
}
