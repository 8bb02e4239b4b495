package policy

import "github.com/hopgate/hopgate/shared/base/casefold"

// letters are the sets of characters in a source, a target and a skill. A glob
// cannot match a name that lacks one of its characters, so comparing sets
// passes over most rules without matching them.
type letters struct{ source, target, skill uint64 }

func lettersOf(source, target, skill string) letters {
	return letters{setOf(source), setOf(target), setOf(skill)}
}

// setOf ignores letter case and wildcards. Characters can share a bit.
func setOf(text string) (set uint64) {
	for _, r := range text {
		if r != '*' && r != '?' {
			set |= 1 << (casefold.Rune(r) % 39) // modulo 39, no digit shares a bit with an ASCII letter
		}
	}
	return set
}

func (l letters) include(other letters) bool {
	return other.source&^l.source|other.target&^l.target|other.skill&^l.skill == 0
}
