package workload

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
)

// checkAttachedAccount asks a server that lists some rules in every namespace, and allows nothing else.
func checkAttachedAccount(t *testing.T, rules []rbacv1.PolicyRule) error {
	t.Helper()
	var listed authorizationv1.SelfSubjectRulesReview
	for _, rule := range rules {
		listed.Status.ResourceRules = append(listed.Status.ResourceRules,
			authorizationv1.ResourceRule{Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames})
		if rule.NonResourceURLs != nil {
			listed.Status.NonResourceRules = append(listed.Status.NonResourceRules, authorizationv1.NonResourceRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var answer any = authorizationv1.SelfSubjectAccessReview{}
		if w.Header().Set("Content-Type", "application/json"); strings.HasSuffix(r.URL.Path, "rulesreviews") {
			answer = listed
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	defer server.Close()
	claims := tokenClaims{RegisteredClaims: jwt.RegisteredClaims{Subject: serviceAccountPrefix + accessName}, FilledInto: accessName}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("key"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return CheckRights(t.Context(), &rest.Config{Host: server.URL, BearerToken: token})
}

func TestAnAttachmentWhoseNodesCanSendNoLogsIsNamed(t *testing.T) {
	g, earlier := NewWithT(t), slices.Concat(clusterRights(), namespaceRights())
	err := checkAttachedAccount(t, earlier)
	g.Expect(err).To(MatchError("the Cluster's kubeconfig may not patch secrets in kube-system, without which nodes send no logs; run capw attach again"))
	missing, _ := errors.AsType[MissingRightsError](err)
	g.Expect(missing.StopsMachines).To(BeFalse())
	g.Expect(checkAttachedAccount(t, append(earlier, snapshotRights()...))).To(Succeed())
}
