package lease

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Limiter is one process's part in the caps. The zero Limiter is ready for use.
type Limiter struct {
	// Started is when the process started, if it is the store's only one. It then
	// begins with shards of its own, since every earlier lease is a dead call's.
	Started time.Time

	tallies sync.Map // by group, each a *tally
}

// A class is the calls that one setting limits.
type class struct {
	name, setting string
	refusal       *refusal.Kind
}

var (
	open      = &class{"open", "limits.max-open-calls", refusal.TooManyStreams}
	listening = &class{"listening", "limits.max-open-calls", refusal.TooManyStreams}
	plain     = &class{"plain", "limits.max-plain-calls", refusal.WorkspaceBusy}
)

// A group is one workspace's calls of one class.
type group struct {
	workspace string
	*class
}

// A tally is what a process knows of a group by itself.
type tally struct {
	calls atomic.Int64 // its own, in flight

	// sawRoom is when it last found a lease free, in Unix nanoseconds. That is by
	// the wall clock, which keeps running while Lambda is frozen.
	sawRoom atomic.Int64
}

// Open returns the reservation of a stream or a hold. Each takes a lease.
func (l *Limiter) Open(workspace string, limit int, now time.Time) call.Reservation {
	return l.slot(group{workspace, open}, openLayout(limit), now)
}

// Listening is Open for a stream on which an MCP client only listens. Most keep one for as
// long as they are connected, so these are counted apart, and leave room for holds.
func (l *Limiter) Listening(workspace string, limit int, now time.Time) call.Reservation {
	return l.slot(group{workspace, listening}, openLayout(limit), now)
}

// Plain returns the reservation of any other call. These are too many and too
// cheap for each to take a lease. A random sample does, and the rest go on as long
// as a lease is free.
func (l *Limiter) Plain(workspace string, limit int, now time.Time) call.Reservation {
	return l.slot(group{workspace, plain}, plainLayout(limit), now)
}

func (l *Limiter) slot(g group, shape layout, now time.Time) *slot {
	t, ok := l.tallies.Load(g)
	if !ok {
		t, _ = l.tallies.LoadOrStore(g, new(tally))
	}
	return &slot{group: g, layout: shape, tally: t.(*tally), started: l.Started, now: now}
}

// key gives each shard a partition, since DynamoDB limits the writes to one.
func (g group) key(shard int, started time.Time) store.Key {
	key := Space.Key(g.workspace+"/"+g.name+"/"+strconv.Itoa(shard), "")
	if !started.IsZero() {
		key.Sort = strconv.FormatInt(started.UnixNano(), 36)
	}
	return key
}

func (t *tally) sawRoomLately(now time.Time) bool {
	return now.Sub(time.Unix(0, t.sawRoom.Load())).Abs() < defaults.ConfigFreshness
}

// enter counts a call, unless the process has the limit in flight already.
func (t *tally) enter(limit int) bool {
	for n := t.calls.Load(); n < int64(limit); n = t.calls.Load() {
		if t.calls.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (t *tally) leave() { t.calls.Add(-1) }
