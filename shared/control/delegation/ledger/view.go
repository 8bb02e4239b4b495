package ledger

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Operator stands for an identity where the reader may see the whole workspace.
const Operator = "operator"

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

	Calls     int              `json:"root_calls"`         // the hops that the root caller made itself
	Budget    envelope.Amounts `json:"budget,omitzero"`    // of the first of them
	Overspent bool             `json:"overspent,omitzero"` // some hop has used more than its budget
	Refused   int              `json:"refused,omitzero"`   // hops, up to MostRefusals
}

// A View is a page of a root's rows, and the hops that they are about, nested under
// their ancestors. The first page also has the hops that have no row yet.
type View struct {
	Summary
	Hops      []*Branch `json:"hops"`
	Rows      []Row     `json:"rows"`
	Truncated bool      `json:"truncated,omitzero"` // later rows are on the next page
	Next      string    `json:"next_cursor,omitzero"`

	Unstopped []Unstopped `json:"unstopped,omitzero"` // if the root is cancelled, whichever page they are on
}

// A Branch is the latest that is known of a hop, with the hops that it made.
type Branch struct {
	Row
	Used     envelope.Amounts    `json:"used,omitzero"`   // by the hop and its descendants
	Shared   []envelope.Resource `json:"shared,omitzero"` // the budgets that are the parent's remainder, and not reserved
	Held     bool                `json:"held,omitzero"`   // it waits for approval
	Children []*Branch           `json:"children,omitzero"`
}

// Tree reads a root's top and the given hops. To a reader who has no part in the
// root, it does not exist.
func (l Ledger) Tree(ctx context.Context, root Root, reader string, hops ...Key) (*Tree, error) {
	if !call.IsIdentifier(root.ID) {
		return nil, errNoRoot()
	}
	t, err := l.Open(ctx, root, hops...)
	if err != nil {
		return nil, err
	}
	if t.Owner() == "" {
		return nil, errNoRoot()
	}
	if reader == Operator || reader == t.Owner() {
		return t, nil
	}
	if given, err := t.wasGivenWork(ctx, reader); !given {
		return nil, cmp.Or(err, errNoRoot())
	}
	return t, nil
}

func errNoRoot() error { return refusal.RootNotFound.New("there is no such root") }

// wasGivenWork reports whether an identity was given work under the root. A holder gets
// its name with its first row, except for the holder of the root's first hop.
func (t *Tree) wasGivenWork(ctx context.Context, identity string) (given bool, err error) {
	if n, err := t.lookUp(ctx, t.holderKey(identity)); err != nil || n.Hop != "" {
		return err == nil, err
	}
	holds := func(h *Hop) bool { return h != nil && h.Holder == identity && h.Outcome != Refused }
	if err := t.fetch(ctx, KeyOf(t.First())); err != nil || holds(t.Hop(t.First())) {
		return err == nil, err
	}
	err = t.walk(ctx, t.top(), func(l line) bool { return !given && l.Open > 0 }, func(level []*Hop) error {
		given = given || slices.ContainsFunc(level, holds)
		return nil
	})
	return given, err
}

