// Package varint writes and reads compact binary records. A record is a run of
// numbers, each an unsigned varint, and of byte strings, each after its length.
// It has no field names, so a reader must ask for the values in the order written.
package varint

import "encoding/binary"

// Append appends numbers, none of which may be negative.
func Append[N int | int64 | uint32 | uint64](b []byte, numbers ...N) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

// AppendBytes appends byte strings, each after its length.
func AppendBytes[S ~string | ~[]byte](b []byte, strings ...S) []byte {
	for _, s := range strings {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	return b
}

// A Reader reads one record. Once a read has failed, it and every later read
// return zero, so a caller can check [Reader.Failed] once, at the end.
//
// The bytes that it returns are part of the record, not copies.
type Reader struct {
	data   []byte
	at     int
	failed bool
}

// NewReader returns a reader at the start of a record.
func NewReader(record []byte) *Reader { return &Reader{data: record} }

// Failed reports whether a read met the end of the record, or a number that was too large.
func (r *Reader) Failed() bool { return r.failed }

// Len returns the number of bytes left. It is zero after a failure.
func (r *Reader) Len() int { return len(r.data) - r.at }

func (r *Reader) fail() { r.at, r.failed = len(r.data), true }

// Uint reads a number.
func (r *Reader) Uint() uint64 { return r.UpTo(1<<64 - 1) }

// UpTo reads a number, and fails if it is more than limit.
func (r *Reader) UpTo(limit uint64) uint64 {
	n, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 || n > limit {
		r.fail()
		return 0
	}
	r.at += size
	return n
}

// Count reads the length of a list or a string. It fails if fewer bytes than that
// are left, so a damaged record cannot make its caller allocate much.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(r.Len()) {
		r.fail()
		return 0
	}
	return int(n)
}

// Bytes reads a string that [AppendBytes] wrote. An empty one is nil.
func (r *Reader) Bytes() []byte { return r.Fixed(r.Count()) }

// Fixed reads n bytes that were appended without their length.
func (r *Reader) Fixed(n int) []byte {
	if n > r.Len() {
		r.fail()
	}
	if r.failed || n == 0 {
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}
