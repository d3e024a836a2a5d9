package identity

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
)

const keys = `data: {AccessKeyID: YQ==, SecretAccessKey: Yg==, RoleARN: Yw==, clientSecret: ZA==, username: ZQ==, password: Zg==}`

// clusterWith has the namespace team, and a Secret for each provider. Its objects lack only their apiVersion.
func clusterWith(g Gomega, objects ...string) client.Client {
	version := schema.GroupVersion{Group: infrav1.GroupVersion.Group, Version: "v1beta2"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{version})
	for _, kind := range kinds {
		mapper.Add(version.WithKind(kind), meta.RESTScopeRoot)
	}
	builder := fake.NewClientBuilder().WithRESTMapper(mapper)
	for _, namespace := range []string{"capa-system", "capv-system", "team"} {
		objects = append(objects, `{apiVersion: v1, kind: Secret, metadata: {name: keys, uid: `+namespace+`, namespace: `+namespace+`}, `+keys+`}`)
	}
	for _, text := range append(objects, `{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {tier: gold}}}`) {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": version.String()}}
		g.Expect(yaml.Unmarshal([]byte(text), &object.Object)).To(Succeed())
		builder.WithObjects(object)
	}
	return builder.Build()
}

func identityOf(kind, name, spec string) string {
	namespace := map[string]string{infrav1.AzureIdentity: "team"}[kind]
	return `{kind: ` + kind + `, metadata: {name: ` + name + `, uid: ` + name + `, namespace: "` + namespace + `"}, status: {ready: true}, spec: {` + spec + `}}`
}

func read(t *testing.T, kind string, objects ...string) (*Identity, error) {
	t.Helper()
	c := clusterWith(NewWithT(t), objects...)
	return Read(t.Context(), c, c, "team", infrav1.IdentityReference{Kind: kind, Name: "a"})
}

const (
	open      = "allowedNamespaces: {}, "
	principal = "type: ServicePrincipal, tenantID: t, clientID: c, clientSecret: {name: keys, namespace: team}"
)

func TestEachProvidersRuleForNamespaces(t *testing.T) {
	for allowed, want := range map[string][3]bool{
		"null": {false, false, false},
		"{}":   {true, true, true},
		"{selector: {matchLabels: {tier: gold}}}":   {true, true, true},
		"{selector: {matchLabels: {tier: silver}}}": {false, false, false},
		"{selector: {}}":                {true, false, true},
		"{selector: {matchLabels: {}}}": {false, false, true},
		// CAPV's schema has no list, so the API server leaves {}.
		"{list: [team]}":  {true, true, true},
		"{list: [other]}": {false, false, true},
		"{list: []}":      {false, false, true},
		"{list: [other], selector: {matchLabels: {tier: gold}}}": {true, true, true},
	} {
		for i, kind := range []string{infrav1.AWSStaticIdentity, infrav1.AzureIdentity, infrav1.VSphereIdentity} {
			found, err := read(t, kind, identityOf(kind, "a", "secretRef: keys, secretName: keys, "+principal+", allowedNamespaces: "+allowed))
			if g := NewWithT(t); want[i] {
				g.Expect(err).NotTo(HaveOccurred(), kind+allowed)
				g.Expect(found.Credentials).To(And(Not(BeEmpty()), Not(HaveKey("RoleARN"))))
			} else {
				g.Expect(err).To(MatchError(ContainSubstring("does not allow the namespace team")), kind+allowed)
				g.Expect(found.Credentials).To(BeEmpty())
			}
		}
	}
}

func role(name, source string) string {
	return identityOf(infrav1.AWSRoleIdentity, name, open+"roleARN: "+name+", sourceIdentityRef: "+source)
}

