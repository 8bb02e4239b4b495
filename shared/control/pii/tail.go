package pii

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// Suspect reports, once Next has reported the end of a text that may go on,
// whether the undecided tail gives a sign of being a value. Nearly any last word
// could start an email address, so that alone is no sign.
func (s *Scanner) Suspect() bool {
	if s.more && awaitsLowHalf(s.text[s.read:]) {
		return true
	}
	if s.pos == len(s.buf) {
		return false
	}
	if !s.rulesOnly {
		return s.awaitsAddress() || s.suspectByRules()
	}
	tail := bytes.TrimRight(s.buf[s.pos:], ". ")
	if ellipsis := bytes.LastIndex(tail, []byte("...")); ellipsis >= 0 && !bytes.ContainsFunc(tail[:ellipsis], unicode.IsDigit) {
		tail = tail[ellipsis+len("..."):]
	}
	return !isWordOrCount(tail) || s.expectsValue(s.pos)
}

func isWordOrCount(text []byte) bool {
	const digitsInACount = 2
	figure := count(text, letter) == 0
	return countDigits(text) <= digitsInACount && !bytes.ContainsFunc(text, func(r rune) bool {
		return r < utf8.RuneSelf && !is(byte(r), alnum) && (!figure || r != '.' && r != '-' && r != ' ')
	})
}

// expectsValue reports whether a pattern, a prefix or the words before i call
// for a value there.
func (s *Scanner) expectsValue(i int) bool {
	const labels = phoneCue | cardCue | ssnCue | birthCue | passportCue | licenseCue | recordCue | deaCue | npiCue | aadhaarCue | panCue
	s.hitEnd = false
	s.custom(i)
	if s.mayFollowLabel(i) {
		s.underLabel(i)
	}
	if len(s.buf)-i > len("AKIA") {
		s.credential(i)
	}
	if s.hitEnd {
		return true
	}
	var scratch lowered
	if l, ok := s.labelOf(i); ok && (bytes.HasSuffix(scratch.of(l.word), []byte("mail")) || string(l.word) == "mailto") {
		return true
	}
	return !is(s.buf[i], lower) && (s.titleBefore(i) >= probably || s.contextOf(i).names(labels) || s.numberLabelOf(i).kind != "")
}
