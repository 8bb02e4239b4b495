package document

import (
	"iter"
	"strings"
	"unicode"
)

const (
	longestLabel = 64
	mostColumns  = 1 << 14 // as in Excel
	latestHeader = 10      // the last row of a table that can be its header
)

// textOf returns a text file, with its cells if it is CSV or the like.
func textOf(content string) Text {
	t := Text{Value: content}
	var header []string
	var separator byte
	var from int
	for start := range headerStarts(content) {
		for _, candidate := range []byte(",\t;|") {
			found := headerOf(content[start:], candidate)
			if countLabels(found) > countLabels(header) && (start == 0 || len(found) > 1 && !hasDigit(strings.Join(found, ""))) {
				header, separator, from = found, candidate, start
			}
		}
	}
	if header == nil {
		return t
	}
	t.Cells = func(yield func(Cell) bool) {
		for c := range fields(content[from:], separator) {
			labelled := c.row > 0 && c.column < len(header) && header[c.column] != ""
			if labelled && c.start < c.end && !yield(Cell{from + c.start, from + c.end, header[c.column]}) {
				return
			}
		}
	}
	return t
}

// headerStarts yields where a header could start: at the top, or under what exports
// put above it, which is a title, a comment, an empty line or Excel's "sep=;".
func headerStarts(content string) iter.Seq[int] {
	return func(yield func(int) bool) {
		at, lines, afterPreamble := 0, 0, false
		for line := range strings.Lines(content) {
			text := strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), ",\t;| \r\n")
			if lines++; lines > latestHeader || (at == 0 || afterPreamble && text != "") && !yield(at) {
				return
			}
			afterPreamble = strings.HasPrefix(text, "#") || !strings.ContainsAny(text, ",\t;|")
			at += len(line)
		}
	}
}

func countLabels(header []string) (n int) {
	for _, label := range header {
		if label != "" {
			n++
		}
	}
	return n
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// headerOf returns the labels in a table's first row, or nil if the text does not
// start as a table with that separator. A single column has no separator to go by,
// so its lines must be short.
func headerOf(content string, separator byte) (header []string) {
	const sample = 64 << 10
	content = content[:min(len(content), sample)]
	var rows, even, columns int
	for c := range fields(content, separator) {
		switch {
		case c.row == 0:
			header = append(header, labelOf(content[c.start:c.end]))
		case c.row == 1 && c.column == 0 && (2*countLabels(header) < len(header) || len(header) == 1 && !isShortLines(content)):
			return nil
		case c.column == 0:
			if rows++; columns == len(header) {
				even++
			}
		}
		if columns = c.column + 1; rows > 20 {
			break
		}
	}
	if rows > 0 && columns == len(header) {
		even++
	}
	if even--; rows == 0 || 2*even < rows { // the header was counted too
		return nil
	}
	return header
}

// isShortLines reports whether the first lines are each short enough to be one value.
func isShortLines(content string) bool {
	const mostWords = 4
	n := 0
	for line := range strings.Lines(content) {
		if len(line) > longestLabel || strings.Count(line, " ") >= mostWords {
			return false
		}
		if n++; n > 20 {
			break
		}
	}
	return true
}

// labelOf returns a cell's text if it could name other cells.
func labelOf(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if len(text) > longestLabel || !strings.ContainsFunc(text, unicode.IsLetter) || strings.ContainsAny(text, "@{}<>=") {
		return ""
	}
	return strings.Trim(text, `:*" `)
}

type field struct{ row, column, start, end int }

// fields yields where each cell lies, inside its quotes and spaces. Empty lines are
// no rows. encoding/csv gives no offsets for a cell's end, and copies every cell.
func fields(text string, separator byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		var c field
		for at := len(text) - len(strings.TrimPrefix(text, "\ufeff")); at < len(text); at++ {
			for at < len(text) && text[at] == ' ' {
				at++
			}
			quoted := strings.HasPrefix(text[at:], `"`)
			if c.start = at; quoted {
				c.start, c.end = at+1, closingQuote(text, at+1)
				at = c.end
			}
			for at < len(text) && text[at] != separator && text[at] != '\n' && text[at] != '\r' {
				at++
			}
			if !quoted {
				c.end = c.start + len(strings.TrimRight(text[c.start:at], " "))
			}
			endsRow := at == len(text) || text[at] != separator
			if endsRow && c.column == 0 && c.start == c.end {
				continue
			}
			if !yield(c) {
				return
			}
			if c.column++; endsRow {
				c.row, c.column = c.row+1, 0
			} else if at == len(text)-1 {
				yield(field{c.row, c.column, len(text), len(text)})
			}
		}
	}
}

func closingQuote(text string, at int) int {
	for {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return len(text)
		}
		if at += i; !strings.HasPrefix(text[at:], `""`) {
			return at
		}
		at += len(`""`)
	}
}
