package screen

import (
	"slices"

	"github.com/hopgate/hopgate/shared/base/document"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// longestLabelled is the most of a cell that is scanned a second time, for its label.
const longestLabelled = 4 << 10

// passage screens one text of a file. It is a [document.Visitor].
func (w *walker) passage(t document.Text, replace func(start, end int, with []byte)) {
	w.values(t, func(span pii.Span) {
		if t.Fixed {
			w.recordFixed(span.Type, "a place in a file that")
			return
		}
		var replaced bool
		if w.scratch, replaced = w.replace(w.scratch[:0], span.Type, t.Value[span.Start:span.End], fileText); replaced {
			replace(span.Start, span.End, w.scratch)
		}
	})
}

// Find returns the values that screening would find in one text of a file.
func (r *Rules) Find(t document.Text) (spans []pii.Span) {
	w := newWalker()
	defer w.free()
	w.own = judge{rules: r}
	w.judge = &w.own
	w.values(t, func(span pii.Span) { spans = append(spans, span) })
	return spans
}

// values reports a text's values from left to right.
func (w *walker) values(t document.Text, report func(pii.Span)) {
	done := 0
	found := func(span pii.Span) {
		if span.End > done { // or else another scan has found it
			span.Start, done = max(span.Start, done), span.End
			report(span)
		}
	}

	// The text is scanned whole, and its cells again under their labels. The two
	// lists of values are merged as they come.
	w.alone.Reset(&w.rules.detector, t.Value, t.Label)
	next, more := w.alone.Next()
	merge := func(cell document.Cell, spans []pii.Span, own bool) {
		for ; more && next.Start < cell.End; next, more = w.alone.Next() {
			for ; len(spans) > 0 && w.comesFirst(spans[0], next); spans = spans[1:] {
				found(spans[0])
			}
			if !own || len(spans) > 0 || !w.isCleared(next, t.Value, cell) {
				found(next)
			}
		}
		for _, span := range spans {
			found(span)
		}
	}
	whole := document.Cell{End: len(t.Value), Label: t.Beside}
	if t.Cells != nil {
		for cell := range t.Cells {
			if cell.End-cell.Start <= longestLabelled {
				merge(cell, w.scanCell(t.Value, cell), true)
			}
		}
	}
	merge(whole, w.foundByLabel(t.Value, whole), false)
}

// comesFirst orders the values of two scans. Of two that start together, the longer
// comes first, and else the one with the stronger action.
func (w *walker) comesFirst(a, b pii.Span) bool {
	if a.Start != b.Start || a.End != b.End {
		return a.Start < b.Start || a.Start == b.Start && a.End > b.End
	}
	return Stronger(w.actionFor(a.Type), w.actionFor(b.Type)) == w.actionFor(a.Type)
}

// scanCell returns the values of a cell under its label.
func (w *walker) scanCell(text string, cell document.Cell) (spans []pii.Span) {
	w.cell.Reset(&w.rules.detector, text[cell.Start:cell.End], cell.Label)
	for span, ok := w.cell.Next(); ok; span, ok = w.cell.Next() {
		spans = append(spans, pii.Span{Type: span.Type, Start: cell.Start + span.Start, End: cell.Start + span.End})
	}
	return spans
}

// isCleared reports whether a value is the whole of a cell, and its header says that it
// is something else, as "order" does of a number that could be a card's.
func (w *walker) isCleared(span pii.Span, text string, cell document.Cell) bool {
	return span.Start == cell.Start && span.End == cell.End && len(w.scanCell(text, cell)) == 0 &&
		len(w.scanCell(text, document.Cell{Start: cell.Start, End: cell.End})) > 0
}

// foundByLabel returns the values that are found only because of a cell's label.
func (w *walker) foundByLabel(text string, cell document.Cell) []pii.Span {
	if cell.Label == "" {
		return nil
	}
	cell.End = min(cell.End, longestLabelled)
	spans := w.scanCell(text, cell)
	if len(spans) == 0 {
		return nil
	}
	cell.Label = ""
	unlabelled := w.scanCell(text, cell)
	return slices.DeleteFunc(spans, func(span pii.Span) bool { return slices.Contains(unlabelled, span) })
}
