// Package memory bounds what the bodies in a process's hands take together. A
// body that does not fit waits for others to be done with.
//
// Bodies of unknown length could each take a part of the pool and then all wait
// for more. So only an eighth of it is given out piecemeal. Past that, a body
// waits until there is room for the most that it can come to, and gives the rest
// back when it has been read. One that has such room never waits again, so every
// wait ends.
package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A Pool is an amount of memory. It is safe for concurrent use.
type Pool struct {
	size int64

	mu        sync.Mutex
	used      int64
	piecemeal int64 // the part of used whose bodies may have to wait for more
	byShare   map[string]int64
	waiting   []*waiter // oldest first
}

type waiter struct {
	claim *Claim
	size  int64
	ready chan struct{}
}

// NewPool returns a pool of size bytes.
func NewPool(size int64) *Pool { return &Pool{size: size, byShare: map[string]int64{}} }

// A Claim is one call's part of a pool. It covers one body at a time: to begin
// another gives up the last. A nil Claim is no limit.
type Claim struct {
	pool  *Pool
	share string

	size  int64
	state state
}

type state int

const (
	settled   state = iota // no body is being read
	piecemeal              // there is room for what has come so far
	assured                // there is room for the whole body
	closed
)

// Claim returns an empty claim. The claims of one share together take at most three
// quarters of the pool.
func (p *Pool) Claim(share string) *Claim { return &Claim{pool: p, share: share} }

// Grow waits until the body that is being read can take size bytes, or ctx ends.
// The body will take no more than most.
func (c *Claim) Grow(ctx context.Context, size, most int64) error {
	if c == nil || size <= defaults.UnweighedBytes {
		return nil
	}
	w := c.ask(size, most)
	if w == nil {
		return nil
	}
	select {
	case <-w.ready:
		return nil
	case <-ctx.Done():
		c.pool.change(func() {
			c.pool.waiting = slices.DeleteFunc(c.pool.waiting, func(other *waiter) bool { return other == w })
		})
		return context.Cause(ctx)
	}
}

// ask returns nil if the claim has the room, and otherwise its place in the queue.
func (c *Claim) ask(size, most int64) (w *waiter) {
	p := c.pool
	p.change(func() {
		if c.state == settled {
			c.set(0, settled)
		}
		switch {
		case c.state == assured, c.state == closed, size <= c.size:
		case size < most && p.piecemeal+size-c.size <= p.size/8 && c.fitsShare(size) && c.fitsPool(size):
			c.set(size, piecemeal)
		default:
			// A body too large ever to fit is weighed as the largest that is sure to.
			w = &waiter{c, min(most, p.size/2), make(chan struct{})}
			p.waiting = append(p.waiting, w)
		}
	})
	return w
}

// Settle says that the body has been read, and takes size bytes.
func (c *Claim) Settle(size int64) {
	if c != nil {
		c.pool.change(func() { c.set(min(size, c.size), settled) })
	}
}

// Release gives up a body that has been read and passed on. It does nothing if the
// next one has begun.
func (c *Claim) Release() {
	if c != nil {
		c.pool.change(func() {
			if c.state == settled {
				c.set(0, settled)
			}
		})
	}
}

// Close gives up the claim for good.
func (c *Claim) Close() { c.pool.change(func() { c.set(0, closed) }) }

func (c *Claim) set(size int64, to state) {
	p := c.pool
	if c.state == closed {
		return
	}
	if c.state == piecemeal {
		p.piecemeal -= c.size
	}
	if to == piecemeal {
		p.piecemeal += size
	}
	if more := size - c.size; more != 0 {
		p.used += more
		p.byShare[c.share] += more
	}
	tuneCollector(c.size, size)
	c.size, c.state = size, to
}

// isSmall reports whether a body may pass the queue, and use a margin above the
// limits, so that everyday calls do not wait behind slow readers of large replies.
func (p *Pool) isSmall(size int64) bool { return size <= p.size/128 }

func (p *Pool) margin(size int64) int64 {
	if p.isSmall(size) {
		return p.size / 8
	}
	return 0
}

func (c *Claim) fitsShare(size int64) bool {
	return c.pool.byShare[c.share]+size-c.size <= c.pool.size/4*3+c.pool.margin(size)
}

func (c *Claim) fitsPool(size int64) bool {
	return c.pool.used+size-c.size <= c.pool.size+c.pool.margin(size)
}

// change edits the pool, and then gives room to the waiters that now fit. Large
// bodies are served in order, but a waiter whose share is full holds up only
// the later waiters of that share.
func (p *Pool) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, queued := p.used, len(p.waiting)
	if edit(); p.used >= before && len(p.waiting) == queued {
		return
	}
	poolFull, shareFull := false, map[string]bool{}
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		switch c := w.claim; {
		case !p.isSmall(w.size) && (poolFull || shareFull[c.share]):
		case !c.fitsShare(w.size):
			shareFull[c.share] = true
		case !c.fitsPool(w.size):
			poolFull = true
		default:
			c.set(w.size, assured)
			close(w.ready)
			return true
		}
		return false
	})
}
