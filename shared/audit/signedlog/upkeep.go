package signedlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/audit/retention"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Rules are what [Sealer.Upkeep] must be told by its owner. A nil rule turns its part off.
type Rules struct {
	// Retention returns a workspace's settings. After an error, nothing of the
	// workspace is pruned. It may be called concurrently.
	Retention func(ctx context.Context, workspace string) (retention.Settings, error)

	// DeadBefore returns the time before which a hop that has not ended never
	// will. It is [OlderThan] or [StartedAt].
	DeadBefore func() time.Time

	// Archive is given a copy of every chain. The store then keeps only recent
	// events, and nothing is pruned that the archive does not hold.
	Archive blobs.Archive
}

// OlderThan is the [Rules.DeadBefore] of a deployment where no hop outlasts a limit.
func OlderThan(longestHop time.Duration) func() time.Time {
	return func() time.Time { return time.Now().Add(-longestHop) }
}

// StartedAt is the [Rules.DeadBefore] of a process that has the store to
// itself, and took no call before the given time.
func StartedAt(start time.Time) func() time.Time { return func() time.Time { return start } }

// Upkeep rotates the signing key if that has been asked for. It then brings each
// workspace's index up to date, closes its dead hops, archives it and applies its
// retention. Call it after [Sealer.Sweep]. It carries on past a failure, any
// number can run at once, and the next finishes what one left.
func (s *Sealer) Upkeep(ctx context.Context, rules Rules) error {
	errs, until := []error{s.RotateKey(ctx)}, time.Now().Add(defaults.ArchiveTime)
	workspaces, err := NewReader(s.store).Workspaces(ctx)
	if err != nil {
		return errors.Join(append(errs, err)...)
	}
	var mu sync.Mutex
	inParallel(workspaces, func(workspace string) {
		if err := s.upkeepWorkspace(ctx, workspace, rules, archiver{s.store, rules.Archive, workspace, until}); err != nil {
			mu.Lock()
			defer mu.Unlock()
			errs = append(errs, fmt.Errorf("keeping up workspace %q: %w", workspace, err))
		}
	})
	return errors.Join(errs...)
}

func (s *Sealer) upkeepWorkspace(ctx context.Context, workspace string, rules Rules, a archiver) error {
	err := s.indexer.Update(ctx, workspace)
	if err == nil && rules.DeadBefore != nil {
		err = s.indexer.CloseDead(ctx, workspace, rules.DeadBefore(), Closer{s, workspace})
	}
	if rules.Archive != nil {
		err = errors.Join(err, a.catchUp(ctx))
	}
	if rules.Retention != nil {
		err = errors.Join(err, s.retain(ctx, workspace, rules, a))
	}
	return err
}

func (s *Sealer) retain(ctx context.Context, workspace string, rules Rules, a archiver) error {
	settings, err := rules.Retention(ctx, workspace)
	if err == nil {
		err = settings.Validate()
	}
	if rules.Archive != nil {
		settings.Days = cmp.Or(settings.Days, defaults.ArchivedRetentionDays)
	}
	if err != nil || settings.Days == 0 {
		return err
	}
	cutoff := settings.Cutoff(time.Now())
	oldest, err := firstLink(ctx, s.store, store.Range{Partition: linksPartition(workspace)})
	if err != nil {
		return err
	}
	switch due := oldest.Time.Before(cutoff); {
	case due && rules.Archive != nil:
		err = s.pruneArchived(ctx, a, oldest, cutoff)
	case due:
		_, err = s.Prune(ctx, workspace, cutoff)
	case rules.Archive == nil:
		err = s.indexer.Expire(ctx, workspace, cutoff) // an interval of statistics can end well after its last event
	}
	return err
}

// pruneArchived prunes the events that are both in the archive and in the totals of
// usage. Those totals stay, since the archive keeps their events for good.
func (s *Sealer) pruneArchived(ctx context.Context, a archiver, oldest *link, before time.Time) error {
	head, err := readHead(ctx, s.store, a.workspace)
	if err != nil {
		return err
	}
	totalled, err := s.indexer.Totalled(ctx, a.workspace)
	if err != nil {
		return err
	}
	limit, err := a.prunable(ctx, head.PrunedThrough, totalled, before)
	if limit.written() || oldest.First <= head.PrunedThrough { // the latter if a prune was cut short
		_, pruning := s.prune(ctx, a.workspace, before, limit)
		err = errors.Join(err, pruning)
	}
	return err
}
