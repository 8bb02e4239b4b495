package quota

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// burst is more calls than the shards can take in a second on AWS.
const burst = 10_000

// A Charge is one call's [call.Reservation] under the caps on calls that cover it.
type Charge struct {
	meter  *Meter
	now    time.Time
	claims []*claim
	full   *claim       // a per-minute cap that is known to have no room, so nothing is sent
	landed []*store.Add // a count whose fate is unknown cannot be taken back
}

// A claim is a call's place under one cap.
type claim struct {
	period
	limit int64
	count *count
	shard int
	added *store.Add
	reads map[int]*store.Get // by shard
}

// Charge begins a call's claim. The caller sends Ops, then asks for the Verdict.
func (m *Meter) Charge(now time.Time, holders ...Holder) *Charge {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := &Charge{meter: m, now: now}
	for _, h := range holders {
		if h.caps.Monthly != nil {
			c.claimTotal(h.month("monthly", now), *h.caps.Monthly)
		}
		if h.caps.Daily != nil {
			c.claimTotal(h.day(now), *h.caps.Daily)
		}
		if h.caps.PerMinute != nil {
			c.claimShare(h.minute(now), *h.caps.PerMinute)
		}
	}
	if c.full != nil {
		c.claims = nil
	}
	return c
}

// claimTotal claims a place in a day or a month. The count is spread over shards
// while its cap is far off, and moves to one shard as the cap nears, so that the
// last calls are counted in one order.
func (c *Charge) claimTotal(p period, limit int64) {
	cl := &claim{period: p, limit: limit, count: c.meter.countOf(p)}

	// The other shards need reading again only when enough time has passed for
	// calls to them to have reached the cap.
	safeSeconds := min((limit-cl.count.total())/burst-1, 60)
	if safeSeconds > 0 && !cl.count.readAt.IsZero() {
		cl.shard = rand.N(shards)
	}
	cl.added = p.add(cl.shard, 1)
	if !cl.count.readWithin(time.Duration(max(safeSeconds, 1))*time.Second, c.now) {
		cl.reads = p.readShards(shards, cl.shard)
	}
	c.claims = append(c.claims, cl)
}

// readShards returns the reads of the first n shards, except for one.
func (p period) readShards(n, except int) map[int]*store.Get {
	reads := make(map[int]*store.Get, n)
	for shard := range n {
		if shard != except {
			reads[shard] = &store.Get{Key: p.key(shard)}
		}
	}
	return reads
}

// Ops returns the operations that count the call: none if no cap covers it.
func (c *Charge) Ops() (ops []store.Op) {
	for _, cl := range c.claims {
		ops = appendReads(append(ops, cl.added), cl.reads)
	}
	return ops
}

func appendReads(ops []store.Op, reads map[int]*store.Get) []store.Op {
	for _, get := range reads {
		ops = append(ops, get)
	}
	return ops
}

// Verdict returns nil if every cap has room for the call. Of several that have
// none, it names the one that will be the last to have some.
func (c *Charge) Verdict(ctx context.Context, s store.Store) error {
	for _, cl := range c.claims {
		c.landed = append(c.landed, cl.added)
	}
	full := c.full
	for _, cl := range c.claims {
		fits, err := c.fits(ctx, s, cl)
		if err != nil {
			return refusal.StoreUnavailable.New("the call cannot be counted").Because(err)
		}
		if !fits && (full == nil || cl.ends.After(full.ends)) {
			full = cl
		}
	}
	if full == nil {
		return nil
	}
	return full.refuse(refusal.CallCapExceeded, strconv.FormatInt(full.limit, 10)+" calls", c.now)
}

func (c *Charge) fits(ctx context.Context, s store.Store, cl *claim) (bool, error) {
	if cl.isMinute() {
		return c.findShare(ctx, s, cl)
	}
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	cl.count.shards[cl.shard] = cl.added.Total
	for shard, get := range cl.reads {
		cl.count.shards[shard], cl.count.readAt = get.Item.Count, c.now.Round(0)
	}
	return cl.count.total() <= cl.limit, nil
}

// Release takes back the counts of a call that never reached its peer. Of one that
// did, it takes back what it added to shards that turned out to be full.
func (c *Charge) Release(o call.Outcome) (ops []store.Op) {
	if len(c.landed) == 0 {
		return nil
	}
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	kept := map[*store.Add]bool{}
	for _, cl := range c.claims {
		if kept[cl.added] = o.Counts(); !o.Counts() && cl.isMinute() && cl.hasShare() {
			cl.count.shards[cl.shard]--
		}
	}
	for _, added := range c.landed {
		if !kept[added] {
			ops = append(ops, &store.Add{Key: added.Key, Delta: -1, Expires: added.Expires})
		}
	}
	return ops
}
