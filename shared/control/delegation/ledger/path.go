package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// A Leg is one hop on the way from a root caller to some work.
type Leg struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Skill string `json:"skill,omitzero"`
}

// A Budget is what a hop can spend of one resource, with each amount written for a person.
type Budget struct {
	Stated string `json:"stated,omitzero"` // by the hop; with none, it draws on what is left

	// The tightest budget above the hop, and what is neither spent nor reserved of it.
	Above string `json:"above,omitzero"`
	Left  string `json:"left,omitzero"`
}

// String says it all in a sentence.
func (b Budget) String() string {
	switch {
	case b.Above == "":
		return b.Stated + " for this call"
	case b.Stated == "":
		return b.Left + " left of " + b.Above + ", which this call draws on"
	}
	return b.Stated + " for this call; " + b.Left + " left of " + b.Above + " for other work"
}

// Path returns the hops from the root caller's down to the given one, and that
// one's budgets. It returns nothing if any of those hops is not kept.
func (l Ledger) Path(ctx context.Context, root Root, hop string) (path []Leg, budgets []Budget, err error) {
	t, err := l.Open(ctx, root, KeyOf(hop))
	if err != nil {
		return nil, nil, err
	}
	last := t.hops[KeyOf(hop)]
	for h := last; h != t.top(); h = h.parent {
		if h == nil || h.ID == "" {
			return nil, nil, nil
		}
		path = append(path, Leg{h.Envelope.Delegator, h.Envelope.Delegate, h.Skill})
	}
	slices.Reverse(path)
	for i, r := range envelope.Resources {
		var b Budget
		if stated, ok := last.stated(r); ok {
			b.Stated = r.Display(stated)
		}
		if above, limited := last.parent.available(i); limited {
			b.Above, b.Left = r.Display(above.budget), r.Display(max(above.left, 0))
		}
		if b != (Budget{}) {
			budgets = append(budgets, b)
		}
	}
	return withinOrganisation(path), budgets, nil
}

// withinOrganisation drops the organisation from the names on a path that never leaves it.
func withinOrganisation(path []Leg) []Leg {
	short := slices.Clone(path)
	for i, leg := range path {
		home, _, _ := strings.Cut(path[0].From, "/")
		from, fromHome := strings.CutPrefix(leg.From, home+"/")
		to, toHome := strings.CutPrefix(leg.To, home+"/")
		if !fromHome || !toHome {
			return path
		}
		short[i].From, short[i].To = from, to
	}
	return short
}
