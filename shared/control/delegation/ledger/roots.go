package ledger

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// A Stage is how far a root has come.
type Stage string

// The stages.
const (
	StageRunning   Stage = "running"
	StageEnded     Stage = "ended"
	StageStopping  Stage = "stopping" // it is cancelled, and some of its hops are still open
	StageCancelled Stage = "cancelled"
)

// Values implements [field.Enum].
func (Stage) Values() []Stage {
	return []Stage{StageRunning, StageEnded, StageStopping, StageCancelled}
}

// UnmarshalText reads a stage.
func (s *Stage) UnmarshalText(text []byte) error { return field.Choose(s, text) }

// Stage returns how far the root has come.
func (s Summary) Stage() Stage {
	switch {
	case s.Cancelled && s.Open > 0:
		return StageStopping
	case s.Cancelled:
		return StageCancelled
	case s.Open > 0:
		return StageRunning
	}
	return StageEnded
}

// A RootFilter selects the roots that meet all its fields that are set.
type RootFilter struct {
	Root      string `json:"root,omitzero"` // a part of the ID, in any letter case
	Status    Stage  `json:"status,omitzero"`
	Budgeted  bool   `json:"budgeted,omitzero"`
	Overspent bool   `json:"overspent,omitzero"`
	Refused   bool   `json:"refused,omitzero"`
}

func (f RootFilter) matches(s *Summary) bool {
	return (f.Status == "" || f.Status == s.Stage()) && (!f.Budgeted || s.Budget != envelope.Amounts{}) &&
		(!f.Overspent || s.Overspent) && (!f.Refused || s.Refused > 0)
}

// filterRounds is how many pages of roots are read in search of those that match.
const filterRounds = 5

// Roots returns a workspace's roots that match, at most limit of them and a page at a time.
func (l Ledger) Roots(ctx context.Context, workspace string, f RootFilter, cursor string, limit int) (page Page[Summary], err error) {
	limit, rounds := min(limit, defaults.LedgerPage), filterRounds
	reads, text := defaults.LedgerPage+1, strings.ToLower(f.Root)
	switch {
	case f == RootFilter{}:
		reads, rounds = limit+1, 1
	case text != "": // the index alone can pass over a root
		reads = defaults.MaxSearchReads / filterRounds
	}
	for page.Next = cursor; rounds > 0 && len(page.Items) < limit; rounds-- {
		listed, err := l.page(ctx, "roots/"+workspace, Query{Cursor: page.Next}, reads, func(e indexed) bool {
			return strings.Contains(strings.ToLower(e.Root), text)
		})
		if err != nil {
			return page, err
		}
		summaries, err := l.summarizeAll(ctx, workspace, listed.Items)
		if err != nil {
			return page, err
		}
		for i, s := range summaries {
			if len(page.Items) == limit {
				listed.Next = listed.Items[i].Hop
				break
			} else if s != nil && f.matches(s) {
				page.Items = append(page.Items, *s)
			}
		}
		if page.Next = listed.Next; page.Next == "" {
			break
		}
	}
	return page, nil
}

func (l Ledger) summarizeAll(ctx context.Context, workspace string, listed []Work) ([]*Summary, error) {
	summaries := make([]*Summary, len(listed))
	var group errgroup.Group
	group.SetLimit(16)
	for i, work := range listed {
		group.Go(func() (err error) {
			summaries[i], err = l.summarize(ctx, Root{workspace, work.Root}, work.Hop)
			return err
		})
	}
	return summaries, group.Wait()
}

// summarize returns nil unless the hop began the root, since every hop that raced
// to be first is listed. It reads only the open hops that have delegates.
func (l Ledger) summarize(ctx context.Context, root Root, hop string) (*Summary, error) {
	t, err := l.Open(ctx, root, KeyOf(hop))
	if err != nil || t.First() != hop {
		return nil, err
	}
	delegates := func(l line) bool { return l.Open > 0 && l.version%attemptSpan > 0 }
	if err := t.walk(ctx, t.top(), delegates, func([]*Hop) error { return nil }); err != nil {
		return nil, err
	}
	summary, err := t.summary(ctx)
	return &summary, err
}
