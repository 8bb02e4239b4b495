package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/store"
)

// An Admission is a hop's request for its share of its parent's fan-out and budgets.
type Admission struct {
	tree    *Tree
	hop     *Hop
	observe bool
	now     time.Time

	violation error // the first limit that the hop passes
	barred    bool  // by one that even observe mode keeps

	entry   entry
	changes []change
	names   []*store.Put
}

// Admit judges a node by the tree as it was read, and completes its budget. In
// observe mode a node that passes a limit gets its place all the same. Admit makes
// round trips only for a node that replaces another or wants a name that is taken.
// The node's parent must be in the tree.
func (t *Tree) Admit(ctx context.Context, n *Node, observe bool, now time.Time) (*Admission, error) {
	h, parent := t.at(KeyOf(n.ID)), t.hops[KeyOf(n.Parent)]
	a := &Admission{tree: t, hop: h, observe: observe, now: now}
	if n.Parent != "" {
		n.Ancestors = append(slices.Clip(parent.Ancestors), parent.key)
	}
	if t.Stopped(n.Parent) {
		a.bar(errCancelled())
	}
	if err := a.findPredecessor(ctx, n); err != nil {
		return nil, err
	}
	if err := a.findNames(ctx, n); err != nil {
		return nil, err
	}
	shares, overspend := n.share(parent)

	attempt := h.Attempt
	if h.Outcome == Refused {
		attempt++
	}
	h.Node, h.parent, h.account = *n, parent, newAccount()
	h.Attempt = attempt
	a.entry = a.request(shares)

	// If the account as it was read already refuses the request, the request is
	// not sent. A flood of refused hops then does not load the parent's account.
	trial := *parent
	trial.lines = slices.Clone(parent.lines)
	trial.Opening = cmp.Or(trial.Opening, a.entry.Opening)
	a.bar(trial.checkBarred(a.entry))
	a.violate(trial.admit(a.entry))
	a.violate(overspend)
	return a, nil
}

// share gives the node what its parent has left of each resource for which it
// states no budget. It returns a bit for each of those, and why the parent cannot
// afford the node, if it cannot.
func (n *Node) share(parent *Hop) (shares int64, err error) {
	var shared []envelope.Resource
	for i, r := range envelope.Resources {
		b, limited := parent.available(i)
		if !limited {
			continue
		}
		asked, stated := n.stated(r)
		if !stated {
			n.Envelope.Budget.Set(r, max(b.left, 0))
			shares, shared = shares|1<<i, append(shared, r)
		}
		err = cmp.Or(err, b.allow(i, asked, !stated))
	}
	n.Shared = shared
	return shares, err
}

// request returns the entry for the parent's account, without what that already has.
func (a *Admission) request(shares int64) entry {
	h, parent := a.hop, a.hop.parent
	e := entry{kind: admitChild, seen: parent.dropped, shares: shares, lines: []line{h.line()}}
	if a.observe {
		e.observe = 1
	}
	if h.Token != "" {
		e.partner = 1
	}
	if h.parentTask() != cmp.Or(parent.Task, parent.ParentTask) {
		e.ParentTask = h.parentTask()
	}
	if parent.key == topKey {
		if e.Fanout = h.Envelope.Budget.MaxFanout; parent.Title == "" {
			e.Title = h.Envelope.Title
		}
		if parent.Opening.Owner != h.Caller {
			e.Opening = opening{h.Caller, h.ID, a.now.UTC()}
		}
	}
	return e
}

func (a *Admission) violate(err error) { a.violation = cmp.Or(a.violation, err) }

func (a *Admission) bar(err error) {
	if err != nil && !a.barred {
		a.violation, a.barred = err, true
	}
}

func (a *Admission) refused() bool { return a.barred || a.violation != nil && !a.observe }

// findPredecessor gives the node the fan-out place of the sibling that it
// replaces, for the price of a retry.
func (a *Admission) findPredecessor(ctx context.Context, n *Node) error {
	if n.Envelope.Replaces == "" {
		return nil
	}
	old, err := a.tree.sibling(ctx, n.Parent, n.Envelope.Replaces)
	if old == nil || err != nil {
		a.violate(errNoPredecessor())
		return err
	}
	n.Replaces, n.Retries = old.ID, old.Retries+1
	most := min(*old.Envelope.Budget.MaxRetries, *n.Envelope.Budget.MaxRetries)
	n.Envelope.Budget.MaxRetries = &most
	switch {
	case old.Outcome.Open():
		a.violate(refusal.PredecessorRunning.New("the hop %s is %s", old.ID, old.Outcome))
	case n.Retries > most:
		a.violate(refusal.RetriesExceeded.New("this is replacement %d, and max_retries is %d", n.Retries, most))
	}
	return nil
}

func errNoPredecessor() error {
	return refusal.PredecessorUnknown.New("replaces names no hop of this parent that is still to be replaced")
}

