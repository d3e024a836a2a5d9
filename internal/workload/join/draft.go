// Package join assembles the renderer's input, so that controllers and commands come to the same plan.
package join

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/validate"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/zone"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/content"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/machinekind"
)

// Draft is an input on its way through Fit, LoadContent and Meet. Those are apart because each caller shows a failure
// of each in its own way.
type Draft struct {
	windows.Input

	// Path is where Spec is in its object.
	Path *field.Path
	// Machine will run the data. Without a Kind it is not known, and Spec must state the platform.
	Machine machinekind.Machine
}

// For starts the draft of a Machine's node. Its token is a placeholder, which does for a trial.
func For(machine *clusterv1.Machine, spec *bootstrapv1.WindowsBootstrapConfigSpec, path *field.Path, infrastructure machinekind.Machine) Draft {
	d := Draft{Path: path, Machine: infrastructure, Input: windows.Input{
		Spec: *spec.DeepCopy(), MachineName: machine.Name, KubernetesVersion: machine.Spec.Version, FailureDomain: machine.Spec.FailureDomain,
		Pool:  cmp.Or(machine.Labels[clusterv1.MachineDeploymentNameLabel], machine.Labels[clusterv1.MachineSetNameLabel]),
		Token: "not-minted-yet", Controller: workload.NewMachine(nil, nil, client.ObjectKeyFromObject(machine)).Objects(),
	}}
	if infrastructure.Kind == machinekind.Host {
		d.ExistingHost, d.ProviderID = true, machinekind.HostProviderID(machine.Namespace, machine.Name)
	}
	return d
}

// Misfit is what is wrong with a config, and with the machine that is to run it.
type Misfit struct{ OfConfig, OfMachine field.ErrorList }

// Err is nil if nothing is wrong.
func (m Misfit) Err() error { return append(m.OfConfig, m.OfMachine...).ToAggregate() }

// Fit fills in platform and format, and applies the rules that need no cluster.
func (d *Draft) Fit() Misfit {
	misfit := d.fitMachine()
	if misfit.Err() == nil {
		// Which versions will do depends on the distribution, which is not known yet.
		_, misfit.OfConfig = validate.Spec(&d.Spec, "", d.Path)
	}
	if zone.IsList(d.FailureDomain, d.Spec.Platform) {
		misfit.OfMachine = append(misfit.OfMachine, field.Invalid(field.NewPath("failureDomain"), d.FailureDomain, "in the MachineDeployment, "+zone.OneOnly))
	}
	return misfit
}

func (d *Draft) fitMachine() (misfit Misfit) {
	if d.Machine.Kind != "" {
		misfit.OfConfig, misfit.OfMachine = d.Machine.Fit(&d.Spec, d.Path)
		misfit.OfMachine = append(misfit.OfMachine, d.takeNetworks()...)
	}
	return misfit
}

// LoadContent reads the Secrets and ConfigMaps that the spec refers to. The error for a missing one is a *field.Error.
func (d *Draft) LoadContent(ctx context.Context, getter content.Getter, namespace string) (err error) {
	d.Content, err = content.Load(ctx, getter, namespace, &d.Spec, d.Path)
	return err
}

// Meet completes the draft with a cluster's facts, unless the verdict has problems. Some machines do not go with the
// network that is then found.
func (d *Draft) Meet(ctx context.Context, facts *workload.Facts, told bootstrapv1.Cluster) (*workload.Verdict, Misfit) {
	verdict := facts.Check(&d.Spec, d.KubernetesVersion, told)
	if d.Preview {
		facts.CheckAnyServer(ctx, verdict)
	} else {
		facts.CheckServer(ctx, verdict)
	}
	if len(verdict.Problems) > 0 {
		return verdict, Misfit{}
	}
	d.Spec, d.CACert = verdict.Spec, verdict.CACert
	return verdict, d.fitMachine()
}
