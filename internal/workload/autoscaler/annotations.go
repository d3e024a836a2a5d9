// Package autoscaler describes a pool's nodes in the annotations that the cluster autoscaler's provider clusterapi reads
// while the pool has none.
package autoscaler

import (
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// Prefix starts the autoscaler's annotations, the hints.
	Prefix = "capacity.cluster-autoscaler.kubernetes.io/"
	// MoreLabels is a user's additions to the hint for labels, written in the same way.
	MoreLabels = "bootstrap.cluster.x-k8s.io/capw-autoscaler-labels"
	// MoreTaints is the same for taints.
	MoreTaints = "bootstrap.cluster.x-k8s.io/capw-autoscaler-taints"
	// PodAddresses is what each Windows pod on EKS requests one of.
	PodAddresses = "vpc.amazonaws.com/PrivateIPv4Address"

	recordAnnotation = "bootstrap.cluster.x-k8s.io/capw-autoscaler-hints"
)

// Record is kept beside the hints.
type Record struct {
	// Hints are those that were last written, without their prefix, so that another value is known to be the user's.
	Hints map[string]string `json:"hints"`
	// Build is the Windows build that a node made from the machine template BuildOf has shown.
	Build   string `json:"build,omitempty"`
	BuildOf string `json:"buildOf,omitempty"`
}

// RecordIn returns an empty one if there is none or it is damaged. Any hints then count as the user's.
func RecordIn(annotations map[string]string) (record Record) {
	if json.Unmarshal([]byte(annotations[recordAnnotation]), &record) != nil {
		return Record{}
	}
	return record
}

// Without returns an object's annotations that are not CAPW's hints or their record.
func Without(o metav1.Object) map[string]string {
	rest := map[string]string{}
	maps.Copy(rest, o.GetAnnotations())
	for name, value := range RecordIn(rest).Hints {
		if rest[Prefix+name] == value && !isApplied(o, Prefix+name) {
			delete(rest, Prefix+name)
		}
	}
	delete(rest, recordAnnotation)
	return rest
}

// isApplied says that someone has applied an annotation at its present value, by kubectl apply or on the server. One that came
// with the record is from the output of kubectl get, and does not count.
func isApplied(o metav1.Object, name string) bool {
	var last struct {
		Metadata struct{ Annotations map[string]string }
	}
	if json.Unmarshal([]byte(o.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) == nil {
		if value, isSet := last.Metadata.Annotations[name]; isSet && value == o.GetAnnotations()[name] && last.Metadata.Annotations[recordAnnotation] == "" {
			return true
		}
	}
	for _, entry := range o.GetManagedFields() {
		var owned struct {
			Metadata struct {
				Annotations map[string]any `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		text, err := json.Marshal(entry.FieldsV1)
		if entry.Operation == metav1.ManagedFieldsOperationApply && err == nil && json.Unmarshal(text, &owned) == nil &&
			owned.Metadata.Annotations["f:"+name] != nil && owned.Metadata.Annotations["f:"+recordAnnotation] == nil {
			return true
		}
	}
	return false
}

// With returns an object's annotations with a record's hints in place of the earlier ones. One that the user has written stays.
func With(o metav1.Object, record Record) (map[string]string, error) {
	all, written := Without(o), RecordIn(o.GetAnnotations()).Hints
	// A hint that the user has applied at our value stays on record: a server-side apply that drops it leaves it in place.
	maps.DeleteFunc(written, func(name, value string) bool { return all[Prefix+name] != value })
	if written == nil {
		written = map[string]string{}
	}
	// These two mean something only together.
	hasUsersGPU := all[Prefix+"gpu-type"]+all[Prefix+"gpu-count"] != ""
	for name, value := range record.Hints {
		if _, isUsers := all[Prefix+name]; !isUsers && (!hasUsersGPU || (name != "gpu-type" && name != "gpu-count")) {
			all[Prefix+name], written[name] = value, value
		}
	}
	record.Hints = written
	text, err := json.Marshal(record)
	all[recordAnnotation] = string(text)
	return all, err
}
