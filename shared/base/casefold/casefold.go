// Package casefold ignores letter case at least as widely as any peer does.
package casefold

import (
	"unicode"
	"unicode/utf8"
)

// Rune returns the lower-case form that r shares with its other cases. Going by
// way of upper case takes in the long s and the dotless i.
func Rune(r rune) rune {
	switch {
	case 'A' <= r && r <= 'Z':
		return r + 'a' - 'A'
	case r < utf8.RuneSelf:
		return r
	}
	return unicode.ToLower(unicode.ToUpper(r))
}
