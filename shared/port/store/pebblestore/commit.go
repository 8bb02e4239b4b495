package pebblestore

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A stripe stands for the keys that hash to it.
type stripe struct {
	sync.Mutex              // held from a write's read until it is visible
	unsynced   atomic.Int32 // writes that may be visible and are not yet durable
}

const stripes = 1024

func (s *Store) stripeOf(op store.Op) int {
	return int(maphash.Comparable(s.seed, store.KeyOf(op)) % stripes)
}

// commit builds a change with the keys of ops locked, makes it visible, and
// waits for the disk only after unlocking, so that a hot key is not limited to
// one write per sync. The log is ordered: a write that saw this one cannot
// become durable without it, and a call that only read it waits for it too.
func (s *Store) commit(ctx context.Context, ops []store.Op, build func(*change) error) error {
	return s.use(ctx, func() error {
		written := make([]int, 0, 8)
		for _, op := range ops {
			if _, reads := op.(*store.Get); !reads {
				written = append(written, s.stripeOf(op))
			}
		}
		slices.Sort(written) // so that two commits cannot wait on each other
		written = slices.Compact(written)

		applied, err := s.apply(written, build)
		if !applied {
			if slices.ContainsFunc(ops, func(op store.Op) bool { return s.stripes[s.stripeOf(op)].unsynced.Load() > 0 }) {
				return cmp.Or(s.syncer.await(), err)
			}
			return err
		}
		if err := cmp.Or(err, s.syncer.await()); err != nil {
			pending := slices.Clone(written)
			s.syncer.onceSynced(func() { s.countUnsynced(pending, -1) })
			return err
		}
		s.countUnsynced(written, -1)
		s.feeds.publish(ops)
		return nil
	})
}

func (s *Store) apply(written []int, build func(*change) error) (applied bool, err error) {
	for _, i := range written {
		s.stripes[i].Lock()
	}
	defer func() {
		for _, i := range written {
			s.stripes[i].Unlock()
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
	s.countUnsynced(written, 1)
	s.disk.applying.Add(1)
	defer s.disk.applying.Add(-1)
	return true, s.db.Apply(c.batch, pebble.NoSync)
}

func (s *Store) countUnsynced(written []int, delta int32) {
	s.unsynced.Add(delta)
	for _, i := range written {
		s.stripes[i].unsynced.Add(delta)
	}
}
