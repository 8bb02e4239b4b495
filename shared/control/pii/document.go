package pii

import (
	"bytes"
	"strings"
)

const shortestDocument = 5

// document matches the number of an identity document or a record, given its
// first word. Most have no check digit and no shape of their own, so they go by
// their label.
func (s *Scanner) document(i, end int) match {
	const longestNumber, fewest = 20, 4
	if countDigits(s.buf[i:end]) == 0 && (end-i > 3 || !is(s.buf[i], upper)) {
		return match{}
	}
	for end-i <= longestNumber && s.at(end) == '-' && is(s.at(end+1), digit|upper) {
		end = s.run(end+1, alnum, longestNumber)
	}
	text := s.buf[i:end]
	if len(text) < shortestDocument || len(text) > longestNumber || countDigits(text) < fewest || isISODate(text) ||
		s.before(i, 1) == '\\' || s.at(end) == '.' && is(s.at(end+1), digit) {
		return match{}
	}
	switch c := s.contextOf(i); {
	case len(text) == 9 && count(text[:2], upper) == 2 && countDigits(text) == 7 && deaCheck(text[2:]) &&
		(c.says(deaCue) || c.cue == 0 && strings.IndexByte("ABFM", text[0]) >= 0):
		return match{DEA, i, end}
	case len(text) == 10 && countDigits(text[5:9]) == 4 && count(text, letter) == 6 &&
		(c.says(panCue) || !c.says(otherCue) && count(text, upper) == 6 && strings.IndexByte("ABCFGHJLPT", text[3]) >= 0):
		return match{PAN, i, end}
	case c.names(passportCue) && 6 <= len(text) && len(text) <= 10:
		return match{Passport, i, end}
	case c.names(licenseCue) && s.labelHas(i, "lic"):
		return match{DriverLicense, i, end}
	case c.names(recordCue) && c.gap == 0 && s.labelHas(i, "mrn", "rec", "id", "no", "num", "#"), bytes.HasPrefix(text, []byte("MRN")):
		return match{MedicalRecord, i, end}
	}
	return match{}
}

// labelHas reports whether one of the last few words before i starts with one
// of the stems. A driver or a patient alone does not make a number a document's.
func (s *Scanner) labelHas(i int, stems ...string) bool {
	text := s.behind(i)
	for range 4 {
		rest, word, after := lastWord(text)
		var scratch lowered
		word, text = scratch.of(word), rest
		for _, stem := range stems {
			if bytes.HasPrefix(word, []byte(stem)) || bytes.Contains(after, []byte(stem)) ||
				len(stem) > 2 && bytes.Contains(word, []byte(stem)) {
				return true
			}
		}
	}
	return false
}

func isISODate(text []byte) bool {
	return len(text) >= 10 && text[4] == '-' && text[7] == '-' && text[5] <= '1' && text[0] <= '2'
}
