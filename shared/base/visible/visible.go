// Package visible prepares untrusted text for a person who must decide on it.
package visible

import (
	"fmt"
	"strings"
	"unicode"
)

var unseen = []*unicode.RangeTable{
	unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point,
}

// Text spells out the characters that would let a writer show a person one thing
// and a model another, by hiding or reordering text.
func Text(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, unseen...) {
			fmt.Fprintf(&out, "<%U>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
