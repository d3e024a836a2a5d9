package released

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/config"
	edgev1 "github.com/capw-project/cluster-api-provider-windows/exp/api/bootstrap/v1alpha1"
	hostv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
)

func TestCustomResourcesOpenWhole(t *testing.T) {
	g, scheme := NewWithT(t), runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(bootstrapv1.AddToScheme, infrav1.AddToScheme, edgev1.AddToScheme, hostv1.AddToScheme)
	g.Expect(builder.AddToScheme(scheme)).To(Succeed())
	schemas := readSchemas(g)
	Each(t, func(r *Release) {
		kinds := map[string]bool{}
		for _, stored := range r.Unstructured(Management) {
			if !strings.HasPrefix(stored.GetKind(), "Windows") {
				continue
			}
			kinds[stored.GetKind()] = true
			if len(stored.GetAnnotations()) == 0 {
				stored.SetAnnotations(nil)
			}
			text, err := stored.MarshalJSON()
			r.Expect(err).NotTo(HaveOccurred())
			opened, err := scheme.New(stored.GroupVersionKind())
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(json.Unmarshal(text, opened)).To(Succeed())
			r.ExpectWhole(string(text), opened)

			// The API server would keep each field, and take the object again.
			properties := schemas[stored.GetAPIVersion()+" "+stored.GetKind()]
			r.Expect(properties).NotTo(BeNil(), stored.GetKind())
			structure, err := structural.NewStructural(properties)
			r.Expect(err).NotTo(HaveOccurred())
			validator, _, err := validation.NewSchemaValidator(properties)
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(pruning.PruneWithOptions(stored.Object, structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})).To(BeEmpty())
			r.Expect(validation.ValidateCustomResource(nil, stored.Object, validator)).To(BeEmpty())
			broken, _ := cel.NewValidator(structure, true, celconfig.PerCallLimit).Validate(t.Context(), nil, structure, stored.Object, stored.Object, celconfig.RuntimeCELCostBudget)
			r.Expect(broken).To(BeEmpty())
		}
		r.Expect(len(kinds)).To(BeNumerically(">=", 9))
	})
}

// readSchemas returns them by API version and kind.
func readSchemas(g Gomega) map[string]*apiextensions.JSONSchemaProps {
	schemas := map[string]*apiextensions.JSONSchemaProps{}
	paths, err := fs.Glob(config.Files, "*/crd/*_*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	for _, path := range paths {
		var crd apiextensionsv1.CustomResourceDefinition
		text, err := config.Files.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(yaml.Unmarshal(text, &crd)).To(Succeed())
		for _, version := range crd.Spec.Versions {
			var properties apiextensions.JSONSchemaProps
			g.Expect(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &properties, nil)).To(Succeed())
			schemas[crd.Spec.Group+"/"+version.Name+" "+crd.Spec.Names.Kind] = &properties
		}
	}
	return schemas
}
