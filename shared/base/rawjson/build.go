package rawjson

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// String returns s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func String(s string) Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+2), s) // the error only reports those bytes
	return Value{string(quoted)}
}

// Int returns n as a JSON number.
func Int(n int64) Value { return Value{strconv.FormatInt(n, 10)} }

// Bool returns b as a JSON literal.
func Bool(b bool) Value { return Value{strconv.FormatBool(b)} }

// Marshal returns the JSON of the gateway's own plain data, with map keys in
// order. Bytes that are not UTF-8 become U+FFFD. It panics if v has no JSON
// form, which is a mistake in the program.
func Marshal(v any) Value {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(fmt.Sprintf("rawjson: a %T has no JSON form", v)) // err could quote the data
	}
	return Value{share(data)}
}

// Array returns an array of the elements that are present.
func Array(elements ...Value) Value {
	size := 2
	for _, element := range elements {
		size += element.Len() + 1
	}
	var b strings.Builder
	b.Grow(size)
	b.WriteByte('[')
	for _, element := range elements {
		if element.IsZero() {
			continue
		}
		if b.Len() > 1 {
			b.WriteByte(',')
		}
		b.WriteString(element.text)
	}
	b.WriteByte(']')
	return Value{b.String()}
}

// Large is the size in bytes from which a copy of a value is worth avoiding.
const Large = 64 << 10

// makeRoom prepares b for a value that dwarfs it, with room to spare, so that
// what follows the value does not have it copied again.
func makeRoom(b *strings.Builder, value Value) {
	if value.Len() > max(Large, 8*b.Cap()) {
		b.Grow(value.Len() + Large)
	}
}

// A List builds a JSON array, without keeping its elements apart as [Array] needs
// them. The zero List is empty; it must not be copied once used.
type List struct{ text strings.Builder }

// Grow makes room for n more bytes.
func (l *List) Grow(n int) { l.text.Grow(n) }

// Add appends an element, unless it is absent.
func (l *List) Add(element Value) {
	if element.IsZero() {
		return
	}
	if makeRoom(&l.text, element); l.text.Len() == 0 {
		l.text.WriteByte('[')
	} else {
		l.text.WriteByte(',')
	}
	l.text.WriteString(element.text)
}

// Close returns the array. Nothing may be added afterwards.
func (l *List) Close() Value {
	if l.text.Len() == 0 {
		return Value{"[]"}
	}
	l.text.WriteByte(']')
	return Value{l.text.String()}
}

// An Object builds a JSON object. The zero Object is empty; it must not be
// copied once used.
type Object struct {
	text   strings.Builder
	closed bool // text ends with the closing brace
}

// Grow makes room for n more bytes.
func (o *Object) Grow(n int) { o.text.Grow(n) }

// Add appends a member, unless value is absent. The caller keeps names distinct.
func (o *Object) Add(name string, value Value) *Object {
	if value.IsZero() {
		return o
	}
	if o.closed { // a Value shares the text, so go on in a copy
		text := o.text.String()
		*o = Object{}
		o.text.WriteString(text[:len(text)-1])
	}
	makeRoom(&o.text, value)
	if o.text.Len() == 0 {
		o.text.WriteByte('{')
	} else {
		o.text.WriteByte(',')
	}
	var scratch [64]byte
	quoted, _ := jsontext.AppendQuote(scratch[:0], name) // as in String
	o.text.Write(quoted)
	o.text.WriteByte(':')
	o.text.WriteString(value.text)
	return o
}

// Value returns the object as it stands.
func (o *Object) Value() Value {
	if o.text.Len() == 0 {
		return EmptyObject
	}
	if !o.closed {
		o.text.WriteByte('}')
		o.closed = true
	}
	return Value{o.text.String()}
}

// With returns the object v with the member at path set to value, in place of
// every spelling of it. An absent value removes the member. Objects along the
// path are created as needed.
func (v Value) With(value Value, path ...string) Value {
	if len(path) == 0 {
		return value
	}
	if value.IsZero() && v.Get(path...).IsZero() {
		return v
	}
	field := path[0]
	value = v.member(field).With(value, path[1:]...)

	var out Object
	out.Grow(v.Len() + len(field) + value.Len() + len(`{"":,}`))
	for name, member := range v.Members() {
		if SameName(name, field) {
			name, member, value = field, value, Value{}
		}
		out.Add(name, member)
	}
	return out.Add(field, value).Value()
}

// Sorted returns v's text with members in order and without white space, for
// a digest. Strings get one spelling too, unless any holds half a surrogate pair.
func (v Value) Sorted() ([]byte, error) {
	text := jsontext.Value(v.text)
	err := text.Format(jsontext.ReorderRawObjects(true))
	if err != nil {
		err = text.Format(jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	}
	return text, err
}
