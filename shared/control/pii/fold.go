package pii

import (
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A shift ties an offset in the folded text to one in the original, just after
// a character whose length changed.
type shift struct {
	folded, original int
	dropped          bool // the character left nothing behind
}

const (
	invisible rune = -1 // a character to drop
	cutShort  rune = -2 // the text ends inside the character
)

// fill appends a window of text, from offset on, to the context in buf. Rules
// see one spelling of each character, however it was written.
func (s *Scanner) fill(offset int) {
	s.pos, s.proseEnd, s.plainEnd, s.atSign, s.recent.at, s.labelled = len(s.buf), 0, 0, -1, -1, -1
	s.wordsEnd, s.ahead.at, s.table.read, s.table.lineEnd = 0, -1, s.pos, -1
	s.shifts = append(s.shifts[:0], shift{folded: s.pos, original: offset})
	text, i := s.text, offset
	for i < len(text) && len(s.buf) < window {
		plain, limit := i, min(len(text), i+window-len(s.buf))
		i += plainPrefix(text[i:limit])
		s.buf = append(s.buf, text[plain:i]...)
		if i == limit {
			break
		}
		r, size := decode(text[i:])
		if s.more && (r == cutShort || awaitsLowHalf(text[i:])) {
			break
		}
		if r == cutShort {
			r, size = '?', 1
		}
		i += size
		s.put(fold(r), size, i)
	}
	s.read = i
}

// plainPrefix returns how much of text needs no folding.
func plainPrefix(text string) (n int) {
	for n < len(text) {
		if c := text[n]; c < utf8.RuneSelf {
			if is(c, unusual) {
				break
			}
			n += asciiPrefix(text[n:])
			continue
		}
		r, size := utf8.DecodeRuneInString(text[n:])
		if !isOrdinary(r) {
			break
		}
		n += size
	}
	return n
}

// isOrdinary knows the largest runs of characters that fold to themselves.
func isOrdinary(r rune) bool {
	switch {
	case r < 0x900: // Latin, Greek, Cyrillic, Hebrew and Arabic letters
		return 0xC0 <= r && r < 0x600 && r != '\u034f' || 0x620 <= r && r < 0x660
	case r < 0xE00: // each Indic script has its digits in the same place
		return r&0x7F < 0x66
	}
	return 0x3001 <= r && r < 0xA000 || 0xAC00 <= r && r < 0xD800 // Chinese, Japanese and Korean
}

// put appends a character that took size bytes of the text, up to end.
func (s *Scanner) put(r rune, size, end int) {
	if r != invisible {
		if s.buf = utf8.AppendRune(s.buf, r); utf8.RuneLen(r) != size {
			s.shifts = append(s.shifts, shift{folded: len(s.buf), original: end})
		}
		return
	}
	if last := &s.shifts[len(s.shifts)-1]; last.dropped && last.folded == len(s.buf) {
		last.original = end
		return
	}
	s.shifts = append(s.shifts, shift{len(s.buf), end, true})
}

// startOffset returns where in the text the folded byte at i starts.
func (s *Scanner) startOffset(i int) int {
	last := s.shifts[sort.Search(len(s.shifts), func(k int) bool { return s.shifts[k].folded > i })-1]
	return last.original + i - last.folded
}

// endOffset returns where in the text the folded byte before i ends.
func (s *Scanner) endOffset(i int) int {
	k := sort.Search(len(s.shifts), func(k int) bool { return s.shifts[k].folded >= i })
	if k == len(s.shifts) || s.shifts[k].folded > i || s.shifts[k].dropped {
		k--
	}
	return s.shifts[k].original + i - s.shifts[k].folded
}

// decode reads the character that text starts with, through a JSON or URL escape.
func decode(text string) (r rune, size int) {
	switch {
	case text[0] == '\\':
		return decodeBackslash(text)
	case text[0] == '%':
		if r = hexadecimal(text[1:], 2); r == cutShort || '\t' <= r && r <= '~' {
			return r, 3
		}
		return '%', 1
	case !utf8.FullRuneInString(text):
		return cutShort, 0
	}
	return utf8.DecodeRuneInString(text)
}

// decodeBackslash takes a run of backslashes as one, since JSON is often held
// in a JSON string. It never ends inside an escape of well-formed JSON, so such
// text can be cut at any offset that a scan reports.
func decodeBackslash(text string) (r rune, size int) {
	const deepest = 8
	n := 1
	for n < len(text) && text[n] == '\\' {
		if n++; n > deepest {
			return '\\', deepest
		}
	}
	if n == len(text) {
		return cutShort, 0
	}
	if k := strings.IndexByte(`nrtbf/"`, text[n]); k >= 0 {
		return rune("\n\r\t\b\f/\""[k]), n + 1
	}
	if text[n] != 'u' {
		return '\\', n
	}
	if r = hexadecimal(text[n+1:], 4); r == invisible {
		return '\\', n
	}
	size = n + 5
	if utf16.IsSurrogate(r) && strings.HasPrefix(text[size:], `\u`) {
		if pair := utf16.DecodeRune(r, hexadecimal(text[size+2:], 4)); pair != utf8.RuneError {
			return pair, size + 6
		}
	}
	if utf16.IsSurrogate(r) {
		return utf8.RuneError, size
	}
	return r, size
}

// awaitsLowHalf reports whether text ends inside an escaped surrogate pair. The
// whole character may be a digit or an invisible one, so neither half is judged alone.
func awaitsLowHalf(text string) bool {
	const half = len(`\ud800`)
	if len(text) < half || len(text) >= 2*half || !strings.HasPrefix(text, `\u`) {
		return false
	}
	r, rest := hexadecimal(text[2:], 4), text[half:]
	return 0xD800 <= r && r < 0xDC00 && (rest == "" || rest == `\` || strings.HasPrefix(rest, `\u`))
}

// hexadecimal reads n digits. It returns invisible if they are not there.
func hexadecimal(text string, n int) rune {
	for i := range n {
		if i == len(text) {
			return cutShort
		}
		if !is(text[i], hex) {
			return invisible
		}
	}
	r, _ := strconv.ParseUint(text[:n], 16, 16) // checked above
	return rune(r)
}

// fold returns the ASCII character that r looks like, or r.
func fold(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case '！' <= r && r <= '～':
		return r - '！' + '!'
	case '‐' <= r && r <= '–', r == '−', r == '﹣':
		return '-'
	case r == '’':
		return '\''
	case r == '﹫':
		return '@'
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsDigit(r):
		zero := r // Unicode keeps each script's digits in runs of ten
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector), r == '\u034f', r == '\u20e3':
		return invisible
	}
	return r
}
