package pii

import (
	"bytes"
	"math/bits"
	"slices"
	"strings"
)

// Encoded data spells labels and shapes by chance, and one changed byte ruins
// it. This file judges what stands around a value once a rule has found it, so
// text with no finding pays nothing.

// byChance reports whether a finding is only a piece of encoded data. A secret
// is random itself and often stands among others, so its rules ask for themselves.
func (s *Scanner) byChance(m match) bool {
	if m.kind == "" || m.kind == Token || m.kind == Secret {
		return false
	}
	value := s.buf[m.start:m.end]
	if isPlainEmail(value) {
		return false
	}
	return s.inHexDump(m.start, m.end) || s.inPathData(m.start) || !isPlainNumber(value) && s.encoded(m.start, m.end)
}

// isPlainEmail knows the addresses that random characters do not make.
func isPlainEmail(value []byte) bool {
	const manyLetters = 14
	if bytes.IndexByte(value, '@') < 0 {
		return false
	}
	switch string(value[bytes.LastIndexByte(value, '.')+1:]) {
	case "com", "org", "net", "edu", "gov":
		return count(value, upper) <= 2 && count(value, lower) >= len("aabbcom")
	}
	return count(value, upper) == 0 && count(value, lower) >= manyLetters
}

// isPlainNumber knows the numbers that random characters do not make. A plus
// and bare digits are not among them, since base64 of even colours has both.
func isPlainNumber(value []byte) bool {
	const manyDigits = 6
	digits := countDigits(value)
	return digits >= manyDigits && digits >= 2*count(value, letter) && (value[0] != '+' || digits < len(value)-1)
}

// encoded reports whether buf[start:end] is joined to base64, base85 or escaped
// binary data. Only what stands outside it counts.
func (s *Scanner) encoded(start, end int) bool {
	const fewestJoined = 12
	behind := s.behind(start)
	joined := len(behind) - 1 - bytes.LastIndexAny(behind, " \r\n")
	stop := end
	for stop-end < fewestJoined && s.at(stop) != 0 && !is(s.buf[stop], blank) {
		stop++
	}
	value := s.buf[start:end]
	if joined+stop-end < fewestJoined { // uuencode has spaces, and no small letters
		return count(value, lower) == 0 && count(behind, lower) == 0 && isNoise(behind, nil)
	}
	for stop-end < reach && s.at(stop) != ' ' && stop < len(s.buf) {
		stop++
	}
	ahead := s.buf[end:stop]
	if !bytes.ContainsAny(value, "@.:") && inBase64(behind, ahead) {
		return true
	}
	// A space usually ends the data, but an escape in it can also stand for one.
	return isNoise(behind[bytes.LastIndexByte(behind, ' ')+1:], ahead) || isNoise(behind, ahead)
}

// followsNoise reports whether base85 or binary data runs up to i.
func (s *Scanner) followsNoise(i int) bool {
	const fewestJoined = 8
	behind := s.behind(i)
	return !bytes.ContainsAny(behind[max(0, len(behind)-fewestJoined):], " \n") && isNoise(behind[bytes.LastIndexByte(behind, ' ')+1:], nil)
}

// inBase64 reports whether base64, in either alphabet and on any number of
// lines, runs up to a place or on from it.
func inBase64(behind, ahead []byte) bool {
	const shortest, longRun = 12, 32
	from, to := len(behind), 0
	for from > 0 && isBase64(behind[from-1]) {
		from--
	}
	for to < len(ahead) && isBase64(ahead[to]) {
		to++
	}
	behind, ahead = behind[from:], ahead[:to]
	if (len(behind) == 0 || is(behind[len(behind)-1], blank)) && (len(ahead) == 0 || is(ahead[0], blank)) {
		return false
	}
	var t texture
	t.add(behind)
	t.add(ahead)
	return t.alnum >= shortest && 8*t.upper >= t.alnum && 2*t.inWords <= t.alnum && (5*t.changes >= t.alnum || t.longestRun >= longRun)
}

func isBase64(c byte) bool { return is(c, urlSafe) || c == '+' || c == '/' || c == '\r' || c == '\n' }

// isNoise reports whether the text on the two sides of a place is base85 or the
// like, or binary data.
func isNoise(behind, ahead []byte) bool {
	// Code and URLs have a few kinds of these symbols, and not so many capitals.
	// The first three count for less, since they delimit the fields of records.
	const rareSymbols, delimiters, shortest, fewestKinds = "^|~!#$%&()*;<>?`", len("^|~"), 48, 6
	n := len(behind) + len(ahead)
	if n < shortest || 12*(count(behind, blank)+count(ahead, blank)) > n {
		return false
	}
	var kinds uint
	var binary binaryCount
	rare := 0
	for _, text := range [...][]byte{behind, ahead} {
		binary.add(text)
		for _, c := range text {
			if is(c, alnum) {
				continue
			}
			if k := strings.IndexByte(rareSymbols, c); k >= 0 {
				kinds, rare = kinds|1<<k, rare+1
			}
		}
	}
	for _, way := range binary {
		if way.control >= 2 && 16*way.high >= n {
			return true
		}
	}
	varied := bits.OnesCount(kinds>>delimiters) >= fewestKinds || bits.OnesCount(kinds) >= fewestKinds+2
	return varied && 24*rare >= n && 7*(count(behind, upper)+count(ahead, upper)) >= n
}

