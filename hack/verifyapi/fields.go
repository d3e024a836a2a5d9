package main

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// guardedRule holds wherever one field is absent, so no stored object breaks it if that field is new.
var guardedRule = regexp.MustCompile(`^!has\(self\.(\w+)\) \|\| [^?]*$`)

// compareField goes down from a field that both versions have.
func (b breaks) compareField(path string, before, now schema) {
	// A template's fields are those of its kind, so one step covers both.
	path = strings.Replace(path, "Template.spec.template.spec", ".spec", 1)
	for name, field := range before.Properties {
		if kept, exists := now.Properties[name]; exists {
			b.compareField(path+"."+name, field, kept)
		} else {
			b.add(path+"."+name, "the field is gone")
		}
	}
	for _, name := range missing(now.Required, before.Required) {
		if now.Properties[name].Default == nil {
			b.add(path+"."+name, "it is now required")
		}
	}
	if old, kept := elementOf(before), elementOf(now); old != nil && kept != nil {
		b.compareField(path, *old, *kept)
	} else if old != nil {
		b.add(path, "its entries are gone")
	}
	for _, rule := range missing(rulesOf(now), rulesOf(before)) {
		guard := guardedRule.FindStringSubmatch(rule)
		if guard == nil || slices.Contains(slices.Collect(maps.Keys(before.Properties)), guard[1]) {
			b.add(path, "it has the new or changed rule %s", rule)
		}
	}
	old, kept := keywordsOf(before), keywordsOf(now)
	for _, keyword := range slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(kept))) {
		if !reflect.DeepEqual(old[keyword], kept[keyword]) && !isWider(keyword, old[keyword], kept[keyword]) {
			b.add(path, "%s was %s, and is %s", keyword, show(old[keyword]), show(kept[keyword]))
		}
	}
}

// elementOf returns the schema of a list's or a map's entries, or nil.
func elementOf(field schema) *schema {
	switch {
	case field.Items != nil:
		return field.Items.Schema
	case field.AdditionalProperties != nil:
		return field.AdditionalProperties.Schema
	default:
		return nil
	}
}

func rulesOf(field schema) (rules []string) {
	for _, validation := range field.XValidations {
		// With this, a rule about changes also holds on creation.
		if validation.OptionalOldSelf != nil && *validation.OptionalOldSelf {
			validation.Rule += " (optionalOldSelf)"
		}
		rules = append(rules, validation.Rule)
	}
	return rules
}

// keywordsOf leaves out prose, and what compareField looks at itself.
func keywordsOf(field schema) (keywords map[string]any) {
	field.Description, field.Title, field.Example, field.ExternalDocs = "", "", nil, nil
	field.Properties, field.Required, field.Items, field.AdditionalProperties, field.XValidations = nil, nil, nil, nil, nil
	// It was read from JSON.
	text, _ := json.Marshal(field)
	_ = json.Unmarshal(text, &keywords)
	for keyword, implied := range map[string]string{"x-kubernetes-list-type": "atomic", "x-kubernetes-map-type": "granular"} {
		if keywords[keyword] == implied {
			delete(keywords, keyword)
		}
	}
	return keywords
}

// isWider tells whether a changed keyword takes all that it took. Nil is absent. What is not known to be safe is not.
func isWider(keyword string, before, now any) bool {
	switch keyword {
	case "maximum", "maxLength", "maxItems", "maxProperties":
		return now == nil || (before != nil && now.(float64) > before.(float64))
	case "minimum", "minLength", "minItems", "minProperties":
		return now == nil || (before != nil && now.(float64) < before.(float64))
	case "enum":
		return now == nil || (before != nil && len(missing(before.([]any), now.([]any))) == 0)
	case "pattern", "multipleOf", "exclusiveMaximum", "exclusiveMinimum":
		return now == nil
	case "format":
		return now == nil || (before == "int32" && now == "int64")
	case "nullable", "x-kubernetes-preserve-unknown-fields":
		return now == true
	default:
		return false
	}
}

func show(value any) string {
	if value == nil {
		return "not set"
	}
	// It was read from JSON.
	text, _ := json.Marshal(value)
	return string(text)
}
