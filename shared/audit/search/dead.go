package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/store"
)

// hopsPerSave is how many hops are looked up between two saves, so that an
// upkeep which is cut short after a large crash has still made headway.
const hopsPerSave = 1000

// CloseDead gives the closer each open hop that has only intents, all from before a time.
func (x *Indexer) CloseDead(ctx context.Context, workspace string, before time.Time, closer signedlog.Closer) error {
	check := deadCheck{x.store, workspace, before, closer}
	p, err := readProgress(ctx, x.store, workspace)
	if err != nil {
		return err
	}
	if err := check.run(ctx, p.open, check.removeFromProgress); err != nil {
		return err
	}
	for item, err := range x.store.Query(ctx, store.Range{Partition: overflowPartition(workspace)}) {
		if err == nil {
			err = check.runOnOverflow(ctx, item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A deadCheck is one call of [Indexer.CloseDead].
type deadCheck struct {
	store     store.Store
	workspace string
	before    time.Time
	closer    signedlog.Closer
}

// run closes the dead hops of a set. It then calls remove with those, and with
// the hops that turn out to have ended. After a crash between the two steps the
// hops are found again, with their outcomes, and are only removed.
func (c deadCheck) run(ctx context.Context, open hopSet, remove func(context.Context, []ulid.ULID) error) error {
	old := slices.DeleteFunc(open.sorted(), func(hop ulid.ULID) bool { return !hop.Timestamp().Before(c.before) })
	if len(old) == 0 {
		return nil
	}
	if err := c.closer.Sweep(ctx); err != nil {
		return err
	}
	v, err := newView(ctx, c.store, c.workspace)
	if err != nil {
		return err
	}
	for hops := range slices.Chunk(old, hopsPerSave) {
		over, dead, readErr := v.findDead(ctx, hops, c.before)
		err := c.closer.Close(ctx, dead)
		if err == nil && len(over) > 0 {
			err = remove(ctx, over)
		}
		if err := errors.Join(err, readErr); err != nil {
			return err
		}
	}
	return nil
}

func (c deadCheck) removeFromProgress(ctx context.Context, hops []ulid.ULID) error {
	return store.RetryConflicts(ctx, func() error {
		p, err := readProgress(ctx, c.store, c.workspace)
		if err != nil {
			return err
		}
		p.open.remove(hops)
		return p.save(ctx, c.store, c.workspace)
	})
}

func (c deadCheck) runOnOverflow(ctx context.Context, item store.Item) error {
	open := unpackHops(item.Value)
	return c.run(ctx, open, func(ctx context.Context, hops []ulid.ULID) error {
		if open.remove(hops); len(open) == 0 {
			return c.store.Do(ctx, &store.Delete{Key: item.Key})
		}
		return c.store.Do(ctx, &store.Put{Key: item.Key, Value: appendIDs(nil, open.sorted())})
	})
}

// findDead returns those of the hops that have ended or are dead, and the dead
// ones again with their intents. With an error, it returns what it had found.
func (v *view) findDead(ctx context.Context, hops []ulid.ULID, before time.Time) (over []ulid.ULID, dead []signedlog.DeadHop, err error) {
	for _, hop := range hops {
		events, err := v.hopEvents(ctx, hop.String())
		if err != nil {
			return over, dead, err
		}
		if intent := unansweredIntent(events); intent == nil {
			over = append(over, hop)
		} else if intent.Time.Before(before) {
			over, dead = append(over, hop), append(dead, signedlog.DeadHop{ID: hop, Intent: intent.Line})
		}
	}
	return over, dead, nil
}

// unansweredIntent returns a hop's last intent, or nil if it has none or has an outcome.
func unansweredIntent(events []match) (intent *match) {
	for i := range events {
		if e := &events[i]; e.Outcome() {
			return nil
		} else if e.Is(audit.HopIntent) {
			intent = e
		}
	}
	return intent
}
