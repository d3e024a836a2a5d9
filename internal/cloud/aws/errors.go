package aws

import (
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// Code is AWS's own for an error, or empty.
func Code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// Explain keeps AWS's own code and message, and drops the request's ID, which would change a condition on every try.
func Explain(err error) error {
	if known, isKnown := errors.AsType[*cloud.Error](err); isKnown {
		return known
	} else if err == nil {
		return nil
	}
	explained := &cloud.Error{Kind: kindOf(err), Err: err}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		message, _, _ := strings.Cut(refusal.ErrorMessage(), " Encoded authorization failure message")
		explained.Err = errors.New(refusal.ErrorCode() + ": " + message)
	}
	if answered, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answered.Response != nil && answered.Response.Response != nil {
		return cloud.WithRetryAfter(explained, answered.Response.Header)
	}
	return explained
}

// kindOf asks the SDK last whether a call is worth repeating, since a shortage is a server's error too.
func kindOf(err error) cloud.ErrorKind {
	is := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(Code(err), part) })
	}
	switch {
	case retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool():
		return cloud.Throttled
	// Off EC2, the default chain ends in a time-out that will never pass.
	case strings.Contains(err.Error(), "no EC2 IMDS role found"):
		return cloud.CredentialsUnavailable
	case is("AuthFailure", "Unauthorized", "AccessDenied", "InvalidClientTokenId", "UnrecognizedClient", "Signature", "Expired", "OptInRequired", "Blocked"):
		return cloud.CredentialsRejected
	case is("LimitExceeded", "MaxSpotInstanceCountExceeded"):
		return cloud.QuotaExceeded
	case is("Insufficient", "SpotMaxPriceTooLow", "UnfulfillableCapacity", "ReservationCapacityExceeded"):
		return cloud.NoCapacity
	// A zone may list a type, and lack it for one market or account.
	case Code(err) == "Unsupported" && strings.Contains(err.Error(), "Availability Zone"):
		return cloud.NoCapacity
	case is("InvalidAMI", "ParameterNotFound"):
		return cloud.ImageUnavailable
	case is("Invalid", "Unsupported"):
		return cloud.InvalidSpec
	case retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool():
		return cloud.Transient
	default:
		return cloud.KindOf(err)
	}
}
