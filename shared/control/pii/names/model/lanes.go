package model

import "encoding/binary"

// lanes holds the hidden units, four to an integer, so that one addition or
// multiplication serves four. A negative unit borrows from its neighbour, which
// comes right in the end as long as every final sum fits in 16 bits.
type lanes [Hidden / 4]uint64

func (l *lanes) add(row *[rowSize]byte) {
	l[0] += binary.LittleEndian.Uint64(row[0:])
	l[1] += binary.LittleEndian.Uint64(row[8:])
	l[2] += binary.LittleEndian.Uint64(row[16:])
	l[3] += binary.LittleEndian.Uint64(row[24:])
}

// addWord adds one row for each dimension of an entry, times its value.
func (l *lanes) addWord(rows *[Dimensions * rowSize]byte, e Entry) {
	a, b, c, d := l[0], l[1], l[2], l[3]
	for at := 0; at < len(rows); at, e = at+rowSize, e>>4 {
		row, x := (*[rowSize]byte)(rows[at:]), uint64(e&15)*2-Largest
		a += x * binary.LittleEndian.Uint64(row[0:])
		b += x * binary.LittleEndian.Uint64(row[8:])
		c += x * binary.LittleEndian.Uint64(row[16:])
		d += x * binary.LittleEndian.Uint64(row[24:])
	}
	*l = lanes{a, b, c, d}
}

// output returns the weighted sum of the units that are above zero.
func (l *lanes) output(weights *[2 * Hidden]byte) (sum int) {
	const signs = 0x8000_8000_8000_8000
	for k, four := range l {
		four += signs // repays what was borrowed, and leaves the top bit set in each unit above zero
		positive := four & signs
		four &= positive - positive>>15
		w := binary.LittleEndian.Uint64(weights[8*k:])
		sum += int(uint16(four))*int(int16(w)) + int(uint16(four>>16))*int(int16(w>>16)) +
			int(uint16(four>>32))*int(int16(w>>32)) + int(four>>48)*int(int16(w>>48))
	}
	return sum
}
