// Package ledger keeps the account of delegated work, by root.
//
// A root has rows, which are only ever added, and a tree. The tree is a log in
// one item that every instance replays alike, so one append both asks for a
// hop's share of the limits and learns the answer.
package ledger

import (
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// The ledger's spaces.
const (
	TreeSpace  store.Space = "tree"
	RowSpace   store.Space = "ledger"
	IndexSpace store.Space = "ledger-index"
)

// A Root names one tree of work.
type Root struct {
	Workspace string `json:"workspace"`
	ID        string `json:"root"`
}

func (r Root) name() string { return r.Workspace + "/" + r.ID }

// Key returns where the root's tree is kept.
func (r Root) Key() store.Key { return TreeSpace.Key(r.name(), "") }

// A Tree is the state of a root.
type Tree struct {
	Owner     string    `json:"owner"`
	First     string    `json:"first"` // the hop that took the root
	Began     time.Time `json:"began"`
	Latest    time.Time `json:"latest"` // of the last entry
	Cancelled bool      `json:"cancelled,omitzero"`
	Nodes     []*Node   `json:"nodes"` // parents first

	top        Node // the root caller's place
	violations map[string]error
}

// Node returns the node with the given ID, or nil.
func (t *Tree) Node(id string) *Node { return find(t.Nodes, func(n *Node) bool { return n.ID == id }) }

// Verdict returns the node of a hop whose admission is in the replayed log, or
// nil, and the limit that the hop passed. Observe mode can give both.
func (t *Tree) Verdict(hop string) (admitted *Node, violation error) {
	return find(t.Nodes, func(n *Node) bool { return n.ID == hop && n.Outcome != Refused }), t.violations[hop]
}

// Stopped reports whether the root, the node or one of its ancestors is cancelled.
func (t *Tree) Stopped(n *Node) bool {
	for ; n != nil; n = n.parent {
		if n.Outcome == Cancelled {
			return true
		}
	}
	return t.Cancelled
}

// Doomed returns the tasks that are still open though their work is cancelled,
// at the given node and beneath it, or in the whole tree for "".
func (t *Tree) Doomed(id string) (doomed []*Node) {
	var visit func(*Node)
	visit = func(n *Node) {
		if n.Outcome.Open() && n.Task != "" && !n.Outside && t.Stopped(n) {
			doomed = append(doomed, n)
		}
		for _, child := range n.children {
			visit(child)
		}
	}
	if n := t.place(id); n != nil {
		visit(n)
	}
	return doomed
}

// Involves reports whether an identity owns the root or was given work under it.
func (t *Tree) Involves(identity string) bool {
	return t.Owner == identity || find(t.Nodes, func(n *Node) bool { return n.Holder == identity && n.Outcome != Refused }) != nil
}

func (t *Tree) place(id string) *Node {
	if id == "" {
		return &t.top
	}
	return t.Node(id)
}

func (t *Tree) attach(n *Node) {
	n.parent = t.place(n.Parent)
	n.parent.children = append(n.parent.children, n)
}

func find(nodes []*Node, match func(*Node) bool) *Node {
	if i := slices.IndexFunc(nodes, match); i >= 0 {
		return nodes[i]
	}
	return nil
}
