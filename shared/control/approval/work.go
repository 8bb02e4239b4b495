package approval

import (
	"cmp"
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/base/visible"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
)

// Work is the larger job that a held call is part of.
type Work struct {
	Root    string          `json:"root_task_id,omitzero"` // of its tree, if it has one
	Path    []ledger.Leg    `json:"path"`                  // from the root caller's call to the held one
	Budgets []ledger.Budget `json:"budgets,omitzero"`      // as they stand now
}

// RootCaller returns who began the work.
func (w Work) RootCaller() string { return w.Path[0].From }

// Work returns the path by which an approval's call came, and the budget that is left.
func (s *Service) Work(ctx context.Context, r *Record) (w Work, err error) {
	if w.Root = r.Place.Root; w.Root != "" {
		w.Path, w.Budgets, err = ledger.Ledger{Store: s.Store}.Path(ctx, ledger.Root{Workspace: r.Workspace, ID: w.Root}, r.Place.Hop)
	}
	if len(w.Path) == 0 { // only its chain knows, which keeps no skills
		holders := append(slices.Clip(r.Holders), r.Hop.Source, r.Hop.Target)
		for i, to := range holders[1:] {
			const unknown = "(another agent)"
			w.Path = append(w.Path, ledger.Leg{From: cmp.Or(holders[i], unknown), To: cmp.Or(to, unknown)})
		}
	}
	w.Path[len(w.Path)-1].Skill = r.Hop.Skill // a later turn can name another than its task's
	for i, leg := range w.Path {
		w.Path[i] = ledger.Leg{From: visible.Text(leg.From), To: visible.Text(leg.To), Skill: visible.Text(leg.Skill)}
	}
	w.Root = visible.Text(w.Root)
	return w, err
}
