package azure

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/memo"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

// accountKey has the type of an AzureClusterIdentity, if the credentials are one's.
type accountKey struct{ environment, subscription, tenant, client, secret, certificate, identityType string }

// account is what the Machines with the same credentials and subscription share.
type account struct {
	Compute *armcompute.ClientFactory
	Network *armnetwork.ClientFactory
	// computeIn reaches a gallery in another subscription.
	computeIn func(subscription string) (*armcompute.ClientFactory, error)
	known     memo.Map[string, any]
}

var environments = map[string]azcloud.Configuration{
	"": azcloud.AzurePublic, "AzurePublicCloud": azcloud.AzurePublic, "AzureChinaCloud": azcloud.AzureChina, "AzureUSGovernmentCloud": azcloud.AzureGovernment,
}

func (d *Driver) account(machine *cloud.Machine) (*account, error) {
	text := func(key string) string { return strings.TrimSpace(string(machine.Credentials[key])) }
	spec := machine.Spec.Azure
	key := accountKey{spec.Environment, spec.SubscriptionID, text("tenantID"), text("clientID"), text("clientSecret"), "", ""}
	if machine.Spec.IdentityRef.IsObject() {
		key.certificate, key.identityType = string(machine.Credentials["clientCertificate"]), text("type")
	}
	if (machine.Spec.IdentityRef.Name != "" && key.client == "") || (key.secret != "" && key.tenant == "") {
		return nil, cloud.CredentialsUnavailable.At("", "the credentials are not complete").AdviseEach("give tenantID, clientID and clientSecret",
			"the identity's Secret needs the keys tenantID, clientID and clientSecret, or clientID alone for one of the manager's identities")
	}
	if key.secret+key.certificate == "" && !d.MayUseManagerIdentity(machine) {
		return nil, cloud.ErrManagerIdentity
	}
	return d.accounts.Get(key, 12*time.Hour, func() (*account, error) { return d.connect(key) })
}

func (d *Driver) connect(key accountKey) (*account, error) {
	environment, known := environments[key.environment]
	if !known {
		return nil, cloud.InvalidSpec.At("spec.azure.environment", "%q is not known", key.environment).Advise("use AzurePublicCloud, AzureChinaCloud or AzureUSGovernmentCloud")
	}
	if d.Endpoint != "" {
		manager := azcloud.ServiceConfiguration{Endpoint: d.Endpoint, Audience: environment.Services[azcloud.ResourceManager].Audience}
		environment = azcloud.Configuration{ActiveDirectoryAuthorityHost: d.Endpoint, Services: map[azcloud.ServiceName]azcloud.ServiceConfiguration{azcloud.ResourceManager: manager}}
	}
	// The controller repeats calls, without holding a worker meanwhile.
	options := azcore.ClientOptions{Cloud: environment, Transport: d.Transport, Retry: policy.RetryOptions{MaxRetries: -1, TryTimeout: 30 * time.Second}}
	credential, err := d.credential(key, options)
	if err != nil {
		return nil, cloud.CredentialsUnavailable.Errorf("%w", err)
	}

	// These are the refill rates of Resource Manager's buckets.
	options.PerCallPolicies = []policy.Policy{&limiter{reads: cloud.NewBucket("azure", 25, 250), writes: cloud.NewBucket("azure", 10, 200)}}
	if isSovereign(key.environment) {
		options.PerCallPolicies = append(options.PerCallPolicies, olderVersions{})
	}
	armOptions := &arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true}
	a := &account{computeIn: func(subscription string) (*armcompute.ClientFactory, error) {
		return armcompute.NewClientFactory(subscription, credential, armOptions)
	}}
	var computeErr, networkErr error
	a.Compute, computeErr = a.computeIn(key.subscription)
	a.Network, networkErr = armnetwork.NewClientFactory(key.subscription, credential, armOptions)
	return a, errors.Join(computeErr, networkErr)
}

func (d *Driver) credential(key accountKey, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	switch overridden := d.Endpoint != ""; {
	case key.secret != "":
		return azidentity.NewClientSecretCredential(key.tenant, key.client, key.secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: overridden})
	case key.certificate != "":
		chain, private, err := azidentity.ParseCertificates([]byte(key.certificate), nil)
		if err != nil {
			return nil, fmt.Errorf("the identity's Secret needs a certificate and its key, in PEM or PKCS#12 without a password: %w", err)
		}
		return azidentity.NewClientCertificateCredential(key.tenant, key.client, chain, private,
			&azidentity.ClientCertificateCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: overridden})
	case key.identityType == "WorkloadIdentity" || (key.identityType == "" && os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != ""):
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, DisableInstanceDiscovery: overridden, ClientID: key.client, TenantID: key.tenant,
		})
	default:
		managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if client := cmp.Or(key.client, os.Getenv("AZURE_CLIENT_ID")); client != "" {
			managed.ID = azidentity.ClientID(client)
		}
		return azidentity.NewManagedIdentityCredential(managed)
	}
}

type limiter struct{ reads, writes *cloud.Bucket }

func (l *limiter) Do(request *policy.Request) (*http.Response, error) {
	ctx, bucket := request.Raw().Context(), l.writes
	if request.Raw().Method == http.MethodGet || strings.HasSuffix(request.Raw().URL.Path, "/retrieveBootDiagnosticsData") {
		bucket = l.reads
	}
	if err := bucket.Take(ctx); err != nil {
		return nil, err
	}
	response, err := request.Next()
	result := err
	if err == nil && response.StatusCode >= http.StatusBadRequest && (response.StatusCode != http.StatusNotFound || request.Raw().Method == http.MethodPut) {
		result = runtime.NewResponseError(response)
	}
	operation, _ := ctx.Value(runtime.CtxAPINameKey{}).(string)
	result = Explain(result)
	if cloud.CountCall("azure", operation, result); bucket == l.writes {
		cloud.LogWrite(ctx, "azure", operation, request.Raw().URL.Path, result)
	}
	return response, err
}
