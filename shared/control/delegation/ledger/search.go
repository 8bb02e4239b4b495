package ledger

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Page is a run of results, newest first. It can be short, or empty, and
// still have a next.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next_cursor,omitzero"`
}

// A Query looks for earlier work.
type Query struct {
	Text   string    // in the root, title or evidence pointer, in any letter case
	Since  time.Time // zero for the default window
	Cursor string
}

// Search returns the matching hops that the reader sent, received or owns.
func (l Ledger) Search(ctx context.Context, workspace, reader string, q Query) (page Page[Work], err error) {
	if n := utf8.RuneCountInString(q.Text); n < defaults.MinSearchLength || n > defaults.MaxSearchLength {
		return page, refusal.InvalidParams.New("q must have %d to %d characters", defaults.MinSearchLength, defaults.MaxSearchLength)
	}
	if q.Since.IsZero() {
		q.Since = time.Now().Add(-defaults.SearchWindow)
	}
	text := strings.ToLower(q.Text)
	holds := func(field string) bool { return strings.Contains(strings.ToLower(field), text) }
	return l.page(ctx, "work/"+workspace, q, defaults.MaxSearchReads, func(e indexed) bool {
		return (reader == Operator || slices.Contains(e.Readers, reader)) && (holds(e.Root) || holds(e.Title) || holds(e.Evidence))
	})
}

func errBadCursor() error {
	return refusal.InvalidParams.New("the cursor is not one that the gateway gave out")
}

// page reads an index until the page is full or it has read the most that it
// may. The cursor is the first entry that it did not examine.
func (l Ledger) page(ctx context.Context, index string, q Query, reads int, match func(indexed) bool) (page Page[Work], err error) {
	r := store.Range{To: q.Cursor, Descending: true, Limit: min(reads, max(2*reads/indexShards, defaults.LedgerPage+1))}
	if _, err := ulid.ParseStrict(q.Cursor); q.Cursor != "" && err != nil {
		return page, errBadCursor()
	}
	if q.Since.Unix() > 0 {
		r.From = ulid.MustNew(min(uint64(q.Since.UnixMilli()), ulid.MaxTime()), nil).String()
	}
	if r.To != "" && r.To < r.From {
		return page, nil
	}
	logs, floor, err := l.readShards(ctx, index, r)
	if err != nil {
		return page, err
	}
	for _, hop := range slices.Backward(slices.Sorted(maps.Keys(logs))) {
		if reads--; reads == 0 || hop <= floor || len(page.Items) == defaults.LedgerPage {
			page.Next = hop
			break
		}
		e, err := merge(logs[hop])
		if err != nil {
			return page, err
		}
		if match(e) {
			page.Items = append(page.Items, e.Work)
		}
	}
	return page, nil
}

// readShards reads a range of each of an index's partitions, and returns each hop's
// log. At the floor and below it, a partition may have more than was read.
func (l Ledger) readShards(ctx context.Context, index string, r store.Range) (logs map[string][][]byte, floor string, err error) {
	partitions := []string{index} // the first release wrote only this one
	for n := range uint64(indexShards) {
		partitions = append(partitions, indexShard(index, n))
	}
	shards := make([][]store.Item, len(partitions))
	var group errgroup.Group
	for i, partition := range partitions {
		shard := r
		shard.Partition = IndexSpace.Partition(partition)
		group.Go(func() error {
			for item, err := range l.Store.Query(ctx, shard) {
				if err != nil {
					return err
				}
				shards[i] = append(shards[i], item)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, "", err
	}
	logs = map[string][][]byte{}
	for _, items := range shards {
		for _, item := range items {
			logs[item.Sort] = append(logs[item.Sort], item.Log...)
		}
		if len(items) == r.Limit {
			floor = max(floor, items[len(items)-1].Sort)
		}
	}
	return logs, floor, nil
}
