package signedlog

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// An Indexer keeps the unsigned data that is derived from each chain, such as
// what a search needs. The sealer tells it when a chain has grown or been pruned.
// Nothing in a chain depends on it, so sealing succeeds even if it fails.
//
// Sealers run concurrently and can stop at any point, so each method must be
// safe to repeat, and to run beside any other.
type Indexer interface {
	// Due reports whether a new batch, given by its range of seqs, is a reason
	// to call Update at once. Otherwise the batch waits for upkeep.
	Due(first, last uint64) bool

	// Update indexes a workspace's chain as far as its present head.
	Update(ctx context.Context, workspace string) error

	// Totalled returns the seq through which a workspace's events are in the
	// totals of usage, which can then outlast them.
	Totalled(ctx context.Context, workspace string) (uint64, error)

	// CloseDead gives the closer each indexed hop that has no outcome, and whose
	// last intent is from before a time. It gives a hop again until Close succeeds.
	CloseDead(ctx context.Context, workspace string, before time.Time, closer Closer) error

	// Obsolete returns the keys of the items that are not needed once a range
	// of seqs, and all before it, is pruned. The sealer deletes them with the events.
	Obsolete(workspace string, first, last uint64) []store.Key

	// Expire deletes what is kept by time, and describes only events from before the given one.
	Expire(ctx context.Context, workspace string, before time.Time) error
}
