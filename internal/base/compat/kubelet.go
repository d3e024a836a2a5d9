package compat

// Span says what a name meant from one minor release to another.
type Span[T any] struct {
	First, Last uint
	Fact        T
}

// History is a name's spans, oldest first.
type History[T any] []Span[T]

// In returns what the name means in a minor release, if that has it.
func (h History[T]) In(minor uint) (fact T, exists bool) {
	for _, span := range h {
		if span.First <= minor && minor <= span.Last {
			return span.Fact, true
		}
	}
	return fact, false
}

// Gate is a feature gate.
type Gate struct {
	// Stage is Alpha, Beta, GA or Deprecated.
	Stage           string
	Default, Locked bool
	// Needs are the gates that must be on while this one is.
	Needs []string
}

// IsOn tells what the kubelet makes of the gate with this name, given those that are set.
func (g Gate) IsOn(name string, set map[string]bool) bool {
	for _, key := range []string{name, "All" + g.Stage} {
		if on, isSet := set[key]; isSet && !g.Locked {
			return on
		}
	}
	return g.Default
}

// Flag is a flag of the kubelet.
type Flag struct {
	// Parser is upstream's name for the type of the value, such as Int32 or MapStringString.
	Parser string
	// Field is the Go name of the config field that the flag overrides, if there is one.
	Field string
}
