package rawjson

import (
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is the text of one valid JSON value, with no space around it. The
// empty Value is an absent one; every method accepts it, so lookups chain.
type Value string

// The literals.
const (
	Null  Value = "null"
	True  Value = "true"
	False Value = "false"
)

// IsSet reports whether v is present and not null.
func (v Value) IsSet() bool { return v != "" && v != Null }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v != "" && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v != "" && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v != "" && v[0] == '"' }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v != "" && (v[0] == '-' || '0' <= v[0] && v[0] <= '9') }

// Text returns the string that v holds, or "" if it holds none.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	if strings.IndexByte(string(v), '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), v) // valid since Parse
	return string(text)
}

// Int returns the integer that v holds, as a number or, as ProtoJSON allows,
// in a string.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(strings.Trim(string(v), `"`), 10, 64)
	return n, err == nil
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		s := string(v)
		for i := next(s, 1); s[i] != ']'; {
			end := i + valueLen(s[i:])
			if !yield(v[i:end]) {
				return
			}
			i = next(s, end)
		}
	}
}

// Members yields the names and values of an object, in order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		s := string(v)
		for i := next(s, 1); s[i] != '}'; {
			name := v[i : i+stringLen(s[i:])]
			i = next(s, i+len(name))
			end := i + valueLen(s[i:])
			if !yield(name.Text(), v[i:end]) {
				return
			}
			i = next(s, end)
		}
	}
}

// Get follows a path of member names, under any spelling of each (see
// [SameName]). Where two spellings stand side by side it takes the first;
// [Value.Ambiguous] finds such objects.
func (v Value) Get(path ...string) Value {
	for _, want := range path {
		v = v.member(want)
	}
	return v
}

func (v Value) member(want string) Value {
	for name, value := range v.Members() {
		if SameName(name, want) {
			return value
		}
	}
	return ""
}

// MarshalJSON lets a Value stand in a struct. An absent one is null.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == "" {
		v = Null
	}
	return []byte(v), nil
}

// UnmarshalJSON keeps the text.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value(data)
	return nil
}
