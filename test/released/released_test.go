package released

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestExpectWholeSeesEachLoss(t *testing.T) {
	type object = map[string]any
	failure := func(opened any) (message string) {
		r := &Release{WithT: NewWithT(t), T: t}
		r.Fail = func(text string, _ ...int) { message += text }
		r.ExpectWhole(`{"a": {"b": 1, "c": false}, "d": ["x"]}`, opened)
		return strings.Join(strings.Fields(message), " ")
	}
	g := NewWithT(t)
	g.Expect(failure(object{"a": object{"b": 1, "c": false, "new": 1}, "d": []string{"x"}})).To(BeEmpty())
	for path, opened := range map[string]object{
		".a.c":  {"a": object{"b": 1}, "d": []string{"x"}},
		".a.b":  {"a": object{"b": 2, "c": false}, "d": []string{"x"}},
		".a":    {"renamed": object{"b": 1, "c": false}, "d": []string{"x"}},
		".d":    {"a": object{"b": 1, "c": false}, "d": []string{}},
		".d[0]": {"a": object{"b": 1, "c": false}, "d": []string{"y"}},
	} {
		g.Expect(failure(opened)).To(ContainSubstring(`"` + path + `"`))
	}
}
