package directory

import (
	"errors"
	"fmt"

	"github.com/go-ldap/ldap/v3"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
)

// Refusal is an error that lasts until someone makes the fix that it names. Any other may pass by itself.
type Refusal struct {
	// IsNameInUse is true if an account that CAPW did not make for this Machine has the computer's name.
	IsNameInUse bool

	message string
}

func (r *Refusal) Error() string { return r.message }

func refused(format string, args ...any) *Refusal {
	return &Refusal{message: fmt.Sprintf(format, args...)}
}

// failure explains the error of a request, which may be nil.
func failure(err error, task, fix string) error {
	if err == nil {
		return nil
	}
	answer, ok := errors.AsType[*ldap.Error](err)
	if !ok || answer.ResultCode >= ldap.ErrorNetwork || ldap.IsErrorAnyOf(err, ldap.LDAPResultBusy, ldap.LDAPResultUnavailable, ldap.LDAPResultTimeLimitExceeded) {
		return fmt.Errorf("cannot %s: %s", task, said(err))
	}
	return refused("cannot %s: %s; %s", task, said(err), fix)
}

// said drops the line breaks and the zero byte that Active Directory's messages have.
func said(err error) string { return text.Cut(text.Flat(err.Error()), 400) }
