package model

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// longestName is the most words in a name.
const longestName = 6

// The scores that a word must pass. Half a name is a leak, and two words seldom
// pass by chance, so a longer name needs less of each.
const (
	// ToStart is for the first word of a longer name.
	ToStart   = -3 * Scale / 2
	toCarryOn = -Scale
	toBeAPair = Scale / 4 // the sum of the first two
	// ToStandAlone is for a common given name by itself.
	ToStandAlone  = -Scale / 4
	toBeKnownName = Scale     // for another word of the lexicon
	toBeAnyName   = 3 * Scale // for an unknown word, which is nearly always a product
)

// MayStart returns the entry of a word, and whether it ever starts a name. Most
// words do not, which spares both the network and a stream's wait for the words
// that follow.
func (t *Table) MayStart(text *Text, w Word) (Entry, bool) {
	if !w.Shape.InLexicon() {
		return 0, false
	}
	e := t.Lookup(w.Key)
	may := e.starts() != 0
	switch {
	case w.Shape == Lower:
		// Before a colon or a hyphen it is a key, or part of an identifier.
		may = e.starts() == StartsLower && t.Filter(Head(text.Bytes[w.Start:])) && text.At(w.End) != ':' && text.At(w.End) != '-'
	case w.Shape == Initial:
		may = true
	case w.Shape == Mixed:
		may = text.isPrefixed(w) && (may || e == 0)
	case e == 0:
		const greek = 0xCD // the first byte of the first letter that is not Latin
		may = w.Shape == Title && (text.At(w.Start) < greek || text.At(w.Start) >= 0xE0)
	case may && !standsAlone(w, e):
		may = text.goesOn(w)
	}
	return e, may && text.Opens(w)
}

// goesOn reports whether a capital or a particle follows a word.
func (t *Text) goesOn(w Word) bool {
	if c := t.At(w.End); c != ' ' && c != '-' {
		return false
	}
	next := t.At(w.End + 1)
	return next-'A' < 26 || next >= utf8.RuneSelf || (next == 'v' || next == 'd') && t.isParticle(t.WordAt(w.End+1))
}

// IsGiven reports whether a word is a common given name and no ordinary word.
func (t *Table) IsGiven(word []byte) bool {
	text := Text{Bytes: word}
	return t.Filter(Head(word)) && t.Lookup(text.WordAt(0).Key).starts() == StartsLower
}

// standsAlone reports whether a word can be a whole name. One in capitals, or of
// two letters, is far more often a constant or an abbreviation.
func standsAlone(w Word, e Entry) bool {
	return w.End-w.Start > 2 && w.Shape != Capitals && e.starts() != StartsFull
}

// Name returns the end of the name that starts at i, or 0 if none does. It may
// be the name of a known company or place, such as "Morgan Stanley".
func (t *Table) Name(text *Text, i int) (end int, person bool) {
	first := text.WordAt(i)
	e, ok := t.MayStart(text, first)
	if !ok {
		return 0, false
	}
	var v Window
	v.Read(text, first, false)
	score := t.Score(&v, e)
	if score <= ToStart {
		return 0, false
	}
	common := e.starts() == StartsLower && first.Shape != Lower
	if standsAlone(first, e) && (common && score > ToStandAlone || e != 0 && score > toBeKnownName || score > toBeAnyName) {
		end = first.End
	}
	double := false // so far it is like "Mann-Whitney", which is nearly always a method
	for n, w := 1, first; n < longestName; n++ {
		if w, ok = text.Following(w); !ok {
			break
		}
		if n == 1 && t.isPair(first, w) {
			return w.End, false
		}
		if e = t.Lookup(w.Key); !text.mayCarryOn(first, w, e) {
			break
		}
		v.Read(text, w, true)
		if next := t.Score(&v, e); next <= toCarryOn || end == 0 && n == 1 && score+next <= toBeAPair {
			break
		}
		double = n == 1 && text.At(w.Start-1) == '-' && !common
		// No name ends in a particle, and initials are none by themselves.
		if !text.isParticle(w) && (w.End-w.Start > 1 || w.Shape == Initial && end > 0) {
			end = w.End
		}
	}
	return end, !double
}

// mayCarryOn reports whether a word could be in a name that has a given first word.
func (t *Text) mayCarryOn(first, w Word, e Entry) bool {
	switch {
	case w.Shape == Lower: // after a capitalized name, it is nearly always the rest of the sentence
		return first.Shape == Lower || e.starts() == StartsLower || t.At(w.Start-1) != ' ' || t.isParticle(w)
	case w.Shape == Mixed:
		return t.isPrefixed(w) || e.starts() >= StartsAlone
	case w.Shape == Capitals:
		return e != 0
	case first.Shape == Initial && w.Shape == Title: // the full stop may have ended a sentence
		return e == 0 || e.starts() >= StartsAlone
	default:
		return true
	}
}

// isPrefixed tells "McAdam" and "DeShawn" from names in code.
func (t *Text) isPrefixed(w Word) bool {
	word := t.Bytes[w.Start:w.End]
	switch string(word[:1+max(0, bytes.IndexFunc(word[1:], unicode.IsUpper))]) {
	case "Mc", "Mac", "De", "Di", "Du", "La", "Le", "Van":
		return true
	}
	return false
}

func (t *Text) isParticle(w Word) bool { return IsParticle(t.Bytes[w.Start:w.End]) }

// IsParticle knows the lower-case words that stand inside names.
func IsParticle(word []byte) bool {
	switch string(word) {
	case "van", "von", "der", "den", "ter", "de", "del", "della", "da", "di", "du", "la", "le", "bin", "ibn", "al", "el", "dos":
		return true
	}
	return false
}
