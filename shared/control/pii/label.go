package pii

import (
	"bytes"
	"strings"
)

// A label is what introduces a value: `password=`, `"first_name": "` or `name is`.
type label struct {
	word   []byte // its last word
	before []byte // the text before that
	quote  byte   // what the value opens with, if anything
	spoken bool   // it is joined by "is"
}

// labelOf returns the label of the value at i, if it has one.
func (s *Scanner) labelOf(i int) (l label, ok bool) {
	text := s.behind(i)
	if c := s.before(i, 1); c != '[' && is(c, opening) {
		l.quote, text = c, text[:len(text)-1]
	}
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	switch n := len(text); {
	case n < 4:
		return l, false
	case text[n-1] == ':', text[n-1] == '=':
		text = trimEnd(bytes.TrimSuffix(text[:n-1], []byte(":")), blank|opening)
	case string(text[n-3:]) == " is" && is(s.before(i, 1), blank|opening):
		text, l.spoken = text[:n-3], true
	default:
		return l, false
	}
	if len(text) == 0 || !is(text[len(text)-1], letter) {
		return l, false
	}
	l.before, l.word, _ = lastWord(text)
	return l, len(l.word) >= len("key")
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
	previous := s.buf[i-1]
	if previous != ' ' {
		return previous == ':' || previous == '=' || is(previous, opening)
	}
	switch string(s.buf[i-3 : i-1]) {
	case "is", "er", "ic": // as in Bearer and Basic
		return true
	}
	return s.buf[i-2] == ':' || s.buf[i-2] == '=' || s.buf[i-2] == ' '
}

// underLabel matches a secret or a name that only its label gives away.
func (s *Scanner) underLabel(i int) match {
	switch previous := s.before(i, 1); {
	case previous == ':':
		if m := s.urlPassword(i); m.end > 0 {
			return m
		}
	case previous == ' ' && (s.before(i, 2) == 'r' || s.before(i, 2) == 'c'):
		return s.authorization(i)
	}
	l, ok := s.labelOf(i)
	if !ok {
		return match{}
	}
	var a, b lowered
	var qualifier []byte
	word := a.of(l.word)
	if string(word) == "key" || string(word) == "token" || string(word) == "name" {
		qualifier = b.of(l.qualifier())
	}
	if secrecy := secrecyOf(word, qualifier); secrecy != public {
		return s.labelledSecret(i, l, secrecy)
	}
	return s.labelledName(i, l, certaintyOf(word, qualifier))
}

// A secrecy says what a label's value has to look like to be a secret.
type secrecy uint8

const (
	public    secrecy = iota
	chosen            // by a person, so it can be anything
	generated         // long and random
)

func secrecyOf(word, qualifier []byte) secrecy {
	switch string(word) {
	case "password", "passwd", "pwd", "passphrase", "passcode", "passwort":
		return chosen
	case "secret", "apikey", "accesskey", "secretkey", "accesstoken", "authtoken", "credentials":
		return generated
	case "key":
		switch string(qualifier) {
		case "api", "secret", "access", "private", "account", "signing", "encryption", "auth":
			return generated
		}
	case "token":
		switch string(qualifier) {
		case "api", "access", "auth", "refresh", "bearer", "session", "secret", "oauth", "bot", "private", "github":
			return generated
		}
	}
	return public
}

func (s *Scanner) labelledSecret(i int, l label, secrecy secrecy) match {
	stops := " ,;&\"'`<>(){}[]"
	switch {
	case i == s.labelled:
		stops = ""
	case l.quote != 0:
		stops = string(l.quote)
	}
	const sample = 64 // enough to judge by
	end := s.until(i, stops, sample)
	value, next := bytes.TrimRight(s.buf[i:end], "."), s.at(end)
	letters, digits := count(value, letter), countDigits(value)
	var secret bool
	switch {
	case letters+digits == 0, value[0] == '[', value[0] == '+' && letters < 16, isVariable(value), value[0] == '/' && count(value, upper) == 0, bytes.Contains(value, []byte("://")):
	case l.quote == 0 && (next == '(' || next == '[' || next == '{' || value[0] == '*' || bytes.ContainsRune(value, '.') && count(value, mailbox) == len(value) && digits < 4):
	case secrecy == generated:
		secret = len(value) >= 12 && count(value, blank) == 0 && letters > 0 && (digits > 1 || digits > 0 && count(value, upper) > 1) && (l.quote != 0 || !isCamelCase(value))
	case l.quote != 0:
		prompt := count(value, blank) > 0 && (bytes.Contains(value, []byte("assword")) || count(value, blank) > 5)
		secret = len(value) >= 4 && !prompt && !isPlaceholder(value)
	default: // in code, a bare word here is a variable or a type
		secret = len(value) >= 6 && (digits > 0 || bytes.ContainsAny(value, "!@#$%^"))
	}
	if !secret {
		return match{}
	}
	if value = s.buf[i:s.until(i, stops, longest)]; l.quote == 0 {
		value = bytes.TrimRight(value, ".")
	}
	return match{Secret, i, i + len(value)}
}

// until returns the offset of the first stop or control character after i, within about limit bytes.
func (s *Scanner) until(i int, stops string, limit int) int {
	limit += i
	for c := s.at(i); (i < limit || c&0xC0 == 0x80) && c >= ' ' && (is(c, alnum) || strings.IndexByte(stops, c) < 0); c = s.at(i) {
		i++
	}
	return i
}

// isVariable knows $NAME and ${name}.
func isVariable(value []byte) bool {
	return value[0] == '$' && (count(value, lower) == 0 || value[1] == '{' || value[1] == '(')
}

// isCamelCase knows the names of variables that hold secrets.
func isCamelCase(value []byte) bool {
	return bytes.Contains(value, []byte("Key")) || bytes.Contains(value, []byte("Secret")) || bytes.Contains(value, []byte("Token"))
}

func isPlaceholder(value []byte) bool {
	var scratch lowered
	switch string(scratch.of(value)) {
	case "string", "required", "optional", "null", "none", "true", "false", "redacted", "unknown":
		return true
	}
	return false
}

// authorization matches the credentials after "Bearer" or "Basic".
func (s *Scanner) authorization(i int) match {
	if behind := s.behind(i); !bytes.HasSuffix(behind, []byte("earer ")) && !bytes.HasSuffix(behind, []byte(" Basic ")) && !bytes.HasSuffix(behind, []byte(`"Basic `)) {
		return match{}
	}
	end := i
	for c := s.at(end); end-i < longest && (is(c, urlSafe) || strings.IndexByte("._~+/=", c) >= 0); c = s.at(end) {
		end++
	}
	value := bytes.TrimRight(s.buf[i:end], ".")
	if len(value) < 16 || count(value, letter) == 0 || countDigits(value) == 0 && (count(value, upper) < 5 || count(value, lower) == 0) {
		return match{}
	}
	return match{Secret, i, i + len(value)}
}

// urlPassword matches the password in "scheme://user:password@host".
func (s *Scanner) urlPassword(i int) match {
	if behind := s.behind(i); s.before(i, 2) == '"' || !bytes.HasSuffix(trimEnd(behind[:len(behind)-1], mailbox), []byte("://")) {
		return match{}
	}
	end := s.until(i, `@/" `, longestMailbox)
	if end == i || s.at(end) != '@' || s.buf[i] == '[' || isVariable(s.buf[i:end]) || count(s.buf[i:end], alnum) == 0 {
		return match{}
	}
	return match{Secret, i, end}
}
