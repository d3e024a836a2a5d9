package windowsmachine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinesets,verbs=get;patch

// imageAnnotation, with a region and the hash of what was asked for at its end, pins the image of a MachineSet.
const imageAnnotation = "infrastructure.cluster.x-k8s.io/capw-image-"

// resolve settles where the VM goes and from which image. It creates nothing.
func (s *scope) resolve(ctx context.Context) (*cloud.Attempt, error) {
	machine := &cloud.Machine{
		ID: uuid.NewString(), Namespace: s.machine.Namespace, Cluster: s.cluster.Name, Name: s.machine.Name, Spec: *s.windowsMachine.Spec.DeepCopy(),
		FailureDomain: s.machine.Spec.FailureDomain, KubernetesVersion: s.machine.Spec.Version,
	}
	if err := s.finder.Inherit(ctx, s.cluster, machine); err != nil {
		return nil, err
	}
	if err := s.finder.Credentials(ctx, machine); err != nil {
		return nil, err
	}
	if _, err := s.drivers.For(&machine.Spec).Resolve(ctx, machine, cloud.Sources{Workers: s.finder.Workers(s.cluster), PinImage: s.pinImage}); err != nil {
		return nil, err
	}
	return &cloud.Attempt{
		ID: machine.ID, WrittenOn: s.windowsMachine.UID, Owner: string(s.cluster.UID), Name: machine.Name, Cluster: machine.Cluster,
		FailureDomain: machine.FailureDomain, Time: metav1.Now(), Spec: machine.Spec, Home: machine.Home,
	}, nil
}

func (s *scope) pinImage(ctx context.Context, region string, latest func() (string, error)) (image string, err error) {
	name := reconciler.OwnerName(s.machine, "MachineSet")
	annotation := imageAnnotation + strings.ToLower(strings.ReplaceAll(region, " ", "")) + "-" + s.imageRequestHash()
	if name == "" {
		return latest()
	}
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var set clusterv1.MachineSet
		if err := s.live.Get(ctx, client.ObjectKey{Namespace: s.machine.Namespace, Name: name}, &set); err != nil {
			return err
		}
		if image = set.Annotations[annotation]; image != "" {
			return nil
		}
		if image, err = latest(); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(set.DeepCopy(), client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotation, image)
		return s.client.Patch(ctx, &set, patch)
	})
	return image, err
}

// imageRequestHash keeps a pin from outliving its request: a MachineSet's template and version can change.
func (s *scope) imageRequestHash() string {
	var request []string
	if vm := s.windowsMachine.Spec.AWS; vm != nil {
		request = []string{vm.Image.Release, vm.Image.Installation, vm.Image.Variant, vm.Image.ID}
		if vm.Image.Variant == "EKS" {
			request = append(request, s.machine.Spec.Version)
		}
	} else if vm := s.windowsMachine.Spec.Azure; vm != nil {
		request = []string{vm.Image.Release, vm.Image.Installation, vm.Image.URN, vm.Image.ID}
	}
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.Join(request, "\n"))))
}

// describe gathers what a driver is told of an attempt. How the cloud is reached may have changed since.
func (s *scope) describe(ctx context.Context, a *cloud.Attempt) (*cloud.Machine, error) {
	object := s.windowsMachine
	machine := &cloud.Machine{
		ID: a.ID, Owner: a.Owner, Namespace: object.Namespace, Cluster: a.Cluster, Name: a.Name, Spec: *a.Spec.DeepCopy(), FailureDomain: a.FailureDomain, Home: a.Home, Created: a.Time.Time,
		HasAddresses: hasIPv4(object.Status.Addresses), HasJoined: s.machine != nil && s.machine.Status.NodeRef.IsDefined(), CheckInterval: s.checkInterval,
	}
	machine.Spec.ProviderID, machine.Spec.IdentityRef = object.Spec.ProviderID, object.Spec.IdentityRef
	if object.DeletionTimestamp != nil {
		machine.Deleted = object.DeletionTimestamp.Time
	}
	if object.Spec.VSphere != nil {
		current := &cloud.Machine{Namespace: object.Namespace, Spec: *object.Spec.DeepCopy()}
		if s.cluster != nil {
			if err := s.finder.Inherit(ctx, s.cluster, current); err != nil {
				return nil, err
			}
		}
		if current.Spec.VSphere.Server == a.Spec.VSphere.Server {
			machine.Spec.VSphere.Thumbprint = current.Spec.VSphere.Thumbprint
		}
	}
	return machine, s.finder.Credentials(ctx, machine)
}
