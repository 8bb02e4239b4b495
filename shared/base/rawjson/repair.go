package rawjson

import (
	"bytes"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// AdoptLoose is Adopt for what an agent wrote, of which clients forgive more
// than JSON allows. Bytes that are not UTF-8 become U+FFFD, as they do in Go and
// JavaScript, and the NaN and Infinity that Python writes become null.
func AdoptLoose(data []byte) (Value, error) {
	v, err := Adopt(data)
	if err == nil {
		return v, nil
	}
	if repaired, stillErr := Adopt(finite(share(bytes.ToValidUTF8(data, []byte("\ufffd"))))); stillErr == nil {
		return repaired, nil
	}
	return Value{}, err
}

// finite returns text with null for each number that is not finite. The text
// need not be valid.
func finite(text string) []byte {
	out := make([]byte, 0, len(text))
	for text != "" {
		n := 1
		if text[0] == '"' {
			n = stringLen(text)
		}
		token := text[:n]
		for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
			if strings.HasPrefix(text, word) {
				n, token = len(word), Null.text
			}
		}
		out, text = append(out, token...), text[n:]
	}
	return out
}

// AppendWellFormed appends v's text to dst, with U+FFFD for each half of a
// surrogate pair that stands alone.
func (v Value) AppendWellFormed(dst []byte) []byte {
	const unit = len(`\u0000`)
	start := len(dst)
	dst = append(dst, v.text...)
	for i := 0; ; {
		plain := strings.IndexByte(v.text[i:], '\\')
		if plain < 0 {
			return dst
		}
		i += plain
		switch first := escapedUnit(v.text[i:]); {
		case !utf16.IsSurrogate(first):
			i += 2
		case utf16.DecodeRune(first, escapedUnit(v.text[i+unit:])) != utf8.RuneError:
			i += 2 * unit
		default:
			i += copy(dst[start+i:], `\ufffd`)
		}
	}
}
