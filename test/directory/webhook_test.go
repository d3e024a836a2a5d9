package directory

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// crd has the fields and types of upstream's, so that the API server drops or refuses any other.
var crd = strings.NewReplacer("TEXT", "{type: string}", "OBJECT", "type: object, properties").Replace(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
 metadata: {name: gmsacredentialspecs.windows.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
 spec: {group: windows.k8s.io, scope: Cluster, names: {kind: GMSACredentialSpec, plural: gmsacredentialspecs},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {OBJECT: {credspec: {OBJECT: {
   CmsPlugins: {type: array, items: TEXT},
   DomainJoinConfig: {OBJECT: {DnsName: TEXT, DnsTreeName: TEXT, Guid: TEXT, MachineAccountName: TEXT, NetBiosName: TEXT, Sid: TEXT}},
   ActiveDirectoryConfig: {OBJECT: {
    GroupManagedServiceAccounts: {type: array, items: {OBJECT: {Name: TEXT, Scope: TEXT}}},
    HostAccountConfig: {OBJECT: {PluginGUID: TEXT, PluginInput: TEXT, PortableCcgVersion: TEXT}}}}}}}}}}]}}`)

// installWebhooks stands in for those of kubernetes-sigs/windows-gmsa. They fill a pod's spec in, and refuse nothing.
func (p *pool) installWebhooks(kinds ...string) (stop func()) {
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		var pod corev1.Pod
		if json.Unmarshal(request.Object.Raw, &pod) != nil || pod.Spec.SecurityContext.WindowsOptions == nil {
			return admission.Allowed("")
		}
		options, stored := pod.Spec.SecurityContext.WindowsOptions, &unstructured.Unstructured{Object: map[string]any{"apiVersion": "windows.k8s.io/v1", "kind": "GMSACredentialSpec"}}
		if err := p.Workload.Get(ctx, client.ObjectKey{Name: *options.GMSACredentialSpecName}, stored); err != nil {
			return admission.Denied(err.Error())
		}
		text, _ := json.Marshal(stored.Object["credspec"])
		options.GMSACredentialSpec = new(string(text))
		after, _ := json.Marshal(pod)
		return admission.PatchResponseFromRaw(request.Object.Raw, after)
	})})
	p.t.Cleanup(server.Close)
	ca, err := cert.EncodeCertificates(server.Certificate())
	p.Expect(err).NotTo(HaveOccurred())
	for _, kind := range kinds {
		p.apply(fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: gmsa}, webhooks: [{
 name: admission-webhook.windows-gmsa.sigs.k8s.io, clientConfig: {url: %q, caBundle: %s}, sideEffects: None, admissionReviewVersions: [v1],
 rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}],
 namespaceSelector: {matchExpressions: [
  {key: kubernetes.io/metadata.name, operator: NotIn, values: [gmsa-webhook]}, {key: windows.k8s.io/disabled, operator: NotIn, values: ["true"]}]}}]}`, kind, server.URL, base64.StdEncoding.EncodeToString(ca)))
	}
	return server.Close
}

func (p *pool) inWorkload(stdin string, args ...string) string {
	p.t.Helper()
	output, err := p.Workload.Kubectl(p.t.Context(), stdin, args...)
	p.Expect(err).NotTo(HaveOccurred())
	return output
}

func (p *pool) apply(manifests string) {
	p.t.Helper()
	p.inWorkload(manifests, "apply", "--validate=strict", "-f", "-")
}
