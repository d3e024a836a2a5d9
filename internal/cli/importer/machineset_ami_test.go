package importer

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnAMIsFiltersBecomeASelector(t *testing.T) {
	with := func(filters string) (*outcome, error) {
		return importMachineSets(t, strings.Replace(sample(t, "aws"), "{id: ami-0123456789abcdef0}", "{filters: ["+filters+"]}", 1), Options{})
	}
	g := NewWithT(t)
	got, err := with(`{name: name, values: [web-*]}, {name: owner-id, values: ["123456789012"]}`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.text).To(MatchRegexp(`(?s)selector:.*name: name.*web-\*.*owners:.*"123456789012"`))
	g.Expect(with(`{name: name, values: [web-*]}, {name: owner-id, values: ["*"]}`)).Error().To(MatchError(ContainSubstring("value.ami")))
}
