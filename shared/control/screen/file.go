package screen

import (
	"encoding/base64"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// file screens an inline file, given as base64 at [start, end). What it is
// decides whether it is text, since a media type is only the sender's word.
func (w *walker) file(start, end int, encoded string) {
	content, ok := decodeBase64(encoded)
	order, wide := utf16Order(content)
	switch {
	case !ok: // fail closed, since a lenient peer might still make something of it
		if w.scan(&w.doc, start, end, jsonText, labels{}); w.rules.withholds || w.rules.blockBinary {
			w.fail(refusal.PIIEnforcementFailed.New("a file is not valid base64"))
		}
		return
	case wide:
		content = fromUTF16(content, order)
	case !isText(content):
		if w.unscanned++; w.rules.blockBinary {
			w.fail(refusal.PIIEnforcementFailed.New("a file is not text, and the workspace refuses files that cannot be scanned"))
		}
		return
	}
	e := edit{text: content}
	w.prefetch(content)
	if w.scan(&e, 0, len(content), fileText, labels{}); !e.changed {
		return
	}
	if wide {
		e = edit{text: toUTF16(e.String(), order)}
	}
	w.doc.replaceFile(start, end, e)
}

func isDataURI(text string) bool {
	const longestHeader = 256
	if len(text) < len("data:") || !strings.EqualFold(text[:len("data:")], "data:") {
		return false
	}
	header, _, found := strings.Cut(text[:min(len(text), longestHeader)], ",")
	return found && strings.HasSuffix(strings.ToLower(header), ";base64")
}

// dataURI screens a string that isDataURI. Outside a file part it may be prose
// that only starts with one.
func (w *walker) dataURI(start, end int, at place) {
	payload := start + strings.IndexByte(w.doc.text[start:end], ',') + 1
	w.scan(&w.doc, start, payload, urlText, labels{})
	stop := end
	if n := strings.IndexAny(w.doc.text[payload:end], " ."); n >= 0 && at != inURL {
		stop = payload + n
	}
	w.file(payload, stop, urlText.decode(w.doc.text[payload:stop]))
	w.scan(&w.doc, stop, end, jsonText, labels{})
}

// decodeBase64 takes either alphabet, with or without padding, as ProtoJSON does.
func decodeBase64(text string) (string, bool) {
	encoding := base64.RawStdEncoding
	if strings.Contains(text, "-") || strings.Contains(text, "_") {
		encoding = base64.RawURLEncoding
	}
	text = strings.ReplaceAll(strings.TrimRight(text, "= \r\n"), " ", "")
	var content strings.Builder
	content.Grow(encoding.DecodedLen(len(text)))
	_, err := io.CopyBuffer(&content, base64.NewDecoder(encoding, strings.NewReader(text)), make([]byte, 1+min(len(text), 1<<10)))
	return content.String(), err == nil
}

// isText accepts any encoding that extends ASCII, with a few stray control
// characters. A PDF can look like that, and an edit would break its offsets.
func isText(content string) bool {
	controls := 0
	for i := range len(content) {
		if c := content[i]; c < '\b' || '\r' < c && c < ' ' && c != '\x1b' {
			controls++
		}
	}
	return controls <= 2+len(content)/50 && !strings.HasPrefix(content, "%PDF-")
}

// A byteOrder is how far each byte of a UTF-16 unit is shifted.
type byteOrder struct{ first, second uint }

// utf16Order returns the order that a file's byte order mark gives, if it has one.
func utf16Order(content string) (order byteOrder, ok bool) {
	even := len(content)%2 == 0
	if strings.HasPrefix(content, "\xfe\xff") {
		return byteOrder{first: 8}, even
	}
	return byteOrder{second: 8}, even && strings.HasPrefix(content, "\xff\xfe")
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
