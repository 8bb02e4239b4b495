package model

import "unicode/utf8"

// longestName is the most words in a name.
const longestName = 6

// The scores above which a word starts a longer name, carries one on, and is one by
// itself. Half a name is a leak, and two words seldom pass by chance, so those need less.
const (
	ToStart      = -3 * Scale / 2
	ToCarryOn    = -Scale
	ToStandAlone = -Scale / 4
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
		may = e.starts() == StartsLower && t.Filter(Head(text.Bytes[w.Start:]))
	case w.Shape == Initial:
		may = true
	case w.Shape == Mixed && text.At(w.Start)-'a' < 26:
		may = false
	case e == 0:
		const greek = 0xCD // the first byte of the first letter that is not Latin
		may = w.Shape == Title && (text.At(w.Start) < greek || text.At(w.Start) >= 0xE0) || w.Shape == Mixed && text.At(w.Start) == 'M' && text.At(w.Start+1) == 'c'
	case may && !standsAlone(w, e):
		c := text.At(w.End)
		may = (c == ' ' || c == '-') && (text.At(w.End+1)-'A' < 26 || text.At(w.End+1) >= utf8.RuneSelf)
	}
	return e, may && text.Opens(w)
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
	if e == 0 || first.Shape == Lower {
		score -= Scale // most unknown words are products, and most in lower case are accounts
	}
	if standsAlone(first, e) && score > ToStandAlone {
		end = first.End
	}
	for n, w := 1, first; n < longestName; n++ {
		if w, ok = text.Following(w); !ok {
			break
		}
		if n == 1 && t.isPair(first, w) {
			return w.End, false
		}
		// After a capitalized name, nearly any word in lower case is the rest of the sentence.
		e = t.Lookup(w.Key)
		if w.Shape == Lower && first.Shape != Lower && e.starts() != StartsLower && text.At(w.Start-1) == ' ' && !text.isParticle(w) {
			break
		}
		if v.Read(text, w, true); t.Score(&v, e) <= ToCarryOn {
			break
		}
		// No name ends in a particle, and initials are none by themselves.
		if !text.isParticle(w) && (w.End-w.Start > 1 || w.Shape == Initial && end > 0) {
			end = w.End
		}
	}
	return end, true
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
