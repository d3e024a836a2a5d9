// Package released gives tests what each release stored. testdata/README.md lists the samples.
package released

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

var (
	// releases has a line for each, oldest first, with its name and its commit.
	//go:embed releases.txt
	releases string
	//go:embed testdata
	samples embed.FS
)

// The files with the objects of the two clusters.
const (
	Management = "management.yaml"
	Workload   = "workload.yaml"
)

// Release is one release's samples, in a test.
type Release struct {
	*gomega.WithT

	T     *testing.T
	Files fs.FS
}

// Each runs a subtest for every release.
func Each(t *testing.T, test func(*Release)) {
	t.Helper()
	for line := range strings.Lines(releases) {
		name, _, _ := strings.Cut(line, " ")
		t.Run(name, func(t *testing.T) {
			files, err := fs.Sub(samples, "testdata/"+name)
			r := &Release{gomega.NewWithT(t), t, files}
			r.Expect(err).NotTo(gomega.HaveOccurred())
			test(r)
		})
	}
}

// Read returns a sample.
func (r *Release) Read(name string) []byte {
	r.T.Helper()
	content, err := fs.ReadFile(r.Files, name)
	r.Expect(err).NotTo(gomega.HaveOccurred())
	return content
}

// Decode reads a sample in JSON or YAML.
func (r *Release) Decode(name string, into any) {
	r.T.Helper()
	r.Expect(yaml.Unmarshal(r.Read(name), into)).To(gomega.Succeed())
}

// Sub returns a folder of the samples.
func (r *Release) Sub(folder string) fs.FS {
	r.T.Helper()
	files, err := fs.Sub(r.Files, folder)
	r.Expect(err).NotTo(gomega.HaveOccurred())
	return files
}

// Unstructured returns all that a cluster held.
func (r *Release) Unstructured(cluster string) (objects []*unstructured.Unstructured) {
	r.T.Helper()
	r.Decode(cluster, &objects)
	return objects
}

// Objects returns those of one kind whose name has a prefix. There is at least one.
func Objects[T any](r *Release, cluster, prefix string) (objects []*T) {
	r.T.Helper()
	kind := reflect.TypeFor[T]().Name()
	for _, stored := range r.Unstructured(cluster) {
		if stored.GetKind() == kind && strings.HasPrefix(stored.GetName(), prefix) {
			objects = append(objects, new(T))
			r.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, objects[len(objects)-1])).To(gomega.Succeed())
		}
	}
	r.Expect(objects).NotTo(gomega.BeEmpty(), "%s has no %s %s*", cluster, kind, prefix)
	return objects
}

// ExpectWhole fails unless what was opened, as JSON, has every value of what was stored, in the same place. It may have more.
func (r *Release) ExpectWhole(stored string, opened any) {
	r.T.Helper()
	var before, after any
	text, err := json.Marshal(opened)
	r.Expect(err).NotTo(gomega.HaveOccurred())
	r.Expect(json.Unmarshal(text, &after)).To(gomega.Succeed())
	r.Expect(yaml.Unmarshal([]byte(stored), &before)).To(gomega.Succeed())
	r.Expect(before).NotTo(gomega.BeEmpty(), "the sample is missing")
	r.Expect(lost("", before, after)).To(gomega.BeEmpty(), "stored, and lost or changed on opening")
}

func lost(path string, before, after any) (paths []string) {
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			for key, value := range before {
				paths = append(paths, lost(path+"."+key, value, after[key])...)
			}
			return paths
		}
	case []any:
		if after, ok := after.([]any); ok && len(after) == len(before) {
			for i, value := range before {
				paths = append(paths, lost(fmt.Sprintf("%s[%d]", path, i), value, after[i])...)
			}
			return paths
		}
	default:
		if before == after {
			return nil
		}
	}
	return []string{path}
}
