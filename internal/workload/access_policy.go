package workload

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// ownObjectsOnly says what RBAC cannot, since each Machine's objects have a name of their own. Without it the account
// could mint a token for any controller in kube-system, or hand its rights to an account that outlives its token.
func ownObjectsOnly() admissionv1.ValidatingAdmissionPolicySpec {
	writes := func(group string, resources ...string) admissionv1.NamedRuleWithOperations {
		return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete},
			Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
		}}
	}
	variable := func(name, format string, args ...any) admissionv1.Variable {
		return admissionv1.Variable{Name: name, Expression: fmt.Sprintf(format, args...)}
	}
	rule := func(message, format string, args ...any) admissionv1.Validation {
		return admissionv1.Validation{Message: message, Expression: fmt.Sprintf(format, args...)}
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{
			writes("", "serviceaccounts", "serviceaccounts/token", "secrets", "configmaps"),
			writes(rbacv1.GroupName, "roles", "rolebindings", "clusterrolebindings"),
		}},
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "capw", Expression: fmt.Sprintf("request.userInfo.username in [%q, %q]", serviceAccountPrefix+accessName, serviceAccountPrefix+renewerName),
		}},
		Variables: []admissionv1.Variable{
			variable("name", "has(request.name) ? request.name : ''"),
			variable("stores", "object == null ? '' : request.kind.kind"),
			variable("renews", "variables.stores == 'TokenRequest' && variables.name == %q", accessName),
			variable("revokes", "object == null && request.kind.kind == 'Secret' && (variables.name.startsWith(%q) || variables.name.startsWith(%q))", anchorPrefix, keyPrefix),
			variable("isFilled", "variables.stores == 'Secret' && has(object.type) && object.type == %q", corev1.SecretTypeServiceAccountToken),
			variable("isKey", "variables.isFilled && variables.name.startsWith(%q) && object.metadata.annotations[%q] == %q", keyPrefix, corev1.ServiceAccountNameKey, renewerName),
		},
		Validations: []admissionv1.Validation{
			rule("CAPW may write only objects whose name starts with capw-",
				"variables.name.startsWith('capw-') || variables.renews || variables.revokes || variables.isKey"),
			rule("CAPW may not make a Secret that is filled with a ServiceAccount's token", "!variables.isFilled || variables.isKey"),
			rule("CAPW's own token must expire, and be bound to the Secret that capw attach made for it",
				"!variables.renews || (object.spec.expirationSeconds <= %d && object.spec.?boundObjectRef.?kind.orValue('') == 'Secret' && object.spec.boundObjectRef.name.startsWith(%q))",
				int64(accessTokenLife.Seconds()), anchorPrefix),
			rule("CAPW may grant only the rights of a node",
				"variables.stores != 'ClusterRoleBinding' || object.roleRef.name in [%q, %q]", bootstrapperRole, proxierRole),
			rule("CAPW may grant only rights to the objects of one Machine",
				"(variables.stores != 'RoleBinding' || (object.roleRef.kind == 'Role' && object.roleRef.name == variables.name)) && "+
					"(variables.stores != 'Role' || object.rules.all(r, has(r.resourceNames) && r.resourceNames == [variables.name]))"),
		},
	}
}
