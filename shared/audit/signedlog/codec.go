package signedlog

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// encode returns a link as it is stored. It is not JSON, because DynamoDB bills
// by the kilobyte and a small batch should fit in one.
func (l *link) encode() []byte {
	c := codec{data: make([]byte, 0, 640+len(l.Hops.Tags)+len(l.Inline))}
	l.code(&c)
	return c.data
}

// decode fills the link from data, parts of which it keeps, and reports whether it is sound.
func (l *link) decode(data []byte) bool {
	c := codec{data: data, reading: true}
	l.Type = proof.CheckpointType
	l.code(&c)
	return !c.damaged && len(c.data) == 0 && l.Parts <= store.MaxTransactionItems && l.Validate() == nil
}

// code is the stored format, for writing and reading alike.
func (l *link) code(c *codec) {
	c.ints(&l.Version, &l.Parts, &l.Bytes)
	c.texts(&l.Deployment, &l.Workspace)
	c.hex(&l.KeyID)
	c.numbers(&l.Epoch, &l.First, &l.Last, &l.PrunedThrough)
	c.time(&l.Time)
	c.array(l.Root[:])
	c.array(l.Previous[:])
	c.array(l.Salt[:])
	for i := range l.RoundPath {
		c.array(l.RoundPath[i][:])
	}
	c.bytes(&l.Signature)
	for _, s := range []*span{&l.Inbox, &l.Hops.Began} {
		c.numbers(&s.Oldest, &s.Newest, &s.Reach)
	}
	c.bytes(&l.Hops.Tags)
	c.flag(&l.Hops.Late)
	codeList(c, &l.Ahead, func(r *[2]uint64) { c.numbers(&r[0], &r[1]) })
	codeList(c, &l.Frames, func(f *frame) { c.ints(&f.events, &f.bytes) })
	c.bytes((*[]byte)(&l.Inline))
}

// A codec appends values to data, or takes them from its start.
type codec struct {
	data    []byte
	reading bool
	damaged bool
}

func (c *codec) numbers(numbers ...*uint64) {
	for _, n := range numbers {
		if !c.reading {
			c.data = binary.AppendUvarint(c.data, *n)
		} else if value, size := binary.Uvarint(c.data); size > 0 {
			*n, c.data = value, c.data[size:]
		} else {
			c.damaged = true
		}
	}
}

// bounded codes a number that, when read, must not pass a limit.
func (c *codec) bounded(n, limit int) int {
	wide := uint64(n)
	if c.numbers(&wide); c.reading && wide > uint64(limit) {
		c.damaged = true
		return 0
	}
	return int(wide)
}

func (c *codec) ints(ints ...*int) {
	for _, n := range ints {
		*n = c.bounded(*n, math.MaxInt32)
	}
}

func (c *codec) flag(set *bool) {
	n := 0
	if *set {
		n = 1
	}
	*set = c.bounded(n, 1) == 1
}

func (c *codec) time(t *time.Time) {
	millis := uint64(t.UnixMilli())
	c.numbers(&millis)
	*t = time.UnixMilli(int64(millis)).UTC()
}

// raw codes bytes whose number is known.
func (c *codec) raw(b []byte, size int) []byte {
	switch {
	case !c.reading:
		c.data = append(c.data, b...)
	case size > len(c.data):
		c.damaged = true
	case size > 0:
		b, c.data = c.data[:size:size], c.data[size:]
	}
	return b
}

func (c *codec) array(b []byte) { copy(b, c.raw(b, len(b))) }

func (c *codec) bytes(b *[]byte) { *b = c.raw(*b, c.bounded(len(*b), len(c.data))) }

func (c *codec) texts(texts ...*string) {
	for _, text := range texts {
		b := []byte(*text)
		c.bytes(&b)
		*text = string(b)
	}
}

// hex codes text that is known to be lower-case hexadecimal, in half its size.
func (c *codec) hex(text *string) {
	b, _ := hex.DecodeString(*text)
	c.bytes(&b)
	*text = hex.EncodeToString(b)
}

func codeList[S ~[]E, E any](c *codec, list *S, code func(*E)) {
	if n := c.bounded(len(*list), len(c.data)); n > len(*list) {
		*list = make(S, n)
	}
	for i := range *list {
		code(&(*list)[i])
	}
}
