package signedlog

import (
	"context"
	"math"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// pruneLinks is how many links Prune deletes in a round trip.
const pruneLinks = 100

// Prune removes the batches that were sealed before a time, with their index
// and statistics, and returns the seq through which the chain is now pruned.
// It signs that first and deletes after, so the chain verifies at every step,
// and the next call finishes what an interrupted one left.
//
// A chain forgets the inbox IDs that it prunes, so the time must be further
// back than the feed can repeat an item: a day, on AWS.
func (s *Sealer) Prune(ctx context.Context, workspace string, before time.Time) (through uint64, err error) {
	if through, err = s.prune(ctx, workspace, before, archivedFile{Last: math.MaxUint64}); err != nil {
		return through, err
	}
	return through, s.indexer.Expire(ctx, workspace, before)
}

// prune is Prune that goes no further than the end of a file of the archive, and
// leaves the statistics and the totals of usage.
func (s *Sealer) prune(ctx context.Context, workspace string, before time.Time, limit archivedFile) (through uint64, err error) {
	// A sealed item that a crash left in the inbox must go while the chain still knows it.
	if err := s.sweepWorkspace(ctx, workspace); err != nil {
		return 0, err
	}
	head, err := readHead(ctx, s.store, workspace)
	if err != nil || !head.exists() {
		return 0, err
	}
	through = head.PrunedThrough
	for l, err := range links(ctx, s.store, head.from(through+1)) {
		if err != nil {
			return 0, err
		}
		if !l.Time.Before(before) || l.Last > limit.Last {
			break
		}
		through = l.Last
	}
	if through > head.PrunedThrough {
		_, err := s.sealOwnEvent(ctx, workspace, audit.Pruned, audit.Upkeep{PrunedThrough: through, ArchivedFrom: limit.Since},
			func(c *proof.Checkpoint) { c.PrunedThrough = max(c.PrunedThrough, through) })
		if err != nil {
			return 0, err
		}
	}
	return through, s.erase(ctx, workspace, through)
}

// erase deletes the batches up to a seq. Links go last, being the record of what is left to do.
func (s *Sealer) erase(ctx context.Context, workspace string, through uint64) error {
	for {
		var contents, heads []store.Op
		oldest := store.Range{Partition: linksPartition(workspace), To: seqSort(through), Limit: pruneLinks}
		for l, err := range links(ctx, s.store, oldest) {
			if err != nil {
				return err
			}
			for part := range l.Parts {
				contents = append(contents, &store.Delete{Key: l.partKey(part)})
			}
			// The link of a sealer that stalled can reach past what is pruned.
			for _, key := range s.indexer.Obsolete(workspace, l.First, min(l.Last, through)) {
				contents = append(contents, &store.Delete{Key: key})
			}
			if l.Hops.Late {
				contents = append(contents, &store.Delete{Key: l.lateKey()})
			}
			heads = append(heads, &store.Delete{Key: l.key()})
		}
		if len(heads) == 0 {
			return nil
		}
		if err := s.store.Do(ctx, contents...); err != nil {
			return err
		}
		if err := s.store.Do(ctx, heads...); err != nil {
			return err
		}
	}
}
