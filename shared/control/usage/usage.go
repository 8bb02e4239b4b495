// Package usage counts each of a peer's reports of usage once.
//
// A peer reports the total of a piece of work so far, and the same total can
// arrive by several ways at once: on a stream, in a notification, and whenever
// the task is read. A mark in the store holds the highest total that has been
// counted. It rises in one transaction with the audit event that counts the
// difference, so neither a race nor a crash counts anything twice.
//
// Work that is reported in its first reply, and never rises after that, needs no mark.
package usage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Space holds the marks.
const Space store.Space = "usage"

// A mark must last for as long as its task can be read, and each read prolongs that.
const (
	markLifetime = 2 * defaults.TaskOwnership
	markRenewal  = defaults.TaskOwnership + 24*time.Hour // when no more than this is left
)

// TaskMark returns the read of the mark of an agent's task, by the agent's own ID for it.
func TaskMark(workspace, agent, id string) *store.Get {
	sum := sha256.Sum256([]byte(id)) // a peer chose the ID, so it could be anything
	return &store.Get{Key: Space.Key(workspace+"#"+agent+"#"+hex.EncodeToString(sum[:16]), "")}
}

// HopMark returns the read of the mark of a hop that has no task.
func HopMark(workspace, hop string) *store.Get {
	return &store.Get{Key: Space.Key(workspace+"##"+hop, "")}
}

// Count records how far a total is beyond the mark, and beyond what was counted
// before there was one, and returns that rise. The event says whose usage it is.
//
// If the mark's read has not been sent, Count takes it that there is no mark, and
// needs two more round trips if there is. It makes none for a total that has not risen.
func Count(ctx context.Context, s store.Store, mark *store.Get, total, before call.Usage, event audit.Event) (rise call.Usage, err error) {
	stale := false
	err = store.RetryConflicts(ctx, func() error {
		if stale {
			if err := s.Do(ctx, mark); err != nil {
				return err
			}
		}
		stale = true
		var counted call.Usage
		if mark.Found {
			if err := json.Unmarshal(mark.Item.Value, &counted); err != nil {
				return fmt.Errorf("the stored usage %s is damaged: %w", mark.Partition, err)
			}
		}
		counted = counted.Max(before)
		value, _ := json.Marshal(counted.Max(total)) // plain data
		raise := &store.Put{Key: mark.Key, Value: value, Expires: event.Time.Add(markLifetime), If: store.IfUnchanged(mark.Item)}

		if rise = total.Beyond(counted); !rise.IsZero() {
			event.Type, event.Usage = audit.UsageReported, audit.Usage(rise)
			return s.Transact(ctx, raise, audit.Record(event))
		} else if mark.Found && mark.Item.Expires.Sub(event.Time) <= markRenewal {
			return s.Do(ctx, raise) // after a conflict, another writer has renewed it
		}
		return nil
	})
	if err != nil {
		return call.Usage{}, fmt.Errorf("counting reported usage: %w", err)
	}
	return rise, nil
}
