package workload

import (
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const usernameIndex = "spec.username"

// CacheOptions selects and trims what is kept in memory of each workload cluster.
func CacheOptions() clustercache.CacheOptions {
	return clustercache.CacheOptions{
		DefaultTransform: trim,
		ByObject: map[client.Object]cache.ByObject{&corev1.ConfigMap{}: {
			Namespaces: map[string]cache.Config{namespace: {}},
			Label:      labels.SelectorFromSet(labels.Set{managedByLabel: managedByValue}),
		}},
		Indexes: []clustercache.CacheOptionsIndex{{
			Object: &certificatesv1.CertificateSigningRequest{}, Field: usernameIndex,
			ExtractValue: func(o client.Object) []string {
				return []string{o.(*certificatesv1.CertificateSigningRequest).Spec.Username}
			},
		}},
	}
}

func trim(object any) (any, error) {
	identity := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion}
	}
	switch o := object.(type) {
	case *corev1.Node:
		node := &corev1.Node{ObjectMeta: identity(o.ObjectMeta), Spec: corev1.NodeSpec{Taints: o.Spec.Taints}, Status: corev1.NodeStatus{Addresses: o.Status.Addresses}}
		node.Status.Conditions = append([]corev1.NodeCondition{{Type: corev1.NodeReady, Status: Readiness(o)}}, NoticeOf(o).trimmed()...)
		if value, isEdge := o.Labels[edgeWorkerLabel]; isEdge {
			node.Labels = map[string]string{edgeWorkerLabel: value}
		}
		return node, nil
	case *corev1.ConfigMap:
		report := o.Data[reportKey]
		if len(report) > maxReportBytes {
			report = "too long"
		}
		return &corev1.ConfigMap{ObjectMeta: identity(o.ObjectMeta), Data: map[string]string{reportKey: report}}, nil
	case *certificatesv1.CertificateSigningRequest:
		if o.ManagedFields = nil; !awaitsApproval(o) {
			return &certificatesv1.CertificateSigningRequest{
				ObjectMeta: identity(o.ObjectMeta), Spec: certificatesv1.CertificateSigningRequestSpec{Username: o.Spec.Username},
			}, nil
		}
	}
	return object, nil
}

// WatchedKinds are the kinds whose changes concern a Machine.
func WatchedKinds() []client.Object {
	return []client.Object{&corev1.ConfigMap{}, &corev1.Node{}, &certificatesv1.CertificateSigningRequest{}}
}

// Concerns tells which Machine must look at an object of a watched kind: the one with this ObjectName, or the one
// with this Node. Both are empty if there is nothing to do.
func Concerns(object client.Object) (objectName, nodeName string) {
	switch o := object.(type) {
	case *corev1.ConfigMap:
		return o.Name, ""
	case *corev1.Node:
		if slices.ContainsFunc(o.Spec.Taints, isStartupTaint) {
			return "", o.Name
		}
	case *certificatesv1.CertificateSigningRequest:
		if !awaitsApproval(o) {
			break
		}
		if name, ok := strings.CutPrefix(o.Spec.Username, serviceAccountPrefix); ok {
			return name, ""
		}
		if name, ok := strings.CutPrefix(o.Spec.Username, nodeUserPrefix); ok {
			return "", name
		}
	}
	return "", ""
}
