package document

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// AsText returns the text of a file that is nothing else, so that an offset in
// the one is an offset in the other.
func AsText(content string) (t Text, ok bool) {
	if formatOf(content) != plain {
		return t, false
	}
	return textOf(content), true
}

// isText accepts any encoding that extends ASCII, with a few stray control characters.
func isText(content string) bool {
	controls := 0
	for i := range len(content) {
		if c := content[i]; c < '\b' || '\r' < c && c < ' ' && c != '\x1b' {
			controls++
		}
	}
	return controls <= 2+len(content)/50
}

// inUTF8 edits text that may be in UTF-16, and keeps its encoding.
func (f *file) inUTF8(content string, edit func(string) (string, error)) (string, error) {
	order, isWide := utf16Order(content)
	if !isWide {
		return edit(content)
	}
	if err := f.spend(2 * len(content)); err != nil { // for the copies in each encoding
		return "", err
	}
	text := fromUTF16(content, order)
	edited, err := edit(text)
	if err != nil || edited == text {
		return content, err
	}
	return toUTF16(edited, order), nil
}

// A byteOrder is how far each byte of a UTF-16 unit is shifted.
type byteOrder struct{ first, second uint }

// utf16Order returns the order of a file in UTF-16. With no byte order mark, it has
// to start with Latin text.
func utf16Order(content string) (order byteOrder, ok bool) {
	const fewest, sample = 16, 128 // bytes
	switch {
	case len(content)%2 != 0:
		return order, false
	case strings.HasPrefix(content, "\xfe\xff"):
		return byteOrder{first: 8}, true
	case strings.HasPrefix(content, "\xff\xfe"):
		return byteOrder{second: 8}, true
	}
	start := content[:min(len(content), sample)]
	if len(start) < fewest || 4*strings.Count(start, "\x00") < len(start) {
		return order, false
	}
	if order = (byteOrder{second: 8}); start[0] == 0 {
		order = byteOrder{first: 8}
	}
	return order, !strings.ContainsFunc(fromUTF16(start, order), func(r rune) bool {
		return r > unicode.MaxLatin1 || !unicode.IsPrint(r) && !unicode.IsSpace(r)
	})
}

func fromUTF16(content string, order byteOrder) string {
	unit := func(i int) rune { return rune(content[i])<<order.first | rune(content[i+1])<<order.second }
	var text strings.Builder
	text.Grow(len(content) / 2)
	for i := 0; i < len(content); i += 2 {
		r := unit(i)
		if utf16.IsSurrogate(r) && i+2 < len(content) {
			if r = utf16.DecodeRune(r, unit(i+2)); r != utf8.RuneError {
				i += 2
			}
		}
		text.WriteRune(r)
	}
	return text.String()
}

func toUTF16(text string, order byteOrder) string {
	var content strings.Builder
	content.Grow(2 * utf8.RuneCountInString(text))
	var units [2]uint16
	for _, r := range text {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			content.WriteByte(byte(unit >> order.first))
			content.WriteByte(byte(unit >> order.second))
		}
	}
	return content.String()
}
