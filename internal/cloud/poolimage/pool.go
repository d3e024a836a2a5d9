// Package poolimage finds out which images a pool runs, and what its cloud says of them.
package poolimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/placement"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinesets,verbs=list;watch

// Pool is a MachineDeployment and the images of its Machines.
type Pool struct {
	Deployment *clusterv1.MachineDeployment
	// Spec is its template's. It is nil if CAPW does not make the pool's VMs.
	Spec *infrav1.WindowsMachineSpec
	// Members are in the order of their names.
	Members []Member
	// Pinned is the image of a MachineSet of the present template, if one has been looked up.
	Pinned string
}

// Member is one Machine.
type Member struct {
	*clusterv1.Machine

	// Image is empty until one has been chosen, which was at Chosen. Kind is the cloud.ImageKind that was asked for.
	Image, Kind string
	Chosen      time.Time
	// Set is nil unless the Machine has one that is the pool's own.
	Set *clusterv1.MachineSet
}

// ImageIn is its Image, or the version that this stood for if it is a pattern. The catalog may be nil.
func (m Member) ImageIn(catalog *cloud.Catalog) string {
	if origin, isKnown := cmp.Or(catalog, &cloud.Catalog{}).Origins[m.Image]; isKnown && !origin.Published.After(m.Chosen) {
		return origin.ID
	}
	return m.Image
}

// MakesVMs is true of a pool whose VMs CAPW makes.
func MakesVMs(deployment *clusterv1.MachineDeployment) bool {
	return deployment.Spec.Template.Spec.InfrastructureRef.Kind == "WindowsMachineTemplate"
}

// ErrNoTemplate is inside the error for a pool whose template does not exist.
var ErrNoTemplate = errors.New("does not exist; apply it")

// SpecOf returns the spec of a pool's WindowsMachineTemplate, or nil if it has another kind of template.
func SpecOf(ctx context.Context, c client.Reader, deployment *clusterv1.MachineDeployment) (*infrav1.WindowsMachineSpec, error) {
	if !MakesVMs(deployment) {
		return nil, nil
	}
	var template infrav1.WindowsMachineTemplate
	name := deployment.Spec.Template.Spec.InfrastructureRef.Name
	if err := c.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: name}, &template); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the WindowsMachineTemplate %s of pool %s %w", name, deployment.Name, ErrNoTemplate)
	} else if err != nil {
		return nil, err
	}
	return &template.Spec.Template.Spec, nil
}

// Read asks only the management cluster.
func Read(ctx context.Context, c client.Reader, deployment *clusterv1.MachineDeployment) (*Pool, error) {
	var (
		machines clusterv1.MachineList
		sets     clusterv1.MachineSetList
		vms      infrav1.WindowsMachineList
	)
	own := []client.ListOption{client.InNamespace(deployment.Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: deployment.Name}}
	spec, err := SpecOf(ctx, c, deployment)
	if err = errors.Join(err, c.List(ctx, &machines, own...)); err == nil && spec != nil {
		err = errors.Join(c.List(ctx, &vms, own...), c.List(ctx, &sets, own...))
	}
	if err != nil {
		return nil, err
	}
	p, vmsByName := &Pool{Deployment: deployment, Spec: spec}, map[string]*infrav1.WindowsMachine{}
	for i := range vms.Items {
		vmsByName[vms.Items[i].Name] = &vms.Items[i]
	}
	for i := range machines.Items {
		member := Member{Machine: &machines.Items[i]}
		if vm := vmsByName[member.Spec.InfrastructureRef.Name]; vm != nil {
			// Another cloud would know nothing of the image.
			if attempt := cloud.AttemptOf(vm); attempt != nil && cloud.PlaceOf(&vm.Spec).Cloud == cloud.PlaceOf(spec).Cloud {
				member.Image, member.Kind, member.Chosen = cloud.ImageOf(&attempt.Spec), cloud.ImageKind(&vm.Spec, member.Spec.Version), attempt.Time.Time
			}
		}
		if i := slices.IndexFunc(sets.Items, func(set clusterv1.MachineSet) bool {
			return util.HasOwnerRef(member.OwnerReferences, referenceTo(&set))
		}); i >= 0 {
			member.Set = &sets.Items[i]
		}
		p.Members = append(p.Members, member)
	}
	slices.SortFunc(p.Members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	for _, set := range sets.Items {
		for key, image := range set.Annotations {
			if strings.HasPrefix(key, cloud.PinPrefix) && strings.HasSuffix(key, cloud.ImageRequest(spec, deployment.Spec.Template.Spec.Version)) &&
				set.Spec.Template.Spec.InfrastructureRef == deployment.Spec.Template.Spec.InfrastructureRef {
				p.Pinned = max(p.Pinned, image)
			}
		}
	}
	return p, nil
}

func referenceTo(set *clusterv1.MachineSet) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: clusterv1.GroupVersion.String(), Kind: "MachineSet", Name: set.Name}
}

// Kind is the cloud.ImageKind that the pool asks for. It needs a Spec.
func (p *Pool) Kind() string {
	return cloud.ImageKind(p.Spec, p.Deployment.Spec.Template.Spec.Version)
}

// Images are the IDs of those that the Machines have, in order. Without any, it is the one that the next will get.
func (p *Pool) Images() []string {
	ids := map[string]bool{}
	for _, member := range p.Members {
		if member.Image != "" {
			ids[member.Image] = true
		}
	}
	switch {
	case len(ids) > 0 || p.Spec == nil:
	case p.Pinned != "":
		ids[p.Pinned] = true
	case cloud.HowToFollow(p.Spec) != "":
		ids[cloud.ImageOf(p.Spec)] = true
	}
	return slices.Sorted(maps.Keys(ids))
}

// Clouds reaches the clouds as a pool's Machines do.
type Clouds struct {
	Finder  *placement.Finder
	Drivers cloud.Drivers
}

// Catalog describes images of a pool that has a Spec. With versions, it also lists those that the pool could move to.
func (c Clouds) Catalog(ctx context.Context, p *Pool, ids []string, versions bool) (*cloud.Catalog, error) {
	lister, canList := c.Drivers.For(p.Spec).(cloud.ImageLister)
	if !canList {
		return nil, errors.New("this cloud's driver lists no images")
	}
	cluster, err := util.GetClusterByName(ctx, c.Finder.Client, p.Deployment.Namespace, p.Deployment.Spec.ClusterName)
	if err != nil {
		return nil, err
	}
	template := p.Deployment.Spec.Template.Spec
	machine := &cloud.Machine{
		Namespace: cluster.Namespace, Cluster: cluster.Name, Spec: *p.Spec.DeepCopy(), FailureDomain: template.FailureDomain, KubernetesVersion: template.Version,
	}
	if err := c.Finder.Inherit(ctx, cluster, machine); err != nil {
		return nil, err
	}
	if err := c.Finder.Credentials(ctx, machine); err != nil {
		return nil, err
	}
	return lister.ListImages(ctx, machine, cloud.Sources{Workers: c.Finder.Workers(cluster)}, ids, versions && cloud.HowToFollow(p.Spec) == "")
}
