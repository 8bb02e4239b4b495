package document

import (
	"strings"
)

// A flow is the joined text of runs, until it is shown to the visitor.
type flow struct {
	text   []byte
	pieces []piece
}

// A piece is one run of a flow.
type piece struct {
	from, to   int  // in the flow
	start, end int  // in the source
	trims      bool // its element would lose a space at either end
}

// separate adds a character that the source has as an element.
func (f *flow) separate(c byte) {
	if n := len(f.text); n > 0 && f.text[n-1] != '\n' {
		f.text = append(f.text, c)
	}
}

func (f *flow) value() string { return strings.TrimRight(string(f.text), "\n") }

func (m *markup) join(f *flow, text []byte, p piece) {
	const mostPieces = 1 << 16
	if len(f.pieces) == mostPieces || len(f.text) > longestText {
		m.err = errTooLarge
		return
	}
	p.from, p.to = len(f.text), len(f.text)+len(text)
	f.text, f.pieces = append(f.text, text...), append(f.pieces, p)
}

// endLine ends a paragraph. Paragraphs are shown many at a time, since a label or
// a private key can run over several.
func (m *markup) endLine() {
	const enoughText, enoughPieces = 256 << 10, 1 << 14
	for _, f := range []*flow{&m.body, &m.deleted, &m.codes} {
		if f.separate('\n'); len(f.text) > enoughText || len(f.pieces) > enoughPieces {
			m.editRuns(f, m.editsOf(Text{Value: f.value()}))
		}
	}
}

// flush shows the visitor all the text that has been joined.
func (m *markup) flush() {
	for _, f := range []*flow{&m.body, &m.deleted, &m.codes} {
		m.editRuns(f, m.editsOf(Text{Value: f.value()}))
	}
}

// editRuns makes edits of a flow in its runs, and empties it. A replacement goes in
// the run where its stretch starts, and so takes that run's style.
func (m *markup) editRuns(f *flow, edits []change) {
	for _, p := range f.pieces {
		var own []change
		for len(edits) > 0 && edits[0].start < p.to {
			e := &edits[0]
			own = append(own, change{max(e.start, p.from) - p.from, min(max(e.end, p.from), p.to) - p.from, e.with})
			if e.with = ""; e.end > p.to {
				break // it goes on in the next run
			}
			edits = edits[1:]
		}
		if own == nil {
			continue
		}
		text := apply(string(f.text[p.from:p.to]), own)
		if p.trims && text != strings.TrimSpace(text) {
			m.changes = append(m.changes, change{p.start - len(">"), p.start, ` xml:space="preserve">`})
		}
		m.changes = append(m.changes, change{p.start, p.end, escape(text)})
		m.charge(entryCost)
	}
	f.text, f.pieces = f.text[:0], f.pieces[:0]
}

// leaveShared ends one of a workbook's shared texts.
func (m *markup) leaveShared() {
	var edits []change
	switch i := m.nextShared; {
	case m.role == collectShared:
		m.charge(entryCost)
		m.shared = append(m.shared, sharedText{value: m.body.value()})
	case m.role == editShared && i < len(m.shared) && m.shared[i].shown:
		edits = m.shared[i].edits
	default:
		edits = m.editsOf(Text{Value: m.body.value()})
	}
	m.nextShared++
	m.editRuns(&m.body, edits)
}
