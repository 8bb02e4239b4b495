package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// compactAt is how often an account is tidied: by the writer whose entry brings
// its log to a multiple of this length.
const compactAt = 16

// Tidy folds and compacts each account whose log this request filled. A failure is
// left for the next writer that fills it.
func (t *Tree) Tidy(ctx context.Context) {
	for _, h := range t.full {
		_ = t.tidy(ctx, h)
	}
	t.full = nil
}

// tidy folds each line whose work has ended and whose hop has filed the same tally.
// The fold is an entry like any other, so that every replay of the entries after
// it gives the same verdicts, whether or not the compaction lands.
func (t *Tree) tidy(ctx context.Context, h *Hop) error {
	ended, err := t.fetchChildren(ctx, func(l line) bool { return l.Open == 0 }, h)
	if err != nil {
		return err
	}
	fold := entry{kind: foldLines}
	var filings []change
	for _, child := range ended {
		if child.Filed == nil {
			continue
		}
		if *child.Filed != child.tally() || child.outdated() {
			if err := t.copyUp(ctx, child, 0); err != nil {
				return err
			}
		}
		l := h.lineOf(child.key)
		if l == nil || l.Open > 0 || l.tally != child.tally() || l.version/attemptSpan != child.Attempt {
			continue
		}
		if *child.Filed != l.tally { // there was news after it first filed
			filings = append(filings, t.change(child, entry{kind: fileHop, lines: []line{*l}}, time.Now()))
		}
		fold.lines = append(fold.lines, *l)
	}
	if err := t.send(ctx, filings...); err != nil {
		return err
	}
	folding := t.change(h, fold, time.Now())
	if err := t.send(ctx, folding); err != nil {
		return err
	}
	compact, err := store.Fold(folding.Item, func(item store.Item) ([]byte, error) {
		snapshot := Hop{Node: h.Node, key: h.key}
		err := snapshot.replay(item)
		return snapshot.encode(), err
	})
	if err != nil {
		return err
	}
	return t.store.Do(ctx, compact)
}

// Sweep looks for children that have died, in the accounts of a hop and its
// ancestors. It does so for each account once in [defaults.LongestHop], and
// sooner if a child is due to have ended.
func (t *Tree) Sweep(ctx context.Context, id string, now time.Time) error {
	for h := t.hops[KeyOf(id)]; h != nil; h = h.parent {
		if len(h.lines) == 0 || now.Unix() < h.sweepAt {
			continue
		}
		children, err := t.fetchChildren(ctx, func(line) bool { return true }, h)
		if err != nil {
			return err
		}
		next := now.Add(defaults.LongestHop)
		for _, child := range children {
			again, err := t.repair(ctx, child, now)
			if err != nil {
				return err
			}
			if !again.IsZero() && again.Before(next) {
				next = again
			}
		}
		if err := t.send(ctx, t.change(h, entry{kind: swept, detail: detail{Due: next.UTC()}}, now)); err != nil {
			return err
		}
	}
	return nil
}

// repair does what a hop's process would have done had it not died, if it has. It
// returns when the hop is next worth a look, or the zero time.
func (t *Tree) repair(ctx context.Context, h *Hop, now time.Time) (again time.Time, err error) {
	switch l := h.parent.lineOf(h.key); {
	case l == nil:
		return again, nil
	case h.ID == "" && h.Outcome != Refused || l.version/attemptSpan > h.Attempt:
		if l.missed == 0 || now.Unix()-l.missed >= missingFor {
			err = t.send(ctx, t.change(h.parent, entry{kind: missChild, lines: []line{{key: l.key, version: l.version}}}, now))
		}
		return now.Add(time.Duration(missingFor) * time.Second), err
	case h.overdue(now):
		return again, t.lapse(ctx, h, now)
	}
	return h.CallEnds(), t.rollUp(ctx, h, false, false)
}

// lapse closes a hop whose process died. Its row goes first, so that a crash here
// leaves the hop to be found again.
func (t *Tree) lapse(ctx context.Context, h *Hop, now time.Time) error {
	if err := t.recordDeath(ctx, h); err != nil {
		return err
	}
	if err := t.send(ctx, t.change(h, entry{kind: lapseHop, detail: detail{Due: now.UTC()}}, now)); err != nil {
		return err
	}
	return t.rollUp(ctx, h, false, false)
}

// recordDeath adds one row and one audit event, however many readers find the hop.
func (t *Tree) recordDeath(ctx context.Context, h *Hop) error {
	row := h.Row(t.Owner(), h.CallEnds())
	if row.Outcome, row.Task = h.lapsed(), h.Task; row.Outcome == Unknown {
		row.Code = refusal.OutcomeUnknown.Code
		if err := t.store.Do(ctx, t.Index(row, t.Owner(), h.Caller, h.Holder), putName(t.holderKey(h.Holder), h.ID, row.Time)); err != nil {
			return err
		}
	}
	if marks := t.Marks(row); marks != nil {
		if err := t.store.Do(ctx, marks...); err != nil {
			return err
		}
	}
	put, hash := t.add(row, h.ID)
	if err := t.store.Transact(ctx, put, t.Settled(audit.Event{}, row, hash)); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}
