package change

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
)

// inCluster is the management cluster, without a file and with it applied. It writes nothing.
type inCluster struct {
	client.Client

	document *document
	known    map[key]pair
}

func (c *inCluster) get(ctx context.Context, k key) (pair, error) {
	p, isKnown := c.known[k]
	if isKnown {
		return p, nil
	}
	var err error
	if p.before, err = c.read(ctx, k); err != nil {
		return p, err
	}
	if p.after = p.before; c.document.objects[k] != nil {
		if p.after, err = c.tryApply(ctx, p.before, c.document.objects[k]); err != nil {
			return p, fmt.Errorf("%s: %s: %w", c.document.written[k].Where(""), k, err)
		}
	}
	c.known[k] = p
	return p, nil
}

// read returns nil if there is no such object. It asks for the version in which the file has that kind.
func (c *inCluster) read(ctx context.Context, k key) (*object, error) {
	live := &object{}
	if asked := c.document.objects[k]; asked != nil {
		live.SetGroupVersionKind(asked.GroupVersionKind())
	} else if versions := c.Scheme().VersionsForGroupKind(k.groupKind()); len(versions) > 0 {
		live.SetGroupVersionKind(versions[0].WithKind(k.kind))
	} else {
		for _, other := range c.document.order {
			if other.groupKind() == k.groupKind() {
				live.SetGroupVersionKind(c.document.objects[other].GroupVersionKind())
			}
		}
	}
	if live.GetKind() == "" {
		fields, err := reconciler.GetForeign(ctx, c.Client, k.namespace, clusterv1.ContractVersionedObjectReference{APIGroup: k.group, Kind: k.kind, Name: k.name})
		if fields == nil {
			return nil, err
		}
		return &object{Object: fields}, nil
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: k.namespace, Name: k.name}, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// tryApply has the API server fill in its defaults, in a dry run. It is sent no Secret, which a refusal could quote.
func (c *inCluster) tryApply(ctx context.Context, live, asked *object) (*object, error) {
	k, trial := keyOf(asked), client.WithFieldValidation(client.NewDryRunClient(c.Client), "Strict")
	if live == nil {
		made := asked.DeepCopy()
		if k.isContent() {
			return made, nil
		}
		// The namespace may be new too.
		return made, explain(client.IgnoreNotFound(trial.Create(ctx, made)))
	}
	patch, err := applyPatch(live, asked)
	if err != nil {
		return nil, err
	}
	patched, err := withPatch(live, patch)
	switch {
	case err != nil || k.isContent():
		return patched, err
	case k.isTemplate():
		// Its spec is the file's alone, as it would be under a new name. An edit under the old one is refused.
		patched.Object["spec"] = live.Object["spec"]
		if reflect.DeepEqual(specOf(live), specOf(asked)) {
			return patched, nil
		}
		made := asked.DeepCopy()
		made.SetName("")
		made.SetGenerateName("capw-diff-")
		err = trial.Create(ctx, made)
		patched.Object["spec"] = made.Object["spec"]
		return patched, explain(err)
	case reflect.DeepEqual(compared(live), compared(patched)):
		return live, nil
	default:
		patched = live.DeepCopy()
		return patched, explain(trial.Patch(ctx, patched, client.RawPatch(types.MergePatchType, patch)))
	}
}

func explain(err error) error {
	// The API server quotes the whole object before this.
	if _, unknown, isStrict := strings.Cut(fmt.Sprint(err), "strict decoding error: "); isStrict {
		return fmt.Errorf("%s; correct or remove it", unknown)
	}
	if apierrors.IsForbidden(err) && !strings.Contains(err.Error(), "admission webhook") {
		return fmt.Errorf("%w; a dry run needs the same rights as the change, so get those, or compare two files", err)
	}
	return err
}

// patchFor is the one that kubectl apply would send: it removes only what was applied before.
func patchFor(live, asked *object) ([]byte, error) {
	applied := &object{Object: map[string]any{}}
	if last := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; last != "" {
		if err := applied.UnmarshalJSON([]byte(last)); err != nil {
			return nil, fmt.Errorf("its annotation %s is damaged; remove it", corev1.LastAppliedConfigAnnotation)
		}
		applied = withoutServerFields(applied)
	} else {
		applied.Object = appliedOnServer(live)
	}
	// A patch cannot remove one key and leave out its map: it would remove them all.
	modified := asked.DeepCopy()
	for _, name := range []string{"labels", "annotations"} {
		was, _ := applied.Object["metadata"].(map[string]any)
		if now, _ := modified.Object["metadata"].(map[string]any); was[name] != nil && now[name] == nil {
			now[name] = map[string]any{}
		}
	}
	original, originalErr := json.Marshal(applied.Object)
	wanted, wantedErr := json.Marshal(modified.Object)
	current, currentErr := json.Marshal(live.Object)
	if err := errors.Join(originalErr, wantedErr, currentErr); err != nil {
		return nil, err
	}
	return jsonmergepatch.CreateThreeWayJSONMergePatch(original, wanted, current)
}

// appliedOnServer returns the fields that server-side apply has set, as by a GitOps tool. It leaves out the metadata, where
// such a tool adds labels of its own.
func appliedOnServer(live *object) map[string]any {
	applied := map[string]any{}
	for _, entry := range live.GetManagedFields() {
		var owned map[string]any
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.FieldsV1 != nil && convert(entry.FieldsV1, &owned) == nil {
			copyOwned(applied, live.Object, owned)
		}
	}
	delete(applied, "metadata")
	return applied
}

func copyOwned(to, from, owned map[string]any) {
	for name, value := range from {
		members, isOwned := owned["f:"+name].(map[string]any)
		if inner, isMap := value.(map[string]any); isOwned && isMap && len(members) > 0 {
			if to[name] == nil {
				to[name] = map[string]any{}
			}
			copyOwned(to[name].(map[string]any), inner, members)
		} else if isOwned && to[name] == nil {
			to[name] = value
		}
	}
}

func withPatch(o *object, patch []byte) (*object, error) {
	text, err := o.MarshalJSON()
	if err == nil {
		text, err = jsonpatch.MergePatch(text, patch)
	}
	patched := &object{}
	if err == nil {
		err = patched.UnmarshalJSON(text)
	}
	return patched, err
}
