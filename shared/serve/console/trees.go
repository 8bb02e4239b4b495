package console

import (
	"cmp"
	"strings"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
)

// A spend is how much of one resource a hop and its descendants used.
type spend struct {
	Used, Budget string // empty if not stated
	Unit, Share  string
	Over         bool
}

// spending takes a tree's summary, or one of its branches.
func spending(of any) (spends []spend) {
	var used, budget envelope.Amounts
	switch of := of.(type) {
	case ledger.Summary:
		used = of.Used
	case *ledger.Branch:
		used, budget = of.Used, of.Envelope.Budget.Amounts
	}
	for _, r := range envelope.Resources {
		var s spend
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
