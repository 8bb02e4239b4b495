package audit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A quick hop's outcome replaces its intent's item and carries the intent along,
// so that the sealer has one item to delete rather than two. An inbox item's
// value therefore has one of three forms:
//
//	LINES                                    from Record
//	intent\n LINES                           from RecordIntent
//	outcome ID SHARED LENGTH\n INTENT LINES  from RecordOutcome
//
// The key holds the ID of the first events, and ID is the outcome's. INTENT is
// LENGTH bytes: the intent's lines, less the SHARED bytes after sharedFrom that
// LINES has too. Both name the hop alike, and this keeps them within one write unit.
const (
	intentForm  = "intent\n"
	outcomeForm = "outcome "
)

var sharedFrom = []byte(`,"workspace":`)

// RecordIntent is [Record] for the events that come before a hop's peer is called.
func RecordIntent(events ...Event) *store.Put {
	put := record(intentForm, events)
	put.If = store.IfAbsent // an attempt that lands late must not replace the outcome
	return put
}

// RecordOutcome is [Record] for the events that end a hop. Intent is the write that
// [RecordIntent] gave it, whatever became of that, or nil.
func RecordOutcome(intent *store.Put, events ...Event) *store.Put {
	put := Record(events...)
	if intent == nil {
		return put
	}
	intentID, workspace, _ := ParseInboxKey(intent.Key)
	id, own, _ := ParseInboxKey(put.Key)
	// To know a repeated intent, the sealer reads the chain back to it.
	if own != workspace || id.Timestamp().Sub(intentID.Timestamp()) > defaults.QuickHop {
		return put
	}
	if id.Compare(intentID) <= 0 { // the clock stood still, or went back
		id = intentID
		binary.BigEndian.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:])+1)
	}

	lines := intent.Value[len(intentForm):]
	head, tail := cutAtShared(lines)
	_, others := cutAtShared(put.Value)
	shared := 0
	for shared < min(len(tail), len(others)) && tail[shared] == others[shared] {
		shared++
	}
	header := fmt.Appendf(make([]byte, 0, 64), "%s%s %d %d\n", outcomeForm, id, shared, len(lines)-shared)
	put.Key, put.Value = intent.Key, slices.Concat(header, head, tail[shared:], put.Value)
	return put
}

// cutAtShared cuts lines after the first sharedFrom, or else at their end.
func cutAtShared(lines []byte) (head, tail []byte) {
	_, tail, _ = bytes.Cut(lines, sharedFrom)
	return lines[:len(lines)-len(tail)], tail
}

// An Entry is events that were recorded together, and are sealed once under their ID.
type Entry struct {
	ID    ulid.ULID
	Lines []byte // JSON Lines, unless the item is malformed
}

// Entries returns what the inbox item with the given ID and value holds, in order of ID.
func Entries(id ulid.ULID, value []byte) []Entry {
	if rest, ok := bytes.CutPrefix(value, []byte(outcomeForm)); ok {
		if entries := splitOutcome(id, rest); entries != nil {
			return entries
		}
	}
	return []Entry{{id, bytes.TrimPrefix(value, []byte(intentForm))}}
}

// splitOutcome returns nil if the value is malformed.
func splitOutcome(intentID ulid.ULID, value []byte) []Entry {
	header, body, _ := bytes.Cut(value, []byte("\n"))
	fields := bytes.Fields(header)
	var id ulid.ULID
	if len(fields) != 3 || id.UnmarshalText(fields[0]) != nil || id.Compare(intentID) <= 0 {
		return nil
	}
	shared, badShared := strconv.Atoi(string(fields[1]))
	length, badLength := strconv.Atoi(string(fields[2]))
	if badShared != nil || badLength != nil || shared < 0 || length < 0 || length > len(body) {
		return nil
	}
	head, tail := cutAtShared(body[:length])
	_, others := cutAtShared(body[length:])
	if shared > len(others) {
		return nil
	}
	return []Entry{{intentID, slices.Concat(head, others[:shared], tail)}, {id, body[length:]}}
}

// AwaitsOutcome reports whether an inbox item's value is an intent, which its hop's outcome may replace.
func AwaitsOutcome(value []byte) bool { return bytes.HasPrefix(value, []byte(intentForm)) }