var rowCursor = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{8}T\d{6}\.\d{9}\w{26}$`) })

// View returns a page of a root's hops and rows. It closes the dead hops that it finds.
func (l Ledger) View(ctx context.Context, root Root, reader, cursor string) (*View, error) {
	if cursor != "" && !rowCursor().MatchString(cursor) {
		return nil, errBadCursor()
	}
	t, err := l.Tree(ctx, root, reader)
	if err != nil {
		return nil, err
	}
	rowless, err := t.repairAll(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	v := new(View)
	if v.Rows, v.Next, err = t.rows(ctx, cursor); err != nil {
		return nil, err
	}
	unread := []Key{KeyOf(t.First())}
	for _, row := range v.Rows {
		unread = append(unread, KeyOf(row.Hop), KeyOf(row.ParentHop))
	}
	for batch := range slices.Chunk(slices.DeleteFunc(distinct(unread), func(key Key) bool { return t.hops[key] != nil }), fetchBatch) {
		if err := t.fetch(ctx, batch...); err != nil {
			return nil, err
		}
	}
	if cursor != "" {
		rowless = nil
	}
	endingsLast(v.Rows)
	v.Hops, v.Truncated = t.branches(v.Rows, rowless), v.Next != ""
	if v.Summary, err = t.summary(ctx); err == nil && v.Cancelled && v.Open > 0 {
		v.Unstopped, err = t.unstopped(ctx)
	}
	return v, err
}

// repairAll reads and repairs every open hop, and returns those that have no row.
func (t *Tree) repairAll(ctx context.Context, now time.Time) (rowless []*Hop, err error) {
	err = t.walk(ctx, t.top(), anyOpen, func(level []*Hop) error {
		for _, h := range level {
			if h.parent == nil {
				continue
			}
			if _, err := t.repair(ctx, h, now); err != nil {
				return err
			}
			if h.ID != "" && !h.HasRow {
				rowless = append(rowless, h)
			}
		}
		return nil
	})
	t.Tidy(ctx)
	return rowless, err
}

func (t *Tree) rows(ctx context.Context, cursor string) (rows []Row, next string, err error) {
	read := 0
	stored := store.Range{Partition: RowSpace.Partition(t.name()), From: cursor, Limit: defaults.TreePage + 1}
	for item, err := range t.store.Query(ctx, stored) {
		if err != nil {
			return nil, "", err
		}
		if read++; read > defaults.TreePage {
			return rows, item.Sort, nil
		}
		row := Row{Hash: hashOf(item.Value)}
		if err := json.Unmarshal(item.Value, &row); err != nil {
			return nil, "", err
		}
		if row.Owner == t.Owner() { // not one who lost a race for the name
			rows = append(rows, row)
		}
	}
	return rows, "", nil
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

// summary needs the first hop to have been read.
func (t *Tree) summary(ctx context.Context) (Summary, error) {
	top := t.top()
	sum := t.beneath(top)
	s := Summary{
		Root: t.ID, Owner: t.Owner(), Began: top.Opening.Time, Title: top.Title, Cancelled: top.Stop,
		Admitted: int(sum.Hops), Open: int(sum.Open), Used: sum.used(), Calls: int(sum.Places),
	}
	if first := t.Hop(t.First()); first != nil {
		s.Budget = first.Envelope.Budget.Amounts
	}
	err := t.readMarks(ctx, &s)
	return s, err
}

// beneath sums a hop's children, by their own accounts where those have been read.
func (t *Tree) beneath(h *Hop) tally {
	sum := h.folded
	for _, l := range h.lines {
		if child := t.hops[l.key]; child != nil && child.ID != "" {
			l.tally = child.tallyWith(t.beneath(child))
		}
		sum.add(l.tally, 1)
	}
	return sum
}

// branches nests the hops of some rows, some others, and the ancestors of both.
// A hop that was refused can have a row but no node.
func (t *Tree) branches(rows []Row, others []*Hop) []*Branch {
	byHop := map[string]*Branch{}
	for _, row := range rows {
		b := cmp.Or(byHop[row.Hop], &Branch{Row: row})
		b.Evidence, b.Artifact = cmp.Or(row.Evidence, b.Evidence), cmp.Or(row.Artifact, b.Artifact)
		byHop[row.Hop], others = b, append(others, t.Hop(row.Hop), t.Hop(row.ParentHop))
	}
	done := map[*Hop]bool{t.top(): true}
	for _, h := range others {
		for ; h != nil && h.ID != "" && !done[h]; h = h.parent {
			b := cmp.Or(byHop[h.ID], &Branch{Row: h.Row(t.Owner(), h.Began)})
			b.Outcome, b.Task, b.Usage, b.Used = h.Outcome, h.Task, h.Usage, h.tallyWith(t.beneath(h)).used()
			b.Shared, b.Held, byHop[h.ID], done[h] = h.Shared, h.awaitsApproval(), b, true
		}
	}
	return nest(byHop)
}

func nest(byHop map[string]*Branch) (top []*Branch) {
	for _, hop := range slices.Sorted(maps.Keys(byHop)) {
		b := byHop[hop]
		b.Hash = "" // a branch is no single row
		if parent := byHop[b.ParentHop]; parent != nil {
			parent.Children = append(parent.Children, b)
		} else {
			top = append(top, b)
		}
	}
	return top
}

// Join returns the view that consecutive pages make together.
func Join(pages []*View) *View {
	whole, byHop := *pages[len(pages)-1], map[string]*Branch{}
	whole.Rows = nil
	var collect func([]*Branch)
	collect = func(branches []*Branch) {
		for _, b := range branches {
			collect(b.Children)
			later := *b
			later.Children, byHop[b.Hop] = nil, &later
		}
	}
	for _, page := range pages {
		collect(page.Hops)
		whole.Rows = append(whole.Rows, page.Rows...)
	}
	for _, row := range whole.Rows { // a page shows an ancestor without what only its rows say
		if b := byHop[row.Hop]; b != nil {
			b.Code, b.Reason, b.Violation = cmp.Or(b.Code, row.Code), cmp.Or(b.Reason, row.Reason), cmp.Or(b.Violation, row.Violation)
			b.Evidence, b.Artifact = cmp.Or(row.Evidence, b.Evidence), cmp.Or(row.Artifact, b.Artifact)
		}
	}
	endingsLast(whole.Rows)
	whole.Hops = nest(byHop)
	return &whole
}
