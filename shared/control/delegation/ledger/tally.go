package ledger

import (
	"slices"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// amounts has a figure for each of [envelope.Resources].
type amounts [len(envelope.Resources)]int64

// A tally is what a hop and its descendants count for in its parent's account,
// or a sum of such.
type tally struct {
	Places  int64 `json:"places,omitzero"`  // of the parent's fan-out
	Running int64 `json:"running,omitzero"` // of the parent's own children
	Hops    int64 `json:"hops,omitzero"`    // admitted, at any depth
	Open    int64 `json:"open,omitzero"`    // of those

	Charge  amounts `json:"charge,omitzero"`  // spent or reserved
	Sharing amounts `json:"sharing,omitzero"` // children with open work that draws on the parent's budget unreserved
	Used    amounts `json:"used,omitzero"`
	Reports amounts `json:"reports,omitzero"` // how many hops have said what they used
}

// numbers lists the figures, in the order that they are stored.
func (t *tally) numbers() []*int64 {
	return []*int64{
		&t.Places, &t.Running, &t.Hops, &t.Open, &t.Charge[0], &t.Charge[1], &t.Sharing[0], &t.Sharing[1],
		&t.Used[0], &t.Reports[0], &t.Used[1], &t.Reports[1],
	}
}

// largestSum is far past any budget. A sum that reaches it stays there, so that
// absurd reports cannot overflow into credit.
const largestSum = 1 << 61

// add adds another tally, or with a sign of -1 takes it away.
func (t *tally) add(other tally, sign int64) {
	theirs := other.numbers()
	for i, n := range t.numbers() {
		if *n < largestSum {
			*n = min(*n+sign**theirs[i], largestSum)
		}
	}
}

func (t tally) used() (used envelope.Amounts) {
	for i, r := range envelope.Resources {
		if t.Reports[i] > 0 {
			used.Set(r, t.Used[i])
		}
	}
	return used
}

// children returns the sum of all the hop's children, folded or not.
func (h *Hop) children() tally {
	sum := h.folded
	for _, l := range h.lines {
		sum.add(l.tally, 1)
	}
	return sum
}

func (h *Hop) tally() tally { return h.tallyWith(h.children()) }

// tallyWith returns the hop's tally, given the sum of its children.
func (h *Hop) tallyWith(children tally) tally {
	var own tally
	if h.Outcome != Refused {
		if own.Hops = 1; h.Replaces == "" {
			own.Places = 1
		}
	}
	if h.Outcome.Open() {
		own.Running, own.Open = 1, 1
	}
	for i, r := range envelope.Resources {
		if used, reported := h.Usage.Of(r); reported {
			own.Charge[i], own.Used[i], own.Reports[i] = used, used, 1
		}
		if slices.Contains(h.Shared, r) && (h.Outcome.Open() || children.Sharing[i] > 0) {
			own.Sharing[i] = 1
		}
	}
	children.Places, children.Running, children.Sharing = 0, 0, amounts{} // these count only direct children
	own.add(children, 1)
	for i, r := range envelope.Resources {
		if budget, _ := h.stated(r); h.reserves(r) {
			own.Charge[i] = max(own.Charge[i], budget)
		}
	}
	return own
}

// reserves reports whether the hop's whole budget is set aside in its parent's.
// The unused part is freed only by a final report of usage. A report from
// another organisation does not free it, since the gateway cannot see that
// one's delegates. It also stays reserved while descendants that share it are
// open, since they were told that they may spend it.
func (h *Hop) reserves(r envelope.Resource) bool {
	if _, stated := h.stated(r); !stated || h.Outcome == Refused {
		return false
	}
	return h.Foreign || !slices.Contains(h.Final, r) || h.children().Sharing[slices.Index(envelope.Resources[:], r)] > 0
}

var exhausted = [...]*refusal.Kind{refusal.TokensExceeded, refusal.MoneyExceeded}

// A balance is what is left of a budget. Left is negative after an overspend.
type balance struct{ budget, left int64 }

// balance returns the state of the hop's stated budget for the resource at index i.
func (h *Hop) balance(i int) (b balance, stated bool) {
	r := envelope.Resources[i]
	budget, stated := h.stated(r)
	if !stated {
		return b, false
	}
	used, _ := h.Usage.Of(r)
	return balance{budget, budget - used - h.children().Charge[i]}, true
}

// available returns the tightest budget that a new child of the hop draws on:
// the hop's own, and its ancestors' up to the first that is reserved.
func (h *Hop) available(i int) (tightest balance, limited bool) {
	for ; h != nil; h = h.parent {
		if b, stated := h.balance(i); stated && (!limited || b.left < tightest.left) {
			tightest, limited = b, true
		}
		if h.reserves(envelope.Resources[i]) {
			break
		}
	}
	return tightest, limited
}

// allow says why a child cannot reserve an amount, or share what is left, if it cannot.
func (b balance) allow(i int, asked int64, shares bool) error {
	switch r := envelope.Resources[i]; {
	case asked > max(b.left, 0):
		return exhausted[i].New("the hop asks for %s, and the parent has %s left", r.Format(asked), r.Format(max(b.left, 0)))
	case shares && (b.left < 0 || b.left == 0 && b.budget > 0):
		return exhausted[i].New("all of the budget of %s is spent or reserved", r.Format(b.budget))
	}
	return nil
}

// allowFanout says why a parent can have no further child, if it cannot. A stated
// limit counts every child, and the default only those that are open.
func allowFanout(stated *int64, children, child tally) error {
	switch {
	case stated == nil && children.Running >= defaults.OpenChildren:
		return refusal.FanoutExceeded.New("the parent has %d delegates at work, which is the most without a max_fanout", children.Running)
	case stated != nil && child.Places > 0 && children.Places >= *stated:
		return refusal.FanoutExceeded.New("the parent has %d delegates, and max_fanout is %d", children.Places, *stated)
	}
	return nil
}
