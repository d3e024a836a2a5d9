package workload

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows"
)

// CorrectLogin puts a login of the domain beside the payload.
func (m *Machine) CorrectLogin(ctx context.Context, login []byte) error {
	patch, err := json.Marshal(map[string]any{"data": map[string][]byte{windows.CorrectedLoginKey: login}})
	if err != nil {
		return err
	}
	if err = m.live.Patch(ctx, &corev1.Secret{ObjectMeta: m.meta()}, client.RawPatch(types.MergePatchType, patch)); apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; grant that, as capw attach does, or replace the Machine", err)
	}
	return err
}
