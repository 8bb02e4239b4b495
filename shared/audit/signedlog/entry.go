package signedlog

import (
	"bytes"
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// batchBytes bounds the lines under one checkpoint, so that a batch fits in a
// transaction, and in a page of an export, even if it does not compress.
const batchBytes = 1 << 20

// An entry is an inbox item on its way into a chain.
type entry struct {
	key    store.Key
	id     ulid.ULID
	lines  []byte
	events int
}

// own reports whether the sealer made the entry, which was then never in the inbox.
func (e entry) own() bool { return e.key == store.Key{} }

func age(id ulid.ULID) time.Duration { return max(0, time.Since(id.Timestamp())) }

func byID(a, b entry) int { return a.id.Compare(b.id) }

// parseKey returns the ID and workspace of an inbox item that a chain can take.
func parseKey(key store.Key) (ulid.ULID, string, bool) {
	id, workspace, ok := audit.ParseInboxKey(key)
	return id, workspace, ok && proof.ValidName(workspace)
}

// countEvents returns the number of events in an inbox item's value, or zero
// if it lacks the shape that [audit.Record] gives it. Parsing each event would
// cost more than the rest of sealing.
func countEvents(value []byte) int {
	events := 0
	for line := range bytes.Lines(value) {
		if !bytes.HasPrefix(line, []byte(`{"type":"`)) || !bytes.HasSuffix(line, []byte("}\n")) {
			return 0
		}
		events++
	}
	if events > proof.MaxBatchEvents || !utf8.Valid(value) {
		return 0
	}
	return events
}

// ownEntry returns an entry for an event of the sealer's own.
func ownEntry(event audit.Event) entry {
	put := audit.Record(event)
	id, _, _ := audit.ParseInboxKey(put.Key)
	return entry{id: id, lines: put.Value, events: 1}
}

// runs sorts entries by time and cuts them into runs that fit under one checkpoint.
func runs(entries []entry) iter.Seq[[]entry] {
	slices.SortFunc(entries, byID)
	return func(yield func([]entry) bool) {
		start, size, events := 0, 0, 0
		for i, e := range entries {
			if size+len(e.lines) > batchBytes || events+e.events > proof.MaxBatchEvents {
				if !yield(entries[start:i]) {
					return
				}
				start, size, events = i, 0, 0
			}
			size, events = size+len(e.lines), events+e.events
		}
		yield(entries[start:])
	}
}
