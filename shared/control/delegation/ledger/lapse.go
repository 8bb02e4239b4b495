package ledger

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// overdue returns the hops whose process must have died.
func (t *Tree) overdue(now time.Time) (dead []*Node) {
	for _, n := range t.Nodes {
		if n.Outcome == Running && !n.Due.IsZero() && !now.Before(n.Due) {
			dead = append(dead, n)
		}
	}
	return dead
}

// lapsed returns the outcome of a hop that died. One that was still held never
// left, so its share goes back. Any other may be at work, and keeps its share
// until its peer says what it used.
func (n *Node) lapsed() Outcome {
	if n.Held {
		return Refused
	}
	return Unknown
}

// CloseDead gives a row to each hop of t that died without one, and returns the
// tree as it then is. It makes no round trip unless there is such a hop.
func (l Ledger) CloseDead(ctx context.Context, root Root, t *Tree) (*Tree, error) {
	now := time.Now()
	dead := t.overdue(now)
	if dead == nil {
		return t, nil
	}
	// The rows go first, so that a crash here leaves the hops to be found again.
	var group errgroup.Group
	group.SetLimit(16)
	for _, n := range dead {
		group.Go(func() error { return l.recordDeath(ctx, root, t.Owner, n) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	change := root.Append(Entry{Time: now, Lapse: true})
	if err := l.Store.Do(ctx, change); err != nil {
		return nil, err
	}
	return Replay(change.Item)
}

// recordDeath adds one row and one audit event, however many readers find the hop.
func (l Ledger) recordDeath(ctx context.Context, root Root, owner string, n *Node) error {
	row := n.Row(owner, n.Due)
	if row.Outcome = n.lapsed(); row.Outcome == Unknown {
		row.Code = refusal.OutcomeUnknown.Code
		if err := l.Store.Do(ctx, root.Index(row, owner, n.Caller, n.Holder)); err != nil {
			return err
		}
	}
	put, hash := root.add(row, n.ID)
	if err := l.Store.Transact(ctx, put, root.Settled(audit.Event{}, row, hash)); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}
