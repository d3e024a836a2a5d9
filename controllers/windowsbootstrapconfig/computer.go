package windowsbootstrapconfig

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/hostname"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/sources"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload"
)

// +kubebuilder:rbac:groups="",resources=namespaces,resourceNames=kube-system,verbs=get

const (
	// computerPasswordKey is in the data Secret, so that a renewed token comes with the same payload.
	computerPasswordKey = "capw-computer-password"
	// retireLimit is how long a deletion waits for the directory.
	retireLimit = 3 * time.Second
)

// prepareComputer makes the node's account, if the spec has a directory, and returns its password.
func (s *scope) prepareComputer(ctx context.Context) (password string, err error) {
	if !settings.HasDirectory(&s.config.Spec) {
		return "", nil
	}
	// The cache has no Secret's data.
	var data corev1.Secret
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(s.config), &data); client.IgnoreNotFound(err) != nil {
		return "", err
	} else if earlier := data.Data[computerPasswordKey]; len(earlier) > 0 {
		return string(earlier), nil
	}

	domain := s.config.Spec.Domain
	access, err := directory.AccessOf(ctx, s.live, s.config.Namespace, domain.Name, domain.Directory)
	if missing, ok := errors.AsType[*field.Error](err); ok {
		return "", reconciler.Failed(bootstrapv1.ConfigValidCondition, bootstrapv1.ContentUnavailableReason, "%v", missing).RetryAfter(recheckAfter)
	} else if err != nil {
		return "", err
	}
	session, err := s.directories.Open(ctx, access)
	if err != nil {
		return "", blockedByDirectory(err)
	}
	defer session.Close()
	if err := session.CheckPlace(domain.OU, domain.Groups); err != nil {
		return "", blockedByDirectory(err)
	}
	computer, keep, err := s.recordComputer(ctx, access.CA)
	if err != nil {
		return "", err
	}
	// Any policy's demand for three kinds of characters is met.
	password = rand.Text() + "-" + strings.ToLower(rand.Text())
	return password, blockedByDirectory(session.Prepare(computer, domain.OU, domain.Groups, password, keep))
}

func blockedByDirectory(err error) error {
	const condition = bootstrapv1.DataSecretAvailableCondition
	refusal, isRefusal := errors.AsType[*directory.Refusal](err)
	switch {
	case err == nil || errors.As(err, new(managementError)):
		return err
	case !isRefusal:
		return reconciler.Waiting(condition, bootstrapv1.DirectoryUnreachableReason, "Waiting for the directory: %v", err).BackOff(recheckAfter/3, time.Minute)
	case refusal.IsNameInUse:
		return reconciler.Failed(condition, bootstrapv1.ComputerNameInUseReason, "%v", err).BackOff(recheckAfter, time.Minute)
	default:
		return reconciler.Failed(condition, bootstrapv1.DirectoryRefusedReason, "%v", err).BackOff(recheckAfter, time.Minute)
	}
}

func computerRecordKey(config client.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: config.GetNamespace(), Name: fmt.Sprintf("capw-computer-%.10x", sha256.Sum256([]byte(config.GetName()+"/"+workload.ID(config))))}
}

// recordComputer stores what retiring the account takes, before that exists. Keep adds the account's GUID.
func (s *scope) recordComputer(ctx context.Context, ca []byte) (_ directory.Computer, keep func(guid []byte) error, err error) {
	id, domain := workload.ID(s.config), s.config.Spec.Domain
	management, err := directory.ManagementID(ctx, s.live)
	if err != nil {
		return directory.Computer{}, nil, err
	}
	record := &directory.Record{Domain: domain.Name, Directory: domain.Directory, CA: string(ca), Computer: directory.Computer{
		Name: hostname.For(s.machine.Name), Mark: directory.Mark{
			Namespace: s.machine.Namespace, Machine: s.machine.Name, Cluster: s.cluster.Name, ID: id, Management: management,
			OnDelete: cmp.Or(domain.OnDelete, bootstrapv1.AccountDelete),
		},
	}}
	// A move would change the ID otherwise.
	if s.config.Annotations[workload.IDAnnotation] != id {
		metav1.SetMetaDataAnnotation(&s.config.ObjectMeta, workload.IDAnnotation, id)
		if err := s.Save(ctx); err != nil {
			return record.Computer, nil, err
		}
	}
	stored := &corev1.Secret{}
	if err := s.live.Get(ctx, computerRecordKey(s.config), stored); client.IgnoreNotFound(err) != nil {
		return record.Computer, nil, err
	}
	// The spec can be corrected until there is data, and the account is where the earlier one put it.
	if earlier := directory.ReadRecord(stored); earlier != nil {
		record.GUID = earlier.GUID
	}
	if record.OnDelete == bootstrapv1.AccountKeep {
		if stored.Name != "" {
			err = client.IgnoreNotFound(s.client.Delete(ctx, stored))
		}
		return record.Computer, func([]byte) error { return nil }, err
	}
	keep = func(guid []byte) error {
		record.GUID = guid
		if err := s.storeComputer(ctx, stored, record); err != nil {
			return managementError{err}
		}
		return nil
	}
	return record.Computer, keep, keep(record.GUID)
}

