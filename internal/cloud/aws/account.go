package aws

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/memo"
)

type accountKey struct{ region, keyID, secret, session, role, externalID string }

// account is what the Machines with the same credentials and region share.
type account struct {
	ec2   *ec2.Client
	ssm   *ssm.Client
	sts   *sts.Client
	known memo.Map[string, any]
	// id is the account's, once an instance of it has been seen.
	id atomic.Pointer[string]
	// starting holds the IDs of Machines from their launch until their provider ID is stored. After a restart,
	// ClientToken stands in.
	starting sync.Map
}

func (d *Driver) account(ctx context.Context, machine *cloud.Machine) (*account, error) {
	text := func(key string) string { return strings.TrimSpace(string(machine.Credentials[key])) }
	key := accountKey{machine.Spec.AWS.Region, text("AccessKeyID"), text("SecretAccessKey"), text("SessionToken"), text("RoleARN"), text("ExternalID")}
	// A Secret that is empty, or has misspelt keys, must not lead to the manager's identity.
	if (key.keyID == "") != (key.secret == "") || (machine.Spec.IdentityRef.Name != "" && key.keyID+key.role == "") {
		return nil, cloud.CredentialsUnavailable.Errorf("the identity's Secret needs the keys AccessKeyID and SecretAccessKey, or RoleARN, or all three")
	}
	if key.keyID == "" && !d.AllowManagerIdentity {
		return nil, cloud.ErrManagerIdentity
	}
	return d.accounts.Get(key, 12*time.Hour, func() (*account, error) { return d.connect(ctx, key) })
}

func (d *Driver) connect(ctx context.Context, key accountKey) (*account, error) {
	settings := aws.Config{Credentials: credentials.NewStaticCredentialsProvider(key.keyID, key.secret, key.session)}
	if key.keyID == "" {
		var err error
		if settings, err = config.LoadDefaultConfig(ctx, config.WithRegion(key.region)); err != nil {
			return nil, cloud.CredentialsUnavailable.Errorf("the manager's identity: %w", err)
		}
	}
	// The controller repeats calls, without holding a worker meanwhile.
	settings.Region, settings.RetryMaxAttempts, settings.HTTPClient = key.region, 1, awshttp.NewBuildableClient().WithTimeout(30*time.Second)
	if d.Endpoint != "" {
		settings.BaseEndpoint = &d.Endpoint
	}
	if key.role != "" {
		settings.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), key.role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID = "capw", optional(key.externalID)
		}))
	}
	settings.APIOptions = append(settings.APIOptions, limitAndExplain())
	return &account{ec2: ec2.NewFromConfig(settings), ssm: ssm.NewFromConfig(settings), sts: sts.NewFromConfig(settings)}, nil
}

// limitAndExplain keeps to EC2's documented request buckets, and gives each error its kind.
func limitAndExplain() func(*middleware.Stack) error {
	// EC2's bucket for launches holds 5. One is kept back, or a call that overtook another would be refused.
	launches, writes, reads := cloud.NewBucket("aws", 2, 4), cloud.NewBucket("aws", 5, 50), cloud.NewBucket("aws", 20, 100)
	around := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (out middleware.InitializeOutput, metadata middleware.Metadata, err error) {
		operation, bucket := middleware.GetOperationName(ctx), writes
		if operation == "RunInstances" {
			bucket = launches
		} else if strings.HasPrefix(operation, "Describe") || strings.HasPrefix(operation, "Get") {
			bucket = reads
		}
		if err = bucket.Take(ctx); err != nil {
			return out, metadata, err
		}
		out, metadata, err = next.HandleInitialize(ctx, in)
		cloud.CountCall("aws", operation, explain(err))
		return out, metadata, err
	}
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("capw", around), middleware.After)
	}
}

func code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// explain keeps AWS's own code and message, and drops the request's ID, which would change a condition on every try.
func explain(err error) error {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if known, isKnown := errors.AsType[*cloud.Error](err); isKnown {
		return known
	} else if !ok {
		return err
	}
	kind, code := cloud.Other, refusal.ErrorCode()
	is := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(code, part) })
	}
	switch {
	case is("RequestLimitExceeded", "Throttl"):
		kind = cloud.Throttled
	case is("AuthFailure", "Unauthorized", "AccessDenied", "InvalidClientTokenId", "UnrecognizedClient", "Signature", "Expired", "OptInRequired", "Blocked"):
		kind = cloud.CredentialsRejected
	case is("LimitExceeded", "MaxSpotInstanceCountExceeded"):
		kind = cloud.QuotaExceeded
	case is("Insufficient", "SpotMaxPriceTooLow", "UnfulfillableCapacity"):
		kind = cloud.NoCapacity
	case is("InvalidAMI", "ParameterNotFound"):
		kind = cloud.ImageUnavailable
	case is("Invalid", "Unsupported"):
		kind = cloud.InvalidSpec
	}
	message, _, _ := strings.Cut(refusal.ErrorMessage(), " Encoded authorization failure message")
	return kind.Errorf("%s: %s", code, message)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