func TestRolesAreAssumedFromTheirSource(t *testing.T) {
	g := NewWithT(t)
	found, err := read(t, infrav1.AWSRoleIdentity, role("a", "{kind: AWSClusterRoleIdentity, name: b}"), role("b", "{kind: AWSClusterStaticIdentity, name: c}"),
		identityOf(infrav1.AWSStaticIdentity, "c", open+"secretRef: keys"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(found.Roles).To(Equal([]cloud.Role{{ARN: "b"}, {ARN: "a"}}))
	g.Expect(found.Credentials).To(HaveKeyWithValue("AccessKeyID", []byte("a")))
}

func TestAnUnusableIdentitySaysWhy(t *testing.T) {
	const aws, azure = infrav1.AWSRoleIdentity, infrav1.AzureIdentity
	for want, c := range map[string][]string{
		"a does not exist":   {aws},
		"break the circle":   {aws, role("a", "{kind: AWSClusterRoleIdentity, name: a}")},
		"c does not allow":   {aws, role("a", "{kind: AWSClusterStaticIdentity, name: c}"), identityOf(infrav1.AWSStaticIdentity, "c", "secretRef: keys")},
		"CAPA does not take": {aws, role("a", "{kind: Secret, name: keys}")},
		"capa-system/absent": {infrav1.AWSStaticIdentity, identityOf(infrav1.AWSStaticIdentity, "a", open+"secretRef: absent")},
		"a file in CAPZ's":   {azure, identityOf(azure, "a", open+"type: ServicePrincipalCertificate, certPath: /a")},
		"lacks the name":     {azure, identityOf(azure, "a", open+"type: ServicePrincipal")},
	} {
		_, err := read(t, c[0], c[1:]...)
		NewWithT(t).Expect(err).To(And(MatchError(ContainSubstring(want)), WithTransform(cloud.KindOf, Equal(cloud.CredentialsUnavailable))))
	}
}

func TestAnIdentityAndItsSecretStayUntilTheLastNamespaceLetsGo(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	c := clusterWith(g, identityOf(infrav1.AWSStaticIdentity, "a", "allowedNamespaces: {list: [team, other]}, secretRef: keys"))
	guard, needed := Guard{Client: c, Live: c}, []infrav1.IdentityReference{{Kind: infrav1.AWSStaticIdentity, Name: "a"}}
	for _, namespace := range []string{"team", "other", "stranger"} {
		g.Expect(guard.Keep(ctx, namespace, needed)).To(Succeed())
	}
	g.Expect(guard.Holders(ctx)).To(ConsistOf("team", "other"))
	held, err := guard.list(ctx)
	g.Expect(held, err).To(HaveLen(2))
	for i := range held {
		g.Expect(held[i].GetLabels()).NotTo(HaveKey(moveLabel), "others use it")
		g.Expect(c.Delete(ctx, &held[i])).To(Succeed())
	}
	g.Expect(guard.Keep(ctx, "other", nil)).To(Succeed())
	g.Expect(guard.Keep(ctx, "team", needed)).To(Succeed())
	g.Expect(Read(ctx, c, c, "team", needed[0])).To(HaveField("Credentials", HaveKey("AccessKeyID")))
	g.Expect(guard.Keep(ctx, "team", nil)).To(Succeed())
	g.Expect(guard.list(ctx)).To(BeEmpty())
}

func TestOnlyANamespacesOwnIdentityIsMarkedToMove(t *testing.T) {
	for allowed, moves := range map[string]bool{"{list: [team]}": true, "{list: [team, other]}": false, "{}": false} {
		g := NewWithT(t)
		c := clusterWith(g, identityOf(infrav1.AzureIdentity, "a", principal+", allowedNamespaces: "+allowed))
		g.Expect(Guard{Client: c, Live: c}.Hold(t.Context(), "team", infrav1.IdentityReference{Kind: infrav1.AzureIdentity, Name: "a"})).To(HaveLen(2))
		var secret corev1.Secret
		g.Expect(c.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: "keys"}, &secret)).To(Succeed())
		_, isMarked := secret.Labels[moveLabel]
		g.Expect(isMarked).To(Equal(moves), allowed)
	}
}

func TestOurMoveLabelGoesWhenOthersAreAllowedOrNoMachineIsLeft(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	c := clusterWith(g, identityOf(infrav1.AzureIdentity, "a", principal+", allowedNamespaces: {list: [team]}"))
	guard, needed := Guard{Client: c, Live: c}, []infrav1.IdentityReference{{Kind: infrav1.AzureIdentity, Name: "a"}}
	labelsWith := func(allowed string, needed []infrav1.IdentityReference) map[string]string {
		found, err := Read(ctx, c, c, "team", infrav1.IdentityReference{Kind: infrav1.AzureIdentity, Name: "a"})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(c.Patch(ctx, found.objects[0], client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"allowedNamespaces": {"list": `+allowed+`}}}`)))).To(Succeed())
		g.Expect(guard.Keep(ctx, "team", needed)).To(Succeed())
		var secret corev1.Secret
		g.Expect(c.Get(ctx, client.ObjectKey{Namespace: "team", Name: "keys"}, &secret)).To(Succeed())
		return secret.Labels
	}
	g.Expect(labelsWith(`["team"]`, needed)).To(HaveKey(moveLabel))
	g.Expect(labelsWith(`["team", "other"]`, needed)).NotTo(HaveKey(moveLabel))
	g.Expect(labelsWith(`["team"]`, needed)).To(HaveKey(moveLabel))
	g.Expect(labelsWith(`["team"]`, nil)).To(BeEmpty())

	theirs := &corev1.Secret{}
	theirs.Labels = map[string]string{moveLabel: ""}
	mark(theirs, false)
	g.Expect(theirs.Labels).To(HaveKey(moveLabel))
}

func TestAStaticIdentityOwnsItsSecretSoThatAMoveCopiesBoth(t *testing.T) {
	g := NewWithT(t)
	c := clusterWith(g, role("a", "{kind: AWSClusterStaticIdentity, name: c}"), identityOf(infrav1.AWSStaticIdentity, "c", open+"secretRef: keys"))
	g.Expect(Guard{Client: c, Live: c}.Hold(t.Context(), "team", infrav1.IdentityReference{Kind: infrav1.AWSRoleIdentity, Name: "a"})).To(HaveLen(3))
	var secret corev1.Secret
	g.Expect(c.Get(t.Context(), client.ObjectKey{Namespace: "capa-system", Name: "keys"}, &secret)).To(Succeed())
	g.Expect(secret.OwnerReferences).To(ConsistOf(And(HaveField("Kind", infrav1.AWSStaticIdentity), HaveField("Name", "c"))))
}

func TestTheIdentityThatCAPAMakesUnaskedLendsNothingByItself(t *testing.T) {
	g, lending := NewWithT(t), cloud.Settings{LendManagerIdentity: true}
	for allowed, mayUse := range map[string]bool{"{}": false, "{selector: {}}": false, "{list: [team]}": true, "{selector: {matchLabels: {tier: gold}}}": true} {
		found, err := read(t, infrav1.AWSControllerIdentity, identityOf(infrav1.AWSControllerIdentity, "a", "allowedNamespaces: "+allowed))
		g.Expect(lending.MayUseManagerIdentity(&cloud.Machine{MayBorrow: found.MayBorrow}), err).To(Equal(mayUse), allowed)
	}
	g.Expect(read(t, infrav1.AWSRoleIdentity, role("a", "{kind: AWSClusterControllerIdentity, name: default}"), identityOf(infrav1.AWSControllerIdentity, "default", open))).
		To(HaveField("MayBorrow", true))
}
