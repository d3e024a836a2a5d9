package cloud

import (
	"errors"
	"fmt"
	"time"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// Error is a failure whose kind tells the user where to look. Any other error is the cloud's own trouble.
type Error struct {
	Kind ErrorKind
	Err  error

	turn time.Duration
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// ErrorKind is also the reason of the condition that shows the error.
type ErrorKind string

// The kinds of error.
const (
	InvalidSpec            ErrorKind = infrav1.InvalidReason
	CredentialsUnavailable ErrorKind = infrav1.CredentialsUnavailableReason
	CredentialsRejected    ErrorKind = infrav1.CredentialsRejectedReason
	ImageUnavailable       ErrorKind = infrav1.ImageUnavailableReason
	QuotaExceeded          ErrorKind = infrav1.QuotaExceededReason
	NoCapacity             ErrorKind = infrav1.NoCapacityReason
	Throttled              ErrorKind = infrav1.ThrottledReason
	WrongAccount           ErrorKind = infrav1.WrongAccountReason
	Other                  ErrorKind = infrav1.CloudErrorReason
	// Mismatch says that a Machine's provider ID names another VM than the rest of it does.
	Mismatch ErrorKind = infrav1.AnnotationDamagedReason
)

// Errorf makes an error of this kind.
func (k ErrorKind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Err: fmt.Errorf(format, args...)}
}

// KindOf returns an error's kind.
func KindOf(err error) ErrorKind {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	return Other
}

// ErrManagerIdentity refuses a Machine that has no credentials of its own.
var ErrManagerIdentity = CredentialsUnavailable.Errorf(
	"spec.identityRef names no Secret with credentials, and the manager's own identity needs its flag --allow-manager-identity; set either")
