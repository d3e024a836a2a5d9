package directory

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The layouts are those of [MS-DTYP], sections 2.3.4 and 2.4.

var errDamaged = errors.New("it is cut short or damaged")

func guidText(raw []byte) (string, error) {
	if len(raw) != 16 {
		return "", errDamaged
	}
	order := binary.LittleEndian
	return fmt.Sprintf("%08x-%04x-%04x-%x-%x", order.Uint32(raw), order.Uint16(raw[4:]), order.Uint16(raw[6:]), raw[8:10], raw[10:]), nil
}

// sidText ignores what follows the SID.
func sidText(raw []byte) (string, error) {
	if len(raw) < 8 || len(raw) < 8+4*int(raw[1]) {
		return "", errDamaged
	}
	parts := []string{"S", fmt.Sprint(raw[0]), fmt.Sprint(binary.BigEndian.Uint64(raw) & (1<<48 - 1))}
	for part := range slices.Chunk(raw[8:8+4*int(raw[1])], 4) {
		parts = append(parts, fmt.Sprint(binary.LittleEndian.Uint32(part)))
	}
	return strings.Join(parts, "-"), nil
}

// rule lets a SID read an object's properties, or keeps it from that.
type rule struct {
	sid    string
	allows bool
}

// readRules returns those of a security descriptor, in their order.
func readRules(descriptor []byte) (rules []rule, err error) {
	const (
		allow, deny = 0, 1
		inheritOnly = 0x8
		// Reading a property, and the generic rights that include it.
		mayRead = 0x10 | 0x10000000 | 0x80000000
	)
	order := binary.LittleEndian
	if len(descriptor) < 20 {
		return nil, errDamaged
	}
	start := int(order.Uint32(descriptor[16:]))
	if start < 20 || start > len(descriptor)-8 {
		return nil, errDamaged
	}
	rest := descriptor[start+8:]
	for range order.Uint16(descriptor[start+4:]) {
		if len(rest) < 8 {
			return nil, errDamaged
		}
		kind, flags, size, mask := rest[0], rest[1], int(order.Uint16(rest[2:])), order.Uint32(rest[4:])
		if size < 8 || size > len(rest) {
			return nil, errDamaged
		}
		if kind != allow && kind != deny {
			return nil, fmt.Errorf("it has an entry of type %d, which only Windows can judge", kind)
		}
		sid, err := sidText(rest[8:size])
		if err != nil {
			return nil, err
		}
		if rest = rest[size:]; flags&inheritOnly == 0 && mask&mayRead != 0 {
			rules = append(rules, rule{sid, kind == allow})
		}
	}
	return rules, nil
}
