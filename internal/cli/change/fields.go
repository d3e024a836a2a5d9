package change

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/capw-project/cluster-api-provider-windows/internal/base/text"
)

// changedFields compares two values of JSON. Nil is a field that is not set.
func changedFields(path string, before, after any) (fields []Field) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	old, oldOrder, oldHasMembers := members(before)
	now, newOrder, newHasMembers := members(after)
	if (!oldHasMembers && before != nil) || (!newHasMembers && after != nil) || len(old)+len(now) == 0 {
		return []Field{changedValue(path, before, after)}
	}
	for _, name := range union(old, now) {
		fields = append(fields, changedFields(strings.TrimPrefix(path+name, "."), old[name], now[name])...)
	}
	// Hooks run in order.
	oldOrder = slices.DeleteFunc(oldOrder, func(name string) bool { return now[name] == nil })
	newOrder = slices.DeleteFunc(newOrder, func(name string) bool { return old[name] == nil })
	if !slices.Equal(oldOrder, newOrder) {
		fields = append(fields, Field{path + " (order)", show(strings.Join(oldOrder, "")), show(strings.Join(newOrder, ""))})
	}
	return fields
}

func union[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// members returns those of a map, or of a list of maps with their order, each under its part of a path.
func members(value any) (all map[string]any, order []string, hasMembers bool) {
	all = map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if plainKey.MatchString(key) {
				all["."+key] = member
			} else {
				all["["+key+"]"] = member
			}
		}
		return all, nil, true
	case []any:
		// By a name, an item that is put in does not make all those after it differ.
		for _, id := range []string{"name", "path", "key", "host", ""} {
			clear(all)
			order = nil
			for i, item := range value {
				fields, isMap := item.(map[string]any)
				if !isMap {
					return nil, nil, false
				}
				name, _ := fields[id].(string)
				if id == "" {
					name = strconv.Itoa(i)
				} else if fields = maps.Clone(fields); name == "" {
					break
				}
				delete(fields, id)
				all["["+name+"]"], order = fields, append(order, "["+name+"]")
			}
			if len(all) == len(value) {
				return all, order, true
			}
		}
	}
	return nil, nil, false
}

func changedValue(path string, before, after any) Field {
	field := Field{path, show(before), show(after)}
	if secretField.MatchString(path) {
		field = hide(field)
	}
	if field.From == field.To {
		field.To += " (changed)"
	}
	return field
}

func hide(field Field) Field {
	for _, value := range []*string{&field.From, &field.To} {
		if *value != "" {
			*value = hidden
		}
	}
	return field
}

// show leaves text of several lines to the node's files.
func show(value any) string {
	const longest = 200
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		if lines := strings.Count(strings.TrimRight(value, "\n"), "\n") + 1; lines > 1 {
			return fmt.Sprintf("(%d lines)", lines)
		} else if value = masked(strings.TrimRight(value, "\n")); value != "" {
			return text.Cut(value, longest)
		}
		return `""`
	default:
		var written strings.Builder
		encoder := json.NewEncoder(&written)
		encoder.SetEscapeHTML(false)
		// It came from JSON.
		_ = encoder.Encode(value)
		return show(written.String())
	}
}
