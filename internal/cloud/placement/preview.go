package placement

import (
	"context"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Preview completes a template's spec as a new MachineSet would. It creates nothing and pins no image. It may return
// a capacity with an error, which is then about something else.
func (f *Finder) Preview(ctx context.Context, drivers cloud.Drivers, cluster *clusterv1.Cluster, machine *cloud.Machine) (*cloud.Capacity, error) {
	if _, errs := cloud.Validate(&machine.Spec, field.NewPath("spec", "template", "spec")); len(errs) > 0 {
		return nil, cloud.InvalidSpec.Errorf("%w", errs.ToAggregate())
	}
	return f.Resolve(ctx, drivers, cluster, machine, cloud.Sources{Workers: f.Workers(cluster)})
}
