package pii

import (
	"bytes"
	"strings"
)

const (
	longestHeader = 512 // a table's first line
	longestCell   = 128 // the most of a cell that its header can label
)

// A table follows Markdown, CSV or tab-separated rows through a text, so that a
// header can label cells that are farther below it than any rule looks back.
type table struct {
	header    string // empty outside a table
	separator byte
	columns   int // the number of separators in the header

	// The line that is being read.
	line    [longestHeader]byte
	length  int  // more than line holds, once it is too long to be a header
	column  int  // the number of separators so far
	quoted  bool // a separator is the cell's own
	started bool // the cell has had more than spaces and quotes

	read    int // how much of the scanner's buf has been followed
	lineEnd int // the next line break in buf, if it is not before read
}

// nextCell follows buf up to limit, and returns the first place from i at which
// a cell's text starts, or else limit.
func (s *Scanner) nextCell(i, limit int) int {
	t := &s.table
	for t.read < limit {
		if t.header != "" {
			c := s.buf[t.read]
			if t.read >= i && t.opensCell(c) {
				return t.read
			}
			t.step(c)
			t.read++
			continue
		}
		if t.lineEnd < t.read {
			if t.lineEnd = t.read + bytes.IndexByte(s.buf[t.read:], '\n'); t.lineEnd < t.read {
				t.lineEnd = len(s.buf)
			}
		}
		if t.lineEnd >= limit {
			break
		}
		t.add(s.buf[t.read:t.lineEnd])
		t.endLine()
		t.read = t.lineEnd + 1
	}
	return limit
}

// followTable brings the table up to pos.
func (s *Scanner) followTable() {
	s.nextCell(s.pos, s.pos)
	s.table.add(s.buf[s.table.read:s.pos])
	s.table.read = s.pos
}

func (t *table) opensCell(c byte) bool {
	return !t.started && c > ' ' && c != '"' && c != t.separator
}

func (t *table) add(text []byte) {
	if t.length < len(t.line) {
		copy(t.line[t.length:], text)
	}
	t.length += len(text)
}

func (t *table) step(c byte) {
	switch {
	case c == '\n':
		t.endLine()
		return
	case c == '"' && (t.quoted || t.separator != '|'):
		t.quoted = !t.quoted
	case c == t.separator && !t.quoted:
		t.column, t.started = min(t.column, t.columns)+1, false
	case c > ' ':
		t.started = true
	}
	t.add([]byte{c})
}

// endLine ends the table at a line with another number of cells, which may start the next.
func (t *table) endLine() {
	if t.header == "" || t.column != t.columns {
		t.header = ""
		if t.length <= len(t.line) {
			t.startAt(bytes.TrimRight(t.line[:t.length], " \r"))
		}
	}
	t.length, t.column, t.quoted, t.started = 0, 0, false, false
}

// startAt starts a table if a line could be its header.
func (t *table) startAt(line []byte) {
	for _, separator := range [...]byte{'|', '\t', ',', ';'} {
		if at := bytes.IndexByte(line, separator); at >= 0 {
			sentence := separator != '|' && bytes.HasPrefix(line[at+1:], []byte(" ")) // which spares most lines the longer test
			if !sentence && isHeader(line, separator) {
				t.header, t.separator, t.columns = string(line), separator, bytes.Count(line, []byte{separator})
			}
			return
		}
	}
}

// isHeader knows a row of short names. Sentences and code have a space after a
// comma, and code starts with an indent and ends in a separator.
func isHeader(line []byte, separator byte) bool {
	const mostWords = 5
	if separator != '|' && (line[0] <= ' ' || line[len(line)-1] == separator) {
		return false
	}
	if separator != '|' && bytes.Count(line, []byte(" ")) >= (mostWords-1)*(1+bytes.Count(line, []byte{separator})) {
		return false
	}
	labels := 0
	for name := range bytes.SplitSeq(line, []byte{separator}) {
		if separator != '|' && bytes.HasPrefix(name, []byte(" ")) {
			return false
		}
		if name = bytes.Trim(name, aroundLabel); len(name) == 0 {
			continue
		}
		if name[0] < ' ' || len(name) > longestWord || bytes.Count(name, []byte(" ")) >= mostWords || bytes.ContainsAny(name, "@{}<>=\";") {
			return false
		}
		if isLetter(name[0]) {
			labels++
		} else if is(name[0], digit) {
			return false
		}
	}
	return labels >= 2
}

const aroundLabel = " \"*`:"

// label returns the header of the cell that is being read.
func (t *table) label() string {
	rest := t.header
	for range t.column {
		_, rest, _ = strings.Cut(rest, string(rune(t.separator)))
	}
	name, _, _ := strings.Cut(rest, string(rune(t.separator)))
	return strings.Trim(name, aroundLabel)
}

// underHeader matches the value that a cell at i starts with, as if its header were its key.
func (s *Scanner) underHeader(i int) match {
	t := &s.table
	if s.nextCell(i, i); t.header == "" || s.identifier || !t.opensCell(s.buf[i]) {
		return match{}
	}
	label := t.label()
	if label == "" {
		return match{}
	}
	end := s.cellEnd(i)
	if end == 0 {
		return match{}
	}
	if s.cell == nil {
		s.cell = new(Scanner)
	}
	cell := s.cell
	cell.detector, cell.rulesOnly = s.detector, s.rulesOnly
	cell.buf = append(append(append(cell.buf[:0], '"'), label...), `":"`...)
	cell.fill(0)
	start := cell.pos
	cell.buf, cell.labelled = append(cell.buf, trimEnd(s.buf[i:end], blank)...), start
	m, ok := cell.advance()
	if !ok || m.start != start || cell.guessed && m.kind == Person { // the model judges a name better in its row
		return match{}
	}
	return match{m.kind, i, i + m.end - start}
}

// cellEnd returns the end of the cell at i, or 0 if it is long or the line is no row.
func (s *Scanner) cellEnd(i int) int {
	t := &s.table
	unspaced := t.separator == ',' || t.separator == ';'
	if unspaced && s.before(i, 1) == ' ' {
		return 0
	}
	for end := i; end-i <= longestCell; end++ {
		switch c := s.at(end); {
		case c == '\n', c == '\r', c == 0:
			if t.column == t.columns {
				return end
			}
			return 0
		case t.quoted && c == '"':
			return end
		case !t.quoted && c == t.separator:
			if unspaced && s.at(end+1) == ' ' {
				return 0
			}
			return end
		}
	}
	return 0
}

// appendState appends a text that [table.restore] turns into the same table.
func (t *table) appendState(out []byte) []byte {
	out = append(append(out, t.header...), '\n')
	if t.length <= len(t.line) {
		return append(out, t.line[:t.length]...)
	}
	out = append(out, 0) // which no header starts with
	for range t.column {
		out = append(out, t.separator)
	}
	if t.quoted {
		out = append(out, '"')
	}
	if t.started {
		out = append(out, '.')
	}
	return out
}

func (t *table) restore(state string) {
	t.header, t.length, t.column, t.quoted, t.started = "", 0, 0, false, false
	for i := range len(state) {
		if c := state[i]; t.header != "" || c == '\n' {
			t.step(c)
		} else {
			t.add([]byte{c})
		}
	}
}
