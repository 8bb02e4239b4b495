package pii

import (
	"bytes"
	"math"
	"strings"
)

// A label is what introduces a value: `password=`, `"first_name": "` or `name is`.
type label struct {
	word   []byte // its last word
	before []byte // the text before that
	quote  byte   // what the value opens with, if anything
	spoken bool   // it is joined by "is"
	bare   bool   // it is joined by no more than a space, which says the least
}

// labelOf returns the label of the value at i, if it has one.
func (s *Scanner) labelOf(i int) (l label, ok bool) {
	text := s.behind(i)
	if c := s.before(i, 1); c != '[' && is(c, opening) {
		l.quote, text = c, text[:len(text)-1]
	}
	whole := len(text)
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	spaced := len(text) < whole
	if spaced {
		text = bytes.TrimSuffix(text, []byte("**")) // bold, in Markdown
	}
	switch n := len(text); {
	case n < len("pin"):
		return l, false
	case text[n-1] == ':' && text[n-2] == '\n': // a definition, in Markdown
		return l, false
	case text[n-1] == ':', text[n-1] == '=':
		text = bytes.TrimSuffix(trimEnd(bytes.TrimSuffix(text[:n-1], []byte(":")), blank|opening), []byte("**"))
		text = trimEnd(bytes.TrimSuffix(text, []byte("]")), opening) // env["TOKEN"] =
	case string(text[n-2:]) == "=>":
		text = trimEnd(text[:n-2], blank|opening)
	case text[n-1] == '>' && !spaced && l.quote == 0 && bytes.HasSuffix(trimEnd(text[:n-1], urlSafe), []byte("<")):
		text, l.quote = text[:n-1], '<'
	case string(text[n-3:]) == " is" && is(s.before(i, 1), blank|opening):
		text, l.spoken = text[:n-3], true
	case whole == n+1 && endsInLabel(text):
		l.bare = true
	case whole == n+1 && (string(text[n-3:]) == " to" || string(text[n-3:]) == "was") && endsInLabel(trimEnd(trimEnd(text, lower), blank)):
		text, l.bare = trimEnd(trimEnd(text, lower), blank), true
	case !spaced && string(text[n-2:]) == " (" && endsInLabel(text[:n-2]):
		text, l.bare = text[:n-2], true
	default:
		return l, false
	}
	if len(text) == 0 || !is(text[len(text)-1], letter) {
		return l, false
	}
	l.before, l.word, _ = lastWord(text)
	return l, len(l.word) >= len("key")
}

// endsInLabel reports whether text may end in a label that needs no colon.
func endsInLabel(text []byte) bool {
	const toLower = 0x20
	n := len(text)
	if n < len("key") {
		return false
	}
	switch end := [...]byte{text[n-3] | toLower, text[n-2] | toLower, text[n-1] | toLower}; string(end[:]) {
	case "key", "pin", "cvv", "cvc":
		return true
	case "age", "ged": // but not "page" or "changed"
		return n == len("age") || !is(text[n-4], letter) || text[n-4]|toLower == 'a' && (n == len("aged") || !is(text[n-5], letter))
	case "ord", "swd", "ase", "ode", "ken", "ret", "ame", "ser":
		if n > len("key") {
			switch string([]byte{text[n-4] | toLower, end[0]}) {
			case "wo", "ss", "ra", "co", "ok", "cr", "na", "us":
				return true
			}
		}
	}
	return false
}

// qualifier returns the word before the label's last, if they belong together.
func (l label) qualifier() (word []byte) {
	if text, n := l.before, len(l.before); n > 1 && (is(text[n-1], letter) || is(text[n-2], letter) && text[n-1] != '\n') {
		_, word, _ = lastWord(text)
	}
	return word
}

// mayFollowLabel rules out, at little cost, most places that have no label.
func (s *Scanner) mayFollowLabel(i int) bool {
	if i < len("pwd=") {
		return false
	}
	if previous := s.buf[i-1]; previous != ' ' {
		return is(previous, joining) && (previous != '(' || s.buf[i-2] == ' ')
	}
	return labelEnds[s.buf[i-2]]>>(s.buf[i-3]%32)&1 != 0 && s.endsLabel(i-1)
}

// labelEnds has, for the last byte of a label, a bit for each letter that can
// stand before it, in either case.
var labelEnds = func() (table [256]uint32) {
	for _, c := range ":= *>" {
		table[c] = math.MaxUint32
	}
	for end := range strings.FieldsSeq("is er ic to as ey in vv vc ge ed rd wd se de en et me") {
		table[end[1]] |= 1 << (end[0] % 32)
		table[end[1]-'a'+'A'] = table[end[1]]
	}
	return table
}()

// endsLabel reports whether a label may end at i, where a space stands.
func (s *Scanner) endsLabel(i int) bool {
	switch string(s.buf[i-2 : i]) {
	case "is", "**", "=>":
		return true
	case "er", "ic":
		if s.buf[i-3] == 'r' || s.buf[i-3] == 's' { // as in Bearer, Basic and user
			return true
		}
	case "to", "as":
		return endsInLabel(trimEnd(trimEnd(s.buf[max(0, i-len(" aged was")):i], lower), blank))
	}
	return s.buf[i-1] == ':' || s.buf[i-1] == '=' || s.buf[i-1] == ' ' || endsInLabel(s.buf[:i])
}

// underLabel matches a secret, a login or a name that only its label gives away.
func (s *Scanner) underLabel(i int) match {
	switch previous := s.before(i, 1); {
	case previous == ':':
		if m := s.urlPassword(i); m.end > 0 {
			return m
		}
	case previous == '=':
		if m := s.sessionCookie(i); m.end > 0 {
			return m
		}
	case previous == ' ' && (s.before(i, 2) == 'r' || s.before(i, 2) == 'c'):
		if m := s.authorization(i); m.end > 0 {
			return m
		}
	}
	l, ok := s.labelOf(i)
	if !ok {
		return match{}
	}
	var a, b lowered
	var qualifier []byte
	word := a.of(l.word)
	switch string(word) {
	case "key", "token", "name", "pass", "code":
		qualifier = b.of(l.qualifier())
	}
	if secrecy := secrecyOf(l, word, qualifier); secrecy != public {
		return s.labelledSecret(i, l, secrecy)
	}
	if m := s.username(i, l, word, qualifier); m.end > 0 || l.bare {
		return m
	}
	return s.labelledName(i, l, certaintyOf(word, qualifier))
}
