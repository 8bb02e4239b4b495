package model

import "encoding/binary"

// lanes holds the hidden units, four to an integer, so that one addition or
// multiplication serves four. A negative unit borrows from its neighbour, which
// comes right in the end as long as every final sum fits in 16 bits.
type lanes [Hidden / 4]uint64

// sumRows adds up some rows of a table. It and addWord spell out each integer,
// which keeps the sums in registers.
func (t *Table) sumRows(rows []uint16) lanes {
	var s0, s1, s2, s3, s4, s5, s6, s7 uint64
	for _, r := range rows {
		row := t.row(int(r))
		s0 += binary.LittleEndian.Uint64(row[0:])
		s1 += binary.LittleEndian.Uint64(row[8:])
		s2 += binary.LittleEndian.Uint64(row[16:])
		s3 += binary.LittleEndian.Uint64(row[24:])
		s4 += binary.LittleEndian.Uint64(row[32:])
		s5 += binary.LittleEndian.Uint64(row[40:])
		s6 += binary.LittleEndian.Uint64(row[48:])
		s7 += binary.LittleEndian.Uint64(row[56:])
	}
	return lanes{s0, s1, s2, s3, s4, s5, s6, s7}
}

// addWord adds one row for each dimension of an entry, times its value.
func (l *lanes) addWord(rows *[Dimensions * rowSize]byte, e Entry) {
	s0, s1, s2, s3, s4, s5, s6, s7 := l[0], l[1], l[2], l[3], l[4], l[5], l[6], l[7]
	for at := 0; at < len(rows); at, e = at+rowSize, e>>4 {
		row, x := (*[rowSize]byte)(rows[at:]), uint64(e&15)*2-Largest
		s0 += x * binary.LittleEndian.Uint64(row[0:])
		s1 += x * binary.LittleEndian.Uint64(row[8:])
		s2 += x * binary.LittleEndian.Uint64(row[16:])
		s3 += x * binary.LittleEndian.Uint64(row[24:])
		s4 += x * binary.LittleEndian.Uint64(row[32:])
		s5 += x * binary.LittleEndian.Uint64(row[40:])
		s6 += x * binary.LittleEndian.Uint64(row[48:])
		s7 += x * binary.LittleEndian.Uint64(row[56:])
	}
	*l = lanes{s0, s1, s2, s3, s4, s5, s6, s7}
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
