package directory

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

// descriptor has an entry for S-1-5-N from each three bytes: its type, its flags and N.
func descriptor(entries ...[3]byte) []byte {
	raw := []byte{1, 0, 4, 0x80, 16: 20, 20: 4, 27: 0}
	for _, e := range entries {
		raw[24]++
		raw = append(raw, e[0], e[1], 20, 0, 0xff, 1, 0x0f, 0, 1, 1, 0, 0, 0, 0, 0, 5, e[2], 0, 0, 0)
	}
	return raw
}

func TestTheFirstRuleThatAppliesDecides(t *testing.T) {
	g := NewWithT(t)
	account := &GMSA{readers: descriptor([3]byte{1, 0, 7}, [3]byte{0, 8, 9}, [3]byte{0, 0, 11})}
	g.Expect(account.MayRead(Principal{"S-1-5-11"})).To(BeTrue())
	g.Expect(account.MayRead(Principal{"S-1-5-11", "S-1-5-7"})).To(BeFalse(), "it is denied")
	g.Expect(account.MayRead(Principal{"S-1-5-9"})).To(BeFalse(), "the rule is only inherited")
	g.Expect(new(GMSA).MayRead(Principal{"S-1-5-11"})).To(BeFalse())
}

func TestADescriptorThatCannotBeJudgedIsAnError(t *testing.T) {
	g, whole := NewWithT(t), descriptor([3]byte{0, 0, 11}, [3]byte{0, 0, 12})
	for length := range whole {
		g.Expect(readRules(slices.Clip(whole[:length]))).Error().To(MatchError(errDamaged))
	}
	g.Expect(readRules(descriptor([3]byte{9, 0, 11}))).Error().To(MatchError(ContainSubstring("type 9")))
}
