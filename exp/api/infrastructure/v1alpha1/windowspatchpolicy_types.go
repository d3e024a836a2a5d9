package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WindowsPatchPolicy moves one pool to each new image, after a canary has proved it. It needs the feature gate
// PatchPolicies.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api,shortName=wpp
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.status.machineDeploymentName`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.status.currentImage.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.next`,priority=10
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WindowsPatchPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says which pool is patched, when and how.
	// +required
	Spec WindowsPatchPolicySpec `json:"spec"`

	// status says what the policy is doing, and what comes next.
	// +optional
	Status WindowsPatchPolicyStatus `json:"status,omitempty,omitzero"`
}

// WindowsPatchPolicySpec says which pool is patched, when and how.
//
// +kubebuilder:validation:XValidation:rule="has(self.machineDeploymentName) != has(self.topology)",message="name the pool in exactly one of machineDeploymentName and topology"
type WindowsPatchPolicySpec struct {
	// machineDeploymentName names the pool, which is in the same namespace.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	MachineDeploymentName string `json:"machineDeploymentName,omitempty"`

	// topology names a pool of a Cluster with a ClusterClass, whose MachineDeployment has a generated name.
	// +optional
	Topology TopologyPool `json:"topology,omitempty,omitzero"`

	// approval is Automatic to try each new image unasked. With Manual, approvedImage or capw patch start must ask for
	// it. Default: Manual.
	// +optional
	Approval Approval `json:"approval,omitempty"`

	// approvedImage is the name or ID of the image to move to, with Manual approval.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ApprovedImage string `json:"approvedImage,omitempty"`

	// minImageAgeDays is how long an image must have been published before it is tried. Default: 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=365
	MinImageAgeDays int32 `json:"minImageAgeDays,omitempty"`

	// windows are the times at which a patch may start and replace Machines. A rollback waits for none. Default: any time.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Windows []MaintenanceWindow `json:"windows,omitempty"`

	// canary describes the Machines that try an image beside the pool.
	// +optional
	Canary Canary `json:"canary,omitempty,omitzero"`

	// onFailure is Halt to leave the Machines of a rejected image for you to look at. Default: RollBack.
	// +optional
	OnFailure FailureAction `json:"onFailure,omitempty"`
}

// TopologyPool is an entry of a Cluster's spec.topology.workers.machineDeployments.
type TopologyPool struct {
	// clusterName names the Cluster, which is in the same namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName"`

	// name of the entry in its spec.topology.workers.machineDeployments.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
}

// Approval says who decides that an image is tried.
//
// +kubebuilder:validation:Enum=Automatic;Manual
type Approval string

// The kinds of approval.
const (
	AutomaticApproval Approval = "Automatic"
	ManualApproval    Approval = "Manual"
)

// FailureAction says what follows a rejection.
//
// +kubebuilder:validation:Enum=RollBack;Halt
type FailureAction string

// The actions.
const (
	RollBackOnFailure FailureAction = "RollBack"
	HaltOnFailure     FailureAction = "Halt"
)

