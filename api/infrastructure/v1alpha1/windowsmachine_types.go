package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// WindowsMachine is the Windows VM behind one Machine.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api,shortName=wm
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Internal-IP",type=string,JSONPath=`.status.addresses[?(@.type=="InternalIP")].address`
// +kubebuilder:printcolumn:name="Provider ID",type=string,JSONPath=`.spec.providerID`,priority=10
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.status.launched.size`,priority=10
// +kubebuilder:printcolumn:name="Market",type=string,JSONPath=`.status.launched.market`,priority=10
// +kubebuilder:printcolumn:name="Paused",type=string,JSONPath=`.status.conditions[?(@.type=="Paused")].status`,priority=10
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WindowsMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the VM.
	// +required
	Spec WindowsMachineSpec `json:"spec"`

	// status is what the cloud last said of the VM.
	// +optional
	Status WindowsMachineStatus `json:"status,omitempty,omitzero"`
}

// WindowsMachineSpec describes a VM.
//
// +kubebuilder:validation:XValidation:rule="[has(self.aws), has(self.azure), has(self.vsphere)].filter(given, given).size() == 1",message="describe the VM in exactly one of aws, azure and vsphere"
type WindowsMachineSpec struct {
	// providerID identifies the VM as the cloud provider does. The controller sets it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`

	// identityRef names the cloud credentials. Default: on AWS and Azure the manager's own, if its flag
	// --allow-manager-identity is set.
	// +optional
	IdentityRef IdentityReference `json:"identityRef,omitempty,omitzero"`

	// additionalTags go on all that is made for the VM. On vSphere each is a category and a tag in it, which must exist.
	// +optional
	// +kubebuilder:validation:MaxProperties=40
	AdditionalTags map[string]string `json:"additionalTags,omitempty"`

	// fallback says what else will do when AWS or Azure has no room or quota for the VM.
	// +optional
	Fallback *Fallback `json:"fallback,omitempty"`

	// aws describes an EC2 instance.
	// +optional
	AWS *AWSMachine `json:"aws,omitempty"`

	// azure describes an Azure VM.
	// +optional
	Azure *AzureMachine `json:"azure,omitempty"`

	// vsphere describes a VM on vSphere.
	// +optional
	VSphere *VSphereMachine `json:"vsphere,omitempty"`
}

// Fallback lists what else will do. Each size is tried in a zone before the next zone, and all on spot before any on demand.
//
// +kubebuilder:validation:MinProperties=1
type Fallback struct {
	// sizes are other instance types or VM sizes, best first. None may be smaller than the first, or have other GPUs.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=64
	Sizes []string `json:"sizes,omitempty"`

	// zones are other zones of the region, best first, for a Machine that has no failure domain.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:MaxLength=64
	Zones []string `json:"zones,omitempty"`

	// onDemand lets a spot VM be made at the full price when there is no spot capacity.
	// +optional
	OnDemand bool `json:"onDemand,omitempty"`
}

// The kinds of identity. All but the first are those of CAPA, CAPZ and CAPV.
const (
	SecretIdentity        = "Secret"
	AWSStaticIdentity     = "AWSClusterStaticIdentity"
	AWSRoleIdentity       = "AWSClusterRoleIdentity"
	AWSControllerIdentity = "AWSClusterControllerIdentity"
	AzureIdentity         = "AzureClusterIdentity"
	VSphereIdentity       = "VSphereClusterIdentity"
)

// IdentityReference names cloud credentials.
type IdentityReference struct {
	// kind is Secret for one in the same namespace, or that of an identity object that allows this namespace.
	// +required
	// +kubebuilder:validation:Enum=Secret;AWSClusterStaticIdentity;AWSClusterRoleIdentity;AWSClusterControllerIdentity;AzureClusterIdentity;VSphereClusterIdentity
	Kind string `json:"kind"`

	// name of the object. Each cloud's page lists its keys.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// namespace of an AzureClusterIdentity. Default: this one.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// IsObject is true of a reference to an identity object of CAPA, CAPZ or CAPV.
func (r IdentityReference) IsObject() bool { return r.Kind != "" && r.Kind != SecretIdentity }

// SecretName is empty unless the reference is to a Secret.
func (r IdentityReference) SecretName() string {
	if r.IsObject() {
		return ""
	}
	return r.Name
}

// WindowsMachineStatus is what the cloud last said of a VM.
type WindowsMachineStatus struct {
	// conditions are Ready, SpecValid, VMProvisioned and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization is part of the Cluster API contract.
	// +optional
	Initialization MachineInitialization `json:"initialization,omitempty,omitzero"`

	// addresses of the VM.
	// +optional
	Addresses clusterv1.MachineAddresses `json:"addresses,omitempty"`

	// failureDomain is the one that the VM is in.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	FailureDomain string `json:"failureDomain,omitempty"`

	// interruptible is true of a spot VM. Cluster API labels its Node.
	// +optional
	Interruptible bool `json:"interruptible,omitempty"`

	// launched is what the VM on AWS or Azure is. Until there is one, it is what is being tried.
	// +optional
	Launched Launched `json:"launched,omitempty,omitzero"`

	// observedGeneration is the latest generation that the controller has handled.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// Launched tells which of the spec's choices a VM is.
type Launched struct {
	// size is the instance type or VM size.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Size string `json:"size,omitempty"`

	// zone of the VM, if it has one.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Zone string `json:"zone,omitempty"`

	// market is Spot or OnDemand.
	// +optional
	// +kubebuilder:validation:Enum=Spot;OnDemand
	Market string `json:"market,omitempty"`

	// reason says why each better choice was passed over. It is empty for the first choice.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`
}

// MachineInitialization is part of the Cluster API contract.
type MachineInitialization struct {
	// provisioned is true once the VM has been started.
	// +optional
	Provisioned *bool `json:"provisioned,omitempty"`
}

// WindowsMachineList is a list of WindowsMachines.
//
// +kubebuilder:object:root=true
type WindowsMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WindowsMachine `json:"items"`
}

// GetConditions returns the status conditions.
func (m *WindowsMachine) GetConditions() []metav1.Condition { return m.Status.Conditions }

// SetConditions replaces the status conditions.
func (m *WindowsMachine) SetConditions(conditions []metav1.Condition) {
	m.Status.Conditions = conditions
}
