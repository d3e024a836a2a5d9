package gmsa

import (
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
)

// Pool is an applied one.
type Pool struct {
	*clusterv1.MachineDeployment

	config     *bootstrapv1.WindowsBootstrapConfigSpec
	management client.Reader
}

// FindPool reads a pool and its config.
func FindPool(ctx context.Context, management client.Reader, key client.ObjectKey) (*Pool, error) {
	deployment, err := pool.Applied(ctx, management, key)
	if err != nil {
		return nil, err
	}
	var template bootstrapv1.WindowsBootstrapConfigTemplate
	if err := management.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: deployment.Spec.Template.Spec.Bootstrap.ConfigRef.Name}, &template); err != nil {
		return nil, fmt.Errorf("the config of pool %s: %w", key.Name, err)
	}
	return &Pool{deployment, &template.Spec.Template.Spec, management}, nil
}

// Access is the manager's way into the pool's directory. It is nil if the pool has none.
func (p *Pool) Access(ctx context.Context) (*directory.Access, error) {
	if !settings.HasDirectory(p.config) {
		return nil, nil
	}
	access, err := directory.AccessOf(ctx, p.management, p.Namespace, p.config.Domain.Name, p.config.Domain.Directory)
	if err != nil {
		return nil, fmt.Errorf("the directory of pool %s: %w", p.Name, err)
	}
	return &access, nil
}

// OnlyAccess returns that of a namespace's pools, if they have just one directory.
func OnlyAccess(ctx context.Context, management client.Reader, namespace string) (*directory.Access, error) {
	var deployments clusterv1.MachineDeploymentList
	if err := management.List(ctx, &deployments, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var first *Pool
	for _, deployment := range deployments.Items {
		if !pool.IsWindows(&deployment) {
			continue
		}
		switch found, err := FindPool(ctx, management, client.ObjectKeyFromObject(&deployment)); {
		case err != nil:
			return nil, err
		case !settings.HasDirectory(found.config):
		case first == nil:
			first = found
		case first.config.Domain.Directory != found.config.Domain.Directory:
			return nil, fmt.Errorf("the pools %s and %s have different directories; choose one with --pool", first.Name, found.Name)
		}
	}
	if first == nil {
		return nil, nil
	}
	return first.Access(ctx)
}
