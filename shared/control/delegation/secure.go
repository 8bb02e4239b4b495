package delegation

import (
	"context"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
)

// Secure returns nil if a hop that has been held may still be dispatched. It
// marks the hop's share as in use, or asks for a share if the hop has none.
// Instead names an earlier try of the same call, which will now never be sent;
// its share is given back first. Secure makes round trips only for a hop in a
// tree.
func (s *Step) Secure(ctx context.Context, instead string) error {
	if s.Node == nil {
		return nil
	}
	if !s.Checked {
		return refusal.Internal.New("the hop was never held to its limits")
	}
	if err := s.reread(ctx, ledger.KeyOf(instead)); err != nil {
		return err
	}
	if s.tree.Stopped(s.Node.ID) || s.tree.Stopped(s.Node.Parent) {
		return refusal.WorkCancelled.New("the work was cancelled while the hop was held")
	}
	now := time.Now()
	if err := s.judge(s.checkTime(now)); err != nil || s.continues() {
		return err
	}
	if old := s.tree.Hop(instead); old != nil && instead != s.Hop && old.Outcome == ledger.Running {
		if err := s.release(ctx, instead, now); err != nil {
			return err
		}
	}
	s.Node.Held, s.Node.Due = false, now.Add(defaults.LongestHop).UTC()
	kept, err := s.tree.Secure(ctx, s.Hop, s.Node.Due)
	if kept || err != nil {
		return err
	}
	if err := s.admitNow(ctx, now); err != nil || s.Node == nil {
		return err
	}
	if kept, err = s.tree.Secure(ctx, s.Hop, s.Node.Due); err == nil && !kept {
		return refusal.StoreUnavailable.New("the hop lost its place in its tree as it was given it")
	}
	return err
}

func (s *Step) release(ctx context.Context, hop string, now time.Time) error {
	news := s.tree.Release(hop, now)
	if err := s.guard.Ledger.Store.Do(ctx, news.Ops()...); err != nil {
		return err
	}
	_, err := news.Finish(ctx)
	return err
}

// admitNow asks for the hop's share in round trips of its own.
func (s *Step) admitNow(ctx context.Context, now time.Time) (err error) {
	if s.Node.Parent != "" && s.tree.Hop(s.Node.Parent) == nil {
		return s.leaveTree(errTreeGone())
	}
	if s.admission, err = s.tree.Admit(ctx, s.Node, s.Mode == Observe, now); err != nil {
		return err
	}
	if ops := s.Ops(); len(ops) > 0 {
		if err := s.guard.Ledger.Store.Do(ctx, ops...); err != nil {
			return err
		}
	}
	return s.Verdict(ctx, s.guard.Ledger.Store)
}

// reread reads the hop, its ancestors and any others afresh.
func (s *Step) reread(ctx context.Context, others ...ledger.Key) error {
	tree, err := s.guard.Ledger.Open(ctx, s.root(), slices.Concat(s.lineage(), others, []ledger.Key{ledger.KeyOf(s.Node.ID)})...)
	if err == nil {
		s.tree, s.loaded, s.resumed = tree, true, false
	}
	return err
}
