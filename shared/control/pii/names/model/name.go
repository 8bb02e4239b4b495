package model

import "unicode/utf8"

// longestName is the most words in a name.
const longestName = 6

// MayStart returns the entry of a word, and whether it ever starts a name. Most
// words do not, which spares both the network and a stream's wait for the words
// that follow.
func (t *Table) MayStart(text *Text, w Word) (Entry, bool) {
	if !w.Shape.InLexicon() {
		return 0, false
	}
	e := t.Lookup(w.Key)
	var may bool
	switch {
	case w.Shape == Lower:
		may = e.starts() == StartsLower && t.Filter(Head(text.Bytes[w.Start:]))
	case w.Shape == Initial:
		may = true
	case e == 0:
		may = w.Shape == Title || w.Shape == Mixed && text.At(w.Start) == 'M' && text.At(w.Start+1) == 'c'
	case e.starts() == StartsFull:
		if c := text.At(w.End); c == ' ' || c == '-' {
			next := text.At(w.End + 1)
			may = next-'A' < 26 || next >= utf8.RuneSelf
		}
	default:
		may = e.starts() != 0
	}
	return e, may && text.Opens(w)
}

// Name returns the end of the name that starts at i, or 0 if none does.
func (t *Table) Name(text *Text, i int) (end int) {
	w := text.WordAt(i)
	e, ok := t.MayStart(text, w)
	allLower := w.Shape == Lower
	var v Window
	for n := 1; ok; n++ {
		if v.Read(text, w, n > 1); t.Margin(&v, e) <= 0 {
			break
		}
		// Initials alone are no name, and none ends in a particle.
		if (w.Shape != Initial || end > 0) && (n == 1 || !text.isParticle(w)) {
			end = w.End
		}
		if w, ok = text.Following(w); !ok || n == longestName {
			break
		}
		// After a capitalized name, nearly any word in lower case is the rest of the sentence.
		e = t.Lookup(w.Key)
		ok = w.Shape != Lower || allLower || e == 0 || e.starts() >= StartsAlone || text.At(w.Start-1) != ' ' || text.isParticle(w)
	}
	return end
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
