package patch

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/exp/patch/plan"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
)

// Chooser gives each new Machine of a pool with a policy its image. It reads past the cache, so that a rejection holds
// as soon as it is stored.
type Chooser struct {
	live    client.Reader
	catalog catalogFunc
}

// Image is a windowsmachine.ImagePolicy.
func (c *Chooser) Image(ctx context.Context, set *clusterv1.MachineSet, kind, withdrawn string, usual func() (string, error)) (string, error) {
	name, deployment := set.Spec.Template.Labels[clusterv1.MachineDeploymentNameLabel], &clusterv1.MachineDeployment{}
	if name = cmp.Or(set.Labels[clusterv1.MachineDeploymentNameLabel], name); name == "" {
		return usual()
	}
	if err := c.live.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: name}, deployment); apierrors.IsNotFound(err) {
		return usual()
	} else if err != nil {
		return "", err
	}
	policy, err := PolicyOf(ctx, c.live, deployment)
	if err != nil {
		return "", err
	} else if policy == nil {
		return usual()
	}
	// A damaged record reads as an empty one, and the MachineSet's pin still has the image that was last given.
	record, _ := plan.ReadRecord(policy)

	var image string
	switch own := set.Annotations[imageAnnotation]; {
	case own != "" && own == withdrawn:
		return "", cloud.ImageUnavailable.Errorf("the image %s of this spare Machine has been withdrawn; see capw patch status %s", own, name)
	case own != "" && record.Rejection(own) == nil:
		return own, nil
	case record.Kind == kind && record.Current.ID != "":
		image = record.Current.ID
	default:
		if image, err = usual(); err != nil {
			return "", err
		}
	}
	if image != withdrawn && record.Rejection(image) == nil {
		return image, nil
	}

	// An old MachineSet may ask for another kind than its pool now does.
	deployment.Spec.Template = set.Spec.Template
	pool := &poolimage.Pool{Deployment: deployment}
	if pool.Spec, err = poolimage.SpecOf(ctx, c.live, deployment); err != nil {
		return "", err
	}
	catalog, err := c.catalog(ctx, pool, nil, true)
	if err != nil {
		return "", err
	}
	if image = plan.Substitute(&policy.Spec, record, catalog.Versions, withdrawn, time.Now()); image == "" {
		return "", cloud.ImageUnavailable.Errorf("each version of the pool's image has been withdrawn, or rejected by the WindowsPatchPolicy %s; "+
			"publish a newer one, or run capw patch start %s --retry", policy.Name, name)
	}
	return image, nil
}
