package format1

import (
	"slices"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// admit adds the entry's node if every limit allowed it. Earlier is the node
// that the same hop already has, if any.
func (t *Tree) admit(e entry, earlier *Node, size int) {
	n := e.Admit
	if earlier != nil {
		if earlier.Outcome != refused || earlier.Pass == n.Pass || len(earlier.children) > 0 {
			if earlier.Pass = n.Pass; !n.Held && !earlier.Due.IsZero() {
				earlier.Held, earlier.Due = false, n.Due
			}
			return
		}
		isEarlier := func(other *Node) bool { return other == earlier }
		t.Nodes, earlier.parent.children = slices.DeleteFunc(t.Nodes, isEarlier), slices.DeleteFunc(earlier.parent.children, isEarlier)
	}
	n.Outcome, n.Size = running, size
	if !t.bars(n) && (t.fits(n) || e.Observe) {
		t.Nodes = append(t.Nodes, n)
		t.attach(n)
	}
}

func (t *Tree) bars(n *Node) bool {
	size := n.room()
	for _, other := range t.Nodes {
		size += other.room()
	}
	replays := func(other *Node) bool { return n.Token != "" && other.Token == n.Token && other.Outcome != refused }
	return t.parentOf(n) == nil || n.Parent == "" && t.Owner != "" && t.Owner != n.Caller || t.Stopped(n.Parent) ||
		slices.ContainsFunc(t.Nodes, replays) || size > maxBytes ||
		n.Envelope.Budget.MaxFanout == nil || n.Envelope.Budget.MaxRetries == nil
}

func (n *Node) room() int {
	const result, longestTask = 192, 256
	if n.Task == "" && n.open() {
		return n.Size + result + 2*longestTask
	}
	return n.Size + result + 2*(len(n.Task)+len(n.EncryptedTask))
}

// fits applies every rule, even after one has failed, since they also complete
// the node and observe mode admitted it regardless.
func (t *Tree) fits(n *Node) bool {
	parent := t.parentOf(n)
	if n.Parent != "" && !parent.open() {
		return false
	}
	siblings := slices.DeleteFunc(slices.Clone(parent.children), func(s *Node) bool { return s.Outcome == refused })
	replaced := n.replace(siblings)
	free := n.freePlaces(parent, siblings)
	tokens, money := n.reserve(parent, envelope.Tokens, max(free, 1)), n.reserve(parent, envelope.Dollars, max(free, 1))
	return replaced && n.namesItsParent(parent, siblings) && !t.duplicates(n) && free > 0 && tokens && money
}

func (n *Node) namesItsParent(parent *Node, siblings []*Node) bool {
	names := func(s *Node) bool { return s.Envelope.Parent != "" && s.Envelope.Parent != parent.ID }
	task := parent.Task
	if first := find(siblings, names); task == "" && first != nil {
		task = first.Envelope.Parent
	}
	return n.Token != "" || !names(n) || task == "" || n.Envelope.Parent == task
}

func (n *Node) replace(siblings []*Node) bool {
	name := n.Envelope.Replaces
	if name == "" {
		return true
	}
	old := find(siblings, func(s *Node) bool {
		return (s.ID == name || s.Task == name || s.Alias == name) && !slices.ContainsFunc(siblings, func(next *Node) bool {
			return next.Replaces == s.ID
		})
	})
	if old == nil {
		return false
	}
	n.Replaces, n.Retries = old.ID, old.Retries+1
	most := min(*old.Envelope.Budget.MaxRetries, *n.Envelope.Budget.MaxRetries)
	n.Envelope.Budget.MaxRetries = &most
	return !old.open() && n.Retries <= most
}

func (t *Tree) duplicates(n *Node) bool {
	return n.Envelope.Title != "" && n.Replaces == "" && slices.ContainsFunc(t.Nodes, func(other *Node) bool {
		return other.Envelope.Title == n.Envelope.Title && other.Holder == n.Holder &&
			other.Skill == n.Skill && (other.open() || other.Outcome == "completed")
	})
}

func (n *Node) freePlaces(parent *Node, siblings []*Node) (free int64) {
	switch {
	case n.Parent != "":
		free = *parent.Envelope.Budget.MaxFanout
	case len(siblings) == 0 || n.Token != "":
		return 1
	default:
		free = *siblings[0].Envelope.Budget.MaxFanout
	}
	for _, s := range siblings {
		if s.Replaces == "" {
			free--
		}
	}
	if n.Replaces != "" {
		return max(free, 0) + 1
	}
	return free
}

// reserve gave a child that stated no budget half of what was left, or all of it
// in the last place.
func (n *Node) reserve(parent *Node, r envelope.Resource, freePlaces int64) bool {
	budget, limited := parent.Envelope.Budget.Of(r)
	if !limited {
		return true
	}
	left := max(budget-parent.committed(r), 0)
	if asked, stated := n.Envelope.Budget.Of(r); stated {
		return asked <= left
	}
	shares := min(freePlaces, 2)
	n.Envelope.Budget.Set(r, (left+shares-1)/shares)
	return left > 0 || budget == 0
}

func (n *Node) committed(r envelope.Resource) int64 {
	sum, _ := n.Usage.Of(r)
	for _, child := range n.children {
		budget, _ := child.Envelope.Budget.Of(r)
		if child.Outcome == refused || slices.Contains(child.Final, r) && !child.Foreign {
			budget = 0
		}
		sum += max(budget, child.committed(r))
	}
	return sum
}
