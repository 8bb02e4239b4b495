// Package lease caps how many calls a workspace has in flight.
//
// Each occupies a Lambda for as long as it lasts, so without a cap one
// workspace could leave none for the others. Like a session, a workspace's
// leases are a log that every instance replays alike, so the cap costs no round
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
)

// A Slot is one call's claim to be in flight.
type Slot interface {
	// Ask returns what to send, if anything, before Granted can answer.
	Ask(now time.Time) []store.Op
	// Granted reports whether the call may go on. Whatever the slot has yet to
	// do, it does in s beside the call.
	Granted(ctx context.Context, s store.Store) bool
	// Release ends that work, and returns what to send with the call's outcome.
	// It follows every Ask, even one whose fate is unknown.
	Release(now time.Time) []store.Op
}

// Open returns the slot of a stream or a hold. Their count is exact.
func Open(workspace string, limit int) Slot { return newLease(Space.Key(workspace, "open"), limit) }

// A lease is a slot with an entry in the log.
type lease struct {
	key     store.Key
	id      uint64
	limit   int
	asked   *store.Append
	refused bool
	stop    func()
}

func newLease(key store.Key, limit int) *lease {
	return &lease{key: key, id: rand.Uint64(), limit: limit, stop: func() {}}
}

func (l *lease) Ask(now time.Time) []store.Op {
	l.asked = l.write(now, uint32(l.limit))
	return []store.Op{l.asked}
}

func (l *lease) Granted(ctx context.Context, s store.Store) bool {
	l.refused = !slices.ContainsFunc(holders(l.asked.Item), func(e entry) bool { return e.id == l.id })
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		l.keep(ctx, s, stopping)
	}()
	l.stop = func() {
		close(stopping)
		<-stopped
		l.stop = func() {}
	}
	return !l.refused
}

func (l *lease) Release(now time.Time) []store.Op {
	if l.stop(); l.refused {
		return nil
	}
	return []store.Op{l.write(now, 0)}
}

// keep renews the lease, and folds the log after each write. A failure leaves
// the count low for a while, which is no reason to end the call.
func (l *lease) keep(ctx context.Context, s store.Store, stopping <-chan struct{}) {
	do := func(op store.Op) {
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		_ = s.Do(ctx, op)
	}
	renewals := time.NewTicker(renewEvery)
	defer renewals.Stop()
	for last := l.asked; ; {
		if compact := fold(last.Item); compact != nil {
			do(compact)
		}
		if l.refused {
			return
		}
		select {
		case <-stopping:
			return
		case <-ctx.Done(): // as it does even if the call panics
			return
		case now := <-renewals.C:
			last = l.write(now, math.MaxUint32) // the call is open, whatever the count
			do(last)
		}
	}
}

func (l *lease) write(now time.Time, limit uint32) *store.Append {
	return &store.Append{Key: l.key, Entry: entry{l.id, uint32(now.Unix()), limit}.appendTo(nil), Expires: now.Add(24 * time.Hour)}
}
