package signedlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// extend makes sure that each batch is in its workspace's chain, or has an
// error. The batches are of different workspaces, and share their signatures.
func (s *Sealer) extend(ctx context.Context, batches ...*batch) {
	for round := range slices.Chunk(batches, proof.MaxRound) {
		_ = store.RetryConflicts(ctx, func() error { // each batch keeps its own error
			s.tryRound(ctx, round)
			if round = batchesWhere(round, func(b *batch) bool { return errors.Is(b.err, store.ErrConflict) }); len(round) > 0 {
				return store.ErrConflict
			}
			return nil
		})
	}
}

// tryRound decides what is new in each batch by reading up to one head, and
// commits it only if that is still the head. That is why no event is sealed twice.
func (s *Sealer) tryRound(ctx context.Context, round []*batch) {
	inParallel(round, func(b *batch) { b.err = s.draft(ctx, b) })
	drafted := batchesWhere(round, func(b *batch) bool { return b.next != nil })
	if len(drafted) == 0 {
		return
	}
	checkpoints := make([]*proof.Checkpoint, len(drafted))
	for i, b := range drafted {
		checkpoints[i] = &b.next.Checkpoint
	}
	unsigned := s.sign(ctx, checkpoints)
	inParallel(drafted, func(b *batch) {
		if b.err = unsigned; b.err == nil {
			b.err = s.commit(ctx, b)
		}
	})
	s.report(batchesWhere(drafted, func(b *batch) bool { return b.err == nil }))
}

func (s *Sealer) report(sealed []*batch) {
	if s.hooks.Sealed == nil || len(sealed) == 0 {
		return
	}
	events, lag := 0, time.Duration(0)
	for _, b := range sealed {
		events += b.next.events()
		if oldest := b.fresh[0]; !oldest.own {
			lag = max(lag, age(oldest.id))
		}
	}
	s.hooks.Sealed(events, lag)
}

func batchesWhere(batches []*batch, wanted func(*batch) bool) []*batch {
	return slices.DeleteFunc(slices.Clone(batches), func(b *batch) bool { return !wanted(b) })
}

// inParallel does a job for several workspaces at a time.
func inParallel[T any](workspaces []T, job func(T)) {
	if len(workspaces) == 1 {
		job(workspaces[0]) // a new goroutine would have to grow its stack
		return
	}
	var group errgroup.Group
	group.SetLimit(defaults.SealerWorkspaces)
	for _, workspace := range workspaces {
		group.Go(func() error { job(workspace); return nil })
	}
	_ = group.Wait()
}
