package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// WindowsMachineTemplate is the pattern from which each Machine of a pool gets its WindowsMachine.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api,shortName=wmt
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.ownerReferences[?(@.kind=="Cluster")].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WindowsMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec WindowsMachineTemplateSpec `json:"spec"`

	// status tells the cluster autoscaler what a node would be, so that it can scale from zero.
	// +optional
	Status WindowsMachineTemplateStatus `json:"status,omitempty,omitzero"`
}

// WindowsMachineTemplateStatus tells what a node would be.
type WindowsMachineTemplateStatus struct {
	// conditions are CapacityKnown and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// capacity has the processors, memory, disk and GPUs of one VM, and on EKS its addresses for pods.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// nodeLabels are the labels that a Node gets from its VM, if its Machine has no failure domain.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// nodeInfo is part of the Cluster API contract.
	// +optional
	NodeInfo NodeInfo `json:"nodeInfo,omitempty,omitzero"`
}

// NodeInfo is part of the Cluster API contract.
type NodeInfo struct {
	// architecture is always amd64.
	// +optional
	// +kubebuilder:validation:Enum=amd64
	Architecture string `json:"architecture,omitempty"`

	// operatingSystem is always windows.
	// +optional
	// +kubebuilder:validation:Enum=windows
	OperatingSystem string `json:"operatingSystem,omitempty"`
}

// GetConditions returns the status conditions.
func (t *WindowsMachineTemplate) GetConditions() []metav1.Condition { return t.Status.Conditions }

// SetConditions replaces the status conditions.
func (t *WindowsMachineTemplate) SetConditions(conditions []metav1.Condition) {
	t.Status.Conditions = conditions
}

// WindowsMachineTemplateSpec holds the template.
type WindowsMachineTemplateSpec struct {
	// template describes the objects to create.
	// +required
	Template WindowsMachineTemplateResource `json:"template"`
}

// WindowsMachineTemplateResource describes a WindowsMachine to create.
type WindowsMachineTemplateResource struct {
	// metadata holds labels and annotations for each created object.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec is the spec of each created object.
	// +required
	Spec WindowsMachineSpec `json:"spec"`
}

// WindowsMachineTemplateList is a list of WindowsMachineTemplates.
//
// +kubebuilder:object:root=true
type WindowsMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WindowsMachineTemplate `json:"items"`
}
