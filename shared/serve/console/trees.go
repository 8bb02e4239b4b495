package console

import (
	"cmp"
	"slices"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func trees(v *visit) error {
	in := admin.RootSearch{Paged: v.paged()}
	var found struct {
		Form form
		admin.Page[ledger.Summary]
	}
	found.Form = form{
		{Name: "root", Label: "Root ID contains", into: &in.Root},
		{Name: "status", Label: "Status", Options: worded("Any", in.Status.Values()...), into: &in.Status},
		{Name: "budgeted", Label: "Has a budget", Type: "checkbox", into: &in.Budgeted},
		{Name: "overspent", Label: "Overspent", Type: "checkbox", into: &in.Overspent},
		{Name: "refused", Label: "Has refusals", Type: "checkbox", into: &in.Refused},
	}
	found.Form.submit(v, func() (err error) {
		found.Page, err = run(v, admin.ListRoots, in)
		return err
	})
	v.show("trees", "Delegation", found)
	return nil
}

// A tree is a page of one.
type tree struct{ *ledger.View }

// CanRetry reports whether cancelling the tree again would ask any agent again.
func (t tree) CanRetry() bool {
	return t.Open > len(t.Unstopped) || slices.ContainsFunc(t.Unstopped, func(u ledger.Unstopped) bool { return u.Retry })
}

func showTree(v *visit) error {
	page, err := run(v, admin.ShowTree, admin.TreePage{Workspace: v.Workspace, ID: v.named().ID, From: v.Param("from")})
	if err == nil {
		v.show("tree", "Delegation tree", tree{page})
	}
	return err
}

// A spend is how much of one resource a hop and its descendants used. An amount
// that was not stated is empty.
type spend struct {
	Used, Budget   string
	Own, Delegates string // the two parts of Used
	Share          string
	Over           bool
	Shared         bool // the budget is what the parent had left, and is not reserved
}

func spending(b *ledger.Branch) (spends []spend) {
	for _, r := range envelope.Resources {
		s := spend{Shared: slices.Contains(b.Shared, r)}
		used, reported := b.Used.Of(r)
		if reported {
			s.Used = r.Display(used)
		}
		own, reported := b.Usage.Of(r)
		if reported {
			s.Own = r.Display(own)
		}
		if used > own || s.Used != "" && len(b.Children) > 0 {
			s.Delegates = r.Display(used - own)
		}
		if limit, limited := b.Envelope.Budget.Of(r); limited {
			s.Budget, s.Share, s.Over = r.Display(limit), percent(int(min(used, limit)), int(limit)), used > limit
		}
		if cmp.Or(s.Used, s.Budget) != "" {
			spends = append(spends, s)
		}
	}
	return spends
}

// amounts returns those that are stated.
func amounts(a envelope.Amounts) (stated []string) {
	for _, r := range envelope.Resources {
		if n, ok := a.Of(r); ok {
			stated = append(stated, r.Display(n))
		}
	}
	return stated
}
