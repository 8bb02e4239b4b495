package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

const compactAt = 8 // log entries

// An Entry is one change to a tree. Applying it twice changes nothing more.
type Entry struct {
	Time  time.Time `json:"time"`
	Hop   string    `json:"hop,omitzero"`
	Owner string    `json:"owner,omitzero"` // takes the root, if nobody has

	Admit   *Node   `json:"admit,omitzero"`
	Instead string  `json:"instead,omitzero"` // a hop that was never dispatched, and gives its share back first
	Observe bool    `json:"observe,omitzero"` // admit it even past a limit
	Release uint32  `json:"release,omitzero"` // the pass that gives the hop's share back
	Settle  *Result `json:"settle,omitzero"`
	Ongoing bool    `json:"ongoing,omitzero"` // the result comes from a call that is still open, and has no row
	Lapse   bool    `json:"lapse,omitzero"`   // give up the hops that are overdue
	Cancel  bool    `json:"cancel,omitzero"`
}

// Append returns the write that adds an entry to the root's tree.
func (r Root) Append(e Entry) *store.Append {
	entry, _ := json.Marshal(e) // plain data
	return &store.Append{Key: r.Key(), Entry: entry, Expires: e.Time.Add(defaults.LedgerRetention)}
}

// Replay returns the tree that an item holds.
func Replay(item store.Item) (*Tree, error) {
	t := &Tree{violations: map[string]error{}}
	if len(item.Value) > 0 {
		if err := json.Unmarshal(item.Value, t); err != nil {
			return nil, fmt.Errorf("reading a tree: %w", err)
		}
	}
	for _, n := range t.Nodes {
		t.attach(n)
	}
	for _, text := range item.Log {
		var e Entry
		if err := json.Unmarshal(text, &e); err != nil {
			return nil, fmt.Errorf("reading a tree's log: %w", err)
		}
		t.apply(e, len(text))
	}
	return t, nil
}

// Tidy returns the write, if one is due, that folds an item's log into its
// tree. It shares its key with appends, so it travels without them.
func Tidy(item store.Item) []store.Op {
	if len(item.Log) < compactAt {
		return nil
	}
	compact, err := store.Fold(item, snapshot)
	if err != nil {
		return nil // the hop's own reading reports it
	}
	return []store.Op{compact}
}

// snapshot returns the tree that an item holds, as it is stored.
func snapshot(item store.Item) ([]byte, error) {
	t, err := Replay(item)
	if err != nil {
		return nil, err
	}
	// A released node is kept for as long as a repeat of its admission could land.
	t.Nodes = slices.DeleteFunc(t.Nodes, func(n *Node) bool {
		return n.Outcome == Refused && len(n.children) == 0 && t.Latest.Sub(n.Began) > 2*defaults.StoreTimeout
	})
	return json.Marshal(t)
}

func (t *Tree) apply(e Entry, size int) {
	if t.Owner != "" && e.Time.Sub(t.Latest) >= defaults.LedgerRetention { // it had expired, and the store had yet to remove it
		*t = Tree{violations: map[string]error{}}
	}
	if t.Latest = e.Time; t.Owner == "" {
		t.Owner, t.First, t.Began = e.Owner, e.Hop, e.Time
	}
	switch n := t.Node(e.Hop); {
	case e.Cancel:
		t.Cancelled = true
	case e.Lapse:
		for _, dead := range t.overdue(e.Time) {
			dead.Outcome, dead.Due = dead.lapsed(), time.Time{}
		}
	case e.Admit != nil:
		if old := t.Node(e.Instead); old != nil && old != n && old.Outcome == Running {
			old.Outcome = Refused
		}
		t.admit(e, n, size)
	case n == nil || n.Outcome == Refused:
	case e.Settle != nil:
		if n.settle(*e.Settle); !e.Ongoing {
			n.Due = time.Time{}
		}
	case e.Release == n.Pass && n.Outcome.Open():
		n.Outcome = Refused
	}
}
