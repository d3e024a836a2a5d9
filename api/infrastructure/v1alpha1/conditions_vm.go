package v1alpha1

// Reasons of VMProvisionedCondition while a VM can be neither managed nor called gone. They hold a deletion.
const (
	AnnotationDamagedReason = "AnnotationDamaged"
	WrongAccountReason      = "WrongAccount"
	MovingReason            = "Moving"
)
