package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A page ends at whichever of these comes first. Reading in pages means that a
// slow consumer pins no iterator, and may write to the store as it goes.
const (
	pageItems = 1000
	pageBytes = 1 << 20
)

// Query implements [store.Store].
func (s *Store) Query(ctx context.Context, r store.Range) iter.Seq2[store.Item, error] {
	return func(yield func(store.Item, error) bool) {
		c := cursor{
			lower:      appendKey(nil, store.Key{Partition: r.Partition, Sort: r.From}),
			upper:      append([]byte(r.Partition), 1),
			descending: r.Descending,
		}
		if r.To != "" {
			c.upper = after(store.Key{Partition: r.Partition, Sort: r.To})
		}
		sent := 0
		for item, err := range s.scan(ctx, c, r.Limit) {
			if err == nil && item.Expired(time.Now()) {
				continue
			}
			if sent++; !yield(item, err) || sent == r.Limit {
				return
			}
		}
	}
}

// Expire deletes expired items, as DynamoDB's TTL does. Reads already hide
// them; this frees their space. It reads the whole store.
func (s *Store) Expire(ctx context.Context) error {
	var due []store.Op
	for item, err := range s.scan(ctx, cursor{upper: []byte{0xff}}, 0) {
		if err != nil {
			return err
		}
		if item.Expired(time.Now()) {
			due = append(due, &store.Delete{Key: item.Key})
		}
		if len(due) == pageItems {
			if err := s.deleteExpired(ctx, due); err != nil {
				return err
			}
			due = due[:0]
		}
	}
	return s.deleteExpired(ctx, due)
}

// deleteExpired looks again under the lock, since a key may have been written
// after the scan passed it.
func (s *Store) deleteExpired(ctx context.Context, due []store.Op) error {
	return s.commit(ctx, due, func(c *change) error {
		for _, op := range due {
			_, live, err := c.read(store.KeyOf(op))
			if err == nil && !live {
				err = c.apply(op)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// A cursor is the part of a scan that is still to be read.
type cursor struct {
	lower, upper []byte // upper is exclusive
	descending   bool
}

// scan yields every item under the cursor, expired ones too. A positive hint
// is how many the caller is likely to want.
func (s *Store) scan(ctx context.Context, c cursor, hint int) iter.Seq2[store.Item, error] {
	size := pageItems
	if hint > 0 {
		size = min(hint, size)
	}
	return func(yield func(store.Item, error) bool) {
		for more := true; more && bytes.Compare(c.lower, c.upper) < 0; {
			var page []store.Item
			err := s.use(ctx, func() (err error) {
				if page, more, err = c.advance(s.db, size); err == nil && !s.unsynced.empty() {
					return s.syncer.await()
				}
				return err
			})
			if err != nil {
				yield(store.Item{}, err)
				return
			}
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

func (c *cursor) advance(db *pebble.DB, size int) (page []store.Item, more bool, err error) {
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: slices.Clone(c.lower), UpperBound: slices.Clone(c.upper)})
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, it.Close()) }()

	first, next := it.First, it.Next
	if c.descending {
		first, next = it.Last, it.Prev
	}
	total := 0
	for ok := first(); ok; ok = next() {
		item, err := decodeItem(decodeKey(it.Key()), it.Value())
		if err != nil {
			return nil, false, err
		}
		page = append(page, item)
		if total += len(item.Value); len(page) < size && total < pageBytes {
			continue
		}
		if c.descending {
			c.upper = appendKey(nil, item.Key)
		} else {
			c.lower = after(item.Key)
		}
		return page, true, nil
	}
	return page, false, nil
}

// after returns the lowest encoded key above key.
func after(key store.Key) []byte { return append(appendKey(nil, key), 0) }
