package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// Error is a failure whose kind tells the user where to look. Any other error is the cloud's own trouble.
type Error struct {
	Kind ErrorKind
	// Field is the path of what is at fault, such as spec.aws.region, if that is one field. Err is the cause.
	Field string
	Err   error
	// Fix says what to do, in words that fit any VM. MachineFix takes its place for a VM that a WindowsMachine describes.
	Fix, MachineFix string
	// RetryAfter is how long the cloud asked its caller to wait, if it did.
	RetryAfter time.Duration
	// Spent says that the Machine's ID has no VM and never will. Only a new ID can get one.
	Spent bool
	// Refused says that the call of Provision that returned it has made nothing, and never will.
	Refused bool
	// TurnedDown says that the cloud has answered that it will not make this VM. Another size, zone or market may do.
	TurnedDown bool

	turn time.Duration
}

func (e *Error) Error() string {
	text := e.Err.Error()
	if e.Field != "" {
		text = e.Field + ": " + text
	}
	if fix := cmp.Or(e.MachineFix, e.Fix); fix != "" {
		text += "; " + fix
	}
	return text
}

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
	// Transient passes by itself: a 5xx, a time-out or a lost connection. It says nothing of the VM or the spec.
	Transient ErrorKind = infrav1.CloudUnavailableReason
	// Mismatch says that a Machine's provider ID names another VM than the rest of it does.
	Mismatch ErrorKind = infrav1.AnnotationDamagedReason
)

// Errorf makes an error of this kind.
func (k ErrorKind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Err: fmt.Errorf(format, args...)}
}

// At makes an error of this kind about a field. The fix follows with Advise.
func (k ErrorKind) At(field, format string, args ...any) *Error {
	return &Error{Kind: k, Field: field, Err: fmt.Errorf(format, args...)}
}

// Advise gives a new error its Fix.
func (e *Error) Advise(format string, args ...any) error {
	return e.AdviseEach(fmt.Sprintf(format, args...), "")
}

// AdviseEach gives a new error its Fix and its MachineFix.
func (e *Error) AdviseEach(fix, machineFix string) error {
	e.Fix, e.MachineFix = fix, machineFix
	return e
}

// KindOf returns an error's kind.
func KindOf(err error) ErrorKind {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	if isPassing(err) {
		return Transient
	}
	return Other
}

// isPassing knows a time-out and a lost connection. A name that does not resolve is mistyped.
func isPassing(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	_, isLost := errors.AsType[*net.OpError](err)
	timed, isTimed := errors.AsType[net.Error](err)
	return isLost || (isTimed && timed.Timeout()) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// IsSpent tells whether an error is Spent.
func IsSpent(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Spent
}

// IsRefused tells whether an error is Refused.
func IsRefused(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Refused
}

// TurnDown marks the cloud's answer to a request for a VM, if that is a refusal of what was asked for.
func TurnDown(err error) error {
	known, ok := errors.AsType[*Error](err)
	if !ok || (known.Kind != NoCapacity && known.Kind != QuotaExceeded && known.Kind != InvalidSpec) {
		return err
	}
	marked := *known
	marked.TurnedDown = true
	return &marked
}

// IsTurnedDown tells whether an error is TurnedDown.
func IsTurnedDown(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.TurnedDown
}

// RetryAfter returns how long the cloud asked its caller to wait, or zero.
func RetryAfter(err error) time.Duration {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.RetryAfter
	}
	return 0
}

// WithRetryAfter adds to an error what the header of its response asks for, in seconds or as a date.
func WithRetryAfter(err error, header http.Header) error {
	text, wait := header.Get("Retry-After"), time.Duration(0)
	if seconds, parseErr := strconv.ParseUint(text, 10, 16); parseErr == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, parseErr := http.ParseTime(text); parseErr == nil {
		wait = max(time.Until(date), 0)
	}
	return &Error{Kind: KindOf(err), Err: err, RetryAfter: wait}
}

// ErrManagerIdentity refuses a Machine that has no credentials of its own.
var ErrManagerIdentity = CredentialsUnavailable.Errorf(
	"spec.identityRef names no Secret with credentials, and the manager's own identity needs its flag --allow-manager-identity, " +
		"or for an identity object --lend-manager-identity, which does not cover an AWSClusterControllerIdentity that allows all namespaces; set one of them")
