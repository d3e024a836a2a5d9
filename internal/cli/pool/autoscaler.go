package pool

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
)

// AddHints tells the autoscaler of labels and taints that the nodes get from elsewhere. Those of the pool's own are left
// out, since they would outlive an edit.
func (p *Pool) AddHints(moreLabels map[string]string, moreTaints []string) {
	more := labels.Merge(nil, moreLabels)
	for key := range labels.Merge(p.Config.Kubelet.Labels, p.MachineLabels) {
		delete(more, key)
	}
	if len(more) > 0 {
		p.Annotations[autoscaler.MoreLabels] = more.String()
	}
	moreTaints = slices.DeleteFunc(slices.Clone(moreTaints), func(text string) bool {
		return slices.ContainsFunc(p.Config.Kubelet.Taints, func(own bootstrapv1.Taint) bool { return text == own.Key+"="+own.Value+":"+string(own.Effect) })
	})
	if len(moreTaints) > 0 {
		p.Annotations[autoscaler.MoreTaints] = strings.Join(moreTaints, ",")
	}
}
