package pii_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/control/pii"
)

// examples returns every text of the tables.
var examples = sync.OnceValue(func() []string {
	texts := slices.Clone(clean)
	for _, kind := range pii.Types() {
		for _, marked := range found[kind] {
			texts = append(texts, unmark(marked))
		}
	}
	for _, marked := range tables {
		texts = append(texts, "\n"+unmarkTable(marked))
	}
	return texts
})

// thorough returns a detector that asks every rule at every word. Its pattern
// could start anywhere, which leaves no shortcut, and never matches.
func thorough(t testing.TB) *pii.Detector {
	var d pii.Detector
	if err := d.AddPattern("NOTHING", `(?s:.)\x00`); err != nil {
		t.Fatal(err)
	}
	return &d
}

func FuzzFind(f *testing.F) {
	for group := range slices.Chunk(examples(), 8) {
		f.Add(strings.Join(group, ". See "), uint8(len(group[0])))
	}
	d, slow := new(pii.Detector), thorough(f)
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		spans := d.Find(text)
		wantWellFormed(t, text, spans)
		if want := slow.Find(text); !slices.Equal(spans, want) {
			t.Errorf("with shortcuts %q, without %q", mark(text, spans, ""), mark(text, want, ""))
		}
		if got := inPieces(t, d, text, func() int { return 1 + int(size) }); !slices.Equal(got, spans) {
			t.Errorf("in pieces %q, whole %q", mark(text, got, ""), mark(text, spans, ""))
		}
		wantNothingLeft(t, d, text, spans)
	})
}

func wantWellFormed(t *testing.T, text string, spans []pii.Span) {
	t.Helper()
	end := 0
	for _, span := range spans {
		if span.Start < end || span.End <= span.Start || span.End > len(text) || !slices.Contains(pii.Types(), span.Type) {
			t.Fatalf("%q: %v is out of place in %v", text, span, spans)
		}
		if end = span.End; utf8.ValidString(text) && !utf8.ValidString(text[span.Start:end]) {
			t.Fatalf("%q: %v splits a character", text, span)
		}
	}
}

// wantNothingLeft checks that a second scan, of the redacted text, finds none of
// the same values. The mark is neutral, since a type's name would be a label.
func wantNothingLeft(t *testing.T, d *pii.Detector, text string, spans []pii.Span) {
	t.Helper()
	redacted, values := text, map[string]pii.Type{}
	for _, span := range slices.Backward(spans) {
		redacted, values[text[span.Start:span.End]] = redacted[:span.Start]+"[X]"+redacted[span.End:], span.Type
	}
	for _, span := range d.Find(redacted) {
		if values[redacted[span.Start:span.End]] == span.Type {
			t.Errorf("%q leaves %q", text, mark(redacted, []pii.Span{span}, ""))
		}
	}
}
