// Package autoscaler describes a pool's nodes in the annotations that the cluster autoscaler's provider clusterapi reads
// while the pool has none.
package autoscaler

import (
	"encoding/json"
	"maps"
)

const (
	// Prefix starts the autoscaler's annotations, the hints.
	Prefix = "capacity.cluster-autoscaler.kubernetes.io/"
	// MoreLabels and MoreTaints are a user's additions to the hints of those names, written in the same way.
	MoreLabels = "bootstrap.cluster.x-k8s.io/capw-autoscaler-labels"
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

// Without returns the annotations that are not CAPW's hints or their record.
func Without(annotations map[string]string) map[string]string {
	rest := map[string]string{}
	maps.Copy(rest, annotations)
	for name, value := range RecordIn(annotations).Hints {
		if rest[Prefix+name] == value {
			delete(rest, Prefix+name)
		}
	}
	delete(rest, recordAnnotation)
	return rest
}

// With returns the annotations with a record's hints in place of the earlier ones. One that the user has written stays.
func With(annotations map[string]string, record Record) (map[string]string, error) {
	all, written := Without(annotations), map[string]string{}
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
