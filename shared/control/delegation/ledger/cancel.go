package ledger

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// Cancel refuses the root's new hops from now on, and returns its open tasks. The
// given writes travel with the cancellation.
func (t *Tree) Cancel(ctx context.Context, with ...store.Op) (toCancel []*Hop, err error) {
	cancel := t.change(t.top(), entry{kind: stopHop}, time.Now())
	if err := t.store.Do(ctx, append(with, cancel.Append)...); err != nil {
		return nil, err
	}
	if err := t.landed([]change{cancel}); err != nil {
		return nil, err
	}
	defer t.Tidy(ctx)
	return t.stop(ctx, t.top())
}

// stop writes a cancellation into the account of each open hop beneath one, and
// returns the open tasks. A hop that is being admitted or answered meanwhile is
// either found here, or finds the cancellation in the account that it appends to.
func (t *Tree) stop(ctx context.Context, from *Hop) (toCancel []*Hop, err error) {
	err = t.walk(ctx, from, anyOpen, func(level []*Hop) error {
		var changes []change
		for _, h := range level {
			if !h.Stop && h.Outcome.Open() {
				changes = append(changes, t.change(h, entry{kind: stopHop}, time.Now()))
			}
		}
		err := t.send(ctx, changes...)
		for _, h := range level {
			if h.Outcome.Open() && h.Task != "" && !h.Outside {
				toCancel = append(toCancel, h)
			}
		}
		return err
	})
	return toCancel, err
}
