package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A load is hops that each take an instance for one second.
type load struct {
	instances, workspaces int
	window                int // the seconds that a shard of the stream gathers for
	sweepEvery            int // seconds
	inSession             bool
}

func busyLoad(workspaces int, inSession bool) load {
	return load{100, workspaces, int(defaults.SealingWindow / time.Second), 60, inSession}
}

// A measurement is the bill for a minute of a load, and that for one more sweep.
type measurement struct {
	load
	hops, idleSweep bill
}

func (m measurement) perHop(amount float64) float64 { return amount / m.hops.send.invocations }

func (l load) measure(ctx context.Context, agent string) (m measurement, err error) {
	m.load = l
	dir, err := os.MkdirTemp("", "hopgate-cost-")
	if err != nil {
		return m, err
	}
	defer os.RemoveAll(dir)
	d, err := newDeployment(ctx, dir, agent, l)
	if err != nil {
		return m, err
	}
	defer func() { err = cmp.Or(err, d.close()) }()

	// The minute runs from one sweep to another, so it starts as it ends.
	const warmUp, minute = 10, 60
	if err := l.run(ctx, d, minute-warmUp, minute); err != nil {
		return m, err
	}
	d.takeBill()
	if err := l.run(ctx, d, minute, 2*minute); err != nil {
		return m, err
	}
	m.hops = d.takeBill()
	err = d.sweep(ctx)
	m.idleSweep = d.takeBill()
	return m, err
}

// run makes the hops of some seconds. Under a busy load the sealers run while hops
// are at their peers, so that some meet an intent without its outcome, as they would.
func (l load) run(ctx context.Context, d *deployment, from, until int) (err error) {
	for second := from; second < until && err == nil; second++ {
		var hops errgroup.Group
		hops.Go(func() error { return d.hop(ctx, second, l.inSession) })
		if l.instances > 1 {
			time.Sleep(peerTime / 2)
		} else {
			_ = hops.Wait() // its error is kept for the next
		}
		err = errors.Join(l.seal(ctx, d, second), hops.Wait())
	}
	return err
}

// seal runs the sealers that are due in a second. The shards' windows end at different moments.
func (l load) seal(ctx context.Context, d *deployment, second int) error {
	for shard := range streamShards {
		if (second+shard*l.window/streamShards)%l.window == 0 {
			if err := d.deliver(ctx, shard); err != nil {
				return err
			}
		}
	}
	if (second+1)%l.sweepEvery == 0 {
		return d.sweep(ctx)
	}
	return nil
}
