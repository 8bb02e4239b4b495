package screen

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/control/pii"
)

// A piece is one part's text, as a stretch of its joined text. It takes in what was
// withheld before it, and gives up what is still undecided. Offsets are the
// joined text's.
type piece struct {
	*walker
	in    *joinedText
	start int // of the part's own text
	inDoc int // where that is in the document
	done  int // what has been dealt with

	// Joining hides a value whose neighbour runs on from it, as "219-09-9999"
	// and "0 errors" would, so the piece may also be scanned on its own.
	solo      pii.Span
	foundSolo bool

	covered int  // the end of the last value of the joined text
	hidden  bool // whether that value was taken out
}

// piece screens the text of one part, at [start, end) of the document.
func (w *walker) piece(start, end int) {
	in := w.joined
	p := piece{walker: w, in: in, start: in.end, inDoc: start, done: in.sent}
	in.end += end - start
	if in.several {
		w.alone.Reset(&w.rules.detector, w.doc.text[start:end])
		p.nextSolo()
	}
	for in.found && in.next.Start < in.end {
		if p.endsInAWordOf(in.next) {
			in.next.Start = in.end
			break
		}
		p.replaceSolos(in.next.Start)
		p.replaceJoined(in.next)
		if p.covered > in.end {
			break // it goes on in the next piece
		}
		in.advance()
	}
	decided := in.end
	if !in.found {
		decided = max(in.sent, min(in.end, in.base+in.scanner.Decided()))
	}
	p.replaceSolos(decided)
	for ; p.foundSolo; p.nextSolo() {
		in.solos = append(in.solos, p.solo)
	}
	in.sent = max(in.sent, decided)
	p.cut(in.sent, in.end, nil)
}

func (p *piece) nextSolo() {
	for {
		p.solo, p.foundSolo = p.alone.Next()
		p.solo.Start, p.solo.End = p.start+p.solo.Start, p.start+p.solo.End
		if !p.foundSolo || !p.alone.Guessed() || p.joiningMayHide(p.solo) {
			return
		}
	}
}

// joiningMayHide reports whether a name or an address touches an edge of the piece,
// and is not the start of a word that goes on, as "Mar" is before "ket". The joined
// text is the better judge of any other.
func (p *piece) joiningMayHide(span pii.Span) bool {
	in := p.in
	if span.End < in.end {
		return span.Start == p.start
	}
	if at := in.end - in.base; at < 0 || at >= len(in.text) {
		return span.Start == p.start && !in.more && in.feed == nil
	}
	next, _ := utf8.DecodeRuneInString(in.text[in.end-in.base:])
	return !unicode.IsLower(next) && (span.Start == p.start || next != ' ')
}

// endsInAWordOf reports whether an email address starts in the piece only
// because its last word, such as "to", runs on into the next part's mailbox.
func (p *piece) endsInAWordOf(span pii.Span) bool {
	in := p.in
	return in.several && span.Type == pii.Email && span.Start >= p.start && span.End > in.end &&
		unicode.IsLetter(rune(in.slice(in.end, span.End)[0])) && precedesAddresses(in.slice(span.Start, in.end))
}

// precedesAddresses knows words that often stand before an address. Any other could be
// the start of its mailbox.
func precedesAddresses(word string) bool {
	words := [...]string{"to", "at", "is", "from", "for", "with", "email", "address", "contact", "hello", "thanks"}
	return slices.ContainsFunc(words[:], func(w string) bool { return strings.EqualFold(w, word) })
}

// replaceJoined takes out what the piece has of a value of the joined text.
func (p *piece) replaceJoined(span pii.Span) {
	in, replaced := p.in, false
	value := in.slice(span.Start, span.End)
	p.scratch = p.scratch[:0]
	p.covered, p.hidden = span.End, span.Type == pii.Token || p.actionFor(span.Type).withholds()
	switch {
	case span.Type == pii.Token && span.Start < in.sent && span.Start >= in.reported:
		return // the caller has its start as it was
	case span.Start >= in.reported:
		p.scratch, replaced = p.replace(p.scratch, span.Type, value, jsonText)
	case span.Type == pii.Token:
		_, replaced = p.restore(value)
	default: // its start was dealt with in an earlier piece
		replaced = p.hidden
	}
	in.reported = max(in.reported, span.End)
	if replaced && span.End > in.sent {
		p.cut(max(span.Start, in.sent), min(span.End, in.end), p.scratch)
	}
}

// replaceSolos deals with the values of single pieces that start before limit.
func (p *piece) replaceSolos(limit int) {
	for in := p.in; len(in.solos) > 0 && in.solos[0].Start < limit; in.solos = in.solos[1:] {
		p.replaceSolo(in.solos[0], in.slice(in.solos[0].Start, in.solos[0].End))
	}
	for ; p.foundSolo && p.solo.Start < limit; p.nextSolo() {
		p.replaceSolo(p.solo, p.doc.text[p.inDoc+p.solo.Start-p.start:][:p.solo.End-p.solo.Start])
	}
}

// replaceSolo takes out what the joined text's values have left of one.
func (p *piece) replaceSolo(span pii.Span, value string) {
	if span.End <= p.covered && (p.hidden || !p.actionFor(span.Type).withholds()) {
		return
	}
	var replaced bool
	if p.scratch, replaced = p.replace(p.scratch[:0], span.Type, value, jsonText); replaced {
		p.cut(max(span.Start, p.done), span.End, p.scratch)
		p.in.sent, p.in.reported = span.End, max(p.in.reported, span.End)
	}
}

// cut keeps the text up to from, and replaces the text from there to to.
func (p *piece) cut(from, to int, with []byte) {
	if withheld := min(from, p.start); p.done < withheld {
		p.doc.replace(p.inDoc, p.inDoc, []byte(p.in.slice(p.done, withheld)))
	}
	p.done = to
	if from, to = p.inDoc+max(0, from-p.start), p.inDoc+max(0, to-p.start); from < to || len(with) > 0 {
		p.doc.replace(from, to, with)
	}
}