// MaintenanceWindow is a time that comes again each week.
type MaintenanceWindow struct {
	// days on which the window opens. Default: every day.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=7
	// +kubebuilder:validation:items:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
	Days []string `json:"days,omitempty"`

	// start is the local time at which it opens, such as "02:00". If summer time skips that, it opens when the clocks
	// change. If the time comes twice, it opens at the first.
	// +required
	// +kubebuilder:validation:MaxLength=16
	Start string `json:"start"`

	// hours for which it stays open, whatever the clocks do meanwhile.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=168
	Hours int32 `json:"hours"`

	// timeZone is a name of the IANA database, such as Europe/Berlin. Default: UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// Canary describes the Machines that try an image beside the pool.
type Canary struct {
	// machines is their number. Default: 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	Machines int32 `json:"machines,omitempty"`

	// soakSeconds is how long they must all work without a break. Default: 1800.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=604800
	SoakSeconds *int32 `json:"soakSeconds,omitempty"`
}

// WindowsPatchPolicyStatus says what a policy is doing, and what comes next.
type WindowsPatchPolicyStatus struct {
	// conditions are Ready and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// machineDeploymentName is the pool that was found.
	// +optional
	MachineDeploymentName string `json:"machineDeploymentName,omitempty"`

	// phase of the patch.
	// +optional
	Phase PatchPhase `json:"phase,omitempty"`

	// message says what the policy is doing.
	// +optional
	Message string `json:"message,omitempty"`

	// next says what comes next.
	// +optional
	Next string `json:"next,omitempty"`

	// nextTime is when, if that depends on the clock.
	// +optional
	NextTime metav1.Time `json:"nextTime,omitempty,omitzero"`

	// currentImage is the last good one, which the pool's new Machines get.
	// +optional
	CurrentImage PatchImage `json:"currentImage,omitempty,omitzero"`

	// previousImage is the one that capw patch rollback goes back to.
	// +optional
	PreviousImage PatchImage `json:"previousImage,omitempty,omitzero"`

	// candidateImage is the one that the canary is trying.
	// +optional
	CandidateImage PatchImage `json:"candidateImage,omitempty,omitzero"`

	// newestImage is the newest that the cloud has of the pool's kind.
	// +optional
	NewestImage PatchImage `json:"newestImage,omitempty,omitzero"`

	// rejectedImages are the last 24 that were rejected, oldest first.
	// +optional
	// +listType=atomic
	RejectedImages []PatchResult `json:"rejectedImages,omitempty"`

	// lastResult is how the last patch ended. It is empty while one is on its way.
	// +optional
	LastResult PatchResult `json:"lastResult,omitempty,omitzero"`

	// lastRequest answers the last command of capw patch.
	// +optional
	LastRequest PatchAnswer `json:"lastRequest,omitempty,omitzero"`
}

// PatchPhase is how far a patch has come.
//
// +kubebuilder:validation:Enum=Idle;Canary;Soaking;Rolling;RollingBack;Halted
type PatchPhase string

// The phases.
const (
	PatchIdle        PatchPhase = "Idle"
	PatchCanary      PatchPhase = "Canary"
	PatchSoaking     PatchPhase = "Soaking"
	PatchRolling     PatchPhase = "Rolling"
	PatchRollingBack PatchPhase = "RollingBack"
	PatchHalted      PatchPhase = "Halted"
)

// PatchImage is one version of an image.
type PatchImage struct {
	// id is the AMI's ID, the Azure URN or resource ID, or the vSphere template's instance UUID.
	// +required
	ID string `json:"id"`

	// name is for people.
	// +required
	Name string `json:"name"`

	// published is when it was made, if the cloud tells.
	// +optional
	Published metav1.Time `json:"published,omitempty,omitzero"`
}

// PatchResult is what became of an image.
type PatchResult struct {
	// image that was tried.
	// +required
	Image PatchImage `json:"image"`

	// outcome is Abandoned if the image was withdrawn, or the pool asked for another kind.
	// +required
	Outcome PatchOutcome `json:"outcome"`

	// cause of a rejection or an abandonment.
	// +optional
	Cause string `json:"cause,omitempty"`

	// time of the outcome.
	// +required
	Time metav1.Time `json:"time"`
}

// PatchOutcome is how a patch ended.
//
// +kubebuilder:validation:Enum=Patched;Rejected;Abandoned
type PatchOutcome string

// The outcomes.
const (
	ImagePatched   PatchOutcome = "Patched"
	ImageRejected  PatchOutcome = "Rejected"
	ImageAbandoned PatchOutcome = "Abandoned"
)

// PatchAnswer answers a command of capw patch.
type PatchAnswer struct {
	// id of the command.
	// +required
	ID string `json:"id"`

	// reason is set if the command changed nothing: UpToDate, Rejected or Refused.
	// +optional
	Reason string `json:"reason,omitempty"`

	// message goes with the reason.
	// +optional
	Message string `json:"message,omitempty"`
}

// The reasons of a PatchAnswer.
const (
	AnswerUpToDate = "UpToDate"
	AnswerRejected = "Rejected"
	AnswerRefused  = "Refused"
)

// The reasons for which a WindowsPatchPolicy's condition Ready is False, beside those of a cloud's failures.
const (
	PolicyInvalidReason = "Invalid"
	PoolNotFoundReason  = "PoolNotFound"
	PoolTakenReason     = "PoolTaken"
	FixedImageReason    = "FixedImage"
	DrainTimeoutReason  = "DrainTimeout"
	RecordDamagedReason = "RecordDamaged"
	PatchHaltedReason   = "Halted"
)

// WindowsPatchPolicyList is a list of WindowsPatchPolicies.
//
// +kubebuilder:object:root=true
type WindowsPatchPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WindowsPatchPolicy `json:"items"`
}

// GetConditions returns the status conditions.
func (p *WindowsPatchPolicy) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions replaces the status conditions.
func (p *WindowsPatchPolicy) SetConditions(conditions []metav1.Condition) {
	p.Status.Conditions = conditions
}
