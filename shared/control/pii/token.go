package pii

import "strings"

// Token is the type of a stand-in for a value. See [Detector.Tokens].
const Token Type = "TOKEN"

// TokenBytes is the length of the digest that a token spells out.
const TokenBytes = 10

// MaxTypeLength is the longest that a type's name can be.
const MaxTypeLength = 40

// FormatToken returns the stand-in for a value with the given digest, such as
// "[EMAIL_ADDRESS_kfbpdmhaocneigljbmda]". It has no digits, so no rule takes
// part of it for a value.
func FormatToken(kind Type, digest []byte) string {
	token := append(append([]byte{'['}, kind...), '_')
	for _, b := range digest[:TokenBytes] {
		token = append(token, 'a'+b>>4, 'a'+b&15)
	}
	return string(append(token, ']'))
}

// TokenAt returns the token that text starts with, or "".
func TokenAt(text string) string {
	text = text[:min(len(text), len("[_]")+MaxTypeLength+2*TokenBytes)]
	if len(text) < 2 || !is(text[1], upper) || !strings.Contains(text, "]") {
		return ""
	}
	s := Scanner{buf: []byte(text)}
	return text[:s.token(0).end]
}

func (s *Scanner) token(i int) match {
	if s.at(i) != '[' {
		return match{}
	}
	digest := i + 1
	for digest-i <= MaxTypeLength+1 && (is(s.at(digest), upper|digit) && is(s.at(i+1), upper) || s.at(digest) == '_') {
		digest++
	}
	if s.buf[digest-1] != '_' {
		return match{}
	}
	if end := s.run(digest, lower, 2*TokenBytes); end-digest == 2*TokenBytes && s.at(end) == ']' {
		return match{Token, i, end + 1}
	}
	return match{}
}
