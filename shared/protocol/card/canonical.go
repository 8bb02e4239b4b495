package card

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// payloads returns the distinct texts that a signature on the card can be over.
// The official SDKs agree with neither the protocol nor each other:
//
//   - JavaScript signs the fields of 1.0, without any that is empty;
//   - Go signs the card as it stands;
//   - the protocol asks for the fields of 1.0, without defaults unless required;
//   - Python signs what JavaScript does, in ASCII, and with recent protobuf
//     libraries writes 2 as 2.0.
func payloads(card rawjson.Value) []rawjson.Value {
	texts := []rawjson.Value{canonical(card.With(rawjson.Value{}, "signatures"))}
	if d := new(document); decode(card, d) == nil {
		known := canonical(rawjson.Marshal(d))
		pruned := transform(known, dropEmpty)
		texts = []rawjson.Value{pruned, texts[0], known, ascii(pruned), ascii(transform(pruned, asFloat))}
	}
	var distinct []rawjson.Value
	for _, text := range texts {
		if !text.IsZero() && !slices.Contains(distinct, text) {
			distinct = append(distinct, text)
		}
	}
	return distinct
}

// withParsedForm adds to a card's payloads the one that the JavaScript SDK signs
// and verifies once it has parsed a 1.0 card, which lacks the security schemes.
func withParsedForm(texts []rawjson.Value) []rawjson.Value {
	if len(texts) == 0 || texts[0].Get("securitySchemes").IsZero() {
		return texts
	}
	return append(texts, texts[0].With(rawjson.Value{}, "securitySchemes"))
}

// canonical returns v by the rules of RFC 8785, or the absent Value if they do not cover it.
func canonical(v rawjson.Value) rawjson.Value {
	text := jsontext.Value(v.String())
	if text.Canonicalize() != nil {
		return rawjson.Value{}
	}
	v, _ = rawjson.AdoptOwn(text) // absent on an error
	return v
}

// transform applies f to v and all that it holds, from the inside out.
func transform(v rawjson.Value, f func(rawjson.Value) rawjson.Value) rawjson.Value {
	switch {
	case v.IsObject():
		var object rawjson.Object
		for name, member := range v.Members() {
			object.Add(name, transform(member, f))
		}
		v = object.Value()
	case v.IsArray():
		var elements []rawjson.Value
		for element := range v.Elements() {
			elements = append(elements, transform(element, f))
		}
		v = rawjson.Array(elements...)
	}
	return f(v)
}

func dropEmpty(v rawjson.Value) rawjson.Value {
	if v == rawjson.Null || v.String() == `""` || v.String() == "[]" || v == rawjson.EmptyObject {
		return rawjson.Value{}
	}
	return v
}

// asFloat writes a number as Python writes a float.
func asFloat(v rawjson.Value) rawjson.Value {
	if !v.IsNumber() {
		return v
	}
	n, _ := strconv.ParseFloat(v.String(), 64) // in range, since it is canonical
	if size := math.Abs(n); size >= 1e16 || size < 1e-4 && size != 0 {
		return number(strconv.FormatFloat(n, 'e', -1, 64))
	}
	if n == math.Trunc(n) {
		return number(v.String() + ".0")
	}
	return v
}

func number(text string) rawjson.Value {
	v, _ := rawjson.ParseString(text) // asFloat writes only finite numbers
	return v
}

// ascii escapes every other character, as Python's json.dumps does.
func ascii(v rawjson.Value) rawjson.Value {
	var out bytes.Buffer
	for _, r := range v.String() {
		if r <= '~' {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	v, _ = rawjson.AdoptOwn(out.Bytes()) // absent only if v was
	return v
}
