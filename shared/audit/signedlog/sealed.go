package signedlog

import (
	"context"
	"slices"
	"sync"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// sealedIDs tells which inbox items a chain already holds. It remembers the
// IDs of recent batches, by checkpoint hash, so nothing in it can go stale.
type sealedIDs struct {
	mu     sync.Mutex
	recent map[proof.Hash][]ulid.ULID
	order  [256]proof.Hash // a ring, for eviction
	next   int
}

// findUnsealed returns the entries that are not in the chain up to head, and the links
// that hold the others. The entries are sorted by ID.
//
// An ID's time only steers the search: Reach and Ahead are facts about the IDs
// in the chain, whatever any clock said, so the answer is exact.
func (c *sealedIDs) findUnsealed(
	ctx context.Context, s store.Store, head *link, entries []entry,
) (fresh []entry, holders []*link, err error) {
	fresh = slices.CompactFunc(slices.Clone(entries), func(a, b entry) bool { return a.id == b.id })
	for l, err := range head.backwards(ctx, s) {
		if err != nil {
			return nil, nil, err
		}
		oldest, newest := fresh[0].id.Time(), fresh[len(fresh)-1].id.Time()
		if l.Inbox.Reach < oldest && !slices.ContainsFunc(fresh, func(e entry) bool { return l.Ahead.covers(e.id.Time()) }) {
			break
		}
		if !l.Inbox.overlaps(oldest, newest) {
			continue
		}
		ids, err := c.load(ctx, s, l)
		if err != nil {
			return nil, nil, err
		}
		before := len(fresh)
		if fresh = without(fresh, ids); len(fresh) < before {
			holders = append(holders, l)
		}
		if len(fresh) == 0 {
			break
		}
	}
	return fresh, holders, nil
}

// without deletes the entries that have one of the IDs. Both lists are sorted.
func without(entries []entry, ids []ulid.ULID) []entry {
	kept := entries[:0]
	for _, e := range entries {
		for len(ids) > 0 && ids[0].Compare(e.id) < 0 {
			ids = ids[1:]
		}
		if len(ids) == 0 || ids[0] != e.id {
			kept = append(kept, e)
		}
	}
	return kept
}

func (c *sealedIDs) load(ctx context.Context, s store.Store, l *link) ([]ulid.ULID, error) {
	if l.Parts == 0 {
		return l.Inline.ids()
	}
	hash := l.Hash()
	c.mu.Lock()
	ids, ok := c.recent[hash]
	c.mu.Unlock()
	if ok {
		return ids, nil
	}
	segments, err := readSegments(ctx, s, l)
	if err != nil || segments[0] == nil {
		// If the segment is gone, so are its events, and sealing them again saves them.
		return nil, err
	}
	if ids, err = segments[0].ids(); err != nil {
		return nil, l.unreadable(err)
	}
	c.remember(hash, ids)
	return ids, nil
}

func (c *sealedIDs) remember(checkpoint proof.Hash, ids []ulid.ULID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent == nil {
		c.recent = map[proof.Hash][]ulid.ULID{}
	}
	delete(c.recent, c.order[c.next])
	c.recent[checkpoint], c.order[c.next] = ids, checkpoint
	c.next = (c.next + 1) % len(c.order)
}
