// Package glob matches the name patterns of policies and approval rules.
package glob

import (
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/casefold"
)

// Match reports whether pattern matches all of s. A "*" stands for any run of
// characters, "/" included, and a "?" for exactly one. The empty pattern is an
// absent one, and matches anything.
//
// Letter case is ignored, because a peer may ignore it too: DELETE_all must
// not slip past delete_*.
func Match(pattern, s string) bool {
	if pattern == "" {
		return true
	}
	// Only the latest star is ever retried, so the work is at most
	// len(pattern) × len(s) however many stars there are.
	var afterStar, unconsumed string
	for s != "" {
		want, n := utf8.DecodeRuneInString(pattern)
		got, m := utf8.DecodeRuneInString(s)
		switch {
		case pattern == "*":
			return true
		case want == '*':
			pattern = pattern[n:]
			afterStar, unconsumed = pattern, s
		case n > 0 && (want == got || want == '?' || casefold.Rune(want) == casefold.Rune(got)):
			pattern, s = pattern[n:], s[m:]
		case afterStar != "":
			_, m = utf8.DecodeRuneInString(unconsumed)
			unconsumed = unconsumed[m:]
			pattern, s = afterStar, unconsumed
		default:
			return false
		}
	}
	for pattern != "" && pattern[0] == '*' {
		pattern = pattern[1:]
	}
	return pattern == ""
}
