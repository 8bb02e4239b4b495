package translate

import (
	"fmt"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A translator holds the direction of one translation, and the first problem
// that it meets. Problems name fields and quote nothing.
type translator struct {
	to      a2a.Version
	problem string

	// forgiving is set for what a peer wrote, where a part is read in either
	// version's form. A request is read strictly, since policy has judged it as it stood.
	forgiving bool
}

func (t *translator) require(ok bool, problem string) {
	if !ok && t.problem == "" {
		t.problem = problem
	}
}

// A converter translates one value, which may be absent.
type converter func(*translator, rawjson.Value) rawjson.Value

// A shape describes one kind of object in both versions.
type shape struct {
	name    string
	members []member
}

// A member is one field of a shape.
type member struct {
	v03, v10 string        // its names; empty in a version that lacks it
	convert  converter     // nil when the value is the same in both
	required rawjson.Value // what 0.3 needs where 1.0 says nothing
}

// values are an object's fields, in the order of its shape.
type values [10]rawjson.Value

func (m *member) names(to a2a.Version) (source, target string) {
	if to == a2a.V10 {
		return m.v03, m.v10
	}
	return m.v10, m.v03
}

// convert is the converter for objects of the shape.
func (s *shape) convert(t *translator, v rawjson.Value) rawjson.Value {
	if !v.IsSet() {
		return rawjson.Value{}
	}
	var out rawjson.Object
	fields := s.read(t, v, &out)
	return s.write(t, &fields, &out)
}

// read sorts the members of v in one pass. It returns the source version's
// fields, and copies to out those unknown members that can be kept.
func (s *shape) read(t *translator, v rawjson.Value, out *rawjson.Object) (fields values) {
	if !v.IsObject() {
		t.require(false, s.name+" must be an object")
	}
	out.Grow(min(v.Len(), rawjson.Large) + 48) // or every level of nesting would hold room for a large part at once
	for name, value := range v.Members() {
		switch i, reserved := s.find(name, t.to); {
		case i >= 0 && fields[i] == value:
		case i >= 0 && !fields[i].IsZero():
			source, _ := s.members[i].names(t.to)
			t.require(false, fmt.Sprintf("%s has %q under two spellings", s.name, source))
		case i >= 0:
			fields[i] = value
		case !reserved && t.to == a2a.V03:
			out.Add(name, value)
		}
	}
	return fields
}

// find returns the position of the source version's field with the given name,
// or else -1 and whether the target version has a use for the name.
func (s *shape) find(name string, to a2a.Version) (position int, reserved bool) {
	for i := range s.members { // nearly always, so worth a pass of its own
		if source, _ := s.members[i].names(to); source != "" && source == name {
			return i, false
		}
	}
	for i := range s.members {
		source, target := s.members[i].names(to)
		if source != "" && rawjson.SameName(name, source) {
			return i, false
		}
		reserved = reserved || target != "" && rawjson.SameName(name, target)
	}
	return -1, reserved
}

// write adds the fields to out under the target version's names, and closes it.
// Null means absent in both versions.
func (s *shape) write(t *translator, fields *values, out *rawjson.Object) rawjson.Value {
	for i := range s.members {
		m, value := &s.members[i], fields[i]
		_, target := m.names(t.to)
		if target == "" {
			continue
		}
		if value == rawjson.Null {
			value = rawjson.Value{}
		}
		if m.convert != nil {
			value = m.convert(t, value)
		}
		if value.IsZero() && t.to == a2a.V03 {
			value = m.required
		}
		out.Add(target, value)
	}
	return out.Value()
}

// same is a field with one name and one form in both versions.
func same(name string) member { return member{v03: name, v10: name} }

// nested is a field with one name, whose value differs.
func nested(name string, convert converter) member {
	return member{v03: name, v10: name, convert: convert}
}

// kind is the discriminator of a 0.3 object.
func kind(name a2a.EventKind) member {
	return member{v03: "kind", required: rawjson.String(string(name))}
}

// or marks a field that 0.3 requires, and that ProtoJSON omits when empty.
func (m member) or(empty rawjson.Value) member {
	m.required = empty
	return m
}

// each returns the converter for an array of the named field.
func each(name string, convert converter) converter {
	return func(t *translator, v rawjson.Value) rawjson.Value {
		if v.IsZero() {
			return rawjson.Value{}
		}
		if !v.IsArray() {
			t.require(false, name+" must be an array")
		}
		var out rawjson.List
		out.Grow(min(v.Len(), rawjson.Large) + 48)
		for element := range v.Elements() {
			if t.problem != "" {
				return rawjson.Value{}
			}
			out.Add(convert(t, element))
		}
		return out.Close()
	}
}

func unchanged(_ *translator, v rawjson.Value) rawjson.Value { return v }

// nothing is the empty parameters or result.
func nothing(t *translator, _ rawjson.Value) rawjson.Value {
	if t.to == a2a.V10 {
		return rawjson.EmptyObject
	}
	return rawjson.Null
}
