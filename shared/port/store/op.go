package store

import "time"

// An Op is one of [*Get], [*Put], [*Delete], [*Append], [*Compact] and [*Add].
// Each is a struct whose first fields are the request and whose last are the
// result, so that independent callers can share a round trip.
type Op interface{ key() Key }

func (k Key) key() Key { return k }

// KeyOf returns the key that op acts on.
func KeyOf(op Op) Key { return op.key() }

// Get reads an item. An expired item is not found.
type Get struct {
	Key

	Item  Item
	Found bool
}

// Put replaces a whole item. A back end that repeats a Put which had already
// landed does not report a conflict with itself.
type Put struct {
	Key
	Value   []byte
	Expires time.Time
	If      Condition

	// Partitions, if set, are all those that may hold the item, its own among them.
	// A back end that finds one slow or busy can try another, and then changes
	// Partition. Copies can land in several, and late, so readers must expect repeats.
	Partitions []string

	Conflict bool
	Revision string // the item's new revision
}

// A Condition guards a write. The zero Condition always holds.
type Condition struct {
	Absent   bool   // there is no item, or it has expired
	Revision string // the item has this revision
}

// IfAbsent holds when the key has no live item. A back end's stalled attempt can
// put the item again if it is deleted within a few seconds.
var IfAbsent = Condition{Absent: true}

// IfUnchanged holds while the key is as a read left it: at the item's
// revision, or absent if the read found none.
func IfUnchanged(item Item) Condition {
	return Condition{Absent: item.Revision == "", Revision: item.Revision}
}

// Delete removes an item, if there is one.
type Delete struct {
	Key
	Revision string // if set, an item at any other revision stays
}

// Append adds an entry to the end of an item's log, creating the item if need
// be, sets its expiry and returns it. Concurrent appends land in one order
// that all of them see.
//
// A retry can add the entry twice, the second time some seconds after the call has
// returned, and an expired log can still be there. So entries carry their own ID
// and time.
type Append struct {
	Key
	Entry   []byte
	Expires time.Time

	Item Item
}

// Compact replaces the first Drop entries of an item's log with a new Value,
// provided that the item is still at Revision and has that many. Entries
// appended since it was read are kept.
type Compact struct {
	Key
	Revision string
	Drop     int
	Value    []byte

	Conflict bool
}

// Add changes an item's count, creating the item if need be, sets its expiry
// and returns the total. It is applied at most once: a back end does not
// repeat an Add whose fate it does not know. An expired count can still be
// there, so keys name their period.
type Add struct {
	Key
	Delta   int64
	Expires time.Time

	Total int64
}
