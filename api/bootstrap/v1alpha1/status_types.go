package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WindowsBootstrapConfigStatus tells how far a node has come.
type WindowsBootstrapConfigStatus struct {
	// conditions are Ready, ConfigValid, ClusterPrerequisitesMet, DataSecretAvailable, NodeBootstrapped,
	// NodeHasBeenReady, ContentUpToDate and Paused, and PodNetworkReady for a node that requires the probe.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization is part of the Cluster API contract.
	// +optional
	Initialization Initialization `json:"initialization,omitempty,omitzero"`

	// dataSecretName names the Secret that holds the bootstrap data.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	DataSecretName string `json:"dataSecretName,omitempty"`

	// apiServer is the address that the bootstrap data sends the node to.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	APIServer string `json:"apiServer,omitempty"`

	// token is present while the Machine's bootstrap token has not been revoked.
	// +optional
	Token *TokenStatus `json:"token,omitempty"`

	// deadline is when an unfinished bootstrap loses its token. It is set once the VM exists.
	// +optional
	Deadline metav1.Time `json:"deadline,omitempty,omitzero"`

	// progress is the node's latest report.
	// +optional
	Progress Progress `json:"progress,omitempty,omitzero"`

	// observedGeneration is the latest generation that the controller has handled.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// Initialization is part of the Cluster API contract.
type Initialization struct {
	// dataSecretCreated is true once the bootstrap data exists.
	// +optional
	DataSecretCreated *bool `json:"dataSecretCreated,omitempty"`
}

// TokenStatus is the life of a bootstrap token.
type TokenStatus struct {
	// issueTime is when the token was minted.
	// +required
	IssueTime metav1.Time `json:"issueTime"`

	// expirationTime is the end of life that the workload cluster granted.
	// +required
	ExpirationTime metav1.Time `json:"expirationTime"`
}

// Progress is a node's report.
type Progress struct {
	// step is the step that the node is in, or the last one once it is done.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Step string `json:"step,omitempty"`

	// state of the bootstrap.
	// +optional
	State ProgressState `json:"state,omitempty"`

	// message says why the step failed.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// logTail is the end of the node's log when the step failed.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	LogTail string `json:"logTail,omitempty"`

	// steps are the finished steps, in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Steps []StepTime `json:"steps,omitempty"`
}

// ProgressState is the state of a bootstrap.
//
// +kubebuilder:validation:Enum=Running;Rebooting;Failed;Done
type ProgressState string

// The states of a bootstrap.
const (
	ProgressRunning   ProgressState = "Running"
	ProgressRebooting ProgressState = "Rebooting"
	ProgressFailed    ProgressState = "Failed"
	ProgressDone      ProgressState = "Done"
)

// StepTime is how long a finished step took.
type StepTime struct {
	// name of the step.
	// +required
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`

	// seconds that the step took.
	// +required
	// +kubebuilder:validation:Minimum=0
	Seconds int32 `json:"seconds"`
}
