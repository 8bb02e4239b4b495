package model

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Shape is how a word is written.
type Shape uint8

// The shapes. Those up to Capitals can be part of a name.
const (
	NoWord   Shape = iota
	Lower          // maria
	Title          // Maria
	Initial        // M
	Mixed          // McAdam, getName
	Capitals       // MARIA
	Number         // 42
	Code           // x86, or a word too long to be a name
)

// Capitalized reports whether the shape has a capital letter and no digit.
func (s Shape) Capitalized() bool { return Title <= s && s <= Capitals }

// A Word is a run of digits and of Latin, Greek or Cyrillic letters.
type Word struct {
	Start, End int
	Key        uint64 // a hash of its letters in lower case
	Shape      Shape
}

// longestWord is the length at which a word is cut off and counts as [Code].
const longestWord = 24

// A Text is read one word at a time.
type Text struct {
	Bytes []byte
	// Short is set by any read past the end, whose result more text could change.
	Short bool
}

// At returns the byte at i, or 0 outside the text.
func (t *Text) At(i int) byte {
	if uint(i) < uint(len(t.Bytes)) {
		return t.Bytes[i]
	}
	t.Short = t.Short || i > 0
	return 0
}

// WordAt returns the word that starts at i. Its shape is NoWord if none does.
func (t *Text) WordAt(i int) Word {
	if i+2*8 > len(t.Bytes) {
		return t.spell(i)
	}
	// Most words are a few ASCII letters, with a capital at most at the start.
	// Those are read eight bytes at a time.
	first := binary.LittleEndian.Uint64(t.Bytes[i:])
	n := bits.TrailingZeros64(notLower(first|0x20)) / 8
	w := Word{Start: i, End: i + n, Key: mix(0, (first|0x20)&(1<<(8*n)-1)), Shape: Title - Shape(first>>5&1)}
	if n == 8 {
		second := binary.LittleEndian.Uint64(t.Bytes[i+8:])
		if more := bits.TrailingZeros64(notLower(second)) / 8; more > 0 {
			w.End, w.Key = w.End+min(more, 7), mix(w.Key, second&(1<<(8*more)-1))
		}
	}
	if c := t.Bytes[w.End]; n == 0 || isAlphanumeric(c) || c >= utf8.RuneSelf {
		return t.spell(i)
	}
	if n == 1 && w.Shape == Title {
		w.Shape = Initial
	}
	return w
}

// notLower sets the high bit of each of eight bytes that is not a lower-case ASCII letter.
func notLower(x uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	low := x &^ highs
	return (x | ^(low + (0x80-'a')*ones) | (low + (0x7F-'z')*ones)) & highs
}

// mix adds eight bytes to a key.
func mix(key, x uint64) uint64 {
	x = (key ^ x) * 0x9E3779B97F4A7C15
	return (x ^ x>>32) * 0xD6E8FEB86659FD93
}

// spell is WordAt for any word, a letter at a time.
func (t *Text) spell(i int) Word {
	var room [2 * longestWord]byte
	var capitals, digits, length int
	lower, first, end := room[:0], false, i
	for end-i < longestWord {
		c := t.At(end)
		r, size, capital := rune(c|0x20), 1, c&0x20 == 0
		switch {
		case isASCIILetter(c):
		case isDigit(c):
			digits++
		case c >= utf8.RuneSelf:
			r, size, capital = letterAt(t.Bytes[end:])
		default:
			size = 0
		}
		if size == 0 {
			break
		}
		if capital {
			capitals, first = capitals+1, first || length == 0
		}
		lower, end, length = utf8.AppendRune(lower, r), end+size, length+1
	}
	w := Word{Start: i, End: end}
	for k := 0; k < len(lower); k += 8 {
		w.Key = mix(w.Key, binary.LittleEndian.Uint64(room[k:]))
	}
	switch {
	case length == 0:
	case digits == length:
		w.Shape = Number
	case digits > 0, end-i >= longestWord:
		w.Shape = Code
	case capitals == 0:
		w.Shape = Lower
	case length == 1:
		w.Shape = Initial
	case capitals == 1 && first:
		w.Shape = Title
	case capitals == length:
		w.Shape = Capitals
	default:
		w.Shape = Mixed
	}
	return w
}

