package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

const maxFallbackSizes = 8

// addFallbackSize takes a further instance type, unless the controller would refuse the pool for it.
func (g nodeGroup) addFallbackSize(source *value) {
	first, size, fallback := g.Machine.AWS.InstanceType, source.text(), cmp.Or(g.Machine.Fallback, &infrav1.Fallback{})
	switch {
	case size == first || slices.Contains(fallback.Sizes, size):
	case !isAtLeast(size, first):
		source.drop("it may be smaller than " + first + "; if it is not, add it to the pool's fallback.sizes")
	case len(fallback.Sizes) == maxFallbackSizes:
		source.drop(fmt.Sprintf("a pool has at most %d fallback sizes", maxFallbackSizes))
	default:
		g.from(fmt.Sprintf("fallback.sizes[%d]", len(fallback.Sizes)), source)
		g.from("fallback", source)
		fallback.Sizes, g.Machine.Fallback = append(fallback.Sizes, size), fallback
	}
}

var (
	// regularType has the x86 families whose CPUs, memory and addresses go by class and size. Older ones have less of
	// them, and generation 8 has more addresses.
	regularType = regexp.MustCompile(`^(([cmr])([4-8])[abdin]*(?:-flex)?)\.(?:large|(\d{0,3})(x)large)$`)
	burstType   = regexp.MustCompile(`^t(2|3|3a)\.(\w+)$`)
)

// isAtLeast is true only if the names show it. Of the classes c, m and r, each has twice the memory of the one before.
func isAtLeast(size, first string) bool {
	if a, b := burstType.FindStringSubmatch(size), burstType.FindStringSubmatch(first); a != nil && b != nil {
		return a[1] != "2" && a[2] == b[2]
	}
	a, b := regularType.FindStringSubmatch(size), regularType.FindStringSubmatch(first)
	if a == nil || b == nil {
		return false
	}
	const family, class, generation = 1, 2, 3
	halves := func(parts []string) int {
		if parts[5] == "" {
			return 1
		}
		multiple, _ := strconv.Atoi(cmp.Or(parts[4], "1"))
		return 2 * multiple
	}
	switch {
	case halves(a) < halves(b):
		return false
	case a[family] == b[family]:
		return true
	// A c5n has more memory than its class, and a c4.8xlarge more CPUs than its size.
	case a[generation] == "4", b[generation] == "8", b[family] == "c5n" && a[class] == "c", first == "c4.8xlarge":
		return false
	default:
		return strings.Index("cmr", a[class]) >= strings.Index("cmr", b[class])
	}
}
