package pii

import (
	"cmp"
	"io"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// match asks the rules, most certain first, what starts at i.
func (s *Scanner) match(i int) match {
	c := s.buf[i]
	word := is(c, alnum|accented)
	if word && s.inWord(i) {
		return match{}
	}
	if c == '[' {
		if m := s.token(i); m.end > 0 {
			if !s.detector.Tokens {
				m.kind = ""
			}
			return m
		}
	}
	if len(s.detector.patterns) > 0 {
		if m := s.custom(i); m.end > 0 {
			return m
		}
	}
	if !is(c, opener) {
		return match{}
	}
	if previous := s.before(i, 1); is(c, digit) && (previous == '.' || previous == '-') && is(s.before(i, 2), digit) {
		return s.ipv4(i) // all that can start inside a number: the end of a range
	}
	if s.before(i, 1) == '"' && (s.before(i, 2) == ',' || s.before(i, 2) == '{') {
		if end := s.run(i, lower, longestWord); end > i && s.at(end) == '"' {
			return match{start: i, end: end} // a plain JSON key, which no rule needs to see
		}
	} else if s.mayFollowLabel(i) {
		if m := s.underLabel(i); m.end > 0 {
			return m
		}
	}
	switch {
	case word:
		return s.word(i)
	case c == '+', c == '(':
		return s.number(i)
	case c == '-':
		return cmp.Or(s.privateKey(i), s.passwordFlag(i))
	}
	return match{}
}

// word tries the rules for a value that starts with a letter or digit.
func (s *Scanner) word(i int) match {
	end := s.run(i, alnum, longestWord)
	next := s.at(end)
	if is(next, mailbox|accented) || next == '@' || next == '\'' {
		if m := s.email(i); m.end > 0 {
			return m
		}
	}
	if m := s.byShape(i, end, next); m.end > 0 {
		return m
	}
	switch c := s.buf[i]; {
	case is(c, lower):
	case c == '0' && s.at(i+1) == 'x':
		return match{}
	case is(c, digit):
		if m := s.numeric(i, end, next); m.end > 0 {
			return m
		}
	default:
		if m := s.capitalized(i, end); m.end > 0 {
			return m
		}
	}
	if !is(s.buf[i], digit) && s.startsCode(i, end, next) {
		if m := s.labelledNumber(i, s.numberLabelOf(i)); m.end > 0 {
			return m
		}
	}
	if end-i < shortestDocument && next != '-' {
		return match{}
	}
	return s.document(i, end)
}

// numeric tries the rules for a value that starts with a digit.
func (s *Scanner) numeric(i, end int, next byte) match {
	var shaped match
	if s.mayHoldNumber(i) {
		if shaped = s.number(i); shaped.end > 0 && shaped.kind != Phone && shaped.kind != Aadhaar {
			return shaped
		}
	}
	if s.mayBeLabelled(i, end, next) {
		if l := s.numberLabelOf(i); shaped.end == 0 || l.outweighsShape() {
			if m := s.labelledNumber(i, l); m.end > 0 && m.end >= shaped.end {
				return m
			}
		}
	}
	if shaped.end > 0 {
		return shaped
	}
	if m := s.age(i, end); m.end > 0 {
		return m
	}
	if length := end - i; length == len("19850412") || length <= len("1985") && isDateSeparator(next) {
		return s.birthDate(i)
	}
	return match{}
}

// startsCode reports whether a word that starts with a letter can be the start
// of a labelled number: "X1234", "AB-1234" or "AB 1234".
func (s *Scanner) startsCode(i, end int, next byte) bool {
	word := s.buf[i:end]
	return countDigits(word) > 0 ||
		is(s.buf[i], upper) && (next == '-' && is(s.at(end+1), digit|upper) ||
			next == ' ' && isShortCapitals(word) && is(s.at(end+1), digit))
}

func isShortCapitals(word []byte) bool { return len(word) <= 3 && count(word, upper) == len(word) }

// capitalized tries the rules for a value that starts with a name.
func (s *Scanner) capitalized(i, end int) match {
	if sure := s.titleBefore(i); sure != never {
		if m := s.name(i, sure); m.end > 0 {
			return m
		}
	}
	if !isMonth(s.buf[i:end]) {
		return match{}
	}
	return s.birthDate(i)
}

// longestWord is as much of a word as any rule needs in order to pick it out.
const longestWord = 40

// byShape tries the rules that the first word of a value gives away.
func (s *Scanner) byShape(i, end int, next byte) match {
	length := end - i
	switch {
	case next == '-' && length == 8:
		if m := s.uuid(i); m.end > 0 {
			return m
		}
	case next == ':' && length <= 4:
		if m := s.ipv6(i); m.end > 0 {
			return m
		}
	case next == '.' && length <= 3 && is(s.buf[i], digit):
		return s.ipv4(i)
	case next == ':' && length >= 8 && is(s.buf[i], digit):
		return s.botToken(i, end)
	}
	if (next == ':' || next == '.') && is(s.buf[i], lower) {
		if m := s.webhook(i, end); m.end > 0 {
			return m
		}
	}
	if length >= 4 && is(s.buf[i+2], digit) && is(s.buf[i], letter) {
		if m := s.iban(i); m.end > 0 {
			return m
		}
	}
	if length >= shortestCredential || (next == '_' || next == '-' || next == '.' && length <= len("ya29")) && is(s.buf[i], letter) {
		return s.credential(i)
	}
	return match{}
}

// uuid passes over a UUID, whose groups can look like other numbers.
func (s *Scanner) uuid(i int) match {
	end := i - 1
	for _, length := range [...]int{8, 4, 4, 4, 12} {
		start := end + 1
		if start > i && s.at(end) != '-' {
			return match{}
		}
		if end = s.run(start, hex, length+1); end-start != length {
			return match{}
		}
	}
	return match{start: i, end: end}
}

// custom tries the detector's own patterns.
func (s *Scanner) custom(i int) match {
	for _, p := range s.detector.patterns {
		if !p.first[s.buf[i]] {
			continue
		}
		s.cursor = cursor{s, i, i + defaults.MaxPIIPatternMatch}
		if at := p.anchored.FindReaderIndex(&s.cursor); at != nil && at[1] > 0 {
			return match{p.kind, i, i + at[1]}
		}
	}
	return match{}
}

// A cursor feeds a regular expression through [Scanner.at], so that the scan
// learns whether it needed text that has not come.
type cursor struct {
	s        *Scanner
	i, limit int
}

func (c *cursor) ReadRune() (rune, int, error) {
	if c.i >= c.limit || c.s.at(c.i) == 0 {
		return 0, 0, io.EOF
	}
	r, size := utf8.DecodeRune(c.s.buf[c.i:])
	c.i += size
	return r, size, nil
}
