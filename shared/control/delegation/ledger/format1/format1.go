// Package format1 reads a tree as the first release stored it: one item, with a
// snapshot and a log. Whether a hop in that log was admitted, and with what
// budget, follows from that release's rules, so they are kept here unchanged.
package format1

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

const (
	running   = "running"
	refused   = "refused"
	retention = 90 * 24 * time.Hour
	maxBytes  = 256 << 10
)

// A Tree is the state of a root.
type Tree struct {
	Owner     string    `json:"owner"`
	First     string    `json:"first"`
	Began     time.Time `json:"began"`
	Latest    time.Time `json:"latest"`
	Cancelled bool      `json:"cancelled"`
	Nodes     []*Node   `json:"nodes"` // parents first

	top Node
}

// A Node is a hop that was admitted.
type Node struct {
	ID        string              `json:"id"`
	Pass      uint32              `json:"pass"`
	Parent    string              `json:"parent"`
	Caller    string              `json:"caller"`
	Holder    string              `json:"holder"`
	Skill     string              `json:"skill"`
	Protocol  string              `json:"protocol"`
	RequestID string              `json:"request_id"`
	Envelope  envelope.Envelope   `json:"envelope"`
	Began     time.Time           `json:"began"`
	Ends      time.Time           `json:"ends"`
	Token     string              `json:"token"`
	Foreign   bool                `json:"abroad"`
	Outside   bool                `json:"outside"`
	Due       time.Time           `json:"due"`
	Held      bool                `json:"held"`
	Final     []envelope.Resource `json:"final"`
	Retries   int64               `json:"retries"`
	Replaces  string              `json:"replaces"`
	Size      int                 `json:"size"`
	Result

	parent   *Node
	children []*Node
}

// A Result is what became of a node.
type Result struct {
	Outcome       string           `json:"outcome"`
	Task          string           `json:"task"`
	EncryptedTask []byte           `json:"sealed_task"`
	Alias         string           `json:"alias"`
	Usage         envelope.Amounts `json:"usage"`
	Hashed        bool             `json:"hashed"`
}

func (r Result) open() bool { return r.Outcome == running || r.Outcome == "unknown" }

type entry struct {
	Time    time.Time `json:"time"`
	Hop     string    `json:"hop"`
	Owner   string    `json:"owner"`
	Admit   *Node     `json:"admit"`
	Instead string    `json:"instead"`
	Observe bool      `json:"observe"`
	Release uint32    `json:"release"`
	Settle  *Result   `json:"settle"`
	Ongoing bool      `json:"ongoing"`
	Lapse   bool      `json:"lapse"`
	Cancel  bool      `json:"cancel"`
}

// Replay returns the tree that a snapshot and its log hold.
func Replay(snapshot []byte, log [][]byte) (*Tree, error) {
	t := new(Tree)
	if len(snapshot) > 0 {
		if err := json.Unmarshal(snapshot, t); err != nil {
			return nil, fmt.Errorf("reading a tree of format 1: %w", err)
		}
	}
	for _, n := range t.Nodes {
		t.attach(n)
	}
	for _, text := range log {
		var e entry
		if err := json.Unmarshal(text, &e); err != nil {
			return nil, fmt.Errorf("reading the log of a tree of format 1: %w", err)
		}
		t.apply(e, len(text))
	}
	return t, nil
}

// Stopped reports whether the root, the hop or one of its ancestors is cancelled.
func (t *Tree) Stopped(hop string) bool {
	for n := t.node(hop); n != nil; n = n.parent {
		if n.Outcome == "cancelled" {
			return true
		}
	}
	return t.Cancelled
}

func (t *Tree) node(id string) *Node { return find(t.Nodes, func(n *Node) bool { return n.ID == id }) }

func (t *Tree) parentOf(n *Node) *Node {
	if n.Parent == "" {
		return &t.top
	}
	return t.node(n.Parent)
}

func (t *Tree) attach(n *Node) {
	n.parent = t.parentOf(n)
	n.parent.children = append(n.parent.children, n)
}

func find(nodes []*Node, match func(*Node) bool) *Node {
	if i := slices.IndexFunc(nodes, match); i >= 0 {
		return nodes[i]
	}
	return nil
}

func (t *Tree) apply(e entry, size int) {
	if t.Owner != "" && e.Time.Sub(t.Latest) >= retention {
		*t = Tree{}
	}
	if t.Latest = e.Time; t.Owner == "" {
		t.Owner, t.First, t.Began = e.Owner, e.Hop, e.Time
	}
	switch n := t.node(e.Hop); {
	case e.Cancel:
		t.Cancelled = true
	case e.Lapse:
		for _, n := range t.Nodes {
			n.lapse(e.Time)
		}
	case e.Admit != nil:
		if old := t.node(e.Instead); old != nil && old != n && old.Outcome == running {
			old.Outcome = refused
		}
		t.admit(e, n, size)
	case n == nil || n.Outcome == refused:
	case e.Settle != nil:
		if n.settle(*e.Settle); !e.Ongoing {
			n.Due = time.Time{}
		}
	case e.Release == n.Pass && n.open():
		n.Outcome = refused
	}
}

func (n *Node) lapse(now time.Time) {
	if n.Outcome != running || n.Due.IsZero() || now.Before(n.Due) {
		return
	}
	if n.Outcome, n.Due = "unknown", (time.Time{}); n.Held {
		n.Outcome = refused
	}
}

func (n *Node) settle(result Result) {
	if n.open() {
		if n.Outcome = result.Outcome; n.Task == "" {
			n.Task, n.EncryptedTask = result.Task, result.EncryptedTask
		}
	}
	n.Alias, n.Hashed = cmp.Or(n.Alias, result.Alias), n.Hashed || result.Hashed
	for _, r := range envelope.Resources {
		if used, reported := result.Usage.Of(r); reported {
			before, _ := n.Usage.Of(r)
			n.Usage.Set(r, max(before, used))
			if !result.open() && !slices.Contains(n.Final, r) {
				n.Final = append(n.Final, r)
			}
		}
	}
}
