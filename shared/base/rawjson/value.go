package rawjson

import (
	"bytes"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is the text of one JSON value in UTF-8, with no space around it.
// Only this package can make one, by checking text or by building it, so its
// syntax is always valid. The zero Value is an absent one; every method accepts
// it, so lookups chain. Two Values are equal if their texts are.
type Value struct{ text string }

// The literals.
var (
	Null        = Value{"null"}
	True        = Value{"true"}
	False       = Value{"false"}
	EmptyObject = Value{"{}"}
)

// IsZero reports whether v is absent.
func (v Value) IsZero() bool { return v.text == "" }

// String returns v's JSON text, which is empty if v is absent.
func (v Value) String() string { return v.text }

// Len returns the length of v's JSON text in bytes.
func (v Value) Len() int { return len(v.text) }

// Clone returns a copy that does not keep the document around v in memory.
func (v Value) Clone() Value { return Value{strings.Clone(v.text)} }

// IsSet reports whether v is present and not null.
func (v Value) IsSet() bool { return v.text != "" && v.text != "null" }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.text != "" && v.text[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.text != "" && v.text[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.text != "" && v.text[0] == '"' }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool {
	return v.text != "" && (v.text[0] == '-' || '0' <= v.text[0] && v.text[0] <= '9')
}

// Text returns the string that v holds, or "" if it holds none.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	if strings.IndexByte(v.text, '\\') < 0 {
		return v.text[1 : len(v.text)-1]
	}
	return unquote(v.text)
}

// Unescape returns the text that a stretch of the inside of a JSON string stands for.
func Unescape(escaped string) string {
	if strings.IndexByte(escaped, '\\') < 0 {
		return escaped
	}
	return unquote(`"` + escaped + `"`)
}

func unquote(quoted string) string {
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // it only reports half a surrogate pair, which becomes U+FFFD
	return string(text)
}

// Int returns the integer that v holds, as a number or, as ProtoJSON allows,
// in a string.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(strings.Trim(v.text, `"`), 10, 64)
	return n, err == nil
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		s := v.text
		for i := next(s, 1); s[i] != ']'; {
			end := i + valueLen(s[i:])
			if !yield(Value{s[i:end]}) {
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
		s := v.text
		for i := next(s, 1); s[i] != '}'; {
			name := Value{s[i : i+stringLen(s[i:])]}
			i = next(s, i+name.Len())
			end := i + valueLen(s[i:])
			if !yield(name.Text(), Value{s[i:end]}) {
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
	return Value{}
}

// MarshalJSON lets a Value stand in a struct. An absent one is null. Half a
// surrogate pair becomes U+FFFD, since the encoder would refuse it.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.IsZero() {
		v = Null
	}
	return v.AppendWellFormed(nil), nil
}

// UnmarshalJSON checks the text, and keeps a copy. It leaves the
// nesting limit to whoever reads the whole document, since a stored Value may
// wrap a caller's JSON that was already at the limit.
func (v *Value) UnmarshalJSON(data []byte) error {
	value, err := adopt(bytes.Clone(data))
	if err == nil {
		*v = value
	}
	return err
}
