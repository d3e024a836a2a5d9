package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/check"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/manifest"
	"github.com/capw-project/cluster-api-provider-windows/internal/placement"
	"github.com/capw-project/cluster-api-provider-windows/internal/pool"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

type newPoolFlags struct {
	management connectionFlags
	clouds     driverFlags
	vm         poolVMFlags
	output     outputFlag

	cluster, version, failureDomain string
	replicas                        int32
	ownIdentity, skipPlacement      bool
}

func newPoolCommand() *cobra.Command {
	var f newPoolFlags
	command := &cobra.Command{
		Use:   "pool NAME",
		Short: "Print a pool of Windows workers for a cluster",
		Long: `Pool prints a MachineDeployment, its two templates and a MachineHealthCheck, and creates nothing. Cloud and placement
come from the Cluster's infrastructure, the VM of a Linux worker, or else another Windows pool of the Cluster, and are
written out. The output holds no secret.

If the pool would not pass capw check, it is printed all the same, the causes follow, and the exit code is 2.`,
		Example: `  capw pool win --cluster prod --credentials-secret aws --replicas 3 > win.yaml
  capw pool win --credentials-secret vcenter --vcenter vcenter.example.com --image win2022 | kubectl apply -f -`,
		Args:              oneName("the pool"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.management.connected(f.run),
	}
	f.management.addTo(command)
	f.clouds.addTo(command)
	f.vm.addTo(command)
	f.output.addTo(command)
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "The Cluster to join. Default: the namespace's only one.")
	flags.Int32Var(&f.replicas, "replicas", 1, "The number of Machines.")
	flags.StringVar(&f.version, "kubernetes-version", "", "The kubelet's version, such as v1.34.3. Default: the API server's.")
	flags.StringVar(&f.failureDomain, "failure-domain", "", "The zone, or on vSphere the compute cluster. Default: none.")
	flags.BoolVar(&f.ownIdentity, "own-identity", false, ownIdentityHelp)
	flags.BoolVar(&f.skipPlacement, "skip-placement", false, "Do not ask the cloud, and leave placement for you or the controller to fill in.")
	completeFlag(command, "cluster", f.management.complete(namesOf(&clusterv1.ClusterList{})))
	completeFlag(command, "credentials-secret", f.management.complete(secretNames))
	return command
}

// secretNames reads no Secret's data.
func secretNames(ctx context.Context, management *connection) ([]string, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	return namesOf(list)(ctx, management)
}

func (f *newPoolFlags) run(command *cobra.Command, management *connection, args []string) error {
	ctx := command.Context()
	if err := pool.CheckName(args[0]); err != nil {
		return err
	}
	if f.replicas < 0 {
		return errors.New("--replicas: give 0 or more")
	}
	if f.vm.secret == "" && !f.ownIdentity && !f.skipPlacement {
		return errors.New("name the Secret with the cloud's credentials with --credentials-secret; if the pool is to use the manager's identity, pass --own-identity or --skip-placement")
	}
	cluster, err := f.findCluster(ctx, management)
	if err != nil {
		return err
	}
	finder := &placement.Finder{Client: management, Live: management}
	command.PrintErrln("Reading the settings of Cluster", cluster.Name)
	p, err := f.describe(ctx, finder, cluster, args[0])
	if err != nil {
		return err
	}

	checker := &check.Checker{Management: management, Namespace: cluster.Namespace, Extension: siteExtension, Progress: func(string) {}}
	if !f.skipPlacement {
		checker.Drivers = new(f.clouds.drivers(f.ownIdentity))
		command.PrintErrln("Asking the cloud for placement")
		if err := f.place(ctx, finder, *checker.Drivers, cluster, p); err != nil {
			return err
		}
	}
	format := pool.YAML
	if f.output == "json" {
		format = pool.JSON
	}
	text, err := format(p.Objects()...)
	if err != nil {
		return err
	}
	file, err := manifest.Read("-", bytes.NewReader(text))
	if err == nil {
		err = checker.File(ctx, file)
	}
	if err == nil {
		_, err = command.OutOrStdout().Write(text)
	}
	if err != nil {
		return err
	}
	return f.remarks(command, checker, file.Name)
}

func (f *newPoolFlags) findCluster(ctx context.Context, management *connection) (*clusterv1.Cluster, error) {
	name := f.cluster
	if name == "" {
		names, err := namesOf(&clusterv1.ClusterList{})(ctx, management)
		switch {
		case err != nil:
			return nil, err
		case len(names) == 0:
			return nil, fmt.Errorf("namespace %s has no Cluster; choose another with --namespace, or make one with capw attach", management.namespace)
		case len(names) > 1:
			return nil, fmt.Errorf("choose a Cluster with --cluster: %s", strings.Join(names, ", "))
		}
		name = names[0]
	}
	var cluster clusterv1.Cluster
	err := management.Get(ctx, client.ObjectKey{Namespace: management.namespace, Name: name}, &cluster)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("namespace %s has no Cluster %s; correct --cluster or --namespace, or make it with capw attach", management.namespace, name)
	}
	return &cluster, err
}

