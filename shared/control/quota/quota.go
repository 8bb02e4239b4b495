// Package quota enforces daily and monthly caps on governed calls.
//
// A hop counts itself in the round trip that records its intent, and takes the
// count back if it is then refused. A count is spread over shards while its cap
// is far off, so that no item is hot, and moves to one shard as the cap nears,
// so that the last calls are counted in one order.
package quota

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Space holds the counts.
const Space store.Space = "quota"

const (
	shards = 8
	// burst is more calls than the shards can take in a second on AWS.
	burst = 10_000
)

// Caps limit the calls in a UTC day and a UTC month. Absent means no cap.
type Caps struct {
	Daily   *int64 `json:"daily,omitzero"`
	Monthly *int64 `json:"monthly,omitzero"`
}

// Validate refuses zero, which reads both as "no calls" and as "no cap".
func (c Caps) Validate() error {
	positive := func(name string, limit *int64) error {
		if field.Or(limit, 1) < 1 {
			return field.Errorf(name, "a cap is at least 1; remove the setting to have no cap")
		}
		return nil
	}
	return cmp.Or(positive("daily", c.Daily), positive("monthly", c.Monthly))
}

// A Meter remembers what this process last saw of each count. The zero Meter
// is ready to use.
type Meter struct {
	mu     sync.Mutex
	counts map[string]*count
}

type count struct {
	period string
	shards [shards]int64
	readAt time.Time
}

func (c *count) total() (total int64) {
	for _, n := range c.shards {
		total += n
	}
	return total
}

// A Charge is one call's [call.Reservation] under the caps that cover it.
type Charge struct {
	meter  *Meter
	now    time.Time
	claims []*claim
	landed bool // a count whose fate is unknown cannot be taken back
}

type claim struct {
	what  string // as the refusal names it
	limit int64
	ends  time.Time
	count *count
	shard int
	add   store.Add
	reads map[int]*store.Get // by shard
}

// Charge begins a call's claim. The caller sends Ops, then asks for the Verdict.
func (m *Meter) Charge(workspace string, workspaceCaps Caps, key string, keyCaps Caps, now time.Time) *Charge {
	c := &Charge{meter: m, now: now}
	c.claim(workspace, "workspace", workspaceCaps)
	c.claim(workspace+"#"+key, "key", keyCaps)
	return c
}

func (c *Charge) claim(name, holder string, caps Caps) {
	year, month, day := c.now.UTC().Date()
	if caps.Monthly != nil {
		ends := time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
		c.claimPeriod(name+"#monthly", &claim{what: holder + "'s monthly", limit: *caps.Monthly, ends: ends})
	}
	if caps.Daily != nil {
		ends := time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
		c.claimPeriod(name+"#daily", &claim{what: holder + "'s daily", limit: *caps.Daily, ends: ends})
	}
}

func (c *Charge) claimPeriod(name string, cl *claim) {
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	period := cl.ends.Format(time.DateOnly)
	if cl.count = c.meter.counts[name]; cl.count == nil || cl.count.period != period {
		if c.meter.counts == nil {
			c.meter.counts = map[string]*count{}
		}
		cl.count = &count{period: period}
		c.meter.counts[name] = cl.count
	}
	key := func(shard int) store.Key { return Space.Key(name+"#"+period+"#"+strconv.Itoa(shard), "") }

	// The other shards need reading only once they could have closed the gap.
	safeSeconds := min((cl.limit-cl.count.total())/burst-1, 60)
	if safeSeconds > 0 && !cl.count.readAt.IsZero() {
		cl.shard = rand.N(shards)
	}
	cl.add = store.Add{Key: key(cl.shard), Delta: 1, Expires: cl.ends.Add(24 * time.Hour)}
	if c.now.Sub(cl.count.readAt).Abs() >= time.Duration(max(safeSeconds, 1))*time.Second {
		cl.reads = map[int]*store.Get{}
		for shard := range shards {
			if shard != cl.shard {
				cl.reads[shard] = &store.Get{Key: key(shard)}
			}
		}
	}
	c.claims = append(c.claims, cl)
}

// Ops returns the operations that count the call: none if no cap covers it.
func (c *Charge) Ops() (ops []store.Op) {
	for _, cl := range c.claims {
		ops = append(ops, &cl.add)
		for _, get := range cl.reads {
			ops = append(ops, get)
		}
	}
	return ops
}

// Verdict returns nil if every cap has room for the call.
func (c *Charge) Verdict(context.Context, store.Store) error {
	c.landed = true
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	var full *claim
	for _, cl := range c.claims {
		cl.count.shards[cl.shard] = cl.add.Total
		for shard, get := range cl.reads {
			cl.count.shards[shard], cl.count.readAt = get.Item.Count, c.now
		}
		if cl.count.total() > cl.limit && (full == nil || cl.ends.After(full.ends)) {
			full = cl
		}
	}
	if full == nil {
		return nil
	}
	return refusal.CallCapExceeded.New("the %s cap of %d calls is used up until %s", full.what, full.limit, full.ends.Format(time.RFC3339)).
		After(full.ends.Sub(c.now))
}

// Release takes back the count of a call that never reached its peer.
func (c *Charge) Release(o call.Outcome) (ops []store.Op) {
	if !c.landed || o.Counts() {
		return nil
	}
	for _, cl := range c.claims {
		ops = append(ops, &store.Add{Key: cl.add.Key, Delta: -1, Expires: cl.add.Expires})
	}
	return ops
}
