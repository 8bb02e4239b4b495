package document

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"
)

// A table is a sheet, or a table in a text or a slide, as far as it has been read.
type table struct {
	sheet  bool
	header []string // labels, by column
	rows   int

	row    []string // labels, while this row could be the header
	values bool     // this row has a cell that no header would
	column int
	span   int    // columns that the cell takes
	beside string // the last cell's text, if it was short
	stored change // an Excel cell's value, and where that is
}

func (m *markup) inSheetCell() bool {
	return len(m.tables) > 0 && len(m.open) >= 2 && m.open[len(m.open)-2].Name.Local == "c"
}

func (m *markup) enterTable(t *tag) {
	name := t.Name.Local
	if name == "tbl" || name == "table" || name == "sheetData" {
		m.flush()
		inSpreadsheet := slices.ContainsFunc(m.open, func(t tag) bool { return t.Name.Local == "spreadsheet" })
		m.tables = append(m.tables, table{sheet: name == "sheetData" || inSpreadsheet})
	}
	if len(m.tables) == 0 {
		return
	}
	switch tb := &m.tables[len(m.tables)-1]; name {
	case "tr", "table-row", "row":
		tb.row, tb.values, tb.column, tb.beside = nil, false, 0, ""
	case "gridSpan":
		tb.span = spanOf(attribute(t.StartElement, "val"))
	case "c", "tc", "table-cell", "covered-table-cell":
		m.flush()
		tb.span, tb.stored = spanOf(attribute(t.StartElement, "number-columns-repeated")), change{}
		if column, ok := columnOf(attribute(t.StartElement, "r")); ok {
			tb.column = column
		}
	}
}

func spanOf(text string) int {
	n, _ := strconv.Atoi(text)
	return min(max(n, 1), mostColumns)
}

// columnOf reads a cell's name, such as "B7".
func columnOf(name string) (column int, ok bool) {
	letters := strings.TrimRight(name, "0123456789")
	for _, c := range []byte(letters) {
		column = column*26 + int(c-'A') + 1
	}
	return column - 1, letters != "" && len(letters) <= len("XFD")
}

func (m *markup) leaveTable(t *tag) {
	if len(m.tables) == 0 {
		return
	}
	switch tb := &m.tables[len(m.tables)-1]; t.Name.Local {
	case "tbl", "table", "sheetData":
		m.tables = m.tables[:len(m.tables)-1]
	case "tr", "table-row", "row":
		tb.endRow()
	case "c":
		m.endCell(tb, m.sheetCell(tb, t))
	case "tc", "table-cell", "covered-table-cell":
		m.endCell(tb, m.textCell(tb, t))
	}
}

func (m *markup) endCell(tb *table, text string) {
	label := labelOf(text)
	tb.values = tb.values || text != "" && (label == "" || hasDigit(label))
	if label != "" && tb.rows < latestHeader && tb.column < mostColumns {
		more := max(0, tb.column+1-len(tb.row))
		m.charge(more * entryCost)
		tb.row = append(tb.row, make([]string, more)...)
		tb.row[tb.column] = label
	}
	if tb.column += tb.span; text != "" {
		tb.beside = strings.TrimSpace(text[:min(len(text), 2*longestLabel)])
	}
}

// endRow takes the first row with labels for the header. That may prove to be a title,
// or a note such as "Prepared by | Finance", so a row with more labels can replace it.
func (tb *table) endRow() {
	labels, known := countLabels(tb.row), countLabels(tb.header)
	if labels > known && (known <= 1 || known == 2 && len(tb.row) > len(tb.header) && !tb.values) {
		tb.header = tb.row
	}
	tb.row = nil
	tb.rows++
}

// labelled returns a cell's text with its labels. A table of two columns in a
// text is often a form, whose first column labels its second. A doubtful label
// is given only to a text that has a digit, so that one heading is not taken
// for the value of another.
func (tb *table) labelled(value string) Text {
	t := Text{Value: value}
	numeric, isForm := hasDigit(value), !tb.sheet && len(tb.header) == 2
	if tb.column < len(tb.header) && (numeric || !isForm || tb.column > 0) {
		t.Label = tb.header[tb.column]
	}
	if numeric || isForm || strings.HasSuffix(tb.beside, ":") {
		t.Beside = labelOf(tb.beside)
	}
	return t
}

// textCell ends a cell that holds paragraphs, and returns its text. In OpenDocument
// it can have the same value in an attribute, which goes if the text is edited.
func (m *markup) textCell(tb *table, t *tag) string {
	text := m.body.value()
	edits := m.editsOf(tb.labelled(text))
	m.editRuns(&m.body, edits)
	value := cmp.Or(attribute(t.StartElement, "value"), attribute(t.StartElement, "date-value"), attribute(t.StartElement, "string-value"))
	if edits == nil && (value == text || m.editsOf(tb.labelled(value)) == nil) || !m.openDocument {
		return text
	}
	t.edited, t.Attr = true, slices.DeleteFunc(t.Attr, func(a xml.Attr) bool {
		return strings.HasSuffix(a.Name.Local, "value") || a.Name.Local == "formula" || a.Name.Local == "currency"
	})
	for i, a := range t.Attr {
		if a.Name.Local == "value-type" {
			t.Attr[i].Value = "string"
		}
	}
	return text
}

// sheetCell ends a cell of Excel's, and returns its text.
func (m *markup) sheetCell(tb *table, t *tag) string {
	text := tb.stored.with
	switch attribute(t.StartElement, "t") {
	case "inlineStr":
		return m.textCell(tb, t)
	case "s":
		return m.sharedCell(tb)
	case "", "n":
		text = m.shownNumber(text, attribute(t.StartElement, "s"))
	}
	if edits := m.editsOf(tb.labelled(text)); edits != nil { // a number becomes text
		m.changes = append(m.changes, change{tb.stored.start, tb.stored.end, escape(apply(text, edits))})
		t.Attr = slices.DeleteFunc(t.Attr, func(a xml.Attr) bool { return a.Name.Local == "t" })
		t.Attr = append(t.Attr, xml.Attr{Name: xml.Name{Local: "t"}, Value: "str"})
		t.edited = true
	}
	return text
}

// sharedCell shows a shared text under this cell's labels. Several cells can
// share one text under different labels, and the edits that replace the most of
// it are the ones kept.
func (m *markup) sharedCell(tb *table) string {
	i, err := strconv.Atoi(strings.TrimSpace(tb.stored.with))
	if err != nil || i < 0 || i >= len(m.shared) || m.role != ordinary {
		return ""
	}
	s := &m.shared[i]
	m.charge(len(s.value))
	if edits := m.editsOf(tb.labelled(s.value)); covered(edits) > covered(s.edits) {
		s.edits = edits
	}
	s.shown = true
	return s.value
}

func covered(edits []change) (bytes int) {
	for _, e := range edits {
		bytes += e.end - e.start
	}
	return bytes
}