// A binaryCount counts the bytes that are not printable ASCII, for each way to
// write them: raw, %1F, =1F and \x1f. Text in any script has no control bytes.
type binaryCount [4]struct{ control, high int }

func (b *binaryCount) add(text []byte) {
	const escape = 0x1B // colours a terminal's text
	for i, c := range text {
		way := 0
		switch {
		case c < ' ' && c != escape && !is(c, blank):
			b[0].control++
		case c >= 0x80:
			b[0].high++
		case c == '%':
			way = 1
		case c == '=':
			way = 2
		case c == 'x' && i > 0 && text[i-1] == '\\':
			way = 3
		}
		if way == 0 || i+2 >= len(text) || !is(text[i+1], hex) || !is(text[i+2], hex) || c == '=' && count(text[i+1:i+3], lower) > 0 {
			continue
		}
		if text[i+1] <= '1' {
			b[way].control++
		} else if text[i+1] >= '8' {
			b[way].high++
		}
	}
}

// fewestInARow is how many hex digits make a row of a dump.
const fewestInARow = 28

// inHexDump reports whether buf[start:end] is part of a row of a hex dump: its
// offset, its columns, or the characters that are printed beside them.
func (s *Scanner) inHexDump(start, end int) bool {
	const margin = len("  |0123456789abcdef|")
	behind := s.behind(start)
	behind = behind[bytes.LastIndexByte(behind, '\n')+1:]
	value := s.buf[start:end]
	if offset := s.run(start, hex, min(len(value), len("000001f0"))); len(behind) == 0 && offset-start >= len("0001f0") {
		if s.at(offset) == ':' {
			offset++
		}
		return s.completesRow(offset, 2, 0) || s.completesRow(offset, 4, 0)
	}
	if width := bytes.IndexByte(value, ' '); width == 2 || width == 4 {
		if rest, digits := cutHexGroups(value, width); len(rest) == 0 {
			_, before := cutHexGroups(behind, width)
			return s.completesRow(end, width, before+digits)
		}
	}
	for k := len(behind) - 2; k >= max(1, len(behind)-margin); k-- {
		if behind[k] == ' ' && behind[k+1] == ' ' && is(behind[k-1], hex) {
			if _, digits := cutHexGroups(behind[:k], k-len(trimEnd(behind[:k], hex))); digits >= fewestInARow && end-start < margin {
				return true
			}
		}
	}
	return false
}

// completesRow reports whether the groups at i make a row with the digits before them.
func (s *Scanner) completesRow(i, width, digits int) bool {
	for ; digits < fewestInARow; digits += width {
		next := s.run(i, blank, 2)
		if next == i || s.buf[next-1] != ' ' || s.run(next, hex, width+1) != next+width || is(s.at(next+width), alnum) {
			return false
		}
		i = next + width
	}
	return true
}

// cutHexGroups removes the groups of two or four hex digits that text ends with.
func cutHexGroups(text []byte, width int) (rest []byte, digits int) {
	for width == 2 || width == 4 {
		text = trimEnd(text, blank)
		rest = trimEnd(text, hex)
		if len(text)-len(rest) != width || len(rest) > 0 && is(rest[len(rest)-1], letter) {
			break
		}
		text, digits = rest, digits+width
	}
	return text, digits
}

// inPathData reports whether i is in an SVG path, where "1.5.25.75" is three numbers.
func (s *Scanner) inPathData(i int) bool {
	const commands, fewest = "mlhvcsqtaz", 2
	behind, found := s.behind(i), 0
	for k, c := range slices.Backward(behind) {
		switch {
		case is(c, digit), c == ' ', c == '.', c == ',', c == '-':
		case !is(c, letter) || strings.IndexByte(commands, c|0x20) < 0:
			return c == '"' && found > 0 && bytes.HasSuffix(behind[:k], []byte(" d="))
		case k > 0 && k+1 < len(behind) && is(behind[k-1], letter) && behind[k-1]|0x20 != 'z':
			return false // a word
		case is(c, lower) && (k == 0 || behind[k-1] != ' '), c == 'M':
			found++
		}
	}
	return len(behind) == reach && (found >= fewest || bytes.Count(behind, []byte("-.")) >= fewest)
}

// A texture counts what tells random letters and digits from words.
type texture struct {
	alnum, upper, digits int
	changes              int // between letters and digits, and from a small letter to a capital
	inWords              int // small letters in runs of three or more
	capitalPairs         int
	longestRun           int // of letters and digits
}

func (t *texture) add(text []byte) {
	var previous byte
	run, small := 0, 0
	for _, c := range text {
		if !is(c, alnum) {
			previous, run, small = 0, 0, 0
			continue
		}
		if run > 0 && (is(c, digit) != is(previous, digit) || is(c, upper) && is(previous, lower)) {
			t.changes++
		}
		if is(c, upper) && is(previous, upper) {
			t.capitalPairs++
		}
		previous, run, small = c, run+1, small+1
		t.alnum, t.longestRun = t.alnum+1, max(t.longestRun, run)
		switch {
		case is(c, upper):
			t.upper, small = t.upper+1, 0
		case is(c, digit):
			t.digits, small = t.digits+1, 0
		case small == 3:
			t.inWords += small
		case small > 3:
			t.inWords++
		}
	}
}
