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
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// batchBytes bounds the lines under one checkpoint, so that a batch fits in a
// transaction, and in a page of an export, even if it does not compress.
const batchBytes = 1 << 20

// An entry is events on their way into a chain, from an inbox item or from the sealer itself.
type entry struct {
	id     ulid.ULID
	lines  []byte
	events int
	own    bool // the sealer made it, so it was never in the inbox

	// An item's entries are sealed in order, so the last one carries the item's
	// removal. That names a revision, since an outcome may replace the item meanwhile.
	removal *store.Delete
	awaited bool // such an outcome is likely
}

// entriesOf returns the entries of an inbox item, or nil if it is malformed.
func entriesOf(id ulid.ULID, item store.Item) (entries []entry) {
	for _, e := range audit.Entries(id, item.Value) {
		events := countEvents(e.Lines)
		if events == 0 {
			return nil
		}
		entries = append(entries, entry{id: e.ID, lines: e.Lines, events: events})
	}
	last := &entries[len(entries)-1]
	last.removal, last.awaited = removalOf(item), audit.AwaitsOutcome(item.Value) && age(id) < defaults.QuickHop
	return entries
}

func removalOf(item store.Item) *store.Delete {
	return &store.Delete{Key: item.Key, Revision: item.Revision}
}

func age(id ulid.ULID) time.Duration { return max(0, time.Since(id.Timestamp())) }

func byID(a, b entry) int { return a.id.Compare(b.id) }

// parseKey returns the ID and workspace of an inbox item that a chain can take.
func parseKey(key store.Key) (ulid.ULID, string, bool) {
	id, workspace, ok := audit.ParseInboxKey(key)
	return id, workspace, ok && proof.ValidName(workspace)
}

// countEvents returns the number of events in an entry's lines, or zero
// if they lack the shape that [audit.Record] gives them. Parsing each event would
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
	return entry{id: id, lines: put.Value, events: 1, own: true}
}

// inBatches sorts entries by time and cuts them into runs that fit under one checkpoint.
func inBatches(entries []entry) iter.Seq[[]entry] {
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
