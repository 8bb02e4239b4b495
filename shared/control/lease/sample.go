package lease

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Sampler caps plain calls, which are too many and too cheap for each to take
// a lease. A random sample does, of a size that fills the leases when the
// workspace is at its limit; the rest go by what the sample has found. The zero
// Sampler is ready for use.
type Sampler struct {
	looks sync.Map // workspace → look
}

// A look is what a process last saw of a workspace's sample.
type look struct {
	at   time.Time // by the wall clock, which keeps running while Lambda is frozen
	held int
}

// Plain returns the reservation of a call that is neither a stream nor a hold.
func (s *Sampler) Plain(workspace string, limit int, now time.Time) call.Reservation {
	u := unsampled{sampler: s, workspace: workspace, limit: limit, now: now.Round(0)}
	if rand.N(limit) >= u.leases() {
		return &u
	}
	l := newLease(u.key(), u.leases(), now)
	l.full = u.full
	return &sampled{l, &u}
}

// An unsampled call takes no lease, and goes by how many are held.
type unsampled struct {
	sampler   *Sampler
	workspace string
	limit     int
	now       time.Time
	held      int
	get       *store.Get // nil if the process's last look will do
}

func (u *unsampled) leases() int { return min(u.limit, defaults.SampledCalls) }

func (u *unsampled) key() store.Key { return Space.Key(u.workspace, "plain") }

func (u *unsampled) full() error {
	return errFull(refusal.WorkspaceBusy, "limits.max-plain-calls", u.limit)
}

func (u *unsampled) Ops() []store.Op {
	stored, _ := u.sampler.looks.Load(u.workspace)
	if last, _ := stored.(look); u.now.Sub(last.at).Abs() < defaults.ConfigFreshness {
		u.held = last.held
		return nil
	}
	u.get = &store.Get{Key: u.key()}
	return []store.Op{u.get}
}

func (u *unsampled) Verdict(context.Context, store.Store) error {
	if u.get != nil {
		u.see(u.get.Item)
	}
	if u.held >= u.leases() {
		return u.full()
	}
	return nil
}

func (*unsampled) Release(call.Outcome) []store.Op { return nil }

func (u *unsampled) see(item store.Item) {
	u.held = len(slices.DeleteFunc(holders(item), func(e entry) bool { return e.lapsedBy(uint32(u.now.Unix())) }))
	u.sampler.looks.Store(u.workspace, look{u.now, u.held})
}

// A sampled call takes a lease, and tells its process what it saw on the way.
type sampled struct {
	*lease
	process *unsampled
}

func (s *sampled) Verdict(ctx context.Context, in store.Store) error {
	s.process.see(s.asked.Item)
	return s.lease.Verdict(ctx, in)
}
