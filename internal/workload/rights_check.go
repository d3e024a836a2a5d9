package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// MissingRightsError names each right that a kubeconfig lacks.
type MissingRightsError struct {
	// StopsMachines is false if only checks, logs or edge sites need the rights.
	StopsMachines bool

	rights []string
	fix    string
}

func (e MissingRightsError) Error() string {
	return "the Cluster's kubeconfig may not " + strings.Join(e.rights, ", ") + "; " + e.fix
}

// CheckRights returns a MissingRightsError unless the credentials may do all that Cluster API and CAPW need. The account
// of capw attach must also have the rights that others can do without.
func CheckRights(ctx context.Context, config *rest.Config) error {
	config = rest.CopyConfig(config)
	config.QPS = -1
	clients, err := connect(config)
	if err != nil {
		return err
	}
	reviews := clients.AuthorizationV1()
	// No Role is in this namespace, so what holds there holds everywhere.
	everywhere, err := heldRights(ctx, reviews, "capw-no-such-namespace")
	if err != nil {
		return err
	}
	local, err := heldRights(ctx, reviews, namespace)
	if err != nil {
		return err
	}
	missing := MissingRightsError{fix: "grant that, or for an attached cluster run capw attach again"}
	var optional, forLogs []rbacv1.PolicyRule
	if ReadAccessToken(config.BearerToken) != nil {
		optional, forLogs, missing.fix = factRights(), snapshotRights(), "run capw attach again"
		// Only --edge gives this one.
		if isEdge, _ := validation.Covers(everywhere, []rbacv1.PolicyRule{allow("patch", "", "pods/status")}); isEdge {
			optional, missing.fix = append(optional, edgeRights()...), "run capw attach again, with --edge"
		}
	}
	ofMachines, machinesErr := deniedRights(ctx, reviews, "", everywhere, machineRights())
	ofNamespace, namespaceErr := deniedRights(ctx, reviews, namespace, local, namespaceRights())
	others, othersErr := deniedRights(ctx, reviews, "", everywhere, optional)
	ofLogs, logsErr := deniedRights(ctx, reviews, namespace, local, forLogs)
	if len(ofLogs) > 0 {
		ofLogs[len(ofLogs)-1] += ", without which nodes send no logs"
	}
	missing.rights, missing.StopsMachines = slices.Concat(ofMachines, ofNamespace, others, ofLogs), len(ofMachines)+len(ofNamespace) > 0
	if err := cmp.Or(machinesErr, namespaceErr, othersErr, logsErr); err != nil || len(missing.rights) == 0 {
		return err
	}
	return missing
}

func heldRights(ctx context.Context, reviews authorization.AuthorizationV1Interface, in string) ([]rbacv1.PolicyRule, error) {
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: in}}
	review, err := reviews.SelfSubjectRulesReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("asking for the kubeconfig's rights: %w", err)
	}
	var held []rbacv1.PolicyRule
	for _, rule := range review.Status.ResourceRules {
		held = append(held, rbacv1.PolicyRule{Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames})
	}
	for _, rule := range review.Status.NonResourceRules {
		held = append(held, rbacv1.PolicyRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
	}
	return held, nil
}

// deniedRights asks about each right that the list lacks, since an authorizer other than RBAC lists none of its own.
func deniedRights(ctx context.Context, reviews authorization.AuthorizationV1Interface, in string, held, wanted []rbacv1.PolicyRule) ([]string, error) {
	var denied []string
	_, unlisted := validation.Covers(held, wanted)
	for _, right := range unlisted {
		question, words := ask(right, in)
		answer, err := reviews.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{Spec: question}, metav1.CreateOptions{})
		if err != nil {
			return nil, fmt.Errorf("asking whether the kubeconfig may %s: %w", words, err)
		}
		if !answer.Status.Allowed && !slices.Contains(denied, words) {
			denied = append(denied, words)
		}
	}
	return denied, nil
}

// ask takes a rule with one verb and one subject.
func ask(right rbacv1.PolicyRule, in string) (question authorizationv1.SelfSubjectAccessReviewSpec, words string) {
	verb := right.Verbs[0]
	if len(right.NonResourceURLs) > 0 {
		question.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: verb, Path: right.NonResourceURLs[0]}
		return question, verb + " " + right.NonResourceURLs[0]
	}
	resource, part, _ := strings.Cut(right.Resources[0], "/")
	name := strings.Join(right.ResourceNames, "")
	question.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace: in, Verb: verb, Group: right.APIGroups[0], Resource: resource, Subresource: part, Name: name,
	}
	if words = strings.TrimSpace(verb + " " + right.Resources[0] + " " + name); in != "" {
		words += " in " + in
	}
	return question, words
}
