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

var instanceType = regexp.MustCompile(`^([a-z]+)\d[\w-]*\.(?:(\d{0,3})xlarge|(\w+))$`)

// isAtLeast goes by the names. Of the classes c, m and r, each has twice the memory of the one before.
func isAtLeast(size, first string) bool {
	a, b := instanceType.FindStringSubmatch(size), instanceType.FindStringSubmatch(first)
	if a == nil || b == nil {
		return false
	}
	const classes = " c m r "
	classA, classB := strings.Index(classes, " "+a[1]+" "), strings.Index(classes, " "+b[1]+" ")
	if classA < 0 || classB < 0 {
		// In other classes a larger size may have other GPUs.
		return a[1] == b[1] && a[2] == b[2] && a[3] == b[3]
	}
	halves := func(parts []string) int {
		if parts[3] != "" {
			return map[string]int{"large": 1}[parts[3]]
		}
		multiple, _ := strconv.Atoi(cmp.Or(parts[2], "1"))
		return 2 * multiple
	}
	return classA >= classB && halves(b) > 0 && halves(a) >= halves(b)
}
