package pebblestore

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hopgate/hopgate/shared/port/store"
)

// commit builds a change with the keys of ops locked, makes it visible, and
// waits for the disk only after unlocking, so that a hot key is not limited to
// one write per sync. The log is ordered: a write that saw this one cannot
// become durable without it, and a call that only read it waits for it too.
func (s *Store) commit(ctx context.Context, ops []store.Op, build func(*change) error) error {
	return s.use(ctx, func() error {
		written := make([]store.Key, 0, 8)
		for _, op := range ops {
			if _, reads := op.(*store.Get); !reads {
				written = append(written, store.KeyOf(op))
			}
		}
		applied, err := s.apply(written, build)
		if !applied {
			if slices.ContainsFunc(ops, s.unsynced.has) {
				return cmp.Or(s.syncer.await(), err)
			}
			return err
		}
		if err := cmp.Or(err, s.syncer.await()); err != nil {
			pending := slices.Clone(written)
			s.syncer.onceSynced(func() { s.unsynced.count(pending, -1) })
			return err
		}
		s.unsynced.count(written, -1)
		s.feeds.publish(ops)
		return nil
	})
}

func (s *Store) apply(written []store.Key, build func(*change) error) (applied bool, err error) {
	held := make([]uint64, 0, 8)
	for _, key := range written {
		held = append(held, maphash.Comparable(s.seed, key)%uint64(len(s.locks)))
	}
	slices.Sort(held) // so that two commits cannot wait on each other
	held = slices.Compact(held)
	for _, i := range held {
		s.locks[i].Lock()
	}
	defer func() {
		for _, i := range held {
			s.locks[i].Unlock()
		}
	}()

	c := newChange(s.db, time.Now())
	defer c.close()
	if err := build(c); err != nil || c.batch.Empty() {
		return false, err
	}
	if err := s.disk.check(c.now); err != nil {
		return false, err
	}
	s.unsynced.count(written, 1)
	s.disk.applying.Add(1)
	defer s.disk.applying.Add(-1)
	return true, s.db.Apply(c.batch, pebble.NoSync)
}
