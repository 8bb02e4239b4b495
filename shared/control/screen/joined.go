package screen

import (
	"iter"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// A body is a text that arrives in pieces, as far as it has come. All its text
// is as it stood in JSON strings, still escaped.
type body struct {
	Context  []byte `json:"context,omitzero"`  // for the detector: what came before Tail
	Tail     string `json:"tail,omitzero"`     // what could still become part of a value
	Sent     int    `json:"sent,omitzero"`     // how much of Tail the caller already has
	Reported int    `json:"reported,omitzero"` // how much of Tail is in values already counted

	Solos []pii.Span `json:"solos,omitzero"` // values in Tail that a part showed on its own
}

// A joinedText is the text of several parts, after a body's tail. It is
// scanned as one, and each value is replaced in the part where it starts.
type joinedText struct {
	detector *pii.Detector
	scanner  pii.Scanner
	text     string // all of it, or with a feed the window that holds next
	base     int    // where text starts
	feed     *feed
	more     bool // the text may go on
	several  bool // the parts may be separate texts, so each is also scanned alone

	next  pii.Span   // the first value that has not been passed
	found bool       // whether there is one
	solos []pii.Span // values of single parts, in text that is withheld

	end      int // of the pieces walked so far
	sent     int // of the text given out
	reported int // of the values counted
}

func (p *joinedText) start(d *pii.Detector, after body, text string, more bool) {
	p.detector, p.text, p.base, p.more = d, after.Tail+text, 0, more
	p.end, p.sent, p.reported, p.solos = len(after.Tail), after.Sent, after.Reported, slices.Clip(after.Solos)
	p.scanner.Resume(d, string(after.Context), p.text, more)
	p.advance()
}

// advance finds the next value.
func (p *joinedText) advance() {
	for p.next, p.found = p.scanner.Next(); !p.found && p.feed != nil; p.next, p.found = p.scanner.Next() {
		offset, context := p.scanner.Rest()
		window, more := p.feed.after(p.text[offset:])
		p.text, p.base = window, p.base+offset
		if p.scanner.Resume(p.detector, context, window, more); !more {
			p.feed = nil
		}
	}
	p.next.Start, p.next.End = p.base+p.next.Start, p.base+p.next.End
}

func (p *joinedText) slice(start, end int) string { return p.text[start-p.base : end-p.base] }

// undecided scans on to the end, and returns what is left as a body.
func (p *joinedText) undecided() body {
	for p.found {
		p.advance()
	}
	offset, context := p.scanner.Rest()
	rest := body{
		Context: []byte(context), Tail: strings.Clone(p.text[offset:]), Sent: max(0, p.sent-offset), Reported: max(0, p.reported-offset),
	}
	for _, solo := range p.solos {
		rest.Solos = append(rest.Solos, pii.Span{Type: solo.Type, Start: solo.Start - offset, End: solo.End - offset})
	}
	return rest
}

// A binding ties the parts of a stream's event to the joined text they continue.
type binding struct {
	parts   rawjson.Value
	joined  *joinedText
	several bool
}

// texts yields the text of each part, escaped.
func texts(parts rawjson.Cursor) iter.Seq[string] {
	return func(yield func(string) bool) {
		for part := range parts.Elements() {
			for name, value := range part.Members() {
				if value.IsString() && rawjson.SameName(name, "text") && !yield(inside(value)) {
					return
				}
			}
		}
	}
}

// measure returns the length of the parts' text, and how many parts have any.
func measure(parts rawjson.Cursor) (length, n int) {
	for text := range texts(parts) {
		length += len(text)
		n++
	}
	return length, n
}

func joinTexts(parts rawjson.Cursor) (text string, n int) {
	all := make([]string, 0, 8)
	for text := range texts(parts) {
		all = append(all, text)
	}
	return strings.Join(all, ""), len(all)
}

// joinedOf returns the joined text for the array at the cursor, or nil if
// its text can be scanned where it lies.
func (w *walker) joinedOf(parts rawjson.Cursor) *joinedText {
	if len(w.bound) > 0 && strings.HasPrefix(w.doc.text[parts.Offset():], w.bound[0].parts.String()) {
		b := w.bound[0]
		w.bound, b.joined.several = w.bound[1:], b.several
		return b.joined
	}
	length, n := measure(parts)
	if n < 2 {
		return nil
	}
	var text string
	if length > longText {
		w.whole.feed = newFeed(texts(parts))
	} else {
		text, _ = joinTexts(parts)
	}
	w.whole.start(&w.rules.detector, body{}, text, false)
	w.whole.several = true
	return &w.whole
}
