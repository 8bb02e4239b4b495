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
	// Dimensions is how many numbers describe a word.
	Dimensions = 12
	// Largest bounds those numbers on either side of zero. Each is odd.
	Largest = 15
	// Hidden is the number of hidden units.
	Hidden = 32
	// Features is the number of rows that [Window.Features] chooses from.
	Features = 1 << featureBits
	// Rows counts those, and one for each dimension of each word in each letter case.
	Rows = Features + Width*2*Dimensions

	featureBits = 13
	// UnitScale is what 1.0 becomes in a hidden unit, which leaves room for sums of ±64.
	UnitScale = 512
	// OutputScale is what 1.0 becomes in an output weight.
	OutputScale = 256
	// Scale is what 1.0 becomes in a score.
	Scale = UnitScale * OutputScale

	buckets    = 52_000
	bucketSize = 64 // one cache line of entries
	filterBits = 18
	rowSize    = 2 * Hidden
)

// The parts of a table, all little-endian.
const (
	lexiconAt = 0
	rowsAt    = lexiconAt + buckets*bucketSize
	filterAt  = rowsAt + Rows*rowSize
	outputAt  = filterAt + 1<<filterBits/8
	biasAt    = outputAt + 2*Hidden
	// Size is the length of a table.
	Size = biasAt + 4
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
	return lexiconAt + int(key>>40*buckets>>24)*bucketSize, max(1, Entry(key<<24>>fingerprintAt))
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

// Score returns the log odds, times [Scale], that the centre of a window is
// part of a name. It takes the centre's entry.
func (t *Table) Score(v *Window, centre Entry) int {
	var entries [Width]Entry
	for k := range v.Words {
		if k == Centre {
			entries[k] = centre
		} else if v.Words[k].Shape.InLexicon() {
			entries[k] = t.Lookup(v.Words[k].Key)
		}
	}
	var room [MostFeatures]uint16
	sum := t.sumRows(v.Features(room[:0], &entries))
	for k, e := range entries {
		if e != 0 {
			sum.addWord((*[Dimensions * rowSize]byte)(t[rowsAt+InputRow(k, v.Words[k].Shape)*rowSize:]), e)
		}
	}
	return sum.output((*[2 * Hidden]byte)(t[outputAt:])) + int(int32(binary.LittleEndian.Uint32(t[biasAt:])))
}

// InLexicon reports whether a word of the shape could have an entry.
func (s Shape) InLexicon() bool { return s != NoWord && s <= Capitals }

func (t *Table) row(r int) *[rowSize]byte { return (*[rowSize]byte)(t[rowsAt+r*rowSize:]) }

// Insert adds a word to the lexicon, and reports whether there was room.
func (t *Table) Insert(word string, e Entry) bool {
	text := Text{Bytes: []byte(word)}
	if !t.insert(text.WordAt(0).Key, e) {
		return false
	}
	if e.starts() == StartsLower {
		at, bit := filterBit(Head(text.Bytes))
		t[at] |= bit
	}
	return true
}

// InsertPair records that the first two words of a text, if it has two, name no person.
func (t *Table) InsertPair(words string) {
	text := Text{Bytes: []byte(words)}
	first := text.WordAt(0)
	if second, ok := text.Following(first); ok {
		t.insert(pairKey(first, second))
	}
}

func (t *Table) isPair(first, second Word) bool {
	key, e := pairKey(first, second)
	return t.Lookup(key)&(Frequent-1) == e
}

// pairKey returns the key and the entry of two words. The entry is more of the key,
// since to take a name for a pair by chance would be a leak.
func pairKey(first, second Word) (uint64, Entry) {
	key := mix(mix(first.Key, ' '), second.Key)
	return key, Entry(key)&(Frequent-1) | 1
}

func (t *Table) insert(key uint64, e Entry) bool {
	at, fingerprint := place(key)
	for k := at; k < at+bucketSize; k += 8 {
		if old := Entry(binary.LittleEndian.Uint64(t[k:])); old>>fingerprintAt == fingerprint {
			return false
		} else if old != 0 {
			continue
		}
		binary.LittleEndian.PutUint64(t[k:], uint64(e|fingerprint<<fingerprintAt))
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

// SetOutput stores the weight of each hidden unit, and what is added to their sum.
func (t *Table) SetOutput(weights *[Hidden]int16, bias int32) {
	for h, w := range weights {
		binary.LittleEndian.PutUint16(t[outputAt+2*h:], uint16(w))
	}
	binary.LittleEndian.PutUint32(t[biasAt:], uint32(bias))
}
