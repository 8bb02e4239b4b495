// Package model defines the name model for both the scanner and the trainer:
// how text is cut into words, what is seen of each, and how the table is laid out.
//
// The model is a network with one hidden layer that says whether a word is part
// of a person's name. Its inputs are a few numbers for each word of a [Window],
// from a lexicon, and features of their shapes and punctuation. All arithmetic
// is on integers, so every machine gives the same result.
package model

import "encoding/binary"

// The sizes of the model. A change to these, or to what a [Window] sees, needs a new table.
const (
	// Dimensions is how many numbers describe a word. Each is odd, and within ±Largest.
	Dimensions, Largest = 12, 15
	// Hidden is the number of hidden units.
	Hidden = 16
	// Features is the number of rows that [Window.Features] chooses from.
	Features = 1 << featureBits
	// Rows counts those, and one for each dimension of each word in each letter case.
	Rows = Features + Width*2*Dimensions

	featureBits = 14
	bucketBits  = 15
	bucketSize  = 64 // one cache line of entries
	filterBits  = 18
	rowSize     = 2 * Hidden
)

// The parts of a table, all little-endian.
const (
	lexiconAt = 0
	rowsAt    = lexiconAt + bucketSize<<bucketBits
	filterAt  = rowsAt + Rows*rowSize
	outputAt  = filterAt + 1<<filterBits/8
	limitsAt  = outputAt + 2*Hidden
	// Size is the length of a table.
	Size = limitsAt + 2*4
)

// A Table is a trained model. It is used where it lies, with nothing to load.
type Table [Size]byte

// An Entry is what the lexicon knows of a word: four bits for each dimension,
// some flags and a fingerprint. It is 0 for an unknown word.
type Entry uint64

// The flags of an entry. The last three are steps, each of which allows what the one before does.
const (
	Frequent    Entry = 1 << (4 * Dimensions) // the word is a feature by itself
	StartsFull        = 1 * Frequent << 1     // capitalized, it may start a name if another such word follows
	StartsAlone       = 2 * Frequent << 1     // it may be a name by itself
	StartsLower       = 3 * Frequent << 1     // it may start one in lower case

	fingerprintAt = 4*Dimensions + 3
)

func (e Entry) starts() Entry { return e & StartsLower }

// place returns where a word's bucket starts, and its fingerprint, which is never 0.
func place(key uint64) (bucket int, fingerprint Entry) {
	return lexiconAt + int(key>>(64-bucketBits))*bucketSize, max(1, Entry(key<<bucketBits>>fingerprintAt))
}

// Lookup returns the entry for a [Word.Key].
func (t *Table) Lookup(key uint64) Entry {
	at, fingerprint := place(key)
	bucket := (*[bucketSize]byte)(t[at:])
	for k := 0; k < bucketSize; k += 8 {
		if e := Entry(binary.LittleEndian.Uint64(bucket[k:])); e>>fingerprintAt == fingerprint {
			return e
		}
	}
	return 0
}

// Filter is a quick test of a lower-case word, given its first eight bytes with
// zeros from the first that is not an ASCII letter. It passes every word that
// has [StartsLower], and few others.
func (t *Table) Filter(head uint64) bool {
	at, bit := filterBit(head)
	return t[at]&bit != 0
}

func filterBit(head uint64) (at uint64, bit byte) {
	h := head * 0x9E3779B97F4A7C15 >> (64 - filterBits)
	return filterAt + h/8, 1 << (h % 8)
}

// InputRow returns the first of the rows for the dimensions of a window's kth word.
func InputRow(k int, shape Shape) int {
	if k *= 2; shape.Capitalized() {
		k++
	}
	return Features + k*Dimensions
}

// Margin returns how far the centre of a window, whose entry is given, is above
// the score that makes it part of a name.
func (t *Table) Margin(v *Window, centre Entry) int {
	var entries [Width]Entry
	for k := range v.Words {
		if k == Centre {
			entries[k] = centre
		} else if v.Words[k].Shape.InLexicon() {
			entries[k] = t.Lookup(v.Words[k].Key)
		}
	}
	var sum lanes
	var room [MostFeatures]uint16
	for _, r := range v.Features(room[:0], &entries) {
		sum.add(t.row(int(r)))
	}
	for k, e := range entries {
		if e != 0 {
			sum.addWord((*[Dimensions * rowSize]byte)(t[rowsAt+InputRow(k, v.Words[k].Shape)*rowSize:]), e)
		}
	}
	limit := t[limitsAt:]
	if v.InName {
		limit = limit[4:]
	}
	return sum.output((*[2 * Hidden]byte)(t[outputAt:])) - int(int32(binary.LittleEndian.Uint32(limit)))
}

// InLexicon reports whether a word of the shape could have an entry.
func (s Shape) InLexicon() bool { return s != NoWord && s <= Capitals }

func (t *Table) row(r int) *[rowSize]byte { return (*[rowSize]byte)(t[rowsAt+r*rowSize:]) }

// Insert adds a word to the lexicon, and reports whether there was room.
func (t *Table) Insert(word string, e Entry) bool {
	text := Text{Bytes: []byte(word)}
	at, fingerprint := place(text.WordAt(0).Key)
	for k := at; k < at+bucketSize; k += 8 {
		if old := Entry(binary.LittleEndian.Uint64(t[k:])); old>>fingerprintAt == fingerprint {
			return false
		} else if old != 0 {
			continue
		}
		binary.LittleEndian.PutUint64(t[k:], uint64(e|fingerprint<<fingerprintAt))
		if e.starts() == StartsLower {
			at, bit := filterBit(Head(text.Bytes))
			t[at] |= bit
		}
		return true
	}
	return false
}

// Head returns what [Table.Filter] takes, for the word that text starts with.
func Head(text []byte) (head uint64) {
	for k := 0; k < min(8, len(text)) && isASCIILetter(text[k]); k++ {
		head |= uint64(text[k]) << (8 * k)
	}
	return head
}

// SetRow stores one input's weight for each hidden unit.
func (t *Table) SetRow(r int, weights *[Hidden]int16) {
	var packed lanes
	for h, w := range weights {
		packed[h/4] += uint64(w) << (h % 4 * 16)
	}
	for k, p := range packed {
		binary.LittleEndian.PutUint64(t.row(r)[8*k:], p)
	}
}

// SetOutput stores the weight of each hidden unit, and the scores above which a
// word starts a name and carries one on.
func (t *Table) SetOutput(weights *[Hidden]int16, start, carryOn int32) {
	for h, w := range weights {
		binary.LittleEndian.PutUint16(t[outputAt+2*h:], uint16(w))
	}
	binary.LittleEndian.PutUint32(t[limitsAt:], uint32(start))
	binary.LittleEndian.PutUint32(t[limitsAt+4:], uint32(carryOn))
}
