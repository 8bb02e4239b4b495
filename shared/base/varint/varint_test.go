package varint_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hopgate/hopgate/shared/base/varint"
)

// Stored items are in this format, so it never changes.
func TestARecordHasFixedBytes(t *testing.T) {
	got := varint.AppendBytes(varint.Append([]byte{9}, 0, 127, 300), "", "ab")
	if want := []byte{9, 0, 127, 0xac, 2, 0, 2, 'a', 'b'}; !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestARecordIsReadBackAndAnyShorterOneFails(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		number, text := random.Uint64()>>random.IntN(65), bytes.Repeat([]byte{0x80}, random.IntN(200))
		record := append(varint.AppendBytes(varint.Append(nil, number), text), "end"...)
		r := varint.NewReader(record)
		if r.Uint() != number || !bytes.Equal(r.Bytes(), text) || string(r.Fixed(3)) != "end" || r.Failed() || r.Len() > 0 {
			t.Fatalf("%x is not read back", record)
		}
		for size := range record {
			r := varint.NewReader(record[:size])
			r.Uint()
			r.Bytes()
			if r.Fixed(3) != nil || !r.Failed() {
				t.Fatalf("the first %d bytes of %x are read as a whole record", size, record)
			}
		}
	}
}

func TestANumberThatIsTooLargeFailsEveryLaterRead(t *testing.T) {
	for name, c := range map[string]struct {
		record []byte
		read   func(*varint.Reader) uint64
	}{
		"past its limit":   {varint.Append(nil, 8), func(r *varint.Reader) uint64 { return r.UpTo(7) }},
		"past 64 bits":     {bytes.Repeat([]byte{0xff}, 10), (*varint.Reader).Uint},
		"past the record":  {varint.Append(nil, 3), func(r *varint.Reader) uint64 { return uint64(r.Count()) }},
		"negative, as int": {varint.Append[uint64](nil, math.MaxUint64), func(r *varint.Reader) uint64 { return uint64(len(r.Bytes())) }},
	} {
		r := varint.NewReader(append(c.record, 1, 1))
		if c.read(r) != 0 || r.Uint() != 0 || !r.Failed() {
			t.Errorf("a number %s was read", name)
		}
	}
}

func TestAppendingToReadBytesLeavesTheRecordAlone(t *testing.T) {
	r := varint.NewReader(varint.AppendBytes(nil, "a", "b"))
	if first := append(r.Bytes(), 0xff); len(first) != 2 || string(r.Bytes()) != "b" {
		t.Error("the second string was overwritten")
	}
}
