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

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Space holds each workspace's leases.
const Space store.Space = "lease"

const (
	term       = 30 * time.Second
	renewEvery = term / 3
)

// Open returns the reservation of a stream or a hold. Their count is exact.
func Open(workspace string, limit int, now time.Time) call.Reservation {
	l := newLease(Space.Key(workspace, "open"), limit, now)
	l.full = func() error { return errFull(refusal.TooManyStreams, "limits.max-open-calls", limit) }
	return l
}

func errFull(kind *refusal.Kind, setting string, limit int) error {
	return kind.New("the workspace has as many calls in flight as its %s of %d allows", setting, limit).After(time.Second)
}

// A lease is a call with an entry in the log.
type lease struct {
	key     store.Key
	id      uint64
	asked   *store.Append
	full    func() error // makes the refusal
	refused bool
	stop    func()
}

func newLease(key store.Key, limit int, now time.Time) *lease {
	l := &lease{key: key, id: rand.Uint64(), stop: func() {}}
	l.asked = l.write(now, uint32(limit))
	return l
}

func (l *lease) Ops() []store.Op { return []store.Op{l.asked} }

// Verdict also starts the work of keeping the lease, which Release ends.
func (l *lease) Verdict(ctx context.Context, s store.Store) error {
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
	if l.refused {
		return l.full()
	}
	return nil
}

func (l *lease) Release(o call.Outcome) []store.Op {
	if l.stop(); l.refused {
		return nil
	}
	return []store.Op{l.write(o.Time, 0)}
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
