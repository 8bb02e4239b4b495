package rawjson

import (
	"slices"
	"strings"
)

// Picked are some of an object's members, found in one pass. Each [Value.Get]
// would read through the whole object again.
type Picked struct {
	Twice string // a name that peers could read in two ways

	names  []string
	values [8]Value
}

// Pick finds up to eight members, under any spelling of their names.
func Pick(object Value, names []string) Picked {
	m := Picked{names: names}
	for name, value := range object.Members() {
		switch i := slices.IndexFunc(names, func(want string) bool { return SameName(name, want) }); {
		case i < 0:
		case m.values[i].IsZero():
			m.values[i] = value
		case value == m.values[i] && names[i] != strings.ToLower(names[i]): // in camelCase and in snake_case, to suit any peer
		default:
			m.Twice = names[i]
		}
	}
	return m
}

// Get returns a member that was picked.
func (m *Picked) Get(name string) Value { return m.values[slices.Index(m.names, name)] }
