package quota

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A per-minute cap can be reached at full speed every minute, so its last calls
// cannot all go to one item. The cap is divided instead: each shard admits exactly
// its share, and a call that finds its shard full looks for another.
const (
	// largestShare is half of what an item takes in a second on AWS, so a shard is not hot
	// even if a minute's calls all come at once.
	largestShare = 500
	// rateShards bounds the search for room. Caps that would need more shards get
	// larger shares, and a deployment's highest rate is still only 500 a second each.
	rateShards = 16
	// fullMemory is how long a process refuses calls by itself once it has found no
	// room. It then looks again, since a call that failed gives its place back.
	fullMemory = time.Second
)

func (cl *claim) shardCount() int { return int(min((cl.limit-1)/largestShare+1, rateShards)) }

// share returns how many calls a shard admits. The shares add up to the cap.
func (cl *claim) share(shard int) int64 {
	n := int64(cl.shardCount())
	if int64(shard) < cl.limit%n {
		return cl.limit/n + 1
	}
	return cl.limit / n
}

func (cl *claim) hasShare() bool { return cl.added.Total <= cl.share(cl.shard) }

// withRoom returns the shards that are not known to be full. It needs the meter's lock.
func (cl *claim) withRoom() (open []int) {
	for shard := range cl.shardCount() {
		if cl.count.shards[shard] < cl.share(shard) {
			open = append(open, shard)
		}
	}
	return open
}

func (c *Charge) claimShare(p period, limit int64) {
	cl := &claim{period: p, limit: limit, count: c.meter.countOf(p)}
	switch open := cl.withRoom(); {
	case len(open) > 0:
		cl.shard = open[rand.N(len(open))]
	case cl.count.readWithin(fullMemory, c.now):
		// A flood of refused calls must neither make an item hot nor hold places
		// under the caps that its caller shares with others.
		c.full = cl
	default:
		cl.shard = rand.N(cl.shardCount())
	}
	cl.added = p.add(cl.shard, 1)
	c.claims = append(c.claims, cl)
}

// findShare reports whether the call has a place. It makes round trips of its own
// only if its shard was full and there are others.
func (c *Charge) findShare(ctx context.Context, s store.Store, cl *claim) (bool, error) {
	c.noteShare(cl)
	if cl.hasShare() {
		return true, nil
	}
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	reads := cl.readShards(cl.shardCount(), cl.shard)
	if len(reads) > 0 {
		if err := s.Do(ctx, appendReads(nil, reads)...); err != nil {
			return false, err
		}
	}
	c.meter.mu.Lock()
	for shard, get := range reads {
		cl.count.shards[shard] = min(get.Item.Count, cl.share(shard))
	}
	cl.count.readAt = c.now.Round(0)
	open := slices.DeleteFunc(cl.withRoom(), func(shard int) bool { return shard == cl.shard })
	c.meter.mu.Unlock()

	for _, i := range rand.Perm(len(open)) {
		added := cl.add(open[i], 1)
		if err := s.Do(ctx, added); err != nil {
			return false, err
		}
		cl.shard, cl.added, c.landed = open[i], added, append(c.landed, added)
		if c.noteShare(cl); cl.hasShare() {
			return true, nil
		}
	}
	return false, nil
}

// noteShare remembers how full the claim's shard is. What is over the share will be taken back.
func (c *Charge) noteShare(cl *claim) {
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	cl.count.shards[cl.shard] = min(cl.added.Total, cl.share(cl.shard))
}
