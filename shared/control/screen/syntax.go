package screen

import (
	"net/url"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// A syntax is the way a stretch of text is escaped. The detector reads through
// escapes, so text is scanned where it lies and only replacements are encoded.
type syntax uint8

const (
	jsonText syntax = iota // the inside of a JSON string
	urlText                // the same, holding a URL
	fileText
)

func (in syntax) append(out []byte, text string) []byte {
	switch in {
	case urlText:
		return append(out, strings.ReplaceAll(url.QueryEscape(text), "+", "%20")...)
	case jsonText:
		for i := range len(text) {
			if c := text[i]; c < ' ' || c == '"' || c == '\\' {
				return append(out, inside(rawjson.String(text))...)
			}
		}
	case fileText:
	}
	return append(out, text...)
}

// appendMark appends what stands for a redacted value, such as "[US_SSN]".
func (in syntax) appendMark(out []byte, kind pii.Type) []byte {
	if in == urlText {
		return append(append(append(out, "%5B"...), kind...), "%5D"...)
	}
	return append(append(append(out, '['), kind...), ']')
}

func (in syntax) decode(text string) string {
	if in == fileText {
		return text
	}
	text = rawjson.Unescape(text)
	if in == urlText {
		return unescapeURL(text)
	}
	return text
}

func unescapeURL(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// inside returns a JSON string without its quotes, still escaped.
func inside(s rawjson.Value) string { return s.String()[1 : s.Len()-1] }
