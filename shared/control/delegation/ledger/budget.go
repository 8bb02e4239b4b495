package ledger

import (
	"slices"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

var exhausted = map[envelope.Resource]*refusal.Kind{envelope.Tokens: refusal.TokensExceeded, envelope.Dollars: refusal.MoneyExceeded}

// reserve takes n's budget from its parent's. If n states none it gets half of
// what is left, so that there is some for its siblings, or all if it is the last.
func (n *Node) reserve(parent *Node, r envelope.Resource, freeSlots int64) error {
	budget, limited := parent.Envelope.Budget.Of(r)
	if !limited {
		return nil
	}
	left := max(budget-parent.committed(r), 0)
	asked, stated := n.Envelope.Budget.Of(r)
	if !stated {
		shares := min(freeSlots, 2)
		asked = (left + shares - 1) / shares
		n.Envelope.Budget.Set(r, asked)
	}
	switch {
	case asked > left:
		return exhausted[r].New("the hop asks for %s, and the parent has %s left", r.Format(asked), r.Format(left))
	case !stated && left == 0 && budget > 0:
		return exhausted[r].New("all of the parent's %s is spent or reserved", r.Format(budget))
	}
	return nil
}

// committed returns what the node has spent, and what its children have spent
// or may yet spend.
func (n *Node) committed(r envelope.Resource) int64 {
	sum, _ := n.Usage.Of(r)
	for _, child := range n.children {
		sum += child.charge(r)
	}
	return sum
}

// charge returns what the node costs its parent. Only a final report frees the
// rest of a reservation, and none from abroad, where its delegates are unseen.
func (n *Node) charge(r envelope.Resource) int64 {
	budget, _ := n.Envelope.Budget.Of(r)
	if n.Outcome == Refused || slices.Contains(n.Final, r) && !n.Abroad {
		return n.committed(r)
	}
	return max(budget, n.committed(r))
}

// used returns what the node and its descendants have reported.
func (n *Node) used() (sum envelope.Amounts) {
	add := func(a envelope.Amounts) {
		for _, r := range envelope.Resources {
			if amount, ok := a.Of(r); ok {
				before, _ := sum.Of(r)
				sum.Set(r, before+amount)
			}
		}
	}
	add(n.Usage)
	for _, child := range n.children {
		add(child.used())
	}
	return sum
}
