package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func showTree(v *visit) error {
	page, err := run(v, admin.ShowTree, admin.TreePage{Workspace: v.Workspace, ID: v.named().ID, From: v.Param("from")})
	if err == nil {
		v.show("tree", "Delegation tree", page)
	}
	return err
}

// A spend is how much of one resource a hop and its descendants used.
type spend struct {
	Used, Budget string // empty if not stated
	Unit, Share  string
	Over         bool
	Shared       bool // the budget is what the parent had left, and is not reserved
}

// spending takes a tree's summary, or one of its branches.
func spending(of any) (spends []spend) {
	var used, budget envelope.Amounts
	var shared []envelope.Resource
	switch of := of.(type) {
	case ledger.Summary:
		used = of.Used
	case *ledger.Branch:
		used, budget, shared = of.Used, of.Envelope.Budget.Amounts, of.Shared
	}
	for _, r := range envelope.Resources {
		s := spend{Shared: slices.Contains(shared, r)}
		if r == envelope.Tokens {
			s.Unit = " tokens"
		}
		n, reported := used.Of(r)
		if reported {
			s.Used = amount(r, n)
		}
		if limit, limited := budget.Of(r); limited {
			s.Budget, s.Share, s.Over = amount(r, limit), percent(int(min(n, limit)), int(limit)), n > limit
		}
		if cmp.Or(s.Used, s.Budget) != "" {
			spends = append(spends, s)
		}
	}
	return spends
}

func amount(r envelope.Resource, n int64) string {
	if r == envelope.Tokens {
		return count(n)
	}
	dollars := r.Format(n)
	if _, fraction, _ := strings.Cut(dollars, "."); len(fraction) == 1 {
		dollars += "0"
	}
	return dollars
}
