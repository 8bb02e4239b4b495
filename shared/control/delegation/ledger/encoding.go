package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Every append to an account is billed by the size of the whole item, so accounts
// and entries are binary: their numbers, their lines, and then the rest as JSON.
// A line takes about 12 bytes.

func (a *account) numbers() []*int64 {
	return append([]*int64{&a.position, &a.latest, &a.sweepAt, &a.dropped}, a.folded.numbers()...)
}

func (e *entry) numbers() []*int64 {
	return []*int64{(*int64)(&e.kind), &e.time, &e.seen, &e.shares, &e.checks, &e.observe, &e.partner}
}

func (l *line) numbers() []*int64 { return append(l.tally.numbers(), &l.version, &l.missed) }

func (a *account) encode() []byte {
	b := binary.AppendUvarint(appendLines(appendNumbers(nil, a.numbers()), a.lines), uint64(len(a.recent)))
	for _, low := range a.recent {
		b = binary.BigEndian.AppendUint16(b, low)
	}
	status, _ := json.Marshal(a.Status) // plain data
	return append(b, status...)
}

func (e *entry) encode() []byte {
	b := appendLines(appendNumbers(nil, e.numbers()), e.lines)
	if e.detail == (detail{}) {
		return b
	}
	text, _ := json.Marshal(e.detail) // plain data
	return append(b, text...)
}

// appendNumbers writes two bits for each number, which say that it is 0, that it
// is 1 or that it follows.
func appendNumbers(b []byte, numbers []*int64) []byte {
	var forms uint64
	for i, n := range numbers {
		forms |= min(uint64(*n), 2) << (2 * i)
	}
	b = binary.AppendUvarint(b, forms)
	for _, n := range numbers {
		if uint64(*n) > 1 {
			b = binary.AppendUvarint(b, uint64(*n))
		}
	}
	return b
}

func appendLines(b []byte, lines []line) []byte {
	b = binary.AppendUvarint(b, uint64(len(lines)))
	for _, l := range lines {
		b = appendNumbers(binary.BigEndian.AppendUint64(b, uint64(l.key)), l.numbers())
	}
	return b
}

var errCutShort = errors.New("it is cut short")

// A decoder gives zeros after its first error.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) take(n int) []byte {
	if n <= 0 || n > len(d.rest) {
		d.rest, d.err = nil, errCutShort
		return make([]byte, 8)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) uvarint() uint64 {
	value, size := binary.Uvarint(d.rest)
	d.take(size)
	return value
}

func (d *decoder) numbers(into []*int64) {
	forms := d.uvarint()
	for i, n := range into {
		if *n = int64(forms >> (2 * i) & 3); *n > 1 {
			*n = int64(d.uvarint())
		}
	}
}

func (d *decoder) lines() (lines []line) {
	for n := d.uvarint(); n > 0 && d.err == nil; n-- {
		l := line{key: Key(binary.BigEndian.Uint64(d.take(8)))}
		d.numbers(l.numbers())
		lines = append(lines, l)
	}
	return lines
}

func (d *decoder) finish(into any) error {
	if d.err != nil || len(d.rest) == 0 {
		return d.err
	}
	return json.Unmarshal(d.rest, into)
}

func newAccount() account {
	return account{Status: Status{Result: Result{Outcome: Running}}, verdicts: map[Key]error{}}
}

// replay replaces the hop's account with the one that an item holds.
func (h *Hop) replay(item store.Item) error {
	h.account = newAccount()
	if len(item.Value) > 0 {
		d := decoder{rest: item.Value}
		d.numbers(h.numbers())
		h.lines = d.lines()
		for n := d.uvarint(); n > 0 && d.err == nil; n-- {
			h.recent = append(h.recent, binary.BigEndian.Uint16(d.take(2)))
		}
		if len(d.rest) == 0 { // an account always has a status
			d.err = errCutShort
		}
		if err := d.finish(&h.Status); err != nil {
			return fmt.Errorf("reading a hop's account: %w", err)
		}
	}
	for _, text := range item.Log {
		var e entry
		d := decoder{rest: text}
		d.numbers(e.numbers())
		e.lines = d.lines()
		if err := d.finish(&e.detail); err != nil {
			return fmt.Errorf("reading the log of a hop's account: %w", err)
		}
		if !e.valid() {
			return fmt.Errorf("reading the log of a hop's account: an entry of kind %d is unknown or incomplete", e.kind)
		}
		h.apply(e)
	}
	h.logged = len(item.Log)
	return nil
}