// letterAt decodes a letter outside ASCII to lower case. The size is 0 for anything else.
func letterAt(text []byte) (lower rune, size int, capital bool) {
	r, size := utf8.DecodeRune(text)
	if !isAccented(r) {
		return 0, 0, false
	}
	lower = unicode.ToLower(r)
	return lower, size, lower != r
}

func isAccented(r rune) bool {
	return 'À' <= r && r < 0x530 && r != '×' && r != '÷' || 0x1E00 <= r && r < 0x1F00
}

func isASCIILetter(c byte) bool { return c|0x20-'a' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }

func isHex(word []byte) bool {
	return !slices.ContainsFunc(word, func(c byte) bool { return c|0x20-'a' >= 6 })
}

func isAlphanumeric(c byte) bool { return isASCIILetter(c) || isDigit(c) }

// letterBefore returns the size of the letter or digit that ends at i, or 0.
func (t *Text) letterBefore(i int) int {
	if c := t.At(i - 1); c < utf8.RuneSelf {
		if isAlphanumeric(c) {
			return 1
		}
		return 0
	}
	if r, size := utf8.DecodeLastRune(t.Bytes[:i]); isAccented(r) {
		return size
	}
	return 0
}

// wordBefore returns the word that ends at i, or its last part if it is in camel case.
func (t *Text) wordBefore(i int) Word {
	start := i
	if i >= 8 {
		start -= bits.LeadingZeros64(notLower(binary.LittleEndian.Uint64(t.Bytes[i-8:]))) / 8
	}
	for i-start < longestWord {
		size := t.letterBefore(start)
		if start -= size; size == 0 || t.Bytes[start]-'A' < 26 && t.At(start-1)-'a' < 26 {
			break
		}
	}
	return t.WordAt(start)
}

// Opens reports whether what stands before and after a word lets a name start
// with it. Parts of paths, identifiers and encoded data are never names.
func (t *Text) Opens(w Word) bool {
	i := w.Start
	switch c := t.At(i - 1); {
	case w.Shape == Capitals && w.End-i <= 2, w.Shape != Title && w.End-i == 4 && isHex(t.Bytes[i:w.End]):
		return false
	case w.Shape == Lower:
		return (c == ' ' || (c == 0 || c == '\n' || c == '"') && t.At(w.End) == ' ') && t.closes(w)
	case !w.Shape.Capitalized(), w.Shape == Initial && t.At(w.End) != '.' && t.At(w.End) != '\'':
		return false
	case c == '-', c == '@':
		if t.At(i-2) == '-' {
			i--
		}
		return t.At(i-2) <= ' ' && t.closes(w)
	case c == '\'':
		return t.letterBefore(i-1) == 0 && t.closes(w)
	case c == '.':
		return t.At(i-2) == '.' && t.closes(w)
	default:
		return (c == ' ' || t.letterBefore(i) == 0 && strings.IndexByte("_/\\+$%#^`", c) < 0) && t.closes(w)
	}
}

// closes reports whether a word ends as one in a sentence does.
func (t *Text) closes(w Word) bool {
	end := w.End
	for c := t.At(end); c == '-' || c == '\'' || isASCIILetter(c); c = t.At(end) {
		if end++; end-w.End > longestWord {
			return false
		}
	}
	switch c := t.At(end); c {
	case '_', '(', '[', '@', '+', '=', '\\':
		return false
	case '/':
		return t.At(end+1) == ' '
	case '<':
		return w.Shape != Initial // which would be markup, as in E<lt>
	case '.':
		next := t.At(end + 1)
		return !isAlphanumeric(next) || w.Shape == Initial && next-'A' < 26
	case ':':
		return t.At(end+1) != ':'
	case ',', ';':
		return w.Shape != Lower || c == ',' && t.At(end+1) <= ' '
	default:
		return !isDigit(c)
	}
}

// Following returns the word that could carry on a name after w.
func (t *Text) Following(w Word) (next Word, ok bool) {
	i := w.End + 1
	switch c := t.At(w.End); {
	case c == '.' && w.Shape == Initial:
		if t.At(i) == ' ' {
			i++
		}
	case c == '\'' && w.End-w.Start == 1, c == ' ', c == '-':
	default:
		return next, false
	}
	next = t.WordAt(i)
	return next, (next.Shape == Lower || next.Shape.Capitalized()) && t.closes(next)
}
