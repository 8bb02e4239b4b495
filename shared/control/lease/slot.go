package lease

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// maxRaces is how many times a call can lose a free lease to a quicker call.
// After that it takes one regardless, since it has never seen the workspace
// full.
const maxRaces = 3

// A slot is one call's place among those in flight.
type slot struct {
	group
	layout
	tally        *tally
	started, now time.Time

	crowded bool       // the process alone has the limit in flight
	shard   int        // the one that the call tries first
	look    *store.Get // at that shard, if the call is not in the sample
	lease   *lease     // that the call holds, or may hold

	stopKeeping func()
	disarm      func() bool // reports whether the call is still in the tally
}

func (s *slot) Ops() []store.Op {
	s.shard = rand.N(s.shards)
	switch {
	case s.tally.calls.Load() >= int64(s.limit):
		s.crowded = true
	case s.draw():
		s.lease = newLease(s.key(s.shard, s.started), uint32(s.capacity(s.shard)), s.now)
		return []store.Op{s.lease.asked}
	case !s.tally.sawRoomLately(s.now):
		s.look = &store.Get{Key: s.key(s.shard, s.started)}
		return []store.Op{s.look}
	}
	return nil
}

// Verdict also starts the work of keeping the lease, which Release ends. It makes
// round trips only if the call's first shard was full.
func (s *slot) Verdict(ctx context.Context, in store.Store) error {
	room, err := s.findRoom(ctx, in)
	if err != nil {
		return refusal.StoreUnavailable.New("the workspace's calls in flight cannot be counted").Because(err)
	}
	if room && s.lease != nil {
		s.stopKeeping = s.lease.keep(ctx, in)
	}
	if !room || !s.tally.enter(s.limit) {
		s.tally.sawRoom.Store(0)
		return s.refusal.New("the workspace has as many calls in flight as its %s of %d allows", s.setting, s.limit).After(time.Second)
	}
	if s.lease != nil || s.look != nil {
		s.tally.sawRoom.Store(s.now.UnixNano())
	}
	s.disarm = context.AfterFunc(ctx, s.tally.leave) // ctx ends even if the call panics
	return nil
}

func (s *slot) Release(o call.Outcome) []store.Op {
	if s.disarm != nil && s.disarm() {
		s.tally.leave()
	}
	if s.stopKeeping != nil {
		s.stopKeeping()
	}
	if s.lease == nil {
		return nil
	}
	return []store.Op{s.lease.release(o.Time)}
}

func (s *slot) findRoom(ctx context.Context, in store.Store) (bool, error) {
	switch {
	case s.lease != nil:
		return s.secureLease(ctx, in)
	case s.look != nil && held(s.look.Item, s.now) >= s.capacity(s.shard):
		_, room, err := s.survey(ctx, in)
		return room, err
	}
	return !s.crowded, nil
}

// secureLease moves on to other shards until one grants a lease, or all are full.
func (s *slot) secureLease(ctx context.Context, in store.Store) (bool, error) {
	for races := 0; !s.lease.granted(); races++ {
		tidy(ctx, in, s.lease.asked.Item)
		s.lease = nil
		shard, room, err := s.survey(ctx, in)
		if !room {
			return false, err
		}
		capacity := uint32(s.capacity(shard))
		if races == maxRaces {
			capacity = always
		}
		s.lease = newLease(s.key(shard, s.started), capacity, time.Now())
		if err := send(ctx, in, s.lease.asked); err != nil {
			return false, err
		}
	}
	return true, nil
}

// survey looks for a shard with room, after one was found full. It reads the
// shards together, that one included, so that calls which end in one and begin
// in another do not make both seem full. Each free lease is as likely to be
// chosen as any other, which keeps calls that survey at once from colliding.
func (s *slot) survey(ctx context.Context, in store.Store) (chosen int, room bool, err error) {
	if s.shards == 1 {
		return 0, false, nil
	}
	shards := rand.Perm(s.shards)[:min(s.shards, maxSurvey)]
	looks := make([]store.Op, len(shards))
	for i, shard := range shards {
		looks[i] = &store.Get{Key: s.key(shard, s.started)}
	}
	if err := send(ctx, in, looks...); err != nil {
		return 0, false, err
	}
	total, now := 0, time.Now()
	for i, shard := range shards {
		if free := s.capacity(shard) - held(looks[i].(*store.Get).Item, now); free > 0 {
			if total += free; rand.N(total) < free {
				chosen = shard
			}
		}
	}
	return chosen, total > 0, nil
}
