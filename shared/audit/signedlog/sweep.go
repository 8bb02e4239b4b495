package signedlog

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// sweepBytes is how much of the inbox a sweep seals at a time.
const sweepBytes = 4 << 20

// Run seals from the feed until ctx ends, and sweeps at once and then every
// [defaults.AuditSweep]. It is how a long-lived process runs a sealer. For a
// clean stop, call [Sealer.Sweep] after the last writer has finished.
//
// It calls [Sealer.Upkeep] after the first sweep and then every [defaults.AuditUpkeep].
func (s *Sealer) Run(ctx context.Context, feed store.Feed, rules Rules) error {
	if err := s.Init(ctx); err != nil {
		return err
	}
	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	startUpkeep := sync.OnceFunc(func() {
		chores.Go(func() {
			repeat(ctx, defaults.AuditUpkeep, "upkeep", func() error { return s.Upkeep(ctx, rules) })
		})
	})
	chores.Go(func() {
		repeat(ctx, defaults.AuditSweep, "sweep", func() error {
			defer startUpkeep()
			return s.Sweep(ctx)
		})
	})
	return feed(ctx, audit.InboxSpace, s.Seal)
}

// repeat does a chore at once and then after each pause, until ctx ends.
func repeat(ctx context.Context, pause time.Duration, name string, chore func() error) {
	for ctx.Err() == nil {
		if err := chore(); err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "a chore of the audit sealer failed", "chore", name, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// Sweep seals everything that was in the inbox when it began, oldest first and
// in bounded memory. It carries on past a failure, and returns the first.
func (s *Sealer) Sweep(ctx context.Context) error {
	began := ulid.Now()
	return s.sweep(ctx, func(key store.Key) bool {
		// The shards are read at different moments, so of the items written
		// meanwhile a sweep could see a hop's result and miss its intent.
		id, _, ok := parseKey(key)
		return !ok || id.Time() <= began || id.Time() > ulid.Now()
	})
}

func (s *Sealer) sweepWorkspace(ctx context.Context, workspace string) error {
	return s.sweep(ctx, func(key store.Key) bool {
		_, owner, _ := parseKey(key)
		return owner == workspace
	})
}

func (s *Sealer) sweep(ctx context.Context, wanted func(store.Key) bool) error {
	var (
		items  []store.Item
		size   int
		failed error
	)
	for item, err := range inbox(ctx, s.store) {
		if err != nil {
			return errors.Join(failed, err)
		}
		if !wanted(item.Key) {
			continue
		}
		items = append(items, item)
		if size += len(item.Sort) + len(item.Value); size >= sweepBytes {
			// A batch that fails does not hold up those after it.
			failed = cmp.Or(failed, s.sealItems(ctx, items, wholeBatch))
			items, size = items[:0], 0
		}
	}
	return cmp.Or(failed, s.sealItems(ctx, items, wholeBatch))
}

// inbox yields the items of every shard, merged in order of time.
func inbox(ctx context.Context, s store.Store) iter.Seq2[store.Item, error] {
	type shard struct {
		item store.Item
		next func() (store.Item, error, bool)
	}
	return func(yield func(store.Item, error) bool) {
		var open []shard // by their next item
		advance := func(next func() (store.Item, error, bool)) error {
			item, err, ok := next()
			if ok && err == nil {
				at, _ := slices.BinarySearchFunc(open, item.Sort, func(s shard, sort string) int { return cmp.Compare(s.item.Sort, sort) })
				open = slices.Insert(open, at, shard{item, next})
			}
			return err
		}
		var err error
		for _, partition := range audit.InboxPartitions() {
			next, stop := iter.Pull2(s.Query(ctx, store.Range{Partition: partition}))
			defer stop()
			if err = advance(next); err != nil {
				break
			}
		}
		for err == nil && len(open) > 0 {
			oldest := open[0]
			if open = slices.Delete(open, 0, 1); !yield(oldest.item, nil) {
				return
			}
			err = advance(oldest.next)
		}
		if err != nil {
			yield(store.Item{}, err)
		}
	}
}
