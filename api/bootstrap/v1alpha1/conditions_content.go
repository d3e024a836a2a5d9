package v1alpha1

// ContentUpToDateCondition tells whether the Secrets and ConfigMaps that the spec refers to still hold what went into
// the bootstrap data. It is no part of Ready, so an edit never has a health check replace a pool.
const (
	ContentUpToDateCondition = "ContentUpToDate"

	UpToDateReason = "UpToDate"
	OutdatedReason = "Outdated"
)
