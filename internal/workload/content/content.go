// Package content reads the Secrets and ConfigMaps that a WindowsBootstrapConfig refers to.
package content

import (
	"context"
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/sources"
)

// Getter is the part of a client that Load needs.
type Getter interface {
	Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error
}

// Load returns the data of every source in a spec, which is at path. A missing object or key is a *field.Error.
func Load(ctx context.Context, getter Getter, namespace string, spec *bootstrapv1.WindowsBootstrapConfigSpec, path *field.Path) (map[bootstrapv1.ContentSource][]byte, error) {
	return LoadEach(ctx, getter, namespace, sources.Of(spec, path))
}

// LoadEach is Load for any sources, each with the field that names it.
func LoadEach(ctx context.Context, getter Getter, namespace string, all iter.Seq2[*field.Path, bootstrapv1.ContentSource]) (map[bootstrapv1.ContentSource][]byte, error) {
	l := &loader{getter: getter, namespace: namespace, data: map[bootstrapv1.ContentSource][]byte{}}
	for at, source := range all {
		if err := l.load(ctx, source, at); err != nil {
			return nil, err
		}
	}
	return l.data, nil
}

type loader struct {
	getter    Getter
	namespace string
	data      map[bootstrapv1.ContentSource][]byte
}

func (l *loader) load(ctx context.Context, source bootstrapv1.ContentSource, path *field.Path) error {
	if _, loaded := l.data[source]; loaded {
		return nil
	}
	var (
		secret    corev1.Secret
		configMap corev1.ConfigMap
	)
	kind, ref, object := "Secret", source.Secret, client.Object(&secret)
	if ref.Name == "" {
		kind, ref, object = "ConfigMap", source.ConfigMap, &configMap
	}
	if err := l.getter.Get(ctx, client.ObjectKey{Namespace: l.namespace, Name: ref.Name}, object); apierrors.IsNotFound(err) {
		return field.Invalid(path, ref.Name, fmt.Sprintf("there is no %s of this name beside the config; add it", kind))
	} else if err != nil {
		return err
	}

	if data, ok := secret.Data[ref.Key]; ok {
		l.data[source] = data
	} else if data, ok := configMap.BinaryData[ref.Key]; ok {
		l.data[source] = data
	} else if text, ok := configMap.Data[ref.Key]; ok {
		l.data[source] = []byte(text)
	} else {
		return field.Invalid(path, ref.Key, fmt.Sprintf("%s %s has no such key; add it, or name one that it has", kind, ref.Name))
	}
	return nil
}
