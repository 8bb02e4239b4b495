package lease

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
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

// Plain returns the slot of a call that is neither a stream nor a hold.
func (s *Sampler) Plain(workspace string, limit int) Slot {
	o := onlooker{sampler: s, workspace: workspace, leases: min(limit, defaults.SampledCalls)}
	if rand.N(limit) < o.leases {
		return &sampled{newLease(o.key(), o.leases), o}
	}
	return &o
}

// An onlooker is a call outside the sample.
type onlooker struct {
	sampler   *Sampler
	workspace string
	leases    int
	look      look
	get       *store.Get // nil if the process's last look will do
}

func (o *onlooker) key() store.Key { return Space.Key(o.workspace, "plain") }

func (o *onlooker) Ask(now time.Time) []store.Op {
	last, _ := o.sampler.looks.Load(o.workspace)
	if o.look, _ = last.(look); now.Sub(o.look.at).Abs() < defaults.ConfigFreshness {
		return nil
	}
	o.look.at, o.get = now.Round(0), &store.Get{Key: o.key()}
	return []store.Op{o.get}
}

func (o *onlooker) Granted(context.Context, store.Store) bool {
	if o.get != nil {
		o.see(o.get.Item)
	}
	return o.look.held < o.leases
}

func (*onlooker) Release(time.Time) []store.Op { return nil }

func (o *onlooker) see(item store.Item) {
	o.look.held = len(slices.DeleteFunc(holders(item), func(e entry) bool { return e.lapsedBy(uint32(o.look.at.Unix())) }))
	o.sampler.looks.Store(o.workspace, o.look)
}

// A sampled call takes a lease, and tells its process what it saw on the way.
type sampled struct {
	*lease
	onlooker onlooker
}

func (s *sampled) Ask(now time.Time) []store.Op {
	s.onlooker.look.at = now.Round(0)
	return s.lease.Ask(now)
}

func (s *sampled) Granted(ctx context.Context, in store.Store) bool {
	s.onlooker.see(s.asked.Item)
	return s.lease.Granted(ctx, in)
}
