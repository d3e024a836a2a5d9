package azure

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// IsNotFound is true only if Azure has looked.
func IsNotFound(err error) bool {
	response, ok := errors.AsType[*azcore.ResponseError](err)
	// A subscription that cannot be seen says nothing of what is in it.
	return ok && response.StatusCode == http.StatusNotFound && response.ErrorCode != "SubscriptionNotFound"
}

func isForbidden(err error) bool {
	response, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && response.StatusCode == http.StatusForbidden
}

// Explain keeps Azure's own code and message. The SDK's text also has the request and changing IDs.
func Explain(err error) error {
	if known, ok := errors.AsType[*cloud.Error](err); ok {
		return known
	}
	if login, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok {
		if login.RawResponse == nil {
			return cloud.Transient.Errorf("%w", err)
		}
		var body struct {
			Description string `json:"error_description"`
		}
		// Without a body, the status is all that is known.
		_ = runtime.UnmarshalAsJSON(login.RawResponse, &body)
		description, _, _ := strings.Cut(body.Description, "Trace ID")
		kind := cmp.Or(passing[login.RawResponse.StatusCode], cloud.CredentialsRejected)
		return cloud.WithRetryAfter(kind.Errorf("%s", cmp.Or(strings.TrimSpace(description), login.RawResponse.Status)), login.RawResponse.Header)
	}
	response, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	var body struct{ Error struct{ Message string } }
	_ = runtime.UnmarshalAsJSON(response.RawResponse, &body)
	return cloud.WithRetryAfter(refusal(response.StatusCode, response.ErrorCode, cmp.Or(body.Error.Message, response.RawResponse.Status)), response.RawResponse.Header)
}

// passing has the statuses after which the SDK would repeat a call. It does not export them.
var passing = map[int]cloud.ErrorKind{
	http.StatusTooManyRequests: cloud.Throttled, http.StatusRequestTimeout: cloud.Transient, http.StatusInternalServerError: cloud.Transient,
	http.StatusBadGateway: cloud.Transient, http.StatusServiceUnavailable: cloud.Transient, http.StatusGatewayTimeout: cloud.Transient,
}

func refusal(status int, code, message string) error {
	is := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(code, part) })
	}
	kind := cloud.Other
	switch {
	case passing[status] != "":
		kind = passing[status]
	case is("AnotherOperationInProgress", "RetryableError"):
		kind = cloud.Transient
	case status == http.StatusUnauthorized || is("Authoriz", "SubscriptionNotFound"):
		kind = cloud.CredentialsRejected
	case is("Quota", "LimitReached") || (is("OperationNotAllowed") && strings.Contains(strings.ToLower(message), "quota")):
		kind = cloud.QuotaExceeded
	case is("AllocationFailed", "Overconstrained", "SkuNotAvailable", "SubnetIsFull", "CapacityExceeded"):
		kind = cloud.NoCapacity
	case is("SpotPriceGreaterThanProvidedMaxPrice") || (is("OperationNotAllowed") && strings.Contains(strings.ToLower(message), "lower than the current spot price")):
		kind = cloud.NoCapacity
	case is("Image"):
		kind = cloud.ImageUnavailable
	case status == http.StatusBadRequest || is("ResourceGroupNotFound", "RequestDisallowedByPolicy"):
		kind = cloud.InvalidSpec
	}
	return kind.Errorf("%s: %s", code, message)
}

// Value is what a pointer points to, or zero. Azure's models leave every field optional.
func Value[T any](pointer *T) (zero T) {
	if pointer == nil {
		return zero
	}
	return *pointer
}

// IgnoreBusy passes over refusals that end by themselves. Azure holds a NIC for three minutes after its VM has failed.
func IgnoreBusy(err error) error {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok && (response.ErrorCode == "NicReservedForAnotherVm" || response.ErrorCode == "AnotherOperationInProgress") {
		return nil
	}
	return err
}

// Started drops the poller of an operation.
func Started[T any](_ T, err error) error { return err }
