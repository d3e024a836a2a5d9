package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// InviteSnapshots lets a node whose token has been revoked write its Secret under its own name. The objects have the
// names that the token's had, so they go with the Machine in the same way.
func (m *Machine) InviteSnapshots(ctx context.Context, nodeName string) error {
	// The binding is made last.
	if err := m.live.Get(ctx, m.key(), &rbacv1.RoleBinding{}); !apierrors.IsNotFound(err) {
		return err
	}
	role := &rbacv1.Role{ObjectMeta: m.meta(), Rules: []rbacv1.PolicyRule{allow("patch", "", "secrets", m.name)}}
	node := []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: nodeUserPrefix + nodeName}}
	for _, object := range []client.Object{role, &corev1.Secret{ObjectMeta: m.meta()}, &rbacv1.RoleBinding{ObjectMeta: m.meta(), Subjects: node, RoleRef: roleRef("Role", m.name)}} {
		if err := m.live.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}
