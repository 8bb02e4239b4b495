package ledger

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"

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

// Roots returns a workspace's roots, at most limit of them and a page at a time.
func (l Ledger) Roots(ctx context.Context, workspace, cursor string, limit int) (page Page[Summary], err error) {
	listed, err := l.page(ctx, "roots/"+workspace, Query{Cursor: cursor}, min(limit, defaults.LedgerPage)+1, func(indexed) bool { return true })
	if err != nil || len(listed.Items) == 0 {
		return page, err
	}
	reads := map[string]*store.Get{}
	var ops []store.Op
	for _, work := range listed.Items {
		if reads[work.Root] == nil {
			reads[work.Root] = &store.Get{Key: Root{workspace, work.Root}.Key()}
			ops = append(ops, reads[work.Root])
		}
	}
	if err := l.Store.Do(ctx, ops...); err != nil {
		return page, err
	}
	for _, work := range listed.Items {
		t, err := Replay(reads[work.Root].Item)
		if err != nil {
			return page, err
		}
		if t.First == work.Hop { // every hop that raced to be first is listed
			page.Items = append(page.Items, t.summary(work.Root))
		}
	}
	page.Next = listed.Next
	return page, nil
}

// page reads an index until the page is full or it has read the most that it
// may. The cursor is the first entry that it did not examine.
func (l Ledger) page(ctx context.Context, partition string, q Query, reads int, match func(indexed) bool) (page Page[Work], err error) {
	r := store.Range{Partition: IndexSpace.Partition(partition), To: q.Cursor, Descending: true, Limit: reads}
	if _, err := ulid.ParseStrict(q.Cursor); q.Cursor != "" && err != nil {
		return page, refusal.InvalidParams.New("the cursor is not one that the gateway gave out")
	}
	if q.Since.Unix() > 0 {
		r.From = ulid.MustNew(min(uint64(q.Since.UnixMilli()), ulid.MaxTime()), nil).String()
	}
	if r.To != "" && r.To < r.From {
		return page, nil
	}
	for item, err := range l.Store.Query(ctx, r) {
		if err != nil {
			return page, err
		}
		e, err := merge(item.Log)
		if err != nil {
			return page, err
		}
		if reads--; reads == 0 || len(page.Items) == defaults.LedgerPage {
			page.Next = e.Hop
			break
		}
		if match(e) {
			page.Items = append(page.Items, e.Work)
		}
	}
	return page, nil
}
