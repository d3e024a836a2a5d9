// Package placement gives a driver what the management cluster knows of where a VM goes, and with which credentials.
package placement

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/identity"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=awsclusters;azureclusters;vsphereclusters;vspheredeploymentzones;vspherefailuredomains,verbs=get
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=awsmanagedcontrolplanes,verbs=get

// Finder looks things up.
type Finder struct {
	Client client.Client
	// Live reads past the cache.
	Live client.Reader

	workers    memo.Map[client.ObjectKey, []string]
	identities memo.Map[identityKey, *identity.Identity]
}

type identityKey struct {
	namespace string
	ref       infrav1.IdentityReference
}

// Credentials fills in the data of a Secret in the Machine's own namespace, or what an identity object gives it.
func (f *Finder) Credentials(ctx context.Context, machine *cloud.Machine) error {
	ref := machine.Spec.IdentityRef
	if ref.IsObject() {
		// These objects are read past the cache, and a pool's Machines ask often.
		found, err := f.identities.Get(identityKey{machine.Namespace, ref}, 5*time.Second, func() (*identity.Identity, error) {
			return identity.Read(ctx, f.Client, f.Live, machine.Namespace, ref)
		})
		if err == nil {
			machine.Credentials, machine.Roles, machine.MayBorrow = found.Credentials, found.Roles, found.MayBorrow
		}
		return err
	}
	name := ref.Name
	if name == "" {
		return nil
	}
	var stored corev1.Secret
	key := client.ObjectKey{Namespace: machine.Namespace, Name: name}
	// The cache has a Secret only once its guard has labelled it.
	err := f.Client.Get(ctx, key, &stored)
	if apierrors.IsNotFound(err) {
		err = f.Live.Get(ctx, key, &stored)
	}
	if apierrors.IsNotFound(err) {
		return cloud.CredentialsUnavailable.Errorf("there is no Secret %s in namespace %s; create it, or correct spec.identityRef", name, machine.Namespace)
	}
	if err != nil {
		return err
	}
	machine.Credentials = maps.Clone(stored.Data)
	for key, value := range stored.Data {
		// The Secret may hold more than a driver reads, and that need not be text.
		if decoded, err := text.Decode(key, value); err == nil {
			machine.Credentials[key] = decoded
		} else if slices.Contains(loginKeys, key) {
			return cloud.CredentialsUnavailable.Errorf("in Secret %s, the key %v", name, err)
		}
	}
	return nil
}

// loginKeys are those without which no driver logs in.
var loginKeys = []string{"AccessKeyID", "SecretAccessKey", "tenantID", "clientID", "clientSecret", "username", "password"}

// Inherit fills in what the Cluster's AWSCluster, AWSManagedControlPlane, AzureCluster or VSphereCluster says.
func (f *Finder) Inherit(ctx context.Context, cluster *clusterv1.Cluster, machine *cloud.Machine) error {
	switch spec, infrastructure, controlPlane := machine.Spec, cluster.Spec.InfrastructureRef, cluster.Spec.ControlPlaneRef; {
	case spec.AWS != nil && controlPlane.Kind == "AWSManagedControlPlane":
		return f.inheritAWS(ctx, machine, controlPlane, "node-eks-additional")
	case spec.AWS != nil && infrastructure.Kind == "AWSCluster":
		return f.inheritAWS(ctx, machine, infrastructure, "lb")
	case spec.Azure != nil && infrastructure.Kind == "AzureCluster":
		return f.inheritAzure(ctx, machine, infrastructure)
	case spec.VSphere != nil && infrastructure.Kind == "VSphereCluster":
		return f.inheritVSphere(ctx, machine, infrastructure)
	default:
		return nil
	}
}

// read fills a struct of the fields that are needed. It leaves it empty if there is no such object.
func (f *Finder) read(ctx context.Context, namespace string, ref clusterv1.ContractVersionedObjectReference, into any) error {
	object, err := reconciler.GetForeign(ctx, f.Client, namespace, ref)
	text, encodeErr := json.Marshal(object)
	return errors.Join(err, encodeErr, json.Unmarshal(text, into))
}

// Workers returns a cloud.Sources.Workers. A cluster whose kubeconfig cannot be used here has none to show.
func (f *Finder) Workers(cluster *clusterv1.Cluster) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		return f.workers.Get(client.ObjectKeyFromObject(cluster), 10*time.Second, func() ([]string, error) {
			stored, err := secret.Get(ctx, f.Live, client.ObjectKeyFromObject(cluster), secret.Kubeconfig)
			if err != nil {
				return nil, client.IgnoreNotFound(err)
			}
			if config, unusable := workload.SelfContainedConfig(stored.Data[secret.KubeconfigDataName]); unusable == nil {
				return workload.WorkerProviderIDs(ctx, config)
			}
			return nil, nil
		})
	}
}
