package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/kube"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/simcloud"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// Pool is the example pool and its attached cluster, pointed at the rig. It may be changed until it is created.
type Pool struct {
	Cluster         clusterv1.Cluster
	Attached        infrav1.WindowsAttachedCluster
	Kubeconfig      corev1.Secret
	Credentials     corev1.Secret
	Deployment      clusterv1.MachineDeployment
	ConfigTemplate  bootstrapv1.WindowsBootstrapConfigTemplate
	MachineTemplate infrav1.WindowsMachineTemplate

	Management *Management
	Workload   *kube.Cluster
	Cloud      simcloud.Cloud

	// isAttached says that capw attach has made the Cluster, its WindowsAttachedCluster and its Secret.
	isAttached bool
}

// NewPool reads a cloud's example. The pool's name, and so the start of its Machines' and VMs' names, is given.
func (r *Rig) NewPool(cloud, namespace, name string) (*Pool, error) {
	p := &Pool{Management: r.Management, Cloud: r.Clouds[cloud]}
	if err := errors.Join(p.read("attached-cluster.yaml"), p.read("pool-"+cloud+".yaml")); err != nil {
		return nil, err
	}
	machine := &p.MachineTemplate.Spec.Template.Spec
	if machine.VSphere != nil {
		machine.VSphere.Server, machine.VSphere.Thumbprint = r.VCenter.Server, r.VCenter.Thumbprint
	} else {
		// The rig's cluster has no Linux worker to take placement from.
		placed := p.Cloud.Spec()
		machine.AWS, machine.Azure = placed.AWS, placed.Azure
	}
	p.Credentials = corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: machine.IdentityRef.Name}, StringData: map[string]string{}}
	for key, value := range p.Cloud.Credentials() {
		p.Credentials.StringData[key] = string(value)
	}
	return p, p.place(r, namespace, name)
}

func (p *Pool) place(r *Rig, namespace, name string) error {
	p.Deployment.Name = name
	p.Kubeconfig.ObjectMeta = metav1.ObjectMeta{Name: p.Cluster.Name + "-kubeconfig", Labels: map[string]string{clusterv1.ClusterNameLabel: p.Cluster.Name}}
	for _, object := range p.Objects() {
		object.SetNamespace(namespace)
	}
	return p.UseWorkload(context.Background(), r.Workload)
}

// Objects are all that Create makes but the namespace.
func (p *Pool) Objects() []client.Object {
	return []client.Object{&p.Kubeconfig, &p.Credentials, &p.Attached, &p.Cluster, &p.ConfigTemplate, &p.MachineTemplate, &p.Deployment}
}

func (p *Pool) read(example string, more ...client.Object) error {
	text, err := os.ReadFile(filepath.Join(tools.Root(), "examples", example))
	if err != nil {
		return err
	}
	objects, err := kube.Decode(text)
	for _, object := range objects {
		for _, target := range append(p.Objects(), more...) {
			if strings.HasSuffix(fmt.Sprintf("%T", target), "."+object.GetKind()) {
				err = errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, target, true))
			}
		}
	}
	return err
}

// Namespace is the pool's.
func (p *Pool) Namespace() string { return p.Cluster.Namespace }

// Create makes the pool in the management cluster.
func (p *Pool) Create(ctx context.Context) error { return p.create(ctx, p.Objects()) }

func (p *Pool) create(ctx context.Context, objects []client.Object) error {
	if err := p.createNamespace(ctx); err != nil {
		return err
	}
	for _, object := range objects {
		if p.isAttached && slices.Contains([]client.Object{&p.Kubeconfig, &p.Attached, &p.Cluster}, object) {
			continue
		}
		if err := p.Management.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) createNamespace(ctx context.Context) error {
	return client.IgnoreAlreadyExists(p.Management.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace()}}))
}

// Scale is kubectl scale.
func (p *Pool) Scale(ctx context.Context, replicas int) error {
	_, err := p.Management.Kubectl(ctx, "", "scale", "machinedeployment", p.Deployment.Name, "--namespace", p.Namespace(), fmt.Sprint("--replicas=", replicas))
	return err
}

// Machines lists the pool's.
func (p *Pool) Machines(ctx context.Context) ([]clusterv1.Machine, error) {
	var list clusterv1.MachineList
	err := p.Management.List(ctx, &list, client.InNamespace(p.Namespace()))
	return list.Items, err
}

// Configs lists the pool's.
func (p *Pool) Configs(ctx context.Context) ([]bootstrapv1.WindowsBootstrapConfig, error) {
	var list bootstrapv1.WindowsBootstrapConfigList
	err := p.Management.List(ctx, &list, client.InNamespace(p.Namespace()))
	return list.Items, err
}
