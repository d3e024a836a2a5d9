package windows

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/plan"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/validate"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/compat"
)

// Sketch describes a node that does not exist. No host could run its plan.
type Sketch struct {
	Plan *plan.Plan
	// Combination is the one that was planned for.
	Combination compat.Combination
	// Labels and Taints are those that the Node keeps, and that are known without a VM.
	Labels map[string]string
	Taints []corev1.Taint
	// Kubelet is empty on EKS, where the image configures it.
	Kubelet kubeletv1.KubeletConfiguration
}

// SketchOf needs no token, certificate or content. An address that the spec leaves open gets a stand-in, and a network the
// first that will do. Errors are as Render's.
func SketchOf(input Input) (*Sketch, error) {
	input.KubernetesVersion = cmp.Or(input.KubernetesVersion, fmt.Sprintf("v1.%d.0", compat.Newest().Number))
	if _, errs := validate.Spec(&input.Spec, input.KubernetesVersion, field.NewPath("spec")); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	var refusal error
	for _, row := range compat.Matching(settings.Wish(&input.Spec), version.MustParseSemantic(input.KubernetesVersion).Minor()) {
		sketch, err := sketchFor(input, row)
		if err == nil {
			return sketch, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, refusal
}

func sketchFor(input Input, row compat.Combination) (*Sketch, error) {
	input.Spec = *input.Spec.DeepCopy()
	spec := &input.Spec
	spec.Distribution, spec.Network.Plugin, spec.Network.Backend = row.Distribution, row.Plugin, row.Backend
	if _, errs := validate.Spec(spec, input.KubernetesVersion, field.NewPath("spec")); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	spec.Platform, spec.Cluster.APIServer = cmp.Or(spec.Platform, bootstrapv1.PlatformNone), cmp.Or(spec.Cluster.APIServer, "https://192.0.2.1")
	for list, standIn := range map[*[]string]string{&spec.Cluster.PodCIDRs: "198.51.100.0/24", &spec.Cluster.ServiceCIDRs: "203.0.113.0/24", &spec.Cluster.DNSIPs: "203.0.113.10"} {
		if len(settings.OnlyIPv4(*list)) == 0 {
			*list = []string{standIn}
		}
	}
	n := newNode(input)
	if err := n.extend(); err != nil {
		return nil, err
	}
	p, err := n.plan()
	if err != nil {
		return nil, err
	}
	// The taints that a controller adds, it also lifts.
	n.Controller = nil
	sketch := &Sketch{Plan: p, Combination: row, Labels: n.labels(), Taints: n.taints()}
	if settings.IsEKS(spec) {
		return sketch, nil
	}
	config, err := n.mergedKubeletConfig()
	text, encodeErr := yaml.Marshal(config)
	return sketch, errors.Join(err, encodeErr, yaml.Unmarshal(text, &sketch.Kubelet))
}
