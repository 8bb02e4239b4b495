package proto03

import "github.com/hopgate/hopgate/shared/base/rawjson"

// The one state that the two proto files spell differently.
var (
	canceled03 = rawjson.String("TASK_STATE_CANCELLED") // as 0.3 has it
	canceled10 = rawjson.String("TASK_STATE_CANCELED")
)

func renamed(v, from, to rawjson.Value) rawjson.Value {
	if v == from {
		return to
	}
	return v
}

// keep adds to out the members of v that have the given names.
func keep(out *rawjson.Object, v rawjson.Value, names ...string) *rawjson.Object {
	for _, name := range names {
		out.Add(name, v.Get(name))
	}
	return out
}

// each converts the elements of an array. Anything else is left for its reader to judge.
func each(array rawjson.Value, convert func(rawjson.Value) rawjson.Value) rawjson.Value {
	if !array.IsArray() {
		return array
	}
	var elements []rawjson.Value
	for element := range array.Elements() {
		elements = append(elements, convert(element))
	}
	return rawjson.Array(elements...)
}

// edit converts one member of an object, if it is there.
func edit(v rawjson.Value, name string, convert func(rawjson.Value) rawjson.Value) rawjson.Value {
	if member := v.Get(name); member.IsSet() {
		return v.With(convert(member), name)
	}
	return v
}

// editEach converts the elements of one member of an object.
func editEach(v rawjson.Value, name string, convert func(rawjson.Value) rawjson.Value) rawjson.Value {
	return edit(v, name, func(array rawjson.Value) rawjson.Value { return each(array, convert) })
}

// rename gives a member of an object another name, if it is there.
func rename(v rawjson.Value, from, to string) rawjson.Value {
	if member := v.Get(from); member.IsSet() {
		return v.With(rawjson.Value{}, from).With(member, to)
	}
	return v
}
