package v1alpha1

// Directory is a domain controller at which the manager keeps the nodes' computer accounts.
type Directory struct {
	// url of one writable domain controller, such as ldaps://dc1.corp.example.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	URL string `json:"url"`

	// ca is the authority, in PEM, that has signed the domain controller's certificate. Default: the public ones.
	// +optional
	CA Content `json:"ca,omitempty,omitzero"`

	// secretRef holds a user who may create computers in the unit, and write the members of the groups. It never
	// leaves the management cluster.
	// +required
	SecretRef SecretReference `json:"secretRef,omitempty,omitzero"`
}

// AccountPolicy is what becomes of a computer account when its VM is gone.
//
// +kubebuilder:validation:Enum=Delete;Disable;Keep
type AccountPolicy string

// The policies.
const (
	AccountDelete  AccountPolicy = "Delete"
	AccountDisable AccountPolicy = "Disable"
	AccountKeep    AccountPolicy = "Keep"
)

// Reasons of DataSecretAvailableCondition while a computer account cannot be made.
const (
	DirectoryUnreachableReason = "DirectoryUnreachable"
	DirectoryRefusedReason     = "DirectoryRefused"
	ComputerNameInUseReason    = "ComputerNameInUse"
)