// describe returns the pool without its placement.
func (f *newPoolFlags) describe(ctx context.Context, finder *placement.Finder, cluster *clusterv1.Cluster, name string) (*pool.Pool, error) {
	config, err := workload.StoredConfig(ctx, finder.Live, client.ObjectKeyFromObject(cluster))
	if err != nil {
		return nil, err
	}
	facts, err := workload.DiscoverAt(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("reading Cluster %s: %w", cluster.Name, err)
	}
	// A distribution's suffix, as in v1.34.3-eks-1234, names no release that can be downloaded.
	release, err := version.ParseGeneric(facts.Version)
	if f.version != "" {
		if release, err = version.ParseSemantic(f.version); err != nil {
			return nil, fmt.Errorf("--kubernetes-version: %q is not a full version; write it like v1.34.3", f.version)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the API server's version: %w; set --kubernetes-version", err)
	}

	p := &pool.Pool{
		Name: name, Namespace: cluster.Namespace, ClusterName: cluster.Name, Version: "v" + release.String(), FailureDomain: f.failureDomain, Replicas: &f.replicas,
	}
	p.Config.Kubelet.Taints = pool.WithOSTaint(nil, facts.Distribution())
	found, unknown := cloudOfCluster(ctx, finder, cluster)
	var sibling *infrav1.WindowsMachineSpec
	if errors.Is(unknown, errNoLinuxWorker) && !f.skipPlacement {
		if sibling, err = siblingPool(ctx, finder.Client, cluster, f.vm.cloud); err != nil {
			return nil, err
		} else if sibling != nil {
			found = cloud.PlaceOf(sibling).Cloud
		}
	}
	if f.vm.cloud = cmp.Or(f.vm.cloud, found); f.vm.cloud == "" {
		return nil, unknown
	}
	if p.Machine, err = f.vm.spec(facts.Distribution()); err == nil && sibling != nil {
		placeBeside(p, sibling)
	}
	return p, err
}

// place keeps the image as it was asked for, so that each MachineSet gets the release's newest.
func (f *newPoolFlags) place(ctx context.Context, finder *placement.Finder, drivers cloud.Drivers, cluster *clusterv1.Cluster, p *pool.Pool) error {
	if p.Machine.VSphere != nil && p.Machine.VSphere.Server == "" && cluster.Spec.InfrastructureRef.Kind != "VSphereCluster" {
		return errors.New("there is no VSphereCluster to take vCenter's address from; set --vcenter")
	}
	machine := &cloud.Machine{
		Namespace: p.Namespace, Cluster: p.ClusterName, Name: p.Name, Spec: *p.Machine.DeepCopy(), FailureDomain: p.FailureDomain, KubernetesVersion: p.Version,
	}
	switch _, err := finder.Preview(ctx, drivers, cluster, machine); {
	case errors.Is(err, cloud.ErrManagerIdentity):
		return fmt.Errorf("the Secret %s builds on the manager's identity; pass --own-identity to ask the cloud with yours, or --skip-placement", f.vm.secret)
	case cloud.KindOf(err) == cloud.InvalidSpec:
		return fmt.Errorf("%w. If no flag does that, pass --skip-placement and edit the output", err)
	case err != nil:
		return fmt.Errorf("%s: %w", cloud.KindOf(err), err)
	}
	if p.Machine.AWS != nil {
		machine.Spec.AWS.Image = p.Machine.AWS.Image
	} else if p.Machine.Azure != nil {
		machine.Spec.Azure.Image = p.Machine.Azure.Image
	}
	p.Machine = machine.Spec
	return nil
}

func (f *newPoolFlags) remarks(command *cobra.Command, checker *check.Checker, file string) error {
	warn(command, checker.Warnings...)
	if f.vm.secret == "" && f.vm.cloud != "vsphere" {
		warn(command, "the pool names no credentials, so the manager needs its flag --allow-manager-identity")
	}
	var problems []string
	for _, result := range checker.Results {
		if result.Outcome == check.Fail {
			problems = append(problems, strings.ReplaceAll(result.Message, file, "output"))
		} else if result.Outcome == check.Skipped && result.Check == "prerequisites" {
			warn(command, result.Message)
		}
	}
	if len(problems) > 0 {
		return finding{fmt.Errorf("fix this before you apply the pool:\n  %s", strings.Join(problems, "\n  "))}
	}
	return nil
}
