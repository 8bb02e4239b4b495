package ledger

import (
	"cmp"
	"slices"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// admit adds the entry's node if every limit allows it. Earlier is the node
// that the same hop already has, if any.
func (t *Tree) admit(e Entry, earlier *Node, size int) {
	n := e.Admit
	if earlier != nil {
		if earlier.Outcome != Refused || earlier.Pass == n.Pass || len(earlier.children) > 0 {
			if earlier.Pass = n.Pass; !n.Held && !earlier.Due.IsZero() { // it is approved, and about to leave
				earlier.Held, earlier.Due = false, n.Due
			}
			return
		}
		isEarlier := func(other *Node) bool { return other == earlier }
		t.Nodes, earlier.parent.children = slices.DeleteFunc(t.Nodes, isEarlier), slices.DeleteFunc(earlier.parent.children, isEarlier)
	}
	n.Outcome, n.Size = Running, size
	if t.violations[n.ID] = t.Bars(n); t.violations[n.ID] != nil {
		return
	}
	if t.violations[n.ID] = t.limit(n); t.violations[n.ID] == nil || e.Observe {
		t.Nodes = append(t.Nodes, n)
		t.attach(n)
	}
}

// Bars says why n can have no place in the tree, whatever its limits.
func (t *Tree) Bars(n *Node) error {
	parent, size := t.place(n.Parent), n.room()
	for _, other := range t.Nodes {
		size += other.room()
	}
	switch {
	case parent == nil:
		return refusal.RootNotFound.New("the chain's tree is no longer kept")
	case n.Parent == "" && t.Owner != "" && t.Owner != n.Caller:
		return refusal.RootNotOwned.New("another caller began a root of that name")
	case t.Stopped(parent):
		return refusal.WorkCancelled.New("the work that this hop belongs to has been cancelled")
	case n.Token != "" && slices.ContainsFunc(t.Nodes, func(other *Node) bool { return other.Token == n.Token && other.ID != n.ID && other.Outcome != Refused }):
		return refusal.EnvelopeReplayed.New("the signed envelope has been used before")
	case size > defaults.MaxTreeBytes:
		return refusal.TreeTooLarge.New("the root has %d hops, and no room for another", len(t.Nodes))
	case n.Envelope.Budget.MaxFanout == nil || n.Envelope.Budget.MaxRetries == nil: // its siblings and children are measured by them
		return refusal.Internal.New("the hop asked for a place without its limits")
	}
	return nil
}

// limit applies the limits that depend on other hops, and completes n's budget.
func (t *Tree) limit(n *Node) error {
	parent := t.place(n.Parent)
	if n.Parent != "" && !parent.Outcome.Open() {
		return refusal.ParentFinished.New("the parent hop is %s", parent.Outcome)
	}
	siblings := slices.DeleteFunc(slices.Clone(parent.children), func(s *Node) bool { return s.Outcome == Refused })
	lineage := cmp.Or(n.replace(siblings), n.singleParent(parent, siblings), t.duplicate(n))
	free, fanout := n.freeSlots(parent, siblings)
	return cmp.Or(lineage, fanout, n.reserve(parent, envelope.Tokens, free), n.reserve(parent, envelope.Dollars, free))
}

// singleParent holds a hop's children to one name for its task, which the
// gateway may not have learnt from the peer yet.
func (n *Node) singleParent(parent *Node, siblings []*Node) error {
	names := func(s *Node) bool { return s.Envelope.Parent != "" && s.Envelope.Parent != parent.ID }
	task := parent.Task
	if first := find(siblings, names); task == "" && first != nil {
		task = first.Envelope.Parent
	}
	if n.Token == "" && names(n) && task != "" && n.Envelope.Parent != task {
		return refusal.ParentMismatch.New("the parent task is %q", task)
	}
	return nil
}

// replace gives n the fan-out slot of its predecessor, for the price of a retry.
func (n *Node) replace(siblings []*Node) error {
	name := n.Envelope.Replaces
	if name == "" {
		return nil
	}
	old := find(siblings, func(s *Node) bool {
		return (s.ID == name || s.names(name)) && !slices.ContainsFunc(siblings, func(next *Node) bool { return next.Replaces == s.ID })
	})
	if old == nil {
		return refusal.PredecessorUnknown.New("replaces names no hop of this parent that is still to be replaced")
	}
	n.Replaces, n.Retries = old.ID, old.Retries+1
	most := min(*old.Envelope.Budget.MaxRetries, *n.Envelope.Budget.MaxRetries)
	n.Envelope.Budget.MaxRetries = &most
	switch {
	case old.Outcome.Open():
		return refusal.PredecessorRunning.New("the hop %s is %s", old.ID, old.Outcome)
	case n.Retries > most:
		return refusal.RetriesExceeded.New("this is replacement %d, and max_retries is %d", n.Retries, most)
	}
	return nil
}

func (t *Tree) duplicate(n *Node) error {
	same := find(t.Nodes, func(other *Node) bool {
		return other.Envelope.Title == n.Envelope.Title && other.Holder == n.Holder && other.Skill == n.Skill &&
			(other.Outcome.Open() || other.Outcome == Completed)
	})
	if n.Envelope.Title == "" || n.Replaces != "" || same == nil {
		return nil
	}
	return refusal.DuplicateWork.New("the hop %s has this title and is %s (task %q, evidence %q)", same.ID, same.Outcome, same.Task, same.Envelope.Evidence)
}

// freeSlots returns how many more delegates the parent may have, n included.
func (n *Node) freeSlots(parent *Node, siblings []*Node) (int64, error) {
	var most int64
	switch {
	case n.Parent != "":
		most = *parent.Envelope.Budget.MaxFanout
	case len(siblings) == 0 || n.Token != "": // a partner's gateway counts its own
		return 1, nil
	default: // the root caller is held to its first envelope
		most = *siblings[0].Envelope.Budget.MaxFanout
	}
	free := most
	for _, s := range siblings {
		if s.Replaces == "" {
			free--
		}
	}
	if n.Replaces != "" {
		return max(free, 0) + 1, nil
	}
	if free < 1 {
		return 1, refusal.FanoutExceeded.New("the parent has %d delegates, and max_fanout is %d", most-free, most)
	}
	return free, nil
}
