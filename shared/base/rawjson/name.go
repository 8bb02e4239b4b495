package rawjson

import (
	"strings"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/casefold"
)

// SameName reports whether some peer would read two member names as one
// field. Go's decoder ignores letter case, by Unicode's folding rules; the
// ProtoJSON parsers of JavaScript and Python accept snake_case.
func SameName(a, b string) bool {
	if a == b {
		return true
	} else if a != "" && b != "" && isLetter(a[0]) && isLetter(b[0]) && a[0]|0x20 != b[0]|0x20 { // as most pairs do
		return false
	}
	for {
		a, b = strings.TrimLeft(a, "_"), strings.TrimLeft(b, "_")
		if a == "" || b == "" {
			return a == b
		}
		x, n := utf8.DecodeRuneInString(a)
		y, m := utf8.DecodeRuneInString(b)
		if x != y && casefold.Rune(x) != casefold.Rune(y) {
			return false
		}
		a, b = a[n:], b[m:]
	}
}

// FoldName returns the lower-case form without underscores that every
// spelling of name shares, for use in a switch or as a map key.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' {
			return -1
		}
		return casefold.Rune(r)
	}, name)
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// Ambiguous returns the first of fields that the object v holds under more
// than one spelling, or "" if there is none. Peers disagree on which spelling
// wins, so such an object cannot be checked on their behalf. It takes at most
// 64 fields.
func (v Value) Ambiguous(fields ...string) string {
	var seen uint64
	for name := range v.Members() {
		for i, field := range fields {
			if !SameName(name, field) {
				continue
			}
			if seen&(1<<i) != 0 {
				return field
			}
			seen |= 1 << i
		}
	}
	return ""
}