// findNames notes the writes that take the node's names, and the refusal for each
// that another hop has.
func (a *Admission) findNames(ctx context.Context, n *Node) (err error) {
	t := a.tree
	a.names = nil
	want := func(key store.Key, keeps func(*Hop) bool) {
		holder, failure := t.hopWithName(ctx, key, n.ID, a.now)
		if err = cmp.Or(err, failure); failure == nil && (holder == nil || !keeps(holder)) {
			put := putName(key, n.ID, a.now)
			put.If = store.IfUnchanged(t.names[key])
			a.names = append(a.names, put)
		}
	}
	if n.Token != "" {
		want(t.tokenKey(n), func(*Hop) bool {
			a.bar(refusal.EnvelopeReplayed.New("the signed envelope has been used before"))
			return true
		})
	}
	if n.Replaces != "" {
		want(t.successorKey(n.Replaces), func(*Hop) bool {
			a.violate(errNoPredecessor())
			return true
		})
	}
	if n.Envelope.Title != "" {
		want(t.titleKey(n), func(same *Hop) bool {
			stands := same.Outcome.Open() || same.Outcome == Completed
			if stands && n.Replaces == "" {
				a.violate(refusal.DuplicateWork.New("the hop %s has this title and is %s (task %q, evidence %q)",
					same.ID, same.Outcome, same.Task, same.Envelope.Evidence))
			}
			return stands
		})
	}
	return err
}

// Ops returns the writes that ask for the hop's share, or none if it is already
// refused. If only some of them land, the hop is not dispatched, and its own
// Release or a later sweep undoes them.
func (a *Admission) Ops() []store.Op {
	if a.refused() {
		return nil
	}
	t, h, parent := a.tree, a.hop, a.hop.parent
	a.changes = []change{t.change(parent, a.entry, a.now)}
	if above := parent.parent; above != nil {
		// A hop without delegates settles its line itself, beside its own account.
		// From its first child on, it must read its account first.
		if l := above.lineOf(parent.key); l != nil && l.version%attemptSpan == 0 {
			a.changes = append(a.changes, t.change(above, entry{kind: markChild, lines: []line{{key: parent.key}}}, a.now))
		}
	}
	node, _ := json.Marshal(h.Node) // plain data
	ops := append(opsOf(a.changes), &store.Put{Key: t.nodeKey(h.key), Value: node, Expires: a.now.Add(defaults.LedgerRetention)})
	for _, put := range a.names {
		ops = append(ops, put)
	}
	return ops
}

// Verdict says, once Ops have been sent, whether the hop has its place and which
// limit it passed. Observe mode can give both. A failure of the store is returned
// as the limit of a hop that has no place.
func (a *Admission) Verdict(ctx context.Context) (admitted bool, violation error) {
	if a.refused() {
		return false, a.violation
	}
	for _, step := range []func(context.Context) error{a.confirmLine, a.confirmNames, a.reserveAbove} {
		if err := step(ctx); err != nil {
			return false, err
		}
		if a.refused() {
			return false, a.violation
		}
	}
	a.tree.Tidy(ctx)
	return true, a.violation
}

func (a *Admission) confirmLine(ctx context.Context) error {
	t, h, parent := a.tree, a.hop, a.hop.parent
	err := t.landed(a.changes)
	for tries := 0; err == nil && errors.Is(parent.verdicts[h.key], errStale); tries++ {
		if a.entry.seen = parent.dropped; tries == maxTries {
			return errStale
		}
		err = t.send(ctx, t.change(parent, a.entry, a.now))
	}
	if err != nil {
		return err
	}
	if l := parent.lineOf(h.key); l == nil || l.Hops == 0 {
		a.bar(cmp.Or(parent.verdicts[h.key], error(refusal.Internal.New("the hop's admission was not recorded"))))
	}
	a.violate(parent.verdicts[h.key])
	if above := parent.parent; above != nil {
		if l := above.lineOf(parent.key); l == nil || l.Running == 0 {
			a.violate(refusal.ParentFinished.New("the parent hop has ended"))
		}
	}
	return nil
}

// confirmNames looks again at each name that another hop took first.
func (a *Admission) confirmNames(ctx context.Context) error {
	return store.RetryConflicts(ctx, func() error {
		if !slices.ContainsFunc(a.names, func(put *store.Put) bool { return put.Conflict }) {
			return nil
		}
		for _, put := range a.names {
			delete(a.tree.names, put.Key)
		}
		a.tree.unused = false
		if err := a.findNames(ctx, &a.hop.Node); err != nil || a.refused() || len(a.names) == 0 {
			return err
		}
		return store.PutAll(ctx, a.tree.store, a.names...)
	})
}

// reserveAbove is for a hop that states a budget under a parent that states
// none. It reserves the amount from the nearest ancestor that did state one,
// with a round trip for each level.
func (a *Admission) reserveAbove(ctx context.Context) error {
	var checks int64
	for i, asked := range a.entry.lines[0].Charge {
		if asked > 0 {
			checks |= 1 << i
		}
	}
	for h := a.hop.parent; h.parent != nil && !a.observe; h = h.parent {
		for i, r := range envelope.Resources {
			if h.reserves(r) || !h.parent.limited(r) {
				checks &^= 1 << i
			}
		}
		if checks == 0 {
			break
		}
		if err := a.tree.copyUp(ctx, h, checks); err != nil {
			return err
		}
	}
	if a.observe {
		return a.tree.rollUp(ctx, a.hop.parent, false, false)
	}
	return nil
}

// Secure marks a hop that was held as about to be dispatched, so that it keeps its
// share if its process dies. It reports whether the hop still has that share.
func (t *Tree) Secure(ctx context.Context, id string, due time.Time) (bool, error) {
	h := t.Hop(id)
	if h == nil || h.Outcome == Refused {
		return false, nil
	}
	e := entry{kind: secureHop, detail: detail{Attempt: h.Attempt, Due: due}}
	if l := h.parent.lineOf(h.key); l != nil && l.Hops == 0 { // only half of a release landed
		e.kind = releaseHop
	}
	err := t.send(ctx, t.change(h, e, time.Now()))
	return err == nil && h.Outcome != Refused, err
}