func (s *scope) storeComputer(ctx context.Context, stored *corev1.Secret, record *directory.Record) error {
	if err := record.Store(stored); err != nil {
		return err
	} else if stored.Name != "" {
		return s.client.Update(ctx, stored)
	}
	// Its labels get it cached, filtered and moved.
	stored.Labels = map[string]string{directory.RecordLabel: "", clusterv1.ClusterNameLabel: record.Cluster, clusterctlv1.ClusterctlMoveLabel: ""}
	if filter, ok := s.config.Labels[clusterv1.WatchLabel]; ok {
		stored.Labels[clusterv1.WatchLabel] = filter
	}
	stored.Namespace, stored.Name, stored.Finalizers = s.config.Namespace, computerRecordKey(s.config).Name, []string{computerFinalizer}
	return s.client.Create(ctx, stored)
}

// retireComputer tries the directory now, since the record and the login may go with the config. The sweeper goes on from there.
func (s *scope) retireComputer(ctx context.Context) error {
	// Without its Machine, nothing tells whether the VM still runs. That is for capw orphans.
	if s.machine == nil || !vmIsGone(s.machine) || s.config.Annotations[workload.IDAnnotation] == "" || s.config.Spec.Domain.Name == "" {
		return nil
	}
	var stored corev1.Secret
	if err := s.live.Get(ctx, computerRecordKey(s.config), &stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	record := directory.ReadRecord(&stored)
	if record == nil {
		return nil
	}
	// The record is from before the spec was corrected.
	if s.config.Spec.Domain.OnDelete == bootstrapv1.AccountKeep {
		return client.IgnoreNotFound(s.client.Delete(ctx, &stored))
	}
	record.VMIsGone = true
	if err := s.storeComputer(ctx, &stored, record); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, retireLimit)
	defer cancel()
	if err := s.directories.Finish(brief, s.live, s.client, &stored, record); err != nil {
		note := fmt.Sprintf("The computer account %s is retired when the directory allows; Secret %s stands for it, and if that goes, capw orphans --url finds it: %v", record.Name, stored.Name, err)
		ctrl.LoggerFrom(ctx).Info(note)
		if s.cluster != nil {
			reconciler.Warn(s.recorder, s.cluster, "CleanUpPostponed", action, note)
		}
	}
	return nil
}

// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=windowsbootstrapconfigtemplates,verbs=list

// checkLoginStays refuses a config that would give its node the password of another config's directory user.
func (s *scope) checkLoginStays(ctx context.Context) error {
	for path, source := range sources.Of(&s.config.Spec, field.NewPath("spec")) {
		if hasData(s.config) || source.Secret.Name == "" || source != (bootstrapv1.SecretReference{Name: source.Secret.Name}).Password() {
			continue
		}
		if user, err := s.directoryUserOf(ctx, source.Secret.Name); err != nil {
			return err
		} else if user != "" {
			return invalid("%s: Secret %s has the directory user of %s, whose password must reach no node; use another user and Secret",
				path, source.Secret.Name, user).BackOff(recheckAfter, time.Minute)
		}
	}
	return nil
}

// directoryUserOf names a config or a template whose directory has that Secret. An empty pool has only a template.
func (s *scope) directoryUserOf(ctx context.Context, secret string) (string, error) {
	var configs bootstrapv1.WindowsBootstrapConfigList
	if err := s.client.List(ctx, &configs, client.InNamespace(s.config.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return "", err
	}
	for _, config := range configs.Items {
		if config.Spec.Domain.Directory.SecretRef.Name == secret {
			return "config " + config.Name, nil
		}
	}
	var templates bootstrapv1.WindowsBootstrapConfigTemplateList
	err := s.live.List(ctx, &templates, client.InNamespace(s.config.Namespace))
	for _, template := range templates.Items {
		if template.Spec.Template.Spec.Domain.Directory.SecretRef.Name == secret {
			return "template " + template.Name, nil
		}
	}
	return "", err
}
