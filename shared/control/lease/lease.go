// Package lease caps how many calls a workspace has in flight.
//
// Each occupies a Lambda for as long as it lasts, so without a cap one
// workspace could leave none for the others. A call is refused only on evidence
// that the limit is reached: its own process has that many calls, or every
// lease that it can find is held.
//
// Leases are spread over small items, the shards. Like a session, a shard is a
// log that every instance replays alike, so asking for a lease costs no round
// trip of its own. A lease lapses unless it is renewed, which frees those of a
// process that has died.
package lease

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds each workspace's leases.
const Space store.Space = "lease"

const (
	term       = 30 * time.Second
	renewEvery = term / 3

	always = math.MaxUint32 // the capacity for an entry that holds a lease whatever the count
)

// A lease is one call's entries in one shard.
type lease struct {
	id    uint64
	asked *store.Append
}

func newLease(shard store.Key, capacity uint32, now time.Time) *lease {
	l := &lease{id: rand.Uint64()}
	l.asked = l.write(shard, capacity, now)
	return l
}

func (l *lease) write(shard store.Key, capacity uint32, now time.Time) *store.Append {
	return &store.Append{Key: shard, Entry: entry{l.id, uint32(now.Unix()), capacity}.appendTo(nil), Expires: now.Add(time.Hour)}
}

// granted is asked once the request has landed.
func (l *lease) granted() bool {
	return slices.ContainsFunc(holders(l.asked.Item), func(e entry) bool { return e.id == l.id })
}

func (l *lease) release(now time.Time) store.Op { return l.write(l.asked.Key, 0, now) }

// keep renews the lease, and folds the log after each write, until ctx ends or
// stop is called. A failure leaves the count low for a while, which is no reason
// to end the call.
func (l *lease) keep(ctx context.Context, s store.Store) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		renewals := time.NewTicker(renewEvery)
		defer renewals.Stop()
		for last := l.asked; ; {
			tidy(ctx, s, last.Item)
			select {
			case <-ctx.Done():
				return
			case now := <-renewals.C:
				last = l.write(l.asked.Key, always, now)
				_ = send(ctx, s, last)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// tidy folds a shard's log if it is long. After a failure the next call does it.
func tidy(ctx context.Context, s store.Store, shard store.Item) {
	if compact := fold(shard); compact != nil {
		_ = send(ctx, s, compact)
	}
}

// send makes a round trip that outlasts the caller, so that no request for a
// lease can land after its release.
func send(ctx context.Context, s store.Store, ops ...store.Op) error {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	return s.Do(ctx, ops...)
}
