package model

import "unicode/utf8"

const (
	// Width is the number of words in a window.
	Width = 5
	// Centre is the index of the word that is judged.
	Centre = 2
	// Reach is the farthest that the model looks back from a word, in bytes.
	Reach = Centre*(longestGap+longestWord+utf8.UTFMax) + utf8.UTFMax

	longestGap = 12
	// longestRun is how many capitalized words are read in search of the last.
	longestRun = 4
)

// A gap holds up to four of the symbols between two words, the nearest to the
// centre in its low byte. Repeats count once, and all that is not ASCII is alike.
type gap uint32

func (g gap) with(c byte, n *int) gap {
	if c = min(c, utf8.RuneSelf); c == '\r' || *n == 4 || *n > 0 && byte(g>>(8*(*n-1))) == c {
		return g
	}
	*n++
	return g | gap(c)<<(8*(*n-1))
}

// mark returns the nearest symbol that is not a space.
func (g gap) mark() uint64 {
	if byte(g) == ' ' {
		g >>= 8
	}
	return uint64(byte(g))
}

// A Window is all that the model sees of a word: the two words on each side,
// and what stands between them.
type Window struct {
	Words [Width]Word
	// InName says that the word before the centre is part of a name.
	InName bool

	gaps           [Width - 1]gap
	prefix, suffix uint32 // three bytes of the centre
}

// Read fills the window around a word. The last place holds the end of a run of
// capitalized words, since "School" says more about "Thomas Jefferson High
// School" than "High" does.
func (v *Window) Read(t *Text, w Word, inName bool) {
	*v = Window{InName: inName}
	v.Words[Centre] = w
	for k := range min(3, w.End-w.Start) {
		v.prefix, v.suffix = v.prefix<<8|uint32(t.Bytes[w.Start+k]|0x20), v.suffix<<8|uint32(t.Bytes[w.End-1-k]|0x20)
	}
	for k := Centre; k > 0 && v.Words[k].Shape != NoWord; k-- {
		v.gaps[k-1], v.Words[k-1] = t.previous(v.Words[k])
	}
	for k := Centre; k < Width-1 && v.Words[k].Shape != NoWord; k++ {
		v.gaps[k], v.Words[k+1] = t.next(v.Words[k])
	}
	if last := &v.Words[Width-1]; v.Words[Centre+1].Shape.Capitalized() && v.gaps[Centre] == ' ' {
		for n := 2; n < longestRun && last.Shape.Capitalized() && t.At(last.End) == ' ' && t.At(last.End+1)-'A' < 26; n++ {
			*last = t.WordAt(last.End + 1)
		}
	}
}

// previous returns the gap and the word before w. A text starts as a line does.
func (t *Text) previous(w Word) (g gap, before Word) {
	if t.At(w.Start-1) == ' ' && isASCIILetter(t.At(w.Start-2)) {
		return ' ', t.wordBefore(w.Start - 1)
	}
	n := 0
	for i := w.Start; w.Start-i < longestGap; i-- {
		if i == 0 {
			return g.with('\n', &n), before
		}
		if t.letterBefore(i) > 0 {
			return g, t.wordBefore(i)
		}
		g = g.with(t.Bytes[i-1], &n)
	}
	return g, before
}

// next returns the gap and the word after w. It stops at the end of a sentence,
// a line or a quotation, so that a stream need not wait for the one after.
func (t *Text) next(w Word) (g gap, after Word) {
	if t.At(w.End) == ' ' && isASCIILetter(t.At(w.End+1)) {
		return ' ', t.WordAt(w.End + 1)
	}
	n := 0
	for i := w.End; i-w.End < longestGap; i++ {
		c := t.At(i)
		if isAlphanumeric(c) || c >= 0xC3 {
			if after = t.WordAt(i); after.Shape != NoWord {
				break
			}
		}
		if c == 0 {
			c = '\n'
		}
		if c == '.' && (w.Shape != Initial || i > w.End) && t.At(i+1) <= ' ' || c == '!' || c == '?' {
			return g.with(c, &n).with('\n', &n), after
		}
		if g = g.with(c, &n); c == '\n' || c == '"' && t.Bytes[i-1] != ' ' {
			break
		}
	}
	return g, after
}

// MostFeatures is the most features that a window has.
const MostFeatures = 20

// Features appends the rows of weights that the window selects, given the
// lexicon's entries for its words.
func (v *Window) Features(rows []uint16, entries *[Width]Entry) []uint16 {
	var shapes [Width]uint64
	for k := range v.Words {
		if shapes[k] = uint64(v.Words[k].Shape); entries[k] == 0 {
			shapes[k] += 8
		}
	}
	centre := shapes[Centre]
	if v.InName {
		centre += 16
	}
	before, after := v.gaps[Centre-1], v.gaps[Centre]
	rows = append(rows,
		row(0, centre<<8|uint64(min(v.Words[Centre].End-v.Words[Centre].Start, 5))),
		row(1, uint64(before)), row(2, uint64(after)),
		row(3, v.gaps[0].mark()<<8|shapes[0]), row(4, v.gaps[Width-2].mark()<<8|shapes[Width-1]),
		row(5, before.mark()<<16|centre<<8|shapes[Centre-1]), row(6, after.mark()<<16|centre<<8|shapes[Centre+1]),
		row(7, before.mark()<<8|after.mark()),
	)
	if entries[Centre] == 0 {
		rows = append(rows, row(8, uint64(v.prefix)), row(9, uint64(v.suffix)), row(10, uint64(v.suffix>>8)))
	}
	for k, e := range entries {
		if e&Frequent != 0 && k != Centre {
			rows = append(rows, row(11+uint64(k), v.Words[k].Key))
		}
	}
	return rows
}

// row hashes one value of one kind of feature. Shapes and gaps have the first
// half of the rows, so that no word is confused with them.
func row(kind, value uint64) uint16 {
	const firstOfWords = 8
	r := uint16((value*31 + kind) * 0xD6E8FEB86659FD93 >> (64 - featureBits + 1))
	if kind >= firstOfWords {
		r += Features / 2
	}
	return r
}
