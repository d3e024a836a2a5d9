package v1alpha1

// Interruptions says what is done when AWS or Azure gives notice that it will end or restart a node's VM.
type Interruptions struct {
	// spot is for the notice that a spot VM is taken back. Default: Drain.
	// +optional
	Spot InterruptionPolicy `json:"spot,omitempty"`

	// maintenance is for the notice of a retirement, a restart or a move to another host. Default: Drain.
	// +optional
	Maintenance InterruptionPolicy `json:"maintenance,omitempty"`
}

// InterruptionPolicy says whether a notice has the node drained.
//
// +kubebuilder:validation:Enum=Drain;Ignore
type InterruptionPolicy string

// The policies.
const (
	InterruptionDrain  InterruptionPolicy = "Drain"
	InterruptionIgnore InterruptionPolicy = "Ignore"
)

// InterruptionCondition is True while a cloud's notice holds. The node writes it on its Node, with the time in the
// message, and the manager on the Machine, with what it does about it.
const (
	InterruptionCondition = "WindowsInterruption"

	// SpotReason and RetirementReason end the VM. After MaintenanceReason it runs again.
	SpotReason        = "Spot"
	RetirementReason  = "Retirement"
	MaintenanceReason = "Maintenance"
)
