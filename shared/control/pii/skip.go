package pii

import (
	"bytes"
	"math/bits"
)

// Most text can start no value, and this file passes over it without asking
// the rules. It only saves time: asking at every word finds the same values.

// holdsNothing reports whether a whole text with no label is too slight for any
// built-in rule, as most keys and names in a document are.
func holdsNothing(text string) bool {
	const shortestValue, shortestKey, fewestInADate = 6, 20, 2
	if len(text) >= shortestKey {
		return false
	}
	digits := 0
	for i := range len(text) {
		switch c := text[i]; {
		case is(c, digit):
			digits++
		case !is(c, urlSafe) && c != '/' && c != '.':
			return false
		}
	}
	return digits < fewestInADate || len(text) < shortestValue
}

// skip returns the next place where a rule or a pattern has to be asked, given
// the end of a word or a symbol.
func (s *Scanner) skip(i int) int {
	if i >= s.plainEnd {
		s.plainEnd = s.pastPlain(i)
	}
	if i >= s.wordsEnd {
		s.wordsEnd = s.nextUnlabelled(i, s.plainEnd)
	}
	if len(s.detector.patterns) > 0 {
		for k, c := range s.buf[i:s.wordsEnd] {
			if s.detector.first[c] {
				return s.nextCell(i, i+k)
			}
		}
	}
	return s.nextCell(i, s.wordsEnd)
}

// pastPlain is skip for the built-in rules.
func (s *Scanner) pastPlain(i int) int {
	for buf := s.buf; i < len(buf); {
		c, end := buf[i], i+1
		switch {
		case !is(c, opener):
		case s.mayFollowLabel(i), c == '+', c == '(', c == '-', c == '[':
			return i
		case is(c, digit):
			end = s.pastFigure(i)
		case is(c, letter|accented):
			end = s.pastPlainWord(i)
		default: // only a label makes a value of a symbol, or of a script with no capitals
			for end < len(buf) && buf[end] >= 0x80 && !is(buf[end], accented) {
				end++
			}
		}
		if end == i {
			break
		}
		if i = end; is(c, alnum) {
			i = s.pastProse(end)
		}
	}
	return i
}

// pastPlainWord passes over letters that stand alone, and are no name or month.
func (s *Scanner) pastPlainWord(i int) int {
	buf, end := s.buf, i
	if end+8 <= len(buf) {
		x := load(buf[end:])
		end += ((x | ^(x|0x20*lowBits).between('a', 'z')) & highBits).first()
	}
	for end < len(buf) && is(buf[end], letter) {
		end++
	}
	ascii := buf[i:end]
	for end+1 < len(buf) && is(buf[end], letter|accented) {
		if end++; buf[end-1] >= 0x80 {
			end++
		}
	}
	if end+1 >= len(buf) || len(ascii) >= shortestCredential {
		return i
	}
	next := buf[end]
	joined := is(next, mailbox) || next == '@' || next == '\'' && end-i == 1 || next == ':'
	if joined && (next != '.' || !is(buf[end+1], blank)) {
		return i
	}
	if next == ' ' && is(buf[end+1], digit) && isShortCapitals(ascii) {
		return i
	}
	if !is(buf[i], lower) && (isMonth(ascii) || s.titleBefore(i) != never) {
		return i
	}
	return end
}

// pastFigure passes over a small number in a sentence, such as "41", "1,200",
// "09:14" or "12%", unless a date, an age or a code could go on from it.
func (s *Scanner) pastFigure(i int) int {
	buf, end := s.buf, i
	for range 2 {
		start := end
		for end < len(buf) && is(buf[end], digit) {
			end++
		}
		if end-start >= shortestDocument || end+len(", of ") >= len(buf) {
			return i
		}
		if c := buf[end]; c == ',' || c == '.' || c == ':' || c == '%' {
			end++
		}
	}
	if buf[end] != ' ' || !is(buf[end+1], letter) || countDigits(buf[i:end]) >= fewestDigits || buf[end-1] == ':' {
		return i
	}
	word := buf[end+1 : end+4]
	code := is(word[0], upper) && !is(word[1], lower) && bytes.IndexByte(buf[i:end], ':') < 0
	if code || isMonth(word) || string(word) == "of " || word[0] == 'y' && word[2] != 'u' {
		return i
	}
	return end
}

// pastProse passes over whole lower-case words that follow a word. No built-in
// rule may match at one of those, and they are most of any prose.
func (s *Scanner) pastProse(i int) int {
	if i < s.proseEnd {
		return i
	}
	buf, end := s.buf, i
	for ; end+8 <= len(buf); end += 8 {
		x := load(buf[end:])
		if other := (x | ^(x.between('a', 'z') | x.equal(' ') | x.equal(',') | x.equal('.'))) & highBits; other != 0 {
			end += other.first()
			break
		}
	}
	for end < len(buf) && is(buf[end], prose) {
		end++
	}
	s.proseEnd = end
	for end > i && buf[end-1] != ' ' {
		end--
	}
	return end
}

// asciiPrefix returns how much of text is ASCII with no escapes.
func asciiPrefix(text string) (n int) {
	for ; n+8 <= len(text); n += 8 {
		x := load(text[n:])
		if other := (x | x.equal('\\') | x.equal('%')) & highBits; other != 0 {
			return n + other.first()
		}
	}
	for n < len(text) && !is(text[n], unusual) {
		n++
	}
	return n
}

// An octet is eight bytes, tested at once. A test sets the high bit of each byte
// that passes, and holds up to the first byte that is not ASCII.
type octet uint64

const (
	lowBits  octet = 0x0101010101010101
	highBits       = lowBits << 7
)

func load[T string | []byte](t T) octet {
	_ = t[7]
	return octet(t[0]) | octet(t[1])<<8 | octet(t[2])<<16 | octet(t[3])<<24 |
		octet(t[4])<<32 | octet(t[5])<<40 | octet(t[6])<<48 | octet(t[7])<<56
}

func (x octet) between(low, high octet) octet {
	return (x + (0x80-low)*lowBits) &^ (x + (0x7F-high)*lowBits)
}

func (x octet) equal(c octet) octet { return highBits - (x ^ c*lowBits) }

// first returns the index of the first byte that passed.
func (x octet) first() int { return bits.TrailingZeros64(uint64(x)) / 8 }
