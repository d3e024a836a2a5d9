package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// AttachedClusterFinalizer is on a WindowsAttachedCluster, and on its Secret, until its token is revoked.
const AttachedClusterFinalizer = "infrastructure.cluster.x-k8s.io/windowsattachedcluster"

// WindowsAttachedCluster stands for a cluster that Cluster API did not create. A Cluster names it as both
// infrastructureRef and controlPlaneRef, and the Secret named after the Cluster, ending in -kubeconfig, gives access.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api,shortName=wac
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Paused",type=string,JSONPath=`.status.conditions[?(@.type=="Paused")].status`,priority=10
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WindowsAttachedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the cluster.
	// +optional
	Spec WindowsAttachedClusterSpec `json:"spec,omitempty,omitzero"`

	// status is the result of the last probe.
	// +optional
	Status WindowsAttachedClusterStatus `json:"status,omitempty,omitzero"`
}

// WindowsAttachedClusterSpec describes an attached cluster.
type WindowsAttachedClusterSpec struct {
	// controlPlaneEndpoint is where nodes reach the API server. If unset, the controller fills it from the kubeconfig.
	// Cluster API copies it to the Cluster once, so it cannot change.
	// +optional
	// +kubebuilder:validation:XValidation:rule="(!has(oldSelf.host) || has(self.host) && self.host == oldSelf.host) && (!has(oldSelf.port) || has(self.port) && self.port == oldSelf.port)",message="it cannot change; correct spec.controlPlaneEndpoint of the Cluster, which is what nodes use"
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
}

// WindowsAttachedClusterStatus is the result of the last probe.
type WindowsAttachedClusterStatus struct {
	// conditions are Ready, Available, AccessGranted and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization is part of the Cluster API contract.
	// +optional
	Initialization ClusterInitialization `json:"initialization,omitempty,omitzero"`

	// externalManagedControlPlane is always true. Without it Cluster API neither drains nor deletes Nodes.
	// +optional
	ExternalManagedControlPlane *bool `json:"externalManagedControlPlane,omitempty"`

	// version of the API server.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`

	// tokenExpirationTime is when the token from capw attach ends. The controller replaces it long before that.
	// +optional
	TokenExpirationTime metav1.Time `json:"tokenExpirationTime,omitempty,omitzero"`

	// observedGeneration is the latest generation that the controller has handled.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// ClusterInitialization is part of the Cluster API contract. Both fields turn true on the first good probe.
type ClusterInitialization struct {
	// provisioned answers for the Cluster's infrastructureRef.
	// +optional
	Provisioned *bool `json:"provisioned,omitempty"`

	// controlPlaneInitialized answers for the Cluster's controlPlaneRef.
	// +optional
	ControlPlaneInitialized *bool `json:"controlPlaneInitialized,omitempty"`
}

// WindowsAttachedClusterList is a list of WindowsAttachedClusters.
//
// +kubebuilder:object:root=true
type WindowsAttachedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WindowsAttachedCluster `json:"items"`
}

// GetConditions returns the status conditions.
func (c *WindowsAttachedCluster) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the status conditions.
func (c *WindowsAttachedCluster) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}
