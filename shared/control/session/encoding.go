package session

import (
	"errors"

	"github.com/hopgate/hopgate/shared/base/varint"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Entries and states are lists of uvarints, in the order written here. Every
// hop rewrites its session's item and DynamoDB bills by the kilobyte, so they
// are not JSON. The first release did not write the last fields of either.
// They are read as zero, under which its entries are judged as they were then.

// entryBytes is the size of an entry under the default limits, at most.
const entryBytes = 38

var errCorrupt = errors.New("session: a stored session is corrupt")

func (e entry) encode() []byte {
	return varint.Append(make([]byte, 0, entryBytes), int64(e.kind), int64(e.id), e.second, int64(e.step), int64(e.group),
		int64(e.repetitions), int64(e.cycles), int64(e.perMinute), int64(e.history), int64(e.killSeconds),
		int64(e.traits), int64(e.repeat), int64(e.attempt))
}

func readEntry(r *varint.Reader) entry {
	e := entry{
		kind: entryKind(readNumber(r)), id: uint32(readNumber(r)), second: readNumber(r),
		step: uint32(readNumber(r)), group: uint32(readNumber(r)),
		limits: limits{int(readNumber(r)), int(readNumber(r)), int(readNumber(r)), int(readNumber(r)), int(readNumber(r))},
	}
	if r.Len() > 0 {
		e.traits, e.repeat, e.attempt = traits(readNumber(r)), uint32(readNumber(r)), uint32(readNumber(r))
	}
	return e
}

func (s *state) encode() []byte {
	b := varint.Append(make([]byte, 0, 512), s.latest, s.killedUntil, int64(s.killedBy))
	for _, list := range [][]uint32{s.steps, s.groups, s.minute} {
		b = varint.Append(varint.Append(b, len(list)), list...)
	}
	b = varint.Append(b, len(s.recent))
	for _, j := range s.recent {
		b = varint.Append(b, int64(j.id)<<8|int64(j.age)<<3|int64(j.verdict))
	}
	for _, list := range [][]uint32{s.repeats, s.attempts} {
		b = varint.Append(varint.Append(b, len(list)), list...)
	}
	if b = varint.Append(b, int64(s.suspicion)); s.killID != 0 {
		b = varint.Append(b, int64(s.killID))
	}
	return b
}

// readState leaves room in each list for the entries that are to follow.
func readState(r *varint.Reader, entries int) state {
	s := state{latest: readNumber(r), killedUntil: readNumber(r), killedBy: verdict(readNumber(r))}
	number := func() uint32 { return uint32(readNumber(r)) }
	s.steps, s.groups, s.minute = readList(r, entries, number), readList(r, 0, number), readList(r, 0, number)
	s.recent = readList(r, entries, func() judged {
		n := readNumber(r)
		return judged{uint32(n >> 8), uint8(n) >> 3, verdict(n & 7)}
	})
	if r.Len() > 0 {
		s.repeats, s.attempts, s.suspicion = readList(r, entries, number), readList(r, 0, number), verdict(readNumber(r))
	}
	if r.Len() > 0 {
		s.killID = number()
	}
	return s
}

var blank = make([]byte, 7) // the zero state

// replay returns the state after the first n entries of an item's log, and the
// verdict on the last of them.
func replay(item store.Item, n int) (s state, last verdict, err error) {
	snapshot := item.Value
	if len(snapshot) == 0 {
		snapshot = blank
	}
	r := varint.NewReader(snapshot)
	if s = readState(r, n); r.Failed() {
		return s, last, errCorrupt
	}
	for _, logged := range item.Log[:n] {
		r := varint.NewReader(logged)
		if last = s.apply(readEntry(r)); r.Failed() {
			return s, last, errCorrupt
		}
	}
	return s, last, nil
}

// readNumber reads a number no larger than any that a session stores.
func readNumber(r *varint.Reader) int64 { return int64(r.UpTo(1 << 40)) }

func readList[T any](r *varint.Reader, room int, element func() T) []T {
	n := r.Count()
	list := make([]T, n, n+room)
	for i := range list {
		list[i] = element()
	}
	return list
}
