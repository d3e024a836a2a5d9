package change

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
	"github.com/capw-project/cluster-api-provider-windows/internal/cli/pool"
	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
)

type object = unstructured.Unstructured

type key struct{ group, kind, namespace, name string }

func keyOf(o *object) key {
	return key{o.GroupVersionKind().Group, o.GetKind(), o.GetNamespace(), o.GetName()}
}

func coreKey(kind, namespace, name string) key {
	return key{clusterv1.GroupVersion.Group, kind, namespace, name}
}

func (k key) groupKind() schema.GroupKind { return schema.GroupKind{Group: k.group, Kind: k.kind} }
func (k key) String() string              { return k.kind + " " + k.name }
func (k key) isContent() bool             { return k.group == "" && (k.kind == "Secret" || k.kind == "ConfigMap") }
func (k key) isTemplate() bool            { return strings.HasSuffix(k.kind, clusterv1.TemplateSuffix) }

// pair is an object without the change and with it. Either is nil if it does not exist, or is not known.
type pair struct{ before, after *object }

// store has the objects on both sides of a change.
type store interface {
	get(context.Context, key) (pair, error)
}

// document is what a file asks for.
type document struct {
	file *manifest.File
	// order has each key once. As with kubectl apply, the last object of a key wins.
	order   []key
	objects map[key]*object
	written map[key]*manifest.Object
	hasSite bool
}

// readDocument validates a file, and puts the objects that name no namespace into one.
func readDocument(ctx context.Context, file *manifest.File, namespace string) (*document, error) {
	if len(file.Objects) == 0 {
		return nil, fmt.Errorf("%s: holds no object; check that it is the right file", file.Name)
	}
	if err := file.ValidateAny(ctx); err != nil {
		return nil, err
	}
	if _, err := pool.InFile(file); err != nil {
		return nil, err
	}
	d := &document{file: file, objects: map[key]*object{}, written: map[key]*manifest.Object{}}
	for _, written := range file.Objects {
		if written.GetName() == "" || written.GroupVersionKind().Version == "" {
			return nil, fmt.Errorf("%s: the %s needs an apiVersion and a metadata.name; set them, as text", written.Where("metadata"), written.GetKind())
		}
		asked, err := askedBy(ctx, file, written)
		if err != nil {
			return nil, err
		}
		asked.SetNamespace(cmp.Or(asked.GetNamespace(), namespace))
		k := keyOf(asked)
		if d.objects[k] == nil {
			d.order = append(d.order, k)
		}
		d.objects[k], d.written[k] = asked, written
		d.hasSite = d.hasSite || k.kind == "WindowsEdgeSite"
	}
	return d, nil
}

// askedBy leaves out what a server wrote into the output of kubectl get, and has a Secret's stringData among its data.
func askedBy(ctx context.Context, file *manifest.File, written *manifest.Object) (*object, error) {
	asked := withoutServerFields(&written.Unstructured)
	if k := keyOf(asked); k.isContent() {
		typed := map[string]client.Object{"Secret": &corev1.Secret{}, "ConfigMap": &corev1.ConfigMap{}}[k.kind]
		if err := file.Get(ctx, client.ObjectKeyFromObject(written), typed); err != nil {
			return nil, err
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		if delete(asked.Object, "stringData"); fields["data"] != nil {
			asked.Object["data"] = fields["data"]
		}
		return asked, err
	}
	return asked, nil
}

func withoutServerFields(o *object) *object {
	rest := o.DeepCopy()
	delete(rest.Object, "status")
	metadata, _ := rest.Object["metadata"].(map[string]any)
	maps.DeleteFunc(metadata, func(name string, _ any) bool {
		return name != "name" && name != "namespace" && name != "labels" && name != "annotations"
	})
	if o.GetAnnotations() != nil {
		annotations := autoscaler.Without(o)
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		delete(annotations, clusterv1.RevisionAnnotation)
		rest.SetAnnotations(annotations)
	}
	for _, name := range []string{"labels", "annotations"} {
		if all, _ := metadata[name].(map[string]any); len(all) == 0 {
			delete(metadata, name)
		}
	}
	return rest
}

// compared is the part of an object that a comparison looks at.
func compared(o *object) map[string]any {
	fields := withoutServerFields(o).Object
	unstructured.RemoveNestedField(fields, "metadata", "name")
	delete(fields, "apiVersion")
	switch k := keyOf(o); {
	case k.isContent():
		// These say no more than a field that is left out.
		maps.DeleteFunc(fields, func(_ string, value any) bool {
			section, isMap := value.(map[string]any)
			return (isMap && len(section) == 0) || value == false || value == string(corev1.SecretTypeOpaque)
		})
	case k.isTemplate():
		fields["spec"] = specOf(o)
	}
	return fields
}

// specOf takes one of our templates through its Go type, for which an empty section is the same as none.
func specOf(template *object) any {
	typed := map[string]any{
		"WindowsBootstrapConfigTemplate": &bootstrapv1.WindowsBootstrapConfigTemplateSpec{}, "WindowsMachineTemplate": &infrav1.WindowsMachineTemplateSpec{},
	}[template.GetKind()]
	var spec map[string]any
	if typed == nil || convert(template.Object["spec"], typed) != nil || convert(typed, &spec) != nil {
		return template.Object["spec"]
	}
	return spec
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(text, to)
}

// difference is nil if there is none.
func (p pair) difference() *Object {
	switch {
	case p.before == p.after:
		return nil
	case p.before == nil:
		return &Object{Kind: p.after.GetKind(), Name: p.after.GetName(), Change: Added}
	case p.after == nil:
		return &Object{Kind: p.before.GetKind(), Name: p.before.GetName(), Change: Removed}
	}
	fields := changedFields("", compared(p.before), compared(p.after))
	// Two files may also have other tools' kinds of Secret, or a misspelt one. A Secret's annotations may repeat its data.
	if strings.Contains(strings.ToLower(p.after.GetKind()), "secret") {
		for i := range fields {
			if !strings.HasPrefix(fields[i].Path, "metadata.labels") {
				fields[i] = hide(fields[i])
			}
		}
	}
	return changedObject(p.after, fields)
}

func changedObject(o *object, fields []Field) *Object {
	if len(fields) == 0 {
		return nil
	}
	return &Object{Kind: o.GetKind(), Name: o.GetName(), Change: Changed, Fields: fields}
}

func textAt(o *object, path ...string) string {
	if o == nil {
		return ""
	}
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return text
}

// twoFiles is a store without a cluster.
type twoFiles struct{ old, now *document }

// get takes a template or content that only the old file has to stay, as it would in the cluster.
func (f twoFiles) get(_ context.Context, k key) (pair, error) {
	p := pair{f.old.objects[k], f.now.objects[k]}
	if p.after == nil && (k.isTemplate() || k.isContent()) {
		p.after = p.before
	}
	return p, nil
}
