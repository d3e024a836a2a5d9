package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WindowsBootstrapConfig describes how one Windows Server host becomes a Node.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api,shortName=wbc
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.progress.step`
// +kubebuilder:printcolumn:name="Paused",type=string,JSONPath=`.status.conditions[?(@.type=="Paused")].status`,priority=10
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WindowsBootstrapConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the node. An empty spec is valid: the rest is discovered from the cluster.
	// +optional
	Spec WindowsBootstrapConfigSpec `json:"spec,omitempty,omitzero"`

	// status tells how far the node has come.
	// +optional
	Status WindowsBootstrapConfigStatus `json:"status,omitempty,omitzero"`
}

// WindowsBootstrapConfigSpec describes a Windows node. Defaults are resolved when the bootstrap data is rendered and
// are never written back, so upgrading the provider rolls no Machine.
type WindowsBootstrapConfigSpec struct {
	// platform decides how the node learns its name and provider ID. Default: from the Machine's infrastructureRef.
	// +optional
	Platform Platform `json:"platform,omitempty"`

	// format is the envelope that the image's launch agent understands. Default: from the platform and machine kind.
	// +optional
	Format Format `json:"format,omitempty"`

	// distribution is the kind of Kubernetes cluster to join. Default: detected.
	// +optional
	Distribution Distribution `json:"distribution,omitempty"`

	// runtime configures the container runtime.
	// +optional
	Runtime Runtime `json:"runtime,omitempty,omitzero"`

	// network configures pod networking. Default: detected from the cluster.
	// +optional
	Network Network `json:"network,omitempty,omitzero"`

	// cluster states facts about the cluster. What is left out is discovered, never guessed.
	// +optional
	Cluster Cluster `json:"cluster,omitempty,omitzero"`

	// kubelet configures the kubelet and the Node that it registers.
	// +optional
	Kubelet Kubelet `json:"kubelet,omitempty,omitzero"`

	// proxy is an HTTP proxy for downloads, hooks and every service.
	// +optional
	Proxy Proxy `json:"proxy,omitempty,omitzero"`

	// trustedCAs are certificates in PEM that the host trusts, from before the first download.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	TrustedCAs []Content `json:"trustedCAs,omitempty"`

	// ssh turns on the OpenSSH server. An image that lacks it gets it from Windows Update.
	// +optional
	SSH SSH `json:"ssh,omitempty,omitzero"`

	// domain joins the host to Active Directory, as gMSA needs.
	// +optional
	Domain Domain `json:"domain,omitempty,omitzero"`

	// time sets the host's clock.
	// +optional
	Time Time `json:"time,omitempty,omitzero"`

	// logs bounds the logs of the script and of the programs that it runs.
	// +optional
	Logs Logs `json:"logs,omitempty,omitzero"`

	// health tests the node's pod network, and repairs it.
	// +optional
	Health Health `json:"health,omitempty,omitzero"`

	// interruptions says whether a cloud's notice has the node drained. Only for AWS and Azure.
	// +optional
	Interruptions Interruptions `json:"interruptions,omitempty,omitzero"`

	// addons are services that run beside the kubelet.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Addons []Addon `json:"addons,omitempty"`

	// files are written once, before the runtime starts.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	Files []File `json:"files,omitempty"`

	// preJoin hooks run once, in order, after the runtime and before the kubelet starts.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	PreJoin []PreJoinHook `json:"preJoin,omitempty"`

	// postJoin hooks run once, in order, after networking is up and before the Node takes workloads.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	PostJoin []Hook `json:"postJoin,omitempty"`

	// artifacts changes where programs are downloaded from.
	// +optional
	Artifacts Artifacts `json:"artifacts,omitempty,omitzero"`

	// deadlineSeconds is the time, from the VM's creation, after which an unfinished bootstrap loses its token.
	// It also bounds the script's waits for the cluster. Default: 3600.
	// At most 43200, the life that a token is sure to have left when the VM is created.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=43200
	DeadlineSeconds int32 `json:"deadlineSeconds,omitempty"`
}

// Platform is where a node runs.
//
// +kubebuilder:validation:Enum=aws;azure;vsphere;none
type Platform string

// The platforms.
const (
	PlatformAWS     Platform = "aws"
	PlatformAzure   Platform = "azure"
	PlatformVSphere Platform = "vsphere"
	PlatformNone    Platform = "none"
)

// Format is an envelope for bootstrap data.
//
// +kubebuilder:validation:Enum=ec2launch;cloudbase-init;powershell
type Format string

// The formats.
const (
	FormatEC2Launch     Format = "ec2launch"
	FormatCloudbaseInit Format = "cloudbase-init"
	FormatPowerShell    Format = "powershell"
)

// Distribution is a kind of Kubernetes cluster.
//
// +kubebuilder:validation:Enum=generic;eks;openshift
type Distribution string

// The distributions.
const (
	DistributionGeneric   Distribution = "generic"
	DistributionEKS       Distribution = "eks"
	DistributionOpenShift Distribution = "openshift"
)

// WindowsBootstrapConfigList is a list of WindowsBootstrapConfigs.
//
// +kubebuilder:object:root=true
type WindowsBootstrapConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WindowsBootstrapConfig `json:"items"`
}

// GetConditions returns the status conditions.
func (c *WindowsBootstrapConfig) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the status conditions.
func (c *WindowsBootstrapConfig) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}
