package signedlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// pendingEntries is how many inbox items Pending looks up in the chain at a time.
const pendingEntries = 256

var errPending = errors.New("an event is not sealed")

// Pending reports whether the workspace has unsealed events from the given
// time or earlier. Once it has not, exports and receipts include every event
// that had been recorded by then.
func (r *Reader) Pending(ctx context.Context, workspace string, at time.Time) (bool, error) {
	group, ctx := errgroup.WithContext(ctx)
	for _, partition := range audit.InboxPartitions() {
		group.Go(func() error { return r.checkShard(ctx, partition, workspace, at) })
	}
	err := group.Wait()
	if errors.Is(err, errPending) {
		return true, nil
	}
	return false, err
}

// checkShard returns errPending if the shard has such an event. Being in the
// inbox is not enough, since an item is sealed first and deleted after.
func (r *Reader) checkShard(ctx context.Context, partition, workspace string, at time.Time) error {
	var end ulid.ULID
	if err := end.SetTime(ulid.Timestamp(at) + 1); err != nil {
		return err
	}
	var entries []entry
	for item, err := range r.store.Query(ctx, store.Range{Partition: partition, To: end.String()}) {
		if err != nil {
			return err
		}
		if id, owner, ok := parseKey(item.Key); ok && owner == workspace {
			for _, e := range audit.Entries(id, item.Value) {
				if e.ID.Compare(end) < 0 {
					entries = append(entries, entry{id: e.ID})
				}
			}
		}
		if len(entries) >= pendingEntries {
			if err := r.checkSealed(ctx, workspace, entries); err != nil {
				return err
			}
			entries = entries[:0]
		}
	}
	return r.checkSealed(ctx, workspace, entries)
}

func (r *Reader) checkSealed(ctx context.Context, workspace string, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	head, err := readHead(ctx, r.store, workspace)
	if err != nil {
		return err
	}
	slices.SortFunc(entries, byID)
	fresh, _, err := r.sealed.findUnsealed(ctx, r.store, head, entries)
	if len(fresh) > 0 {
		return errPending
	}
	return err
}

// Lag returns how long the inbox's oldest item has waited, which is zero only if it is empty.
// Unlike [Hooks.Sealed], it keeps growing while sealing fails.
func (r *Reader) Lag(ctx context.Context) (time.Duration, error) {
	partitions := audit.InboxPartitions()
	ages := make([]time.Duration, len(partitions))
	group, ctx := errgroup.WithContext(ctx)
	for i, partition := range partitions {
		group.Go(func() error {
			for item, err := range r.store.Query(ctx, store.Range{Partition: partition, Limit: 1}) {
				if err != nil {
					return err
				}
				ages[i] = time.Millisecond // for an item with no time, or from a fast clock
				if id, _, ok := parseKey(item.Key); ok {
					ages[i] = max(ages[i], waited(id, item.Value))
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Max(ages), err
}

// waited returns how long ago an inbox item could have been removed. A slow
// hop's intent stays until the next sweep although it is sealed.
func waited(id ulid.ULID, value []byte) time.Duration {
	if audit.AwaitsOutcome(value) {
		return age(id) - defaults.ScheduledSweep
	}
	entries := audit.Entries(id, value)
	return age(entries[len(entries)-1].ID)
}
