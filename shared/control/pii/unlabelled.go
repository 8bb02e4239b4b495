package pii

import (
	"cmp"
	"math/bits"
	"unicode"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/control/pii/names"
	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// The model may look no farther back than a stream remembers.
const _ uint = reach - model.Reach

// unlabelled matches a street address or a name, which are made of ordinary
// words. It is asked only where no other rule has a verdict.
func (s *Scanner) unlabelled(i int) match {
	if s.identifier || s.rulesOnly || s.hitEnd && s.open() || !s.startsWord(i) {
		return match{}
	}
	if i == s.ahead.at {
		s.hitEnd = s.hitEnd || s.ahead.hitEnd
		return s.ahead.match
	}
	m := s.street(i)
	if m.end == 0 && !s.detector.OnlyLabelledNames && !is(s.buf[i], digit) {
		m = cmp.Or(s.unlabelledName(i), s.handle(i))
	}
	if m.end == 0 {
		return match{}
	}
	return s.beforeOtherValue(m)
}

// startsWord reports whether a word that could start a name or an address is at i.
func (s *Scanner) startsWord(i int) bool {
	return (is(s.buf[i], alnum) || is(s.buf[i], accented) && startsCapital(s.buf[i:])) && !s.inWord(i)
}

// unlabelledName asks the model. It passes over the name of a known company or
// place, and a title is never part of a name.
func (s *Scanner) unlabelledName(i int) match {
	end, person, short := names.Match(s.buf, i)
	if s.hitEnd = s.hitEnd || short; end == 0 || isNoName(s.buf[i:s.run(i, letter, longestWord)]) {
		return match{}
	}
	if !person || s.namesAThing(i, end) {
		return match{start: i, end: end}
	}
	return match{Person, i, end}
}

// handle matches a login made of a given name and a number, such as "maria87".
func (s *Scanner) handle(i int) match {
	const shortestName, fewestDigits, mostDigits = 4, 2, 4
	if c := s.before(i, 1); !is(s.buf[i], lower) || c > ' ' && c != '"' && c != '(' {
		return match{}
	}
	name := s.run(i, lower, longestWord)
	end := s.run(name, digit, mostDigits)
	if name-i < shortestName || end-name < fewestDigits || !names.IsGiven(s.buf[i:name]) {
		return match{}
	}
	if c := s.at(end); c > ' ' && c != '"' && c != ')' && (c != '.' && c != ',' || s.at(end+1) > ' ') {
		return match{}
	}
	return match{Username, i, end}
}

// beforeOtherValue ends a name or an address where a value of another type
// starts. That value may go on past it, and may have a stricter action.
func (s *Scanner) beforeOtherValue(m match) match {
	end := s.pastWord(m.start)
	for i := end; i < m.end; {
		if other := s.match(i); other.end > 0 && other.kind != "" && other.kind != Person {
			return match{m.kind, m.start, end}
		}
		word := is(s.buf[i], alnum|accented)
		if i = s.pastWord(i); word {
			end = i
		}
	}
	return m
}

// A verdict is what [Scanner.unlabelled] said of a place.
type verdict struct {
	at     int
	match  match
	hitEnd bool
}

// nextUnlabelled returns the first place from i at which [Scanner.unlabelled] has
// a match or needs more text, or else end. It marks the words of 64 bytes at a
// time, which spares a mispredicted branch at the end of each.
func (s *Scanner) nextUnlabelled(i, end int) int {
	if s.identifier || s.rulesOnly || s.detector.OnlyLabelledNames && s.detector.NoStreets {
		return end
	}
	buf := s.buf
	for ; i < end; i += 64 {
		for starts := wordStarts(buf[i:], min(64, end-i)); starts != 0; starts &= starts - 1 {
			k := i + bits.TrailingZeros64(starts)
			if buf[k]-'a' < 26 && k+8 <= len(buf) {
				x := load(buf[k:])
				other := (x | ^(x&^highBits|' '*lowBits).between('a', 'z')) & highBits
				if !names.MayStartLower(uint64(x & ((other&-other)>>7 - 1))) {
					continue
				}
			}
			s.hitEnd = false
			if m := s.unlabelled(k); m.end > 0 || s.hitEnd {
				s.ahead = verdict{k, m, s.hitEnd}
				return k
			}
		}
	}
	return end
}

// wordStarts has a bit set for each of the first n bytes, at most 64, that starts a word.
func wordStarts(text []byte, n int) uint64 {
	var word, leads uint64
	k := 0
	for ; k < n && k+8 <= len(text); k += 8 {
		x := load(text[k:])
		low := x &^ highBits
		word |= (((low|' '*lowBits).between('a', 'z') | low.between('0', '9')) &^ x).bits() << k
		if x&highBits != 0 {
			leads |= (low.between(0xC3-0x80, 0xDF-0x80) & x).bits() << k
		}
	}
	for ; k < n; k++ {
		if is(text[k], alnum) {
			word |= 1 << k
		} else if is(text[k], accented) {
			leads |= 1 << k
		}
	}
	word |= leads | leads<<1
	return word &^ (word << 1) & (1<<n - 1)
}

// bits gathers the result of a test into one bit for each byte.
func (x octet) bits() uint64 { return uint64(x&highBits) * 0x0002040810204081 >> 56 }

// startsName reports whether the word at i is one that a name can start with.
func (s *Scanner) startsName(i int) bool {
	ok, short := names.MayStart(s.buf, i)
	s.hitEnd = s.hitEnd || short
	return ok
}

func startsCapital(word []byte) bool {
	if word[0] < utf8.RuneSelf {
		return is(word[0], upper)
	}
	first, _ := utf8.DecodeRune(word)
	return unicode.IsUpper(first)
}

// hasCapitalizedWord reports whether a word of an ASCII text starts with a capital.
func hasCapitalizedWord(text string) bool {
	for i := range len(text) {
		if is(text[i], upper) && (i == 0 || !is(text[i-1], alnum)) {
			return true
		}
	}
	return false
}

// awaitsAddress reports whether the undecided tail is a number after an address's label.
func (s *Scanner) awaitsAddress() bool {
	return !s.detector.NoStreets && is(s.buf[s.pos], digit) && s.followsAddressLabel(s.pos)
}

// suspectByRules is [Scanner.Suspect] for the tail that the other rules would
// leave. Any capitalized word or count waits for the words after it, so that
// wait is no sign of a value.
func (s *Scanner) suspectByRules() bool {
	rest := *s
	rest.rulesOnly = true
	for _, ok := rest.advance(); ok; _, ok = rest.advance() {
		continue
	}
	return rest.Suspect()
}
