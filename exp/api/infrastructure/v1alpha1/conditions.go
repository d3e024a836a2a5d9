package v1alpha1

// ReachableCondition tells whether CAPW can log in to a WindowsHost and run PowerShell there.
const (
	ReachableCondition = "Reachable"

	ReachableReason            = "Reachable"
	ManualReason               = "Manual"
	KeyUnavailableReason       = "KeyUnavailable"
	UnreachableReason          = "Unreachable"
	HostKeyUntrustedReason     = "HostKeyUntrusted"
	HostKeyChangedReason       = "HostKeyChanged"
	AuthenticationFailedReason = "AuthenticationFailed"
	ConnectionLostReason       = "ConnectionLost"
	CommandFailedReason        = "CommandFailed"
)

// AvailableCondition tells whether a WindowsHost can be handed out. Without a claim it repeats a failure of Reachable.
const (
	AvailableCondition = "Available"

	AvailableReason   = "Available"
	ClaimedReason     = "Claimed"
	DirtyReason       = "Dirty"
	ResettingReason   = "Resetting"
	ResetFailedReason = "ResetFailed"

	NotAdministratorReason   = "NotAdministrator"
	UnsupportedReleaseReason = "UnsupportedRelease"
	AlreadyNodeReason        = "AlreadyNode"
	RuntimeInstalledReason   = "RuntimeInstalled"
	DiskFullReason           = "DiskFull"
)

// HostProvisionedCondition tells whether a WindowsHostMachine's host has started its bootstrap. It may also take the
// reasons of a WindowsHost.
const (
	HostProvisionedCondition = "HostProvisioned"

	NoHostAvailableReason  = "NoHostAvailable"
	WaitingForScriptReason = "WaitingForScript"
	HostLostReason         = "HostLost"
	SuccessorBlockedReason = "SuccessorBlocked"
	HostNotStoppedReason   = "HostNotStopped"
)

// HostStoppedAnnotation on a WindowsHostMachine is a person's word that its server runs no pods. The machine's deletion
// then waits for no reset.
const HostStoppedAnnotation = "infrastructure.cluster.x-k8s.io/capw-host-stopped"
