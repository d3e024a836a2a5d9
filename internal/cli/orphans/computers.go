package orphans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

func (o Orphan) isComputer() bool { return o.record != nil }

// computersIn returns the accounts in Active Directory that have outlived their Machines. It asks no directory.
func (s *Search) computersIn(ctx context.Context, namespace string) (found []Orphan, err error) {
	var (
		records  corev1.ConfigMapList
		configs  bootstrapv1.WindowsBootstrapConfigList
		machines clusterv1.MachineList
		clusters clusterv1.ClusterList
	)
	if err := s.Client.List(ctx, &records, client.InNamespace(namespace), client.HasLabels{directory.RecordLabel}); apierrors.IsForbidden(err) {
		s.Warn(fmt.Sprintf("computer accounts were not searched for: %v", err))
		return nil, nil
	} else if err != nil || len(records.Items) == 0 {
		return nil, err
	}
	for _, list := range []client.ObjectList{&configs, &machines, &clusters} {
		if err := s.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
	}
	for _, stored := range records.Items {
		record, cluster := directory.ReadRecord(&stored), stored.Labels[clusterv1.ClusterNameLabel]
		if record == nil {
			s.Warn(fmt.Sprintf("ConfigMap %s/%s is damaged, or from a later CAPW, so its computer account is left out", namespace, stored.Name))
			continue
		}
		isPaused := slices.ContainsFunc(clusters.Items, func(c clusterv1.Cluster) bool { return c.Name == cluster && ptr.Deref(c.Spec.Paused, false) })
		if isPaused || (!record.VMIsGone && isClaimed(record, configs.Items, machines.Items)) {
			continue
		}
		orphan := Orphan{record: &stored, Place: cloud.Place{Cloud: "directory", Identity: record.Directory.SecretRef.Name, Server: record.Directory.URL}, Resource: cloud.Resource{
			Kind: "computer", Name: strings.ToUpper(record.Name) + "." + record.Domain, Cluster: namespace + "/" + cluster, Machine: record.Machine, MachineID: record.ID,
		}}
		if !record.VMIsGone {
			orphan.Spared = "its VM was not seen to go"
		}
		found = append(found, orphan)
	}
	return found, nil
}

// isClaimed is also true for a Machine that has lost its config, whose node may be at work.
func isClaimed(record *directory.Record, configs []bootstrapv1.WindowsBootstrapConfig, machines []clusterv1.Machine) bool {
	if slices.ContainsFunc(configs, func(config bootstrapv1.WindowsBootstrapConfig) bool { return workload.ID(&config) == record.ID }) {
		return true
	}
	at := slices.IndexFunc(machines, func(machine clusterv1.Machine) bool { return machine.Name == record.Machine })
	return at >= 0 && !slices.ContainsFunc(configs, func(config bootstrapv1.WindowsBootstrapConfig) bool {
		return config.Name == machines[at].Spec.Bootstrap.ConfigRef.Name
	})
}

// retireComputers looks again at each, because a person may take long to answer.
func (s *Search) retireComputers(ctx context.Context, orphans []Orphan) error {
	var (
		dialer directory.Dialer
		errs   []error
	)
	still := map[string][]Orphan{}
	for _, orphan := range orphans {
		if !orphan.isComputer() {
			continue
		}
		namespace := orphan.record.Namespace
		if _, isKnown := still[namespace]; !isKnown {
			found, err := s.computersIn(ctx, namespace)
			if err != nil {
				return errors.Join(append(errs, err)...)
			}
			still[namespace] = found
		}
		at := slices.IndexFunc(still[namespace], func(other Orphan) bool { return other.record.UID == orphan.record.UID })
		if at < 0 {
			s.Warn(fmt.Sprintf("%v is left alone, because it is no longer an orphan of this management cluster", orphan))
			continue
		}
		stored := still[namespace][at].record
		record := directory.ReadRecord(stored)
		if err := dialer.Finish(ctx, s.Client, s.Client, stored, record); err != nil {
			errs = append(errs, fmt.Errorf("%v is left: %w", orphan, err))
		} else {
			s.Progress(fmt.Sprintf("%sd %v", record.OnDelete, orphan))
		}
	}
	return errors.Join(errs...)
}
