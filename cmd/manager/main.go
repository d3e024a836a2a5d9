// Command manager runs the controllers and webhooks of the Windows providers.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-base/logs"
	logsv1 "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-api/util/flags"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// settings are the manager's flags. Their names are Cluster API's.
type settings struct {
	providers   []string
	namespace   string
	controllers reconciler.Options

	allowManagerIdentity       bool
	lendManagerIdentity        bool
	awsEndpoint, azureEndpoint string

	gates featuregate.MutableFeatureGate

	leaderElect    bool
	leaseNamespace string
	qps            float32
	burst          int

	profilerAddress string
	healthAddress   string
	webhookHost     string
	webhookPort     int
	webhookCertDir  string
	diagnostics     flags.ManagerOptions
	logs            *logs.Options
}

func (s *settings) addFlags(fs *pflag.FlagSet) {
	fs.StringSliceVar(&s.providers, "providers", []string{"bootstrap", "infrastructure"}, "The providers to run: bootstrap, infrastructure or both.")
	fs.StringVar(&s.namespace, "namespace", "", "Reconcile only objects in this namespace. Default: all namespaces.")
	fs.StringVar(&s.controllers.WatchFilter, "watch-filter", "", "Reconcile only objects whose label cluster.x-k8s.io/watch-filter has this value.")
	fs.IntVar(&s.controllers.Concurrency, "concurrency", 20, "The number of objects of each kind to reconcile at once. For machines, configs, hosts and sites it holds for each Cluster, and ten times it for all.")
	fs.DurationVar(&s.controllers.VMCheckInterval, "vm-check-interval", cloud.DefaultCheckInterval, "How often to ask the cloud about VMs at rest. At least 10s.")
	fs.BoolVar(&s.allowManagerIdentity, "allow-manager-identity", false, "Let any WindowsMachine without credentials use the manager's own identity on AWS and Azure.")
	fs.BoolVar(&s.lendManagerIdentity, "lend-manager-identity", false, "Let an identity object of CAPA or CAPZ stand for the manager's own identity, in the namespaces that it allows. An AWSClusterControllerIdentity must list or select them.")
	fs.StringVar(&s.awsEndpoint, "aws-endpoint", "", "A URL that replaces those of EC2, SSM, STS and Service Quotas.")
	fs.StringVar(&s.azureEndpoint, "azure-endpoint", "", "A URL that replaces those of Azure Resource Manager and Entra ID.")
	fs.BoolVar(&s.leaderElect, "leader-elect", false, "Run controllers only while holding the provider's Lease.")
	fs.StringVar(&s.leaseNamespace, "leader-elect-resource-namespace", "", "The namespace of the Leases. Default: the pod's.")
	fs.Float32Var(&s.qps, "kube-api-qps", 100, "Requests per second to each API server, for each kind.")
	fs.IntVar(&s.burst, "kube-api-burst", 200, "Requests in one burst to each API server, for each kind.")
	fs.StringVar(&s.healthAddress, "health-addr", ":9440", "The address of /healthz and /readyz.")
	fs.StringVar(&s.profilerAddress, "profiler-address", "", "The address of /debug/pprof, which asks for no credentials. Default: none.")
	fs.StringVar(&s.webhookHost, "webhook-host", "", "The address that the webhook server listens on. Default: all.")
	fs.IntVar(&s.webhookPort, "webhook-port", 9443, "The port of the webhook server.")
	fs.StringVar(&s.webhookCertDir, "webhook-cert-dir", "/tmp/k8s-webhook-server/serving-certs", "The folder with the tls.crt and tls.key of the webhooks and the metrics.")
	s.gates.AddFlag(fs)
	flags.AddManagerOptions(fs, &s.diagnostics)
	logsv1.AddFlags(s.logs, fs)
	// controller-runtime puts --kubeconfig there.
	fs.AddGoFlagSet(flag.CommandLine)
}

func main() {
	s := &settings{logs: logs.NewOptions(), gates: newGates()}
	s.addFlags(pflag.CommandLine)
	pflag.Parse()
	if err := run(ctrl.SetupSignalHandler(), s); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		klog.FlushAndExit(klog.ExitFlushTimeout, 1)
	}
}

// maxVerbosity is the highest at which client-go logs no bodies of requests and replies.
const maxVerbosity = 7

func limitVerbosity(options *logs.Options) (lowered bool) {
	levels := []*logsv1.VerbosityLevel{&options.Verbosity}
	for i := range options.VModule {
		levels = append(levels, &options.VModule[i].Verbosity)
	}
	for _, level := range levels {
		lowered = lowered || *level > maxVerbosity
		*level = min(*level, maxVerbosity)
	}
	return lowered
}

// run gives each provider a controller manager, and so a Lease, of its own. The first serves HTTP for all.
func run(ctx context.Context, s *settings) error {
	lowered := limitVerbosity(s.logs)
	if err := logsv1.ValidateAndApply(s.logs, nil); err != nil {
		return err
	}
	ctrl.SetLogger(klog.Background())
	if lowered {
		ctrl.Log.Info("Lowered the verbosity, because any higher would log Secrets", "verbosity", maxVerbosity)
	}

	names := slices.Compact(slices.Sorted(slices.Values(s.providers)))
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return providers[name].controllers == nil }) {
		return fmt.Errorf("--providers is %q; use bootstrap, infrastructure or both", s.providers)
	}
	if interval := s.controllers.VMCheckInterval; interval < 10*time.Second {
		return fmt.Errorf("--vm-check-interval is %v; use 10s or more", interval)
	}
	var managers []ctrl.Manager
	for i, name := range names {
		manager, err := newManager(s, name, i == 0)
		if err != nil {
			return err
		}
		managers = append(managers, manager)
		if err := providers[name].webhooks(managers[0]); err != nil {
			return err
		}
		if err := providers[name].controllers(ctx, manager, s); err != nil {
			return err
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, manager := range managers {
		group.Go(func() error { return manager.Start(ctx) })
	}
	return group.Wait()
}
