package quota

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// spendMemory is how long a process goes by what it has read of a month's spend.
// An item serves 3,000 reads a second on AWS, which is enough for 15,000 processes.
const spendMemory = 5 * time.Second

// An Allowance is one call's [call.Reservation] under the caps on spend that cover
// it. It only reads: what a call will cost is not known until its peer reports.
type Allowance struct {
	meter  *Meter
	now    time.Time
	claims []*claim
}

// Allow begins to ask whether any money is left. The caller sends Ops, then asks for the Verdict.
func (m *Meter) Allow(now time.Time, holders ...Holder) *Allowance {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := &Allowance{meter: m, now: now}
	for _, h := range holders {
		if !h.caps.OnSpend() {
			continue
		}
		p := h.month("monthly-usd", now)
		cl := &claim{period: p, limit: int64(*h.caps.MonthlyUSD), count: m.countOf(p)}
		if cl.count.total() < cl.limit && !cl.count.readWithin(spendMemory, now) { // spend never falls
			cl.reads = p.readShards(shards, -1)
		}
		a.claims = append(a.claims, cl)
	}
	return a
}

// Ops returns the reads of the counts that this process has not seen lately.
func (a *Allowance) Ops() (ops []store.Op) {
	for _, cl := range a.claims {
		ops = appendReads(ops, cl.reads)
	}
	return ops
}

// Verdict returns nil if every cap has money left.
func (a *Allowance) Verdict(context.Context, store.Store) (refused error) {
	a.meter.mu.Lock()
	defer a.meter.mu.Unlock()
	for _, cl := range a.claims {
		for shard, get := range cl.reads {
			cl.count.shards[shard], cl.count.readAt = max(cl.count.shards[shard], get.Item.Count), a.now.Round(0)
		}
		if refused == nil && cl.count.total() >= cl.limit {
			refused = cl.refuse(refusal.SpendCapExceeded, money.USD(cl.limit).Price(), a.now)
		}
	}
	return refused
}

// Release has nothing to give back.
func (*Allowance) Release(call.Outcome) []store.Op { return nil }

// A Bill gathers money to add to holders' spend. The zero Bill has none.
type Bill struct{ claims []*claim }

// Add charges a holder. The caller leaves out those with no cap on their spend.
func (b *Bill) Add(h Holder, amount money.USD, now time.Time) {
	if amount == 0 {
		return
	}
	for _, cl := range b.claims {
		if cl.name == h.name { // one round trip cannot write an item twice
			cl.added.Delta = money.Sum(cl.added.Delta, int64(amount))
			return
		}
	}
	cl := &claim{period: h.month("monthly-usd", now), shard: rand.N(shards)}
	cl.added = cl.add(cl.shard, int64(amount))
	b.claims = append(b.claims, cl)
}

// Ops returns the writes. They must not be sent again after a failure, since
// they may have landed.
func (b *Bill) Ops() (ops []store.Op) {
	for _, cl := range b.claims {
		ops = append(ops, cl.added)
	}
	return ops
}

// Paid follows a bill's Ops, so that this process's next call is judged by them.
func (m *Meter) Paid(b Bill) {
	for _, cl := range b.claims {
		m.mu.Lock()
		known := &m.countOf(cl.period).shards[cl.shard]
		*known = max(*known, cl.added.Total)
		m.mu.Unlock()
	}
}
