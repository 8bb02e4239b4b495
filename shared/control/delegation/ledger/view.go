package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// Operator stands for an identity where the reader may see the whole workspace.
const Operator = "operator"

// A Ledger reads the account, and closes the dead hops that it finds there.
type Ledger struct{ Store store.Store }

// A Summary is a root at a glance.
type Summary struct {
	Root      string           `json:"root_task_id"`
	Owner     string           `json:"owner"`
	Began     time.Time        `json:"began"`
	Title     string           `json:"title,omitzero"`
	Cancelled bool             `json:"cancelled,omitzero"`
	Admitted  int              `json:"admitted"`
	Open      int              `json:"open"`
	Used      envelope.Amounts `json:"used,omitzero"`
}

// A View is a root's hops, nested, and the rows behind them.
type View struct {
	Summary
	Hops      []*Branch `json:"hops"`
	Rows      []Row     `json:"rows"`
	Truncated bool      `json:"truncated,omitzero"` // later rows are left out
}

// A Branch is the latest that is known of a hop, with the hops that it made.
type Branch struct {
	Row
	Used     envelope.Amounts `json:"used,omitzero"` // by the hop and its descendants
	Children []*Branch        `json:"children,omitzero"`
}

// Tree returns the state of a root. To a reader who has no part in it, it does
// not exist. For any other it writes too, if there are dead hops to close.
func (l Ledger) Tree(ctx context.Context, root Root, reader string) (*Tree, error) {
	if !a2a.IsIdentifier(root.ID) {
		return nil, errNoRoot()
	}
	item, _, err := store.Read(ctx, l.Store, root.Key())
	if err != nil {
		return nil, err
	}
	t, err := Replay(item)
	if err != nil {
		return nil, err
	}
	if t.Owner == "" || reader != Operator && !t.Involves(reader) {
		return nil, errNoRoot()
	}
	return l.CloseDead(ctx, root, t)
}

func errNoRoot() error { return refusal.RootNotFound.New("this caller has no such root") }

// View returns a root's hops and rows. It can write, as Tree does.
func (l Ledger) View(ctx context.Context, root Root, reader string) (*View, error) {
	t, err := l.Tree(ctx, root, reader)
	if err != nil {
		return nil, err
	}
	v, read := &View{Summary: t.summary(root.ID)}, 0
	for item, err := range l.Store.Query(ctx, store.Range{Partition: RowSpace.Partition(root.name()), Limit: defaults.MaxTreeRows + 1}) {
		if err != nil {
			return nil, err
		}
		row := Row{Hash: hashOf(item.Value)}
		if err := json.Unmarshal(item.Value, &row); err != nil {
			return nil, err
		}
		if read++; read > defaults.MaxTreeRows {
			v.Truncated = true
		} else if row.Owner == t.Owner { // not one who lost a race for the name
			v.Rows = append(v.Rows, row)
		}
	}
	endingsLast(v.Rows)
	v.Hops = t.branches(v.Rows)
	return v, nil
}

// endingsLast moves an open row ahead of its hop's ending, which can overtake it.
func endingsLast(rows []Row) {
	ended := map[string]time.Time{}
	for _, row := range slices.Backward(rows) {
		if !row.Outcome.Open() && row.Outcome != Refused {
			ended[row.Hop] = row.Time
		}
	}
	place := func(row Row) time.Time {
		if end, ok := ended[row.Hop]; ok && row.Outcome.Open() && !row.Time.Before(end) {
			return end.Add(-time.Nanosecond)
		}
		return row.Time
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return place(a).Compare(place(b)) })
}

func (t *Tree) summary(root string) Summary {
	s := Summary{Root: root, Owner: t.Owner, Began: t.Began, Cancelled: t.Cancelled, Used: t.top.used()}
	for _, n := range t.Nodes {
		s.Title = cmp.Or(s.Title, n.Envelope.Title)
		if n.Outcome != Refused {
			s.Admitted++
		}
		if n.Outcome.Open() {
			s.Open++
		}
	}
	return s
}

// branches nests the hops. One that is in flight has a node but no row yet,
// and one that was refused a row but no node.
func (t *Tree) branches(rows []Row) (top []*Branch) {
	byHop := map[string]*Branch{}
	var all []*Branch
	branch := func(row Row) *Branch {
		if byHop[row.Hop] == nil {
			byHop[row.Hop] = &Branch{Row: row}
			all = append(all, byHop[row.Hop])
		}
		return byHop[row.Hop]
	}
	for _, row := range rows {
		b := branch(row)
		b.Evidence, b.Artifact = cmp.Or(row.Evidence, b.Evidence), cmp.Or(row.Artifact, b.Artifact)
	}
	for _, n := range t.Nodes {
		b := branch(n.Row(t.Owner, n.Began))
		b.Outcome, b.Task, b.Usage, b.Used = n.Outcome, n.Task, n.Usage, n.used()
	}
	slices.SortFunc(all, func(a, b *Branch) int { return cmp.Compare(a.Hop, b.Hop) })
	for _, b := range all {
		b.Hash = "" // a branch is no single row
		if parent := byHop[b.ParentHop]; parent != nil {
			parent.Children = append(parent.Children, b)
		} else {
			top = append(top, b)
		}
	}
	return top
}
