package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

type (
	definition  = apiextensionsv1.CustomResourceDefinition
	kindVersion = apiextensionsv1.CustomResourceDefinitionVersion
)

// readDefinitions returns the CRDs by their names.
func readDefinitions(files fs.FS) (map[string]*definition, error) {
	paths, err := fs.Glob(files, "config/*/crd/*_*.yaml")
	if len(paths) == 0 {
		return nil, errors.Join(err, errors.New("there is no CRD in config/*/crd"))
	}
	definitions := map[string]*definition{}
	for _, path := range paths {
		var crd definition
		text, err := fs.ReadFile(files, path)
		if err := errors.Join(err, yaml.UnmarshalStrict(text, &crd)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		definitions[crd.Name] = &crd
	}
	return definitions, nil
}

func (b breaks) compareKinds(released, checkout fs.FS) error {
	before, beforeErr := readDefinitions(released)
	now, nowErr := readDefinitions(checkout)
	if err := errors.Join(beforeErr, nowErr); err != nil {
		return err
	}
	for name, crd := range before {
		if kind := crd.Spec.Names.Kind; now[name] == nil || now[name].Spec.Names.Kind != kind {
			b.add(kind, "the kind is gone")
		} else {
			b.compareKind(&crd.Spec, &now[name].Spec)
		}
	}
	return nil
}

func (b breaks) compareKind(before, now *apiextensionsv1.CustomResourceDefinitionSpec) {
	kind := before.Names.Kind
	if before.Scope != now.Scope {
		b.add(kind, "the scope is now %s", now.Scope)
	}
	aliases := func(names apiextensionsv1.CustomResourceDefinitionNames) []string {
		return slices.Concat(names.ShortNames, names.Categories, []string{names.Singular})
	}
	for _, alias := range missing(aliases(before.Names), aliases(now.Names)) {
		b.add(kind, "kubectl no longer finds it as %s", alias)
	}
	for _, old := range before.Versions {
		i := slices.IndexFunc(now.Versions, func(v kindVersion) bool { return v.Name == old.Name && v.Served })
		if !old.Served {
			continue
		} else if i < 0 {
			b.add(kind, "version %s is no longer served", old.Name)
			continue
		}
		for _, part := range missing(partsOf(old), partsOf(now.Versions[i])) {
			b.add(kind, "%s is gone", part)
		}
		b.compareField(kind, *old.Schema.OpenAPIV3Schema, *now.Versions[i].Schema.OpenAPIV3Schema)
	}
}

// partsOf names what a version offers beside its fields.
func partsOf(version kindVersion) (parts []string) {
	for _, column := range version.AdditionalPrinterColumns {
		parts = append(parts, "the column "+column.Name)
	}
	for _, field := range version.SelectableFields {
		parts = append(parts, "the field selector "+field.JSONPath)
	}
	subresources := ptr.Deref(version.Subresources, apiextensionsv1.CustomResourceSubresources{})
	if subresources.Status != nil {
		parts = append(parts, "the subresource status")
	}
	if subresources.Scale != nil {
		parts = append(parts, "the subresource scale")
	}
	return parts
}

// missing returns what one list has and another lacks.
func missing[T comparable](list, from []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(from, item) })
}
