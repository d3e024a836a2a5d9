package autoscaler

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhoseAHintIs(t *testing.T) {
	g, o := NewWithT(t), &metav1.ObjectMeta{}
	follow := func(cpu string) string {
		var err error
		o.Annotations, err = With(o, Record{Hints: map[string]string{"cpu": cpu}})
		g.Expect(err).NotTo(HaveOccurred())
		return o.Annotations[Prefix+"cpu"]
	}
	own := func(operation, first, second string) {
		entries := fmt.Sprintf(`[{"operation": %q, "fieldsV1": {"f:metadata": {"f:annotations": {"f:%s": {}, "f:%s": {}}}}}]`, operation, first, second)
		o.ManagedFields = nil
		g.Expect(json.Unmarshal([]byte(entries), &o.ManagedFields)).To(Succeed())
	}
	g.Expect(follow("1")).To(Equal("1"))
	own("Apply", Prefix+"cpu", "other")
	g.Expect([]string{follow("2"), follow("3")}).To(HaveEach("1"), "it is applied on the server")
	own("Update", Prefix+"cpu", "other")
	g.Expect(follow("4")).To(Equal("4"), "it has left the file")

	own("Apply", Prefix+"cpu", recordAnnotation)
	g.Expect(follow("5")).To(Equal("5"), "the output of kubectl get was applied on the server")
	dump, err := json.Marshal(map[string]any{"metadata": o})
	g.Expect(err).NotTo(HaveOccurred())
	o.Annotations[corev1.LastAppliedConfigAnnotation] = string(dump)
	g.Expect(follow("6")).To(Equal("6"), "or by kubectl apply")
}
