package v1alpha1

// StartupTaintKey keeps workloads off a Node until its bootstrap is done. The cluster autoscaler treats a Node with
// this prefix as still starting.
const StartupTaintKey = "startup-taint.cluster-autoscaler.kubernetes.io/capw"

// ConfigValidCondition tells whether the spec, and what it refers to, can be rendered.
const (
	ConfigValidCondition = "ConfigValid"

	ValidReason              = "Valid"
	InvalidReason            = "Invalid"
	ContentUnavailableReason = "ContentUnavailable"
	UnsupportedOwnerReason   = "UnsupportedOwner"
)

// ClusterPrerequisitesMetCondition tells whether the workload cluster can take a Windows node.
const (
	ClusterPrerequisitesMetCondition = "ClusterPrerequisitesMet"

	PrerequisitesMetReason    = "Met"
	PrerequisitesNotMetReason = "PrerequisitesNotMet"
	WaitingForClusterReason   = "WaitingForCluster"
	ClusterUnreachableReason  = "ClusterUnreachable"
	NotCheckedReason          = "NotChecked"
)

// DataSecretAvailableCondition tells whether the bootstrap data exists.
const (
	DataSecretAvailableCondition = "DataSecretAvailable"

	DataSecretAvailableReason    = "Available"
	DataSecretNotAvailableReason = "NotAvailable"
)

// NodeBootstrappedCondition tells how the script on the node is doing.
const (
	NodeBootstrappedCondition = "NodeBootstrapped"

	BootstrappedReason     = "Bootstrapped"
	WaitingForVMReason     = "WaitingForVM"
	WaitingForReportReason = "WaitingForReport"
	WaitingForNodeReason   = "WaitingForNode"
	StepRunningReason      = "StepRunning"
	RebootingReason        = "Rebooting"
	StepFailedReason       = "StepFailed"
	NodeNameInUseReason    = "NodeNameInUse"
	InvalidReportReason    = "InvalidReport"
	NeverReportedReason    = "NeverReported"
	DeadlineExceededReason = "DeadlineExceeded"
	TokenExpiredReason     = "TokenExpired"
)

// NodeHasBeenReadyCondition turns True when a bootstrapped Node is first Ready, and stays so, which keeps that time.
const (
	NodeHasBeenReadyCondition = "NodeHasBeenReady"

	NodeWasReadyReason = "WasReady"
)
