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

func (o Orphan) isComputer() bool { return o.computer != nil }

// markedAccounts are this management cluster's in one domain.
type markedAccounts struct {
	domain    string
	computers []directory.Computer
}

// SearchDirectory reads the accounts of Directory, for Namespaces and In. It comes before them: a Machine is there
// before its account is made, so it is seen if that is.
func (s *Search) SearchDirectory(ctx context.Context) error {
	if s.Directory == nil {
		return nil
	}
	management, err := directory.ManagementID(ctx, s.Client)
	if err != nil {
		return err
	}
	s.Progress("Searching directory " + s.Directory.URL)
	session, err := s.dialer.Open(ctx, *s.Directory)
	if err != nil {
		return err
	}
	defer session.Close()
	s.marked.domain = session.Domain
	s.marked.computers, err = session.Marked(management)
	return err
}

func (s *Search) records(ctx context.Context, namespace string) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := s.Client.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{directory.RecordLabel})
	if apierrors.IsForbidden(err) {
		s.Warn(fmt.Sprintf("the records of computer accounts were not read: %v", err))
		return nil, nil
	}
	// One that is being deleted is finished, or as good as lost.
	return slices.DeleteFunc(list.Items, func(stored corev1.Secret) bool { return !stored.DeletionTimestamp.IsZero() }), err
}

func (s *Search) namespacesOfComputers(ctx context.Context) (names []string, err error) {
	records, err := s.records(ctx, "")
	for _, stored := range records {
		names = append(names, stored.Namespace)
	}
	for _, computer := range s.marked.computers {
		names = append(names, computer.Namespace)
	}
	return names, err
}

// knownComputers returns a namespace's accounts, whether or not a Machine has them.
func (s *Search) knownComputers(ctx context.Context, namespace string) (known []Orphan, err error) {
	records, err := s.records(ctx, namespace)
	for _, stored := range records {
		if record := directory.ReadRecord(&stored); record != nil {
			known = append(known, s.orphanOf(record, &stored))
		} else {
			s.Warn(fmt.Sprintf("Secret %s/%s is damaged, or from a later CAPW, so only --url finds its computer account", namespace, stored.Name))
		}
	}
	for _, computer := range s.marked.computers {
		if computer.Namespace == namespace && !slices.ContainsFunc(known, func(o Orphan) bool { return o.MachineID == computer.ID }) {
			known = append(known, s.orphanOf(&directory.Record{Computer: computer, Domain: s.marked.domain}, nil))
		}
	}
	return known, err
}

func (s *Search) isInDirectory(record *directory.Record) bool {
	return s.Directory != nil && strings.EqualFold(record.Domain, s.marked.domain)
}

func (s *Search) orphanOf(record *directory.Record, stored *corev1.Secret) Orphan {
	orphan := Orphan{computer: record, stored: stored, Place: cloud.Place{Cloud: "directory", Identity: record.Directory.SecretRef.Name, Server: record.Directory.URL}, Resource: cloud.Resource{
		Kind: "computer", Name: strings.ToUpper(record.Name) + "." + record.Domain, Cluster: record.Namespace + "/" + record.Cluster, Machine: record.Machine, MachineID: record.ID,
	}}
	if s.isInDirectory(record) {
		orphan.Place.Identity, orphan.Place.Server = "", s.Directory.URL
	}
	if !record.VMIsGone {
		orphan.Spared = "its VM was not seen to go"
	}
	return orphan
}

// computersIn returns the accounts in Active Directory that have outlived their Machines. It asks no directory.
func (s *Search) computersIn(ctx context.Context, namespace string) ([]Orphan, error) {
	var (
		configs  bootstrapv1.WindowsBootstrapConfigList
		machines clusterv1.MachineList
		clusters clusterv1.ClusterList
	)
	known, err := s.knownComputers(ctx, namespace)
	if err != nil || len(known) == 0 {
		return nil, err
	}
	for _, list := range []client.ObjectList{&configs, &machines, &clusters} {
		if err := s.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(known, func(o Orphan) bool {
		isPaused := slices.ContainsFunc(clusters.Items, func(c clusterv1.Cluster) bool { return c.Name == o.computer.Cluster && ptr.Deref(c.Spec.Paused, false) })
		return isPaused || (!o.computer.VMIsGone && isClaimed(o.computer, configs.Items, machines.Items))
	}), nil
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
	if !slices.ContainsFunc(orphans, Orphan.isComputer) {
		return nil
	}
	if err := s.SearchDirectory(ctx); err != nil {
		return err
	}
	var errs []error
	still := map[string][]Orphan{}
	for _, orphan := range orphans {
		if !orphan.isComputer() {
			continue
		}
		namespace := orphan.computer.Namespace
		if _, isKnown := still[namespace]; !isKnown {
			found, err := s.computersIn(ctx, namespace)
			if err != nil {
				return errors.Join(append(errs, err)...)
			}
			still[namespace] = found
		}
		at := slices.IndexFunc(still[namespace], func(other Orphan) bool { return other.Resource == orphan.Resource })
		if at < 0 {
			s.Warn(fmt.Sprintf("%v is left alone, because it is no longer an orphan of this management cluster", orphan))
			continue
		}
		if err := s.retire(ctx, still[namespace][at]); err != nil {
			errs = append(errs, fmt.Errorf("%v is left: %w", orphan, err))
		} else {
			s.Progress(fmt.Sprintf("%sd %v", orphan.computer.OnDelete, orphan))
		}
	}
	return errors.Join(errs...)
}

func (s *Search) retire(ctx context.Context, orphan Orphan) error {
	if !s.isInDirectory(orphan.computer) {
		if err := s.dialer.Finish(ctx, s.Client, s.Client, orphan.stored, orphan.computer); err != nil {
			return fmt.Errorf("%w. For another domain controller or login, give --url, --username and --password-file", err)
		}
		return nil
	}
	session, err := s.dialer.Open(ctx, *s.Directory)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := session.Retire(orphan.computer.Computer); err != nil || orphan.stored == nil {
		return err
	}
	return client.IgnoreNotFound(s.Client.Delete(ctx, orphan.stored))
}
