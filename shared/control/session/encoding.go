package session

import (
	"encoding/binary"
	"errors"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Entries and states are lists of uvarints, in the order written here. Every
// hop rewrites its session's item and DynamoDB bills by the kilobyte, so they
// are not JSON.

// entryBytes is the size of an entry under the default limits, at most.
const entryBytes = 28

var errCorrupt = errors.New("session: a stored session is corrupt")

func (e entry) encode() []byte {
	return appendNumbers(make([]byte, 0, entryBytes), int64(e.kind), int64(e.id), e.second, int64(e.step), int64(e.call),
		int64(e.repetitions), int64(e.cycles), int64(e.perMinute), int64(e.history), int64(e.killSeconds))
}

func (r *reader) entry() entry {
	return entry{
		entryKind(r.next()), uint32(r.next()), r.next(), uint32(r.next()), uint32(r.next()),
		limits{int(r.next()), int(r.next()), int(r.next()), int(r.next()), int(r.next())},
	}
}

func (s *state) encode() []byte {
	b := appendNumbers(make([]byte, 0, 512), s.latest, s.killedUntil, int64(s.killedBy))
	for _, list := range [][]uint32{s.steps, s.calls, s.minute} {
		b = appendNumbers(appendNumbers(b, len(list)), list...)
	}
	b = appendNumbers(b, len(s.recent))
	for _, j := range s.recent {
		b = appendNumbers(b, int64(j.id)<<8|int64(j.age)<<3|int64(j.verdict))
	}
	return b
}

// state leaves room in each list for the entries that are to follow.
func (r *reader) state(entries int) state {
	s := state{latest: r.next(), killedUntil: r.next(), killedBy: verdict(r.next())}
	number := func() uint32 { return uint32(r.next()) }
	s.steps, s.calls, s.minute = readList(r, entries, number), readList(r, 0, number), readList(r, 0, number)
	s.recent = readList(r, entries, func() judged {
		n := r.next()
		return judged{uint32(n >> 8), uint8(n) >> 3, verdict(n & 7)}
	})
	return s
}

var blank = make([]byte, 7) // the zero state

// replay returns the state after the first n entries of an item's log, and the
// verdict on the last of them.
func replay(item store.Item, n int) (s state, last verdict, err error) {
	r := reader{data: item.Value}
	if len(item.Value) == 0 {
		r.data = blank
	}
	s = r.state(n)
	for _, r.data = range item.Log[:n] {
		r.at = 0
		last = s.apply(r.entry())
	}
	return s, last, r.err
}

func appendNumbers[N int | int64 | uint32](b []byte, numbers ...N) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

// A reader yields zero for what it cannot read, so that callers check err once.
type reader struct {
	data []byte
	at   int
	err  error
}

func (r *reader) next() int64 {
	n, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 || n > 1<<40 {
		r.err = errCorrupt
		return 0
	}
	r.at += size
	return int64(n)
}

func readList[T any](r *reader, room int, element func() T) []T {
	n := min(int(r.next()), len(r.data))
	list := make([]T, n, n+room)
	for i := range list {
		list[i] = element()
	}
	return list
}
