// Package names finds people's names in text that does not label them, with a
// small trained model. Package model defines it, the train command makes
// table.bin, and train/README.md credits the data.
package names

import (
	_ "embed"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

//go:embed table.bin
var file []byte

// table lies in the program's image, so only the pages that a scan reads are ever loaded.
var table = (*model.Table)(file)

// Match returns the end of the name that starts at i, or 0; whether it is a
// person's, and not a known company's or place's; and whether more text could
// change that. It looks back at most [model.Reach] bytes.
func Match(text []byte, i int) (end int, person, short bool) {
	t := model.Text{Bytes: text}
	end, person = table.Name(&t, i)
	return end, person, t.Short
}

// MayStart reports whether a name could start with the word at i, and whether
// more text could change that. It costs far less than [Match].
func MayStart(text []byte, i int) (ok, short bool) {
	t := model.Text{Bytes: text}
	_, ok = table.MayStart(&t, t.WordAt(i))
	return ok, t.Short
}

// IsGiven reports whether a word in lower case is a common given name and no ordinary word.
func IsGiven(word []byte) bool { return table.IsGiven(word) }

// MayStartLower rules out most lower-case words for less still. It takes a word's [model.Head].
func MayStartLower(head uint64) bool { return table.Filter(head) }
