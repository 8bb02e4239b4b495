package screen

import (
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/hopgate/hopgate/shared/base/document"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// file screens an inline file, given as base64 at [start, end).
func (w *walker) file(start, end int, encoded string) {
	content, ok := decodeBase64(encoded)
	if !ok { // fail closed, since a lenient peer might still make something of it
		if w.scan(&w.doc, start, end, jsonText, labels{}); !w.rules.masks && (w.rules.withholds || w.rules.blockBinary) {
			w.fail(refusal.PIIEnforcementFailed.New("a file is not valid base64"))
		}
		return
	}
	if e := w.screenFile(content); e.changed {
		w.doc.replaceFile(start, end, e)
	}
}

// screenFile screens a file's bytes, and returns their edit.
func (w *walker) screenFile(content string) edit {
	if text, ok := document.AsText(content); ok { // an edit takes less memory than a copy
		e := edit{text: content}
		w.prefetch(content)
		w.passage(text, e.replace)
		return e
	}
	if w.verdict() != nil && !w.rules.OnlyCounts() { // it is refused already, and reading a document is costly
		return edit{}
	}
	w.prefetchFile(content)
	result, err := w.files.Visit(content, w.passage)
	if err != nil || result.Opaque {
		w.unscanned++
	}
	switch {
	case err != nil && w.rules.blockBinary, result.Lost && !w.rules.masks:
		w.fail(refusal.PIIEnforcementFailed.New("a file cannot be read: %v", err))
	case err != nil && w.rules.withholds && !w.rules.allowUnreadable:
		w.fail(refusal.PIIEnforcementFailed.New("%v", unreadable(err)))
	case result.Opaque && w.rules.blockBinary:
		w.fail(refusal.PIIEnforcementFailed.New(
			"a file is or holds something other than text, and the workspace refuses what cannot be scanned"))
	}
	return edit{text: result.Content, changed: result.Changed}
}

// unreadable words the error of a file that a setting would let through.
func unreadable(err error) error {
	return fmt.Errorf("a file cannot be read, and pii.unreadable-files is block: %w", err)
}

// prefetchFile looks up all of a document's tokens in one round trip, where
// screening it would make one for each cell.
func (w *walker) prefetchFile(content string) {
	if !w.restores() {
		return
	}
	var bracketed strings.Builder
	ahead := w.files
	_, _ = ahead.Visit(content, func(t document.Text, _ func(int, int, []byte)) { // screening it reports any fault
		if !t.Fixed && strings.Contains(t.Value, "[") {
			bracketed.WriteString(t.Value)
		}
	})
	w.prefetch(bracketed.String())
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
