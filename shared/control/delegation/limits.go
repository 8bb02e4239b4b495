package delegation

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

func (s *Step) root() ledger.Root { return ledger.Root{Workspace: s.Workspace, ID: s.Chain.Root} }

// Read returns the reads, if any, that must return before Check.
func (s *Step) Read() []store.Op {
	if s.Node == nil {
		return nil
	}
	s.read = &store.Get{Key: s.root().Key()}
	return []store.Op{s.read}
}

// load takes in what Read found.
func (s *Step) load() (*ledger.Tree, error) {
	tree, err := ledger.Replay(s.read.Item)
	if err != nil {
		return nil, err
	}
	s.item, s.loaded, s.Owner = s.read.Item, true, tree.Owner
	if hop := s.call.Continues.Hop; hop != "" { // one more message for work that has its share
		if s.Node = tree.Node(hop); s.Node == nil {
			return nil, s.leave(refusal.RootNotFound.New("the task's tree is no longer kept"))
		}
		return tree, nil
	}
	if s.Node.Parent == "" {
		s.Owner, s.Opens = s.Node.Caller, tree.Owner == "" || tree.First == s.Hop
	}
	if tree.Owner != "" && tree.Owner != s.Owner || s.Node.Parent != "" && tree.Node(s.Node.Parent) == nil {
		return nil, s.leave(tree.Bars(s.Node))
	}
	return tree, nil
}

// leave takes the hop out of a tree that it can have no part in.
func (s *Step) leave(why error) error {
	if s.Node = nil; s.Abroad != "" {
		return why // nothing crosses without an envelope
	}
	s.Chain.Root, s.Chain.Hop = "", ""
	return s.judge(why)
}

// Check applies the limits that do not depend on other hops. Retries is how
// many attempts under the call's idempotency key came before this one.
func (s *Step) Check(ctx context.Context, retries int) error {
	if s.Node == nil {
		return s.judge(checkRetries(retries, field.Or(s.call.Settings.Ceiling.MaxRetries, defaults.DelegationRetries)))
	}
	tree, err := s.load()
	if tree == nil {
		return err
	}
	if tree, err = s.guard.Ledger.CloseDead(ctx, s.root(), tree); err != nil {
		return err
	}
	if s.continues() {
		if tree.Stopped(tree.Node(s.Node.ID)) {
			return refusal.WorkCancelled.New("the task's work has been cancelled")
		}
	} else if err := s.judge(s.bound(tree.Node(s.Node.Parent))); err != nil {
		return err
	}
	err = s.judge(cmp.Or(s.checkTime(s.call.Time), s.checkAuthority(), checkRetries(retries, *s.Node.Envelope.Budget.MaxRetries)))
	s.Checked = err == nil
	return err
}

// CheckLate is Read and Check for a hop that has waited since it began. By an
// old reading, hops that have ended meanwhile would be taken for dead.
func (s *Step) CheckLate(ctx context.Context) error {
	if s.Node == nil {
		return nil
	}
	if err := s.guard.Ledger.Store.Do(ctx, s.Read()...); err != nil {
		return err
	}
	return s.Check(ctx, 0)
}

// bound completes the envelope from its parent's, or from the workspace's
// settings at the top of a tree.
func (s *Step) bound(parent *ledger.Node) (err error) {
	n, settings := s.Node, s.call.Settings
	e, b := &n.Envelope, &n.Envelope.Budget
	if parent != nil {
		n.Ends, err = parent.Ends, e.Inherit(&parent.Envelope)
	} else {
		err = b.Fit(settings.Ceiling.budget())
	}
	e.MaxHops = new(min(field.Or(e.MaxHops, envelope.MaxCount), int64(settings.depth())))
	b.MaxFanout, b.MaxRetries = new(field.Or(b.MaxFanout, defaults.DelegationFanout)), new(field.Or(b.MaxRetries, defaults.DelegationRetries))
	n.Ends = earliest(n.Ends, e.Deadline)
	if b.WallClock != nil {
		n.Ends = earliest(n.Ends, n.Began.Add(time.Duration(*b.WallClock)*time.Second))
	}
	if err == nil && *e.Hop > *e.MaxHops {
		return refusal.MaxHopsExceeded.New("this is hop %d, and max_hops is %d", *e.Hop, *e.MaxHops)
	}
	return err
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (s *Step) checkTime(now time.Time) error {
	switch n := s.Node; {
	case n.Ends.IsZero() || now.Before(n.Ends):
		return nil
	case n.Ends.Equal(n.Envelope.Deadline):
		return refusal.DeadlineExceeded.New("the deadline passed at %s", n.Ends.UTC().Format(time.RFC3339))
	default:
		return refusal.WallClockExceeded.New("the wall-clock budget ran out at %s", n.Ends.UTC().Format(time.RFC3339))
	}
}

func (s *Step) checkAuthority() error {
	for _, allowed := range []envelope.Scope{s.call.Settings.Authority, s.call.Agent.Authority, s.from.Authority} {
		if excess := s.Node.Envelope.Authority.Excess(allowed); allowed != nil && excess != "" {
			return refusal.AuthorityDenied.New("the workspace does not allow %q to be given to %s", excess, s.Agent)
		}
	}
	return nil
}

func checkRetries(retries int, most int64) error {
	if int64(retries) > most {
		return refusal.RetriesExceeded.New("this is retry %d, and max_retries is %d", retries, most)
	}
	return nil
}

// Ops returns the writes, if any, that ask for the hop's share of its parent's
// fan-out and budgets. Once they have been sent, Verdict gives the answer.
func (s *Step) Ops() []store.Op { return s.admission(s.call.Time, "") }

func (s *Step) admission(now time.Time, instead string) []store.Op {
	if s.Node == nil || s.continues() {
		return nil
	}
	s.Asked = true
	s.ask = s.root().Append(ledger.Entry{Time: now, Hop: s.Hop, Owner: s.Owner, Admit: s.Node, Instead: instead, Observe: s.Mode == Observe})
	if s.Opens {
		return []store.Op{s.ask, s.root().List(s.Hop, now)}
	}
	return []store.Op{s.ask}
}

func (s *Step) continues() bool { return s.Node.ID != s.Hop }

// Verdict says whether the hop got what Ops asked for.
func (s *Step) Verdict(context.Context, store.Store) error {
	if s.ask == nil {
		return nil
	}
	s.item = s.ask.Item
	tree, err := ledger.Replay(s.item)
	if err != nil {
		return err
	}
	admitted, violation := tree.Verdict(s.Hop)
	switch {
	case admitted != nil:
		s.Node = admitted
	case violation == nil:
		return refusal.Internal.New("the hop's admission was not recorded")
	case s.Mode == Observe && !tree.Stopped(tree.Node(s.Node.Parent)):
		return s.leave(violation)
	}
	return s.judge(violation)
}

// Release returns nothing. A share goes back with the hop's row, from Close, and
// that write must land.
func (*Step) Release(call.Outcome) []store.Op { return nil }

// Deadline returns when the call to the peer must end, if there is such a time.
func (s *Step) Deadline() (deadline time.Time, ok bool) {
	if s == nil || s.Node == nil || s.Mode == Observe {
		return deadline, false
	}
	return s.Node.Ends, !s.Node.Ends.IsZero()
}

// Secure says whether a hop that has been held may still be dispatched. It marks
// the hop's share as in use, or asks for one if it has none or has lost it. Any
// share of the hop named by instead, an earlier try that will now never be
// dispatched, goes back first. It makes round trips for a hop in a tree.
func (s *Step) Secure(ctx context.Context, instead string) error {
	if s.Node == nil {
		return nil
	}
	if !s.Checked {
		return refusal.Internal.New("the hop was never held to its limits")
	}
	tree, err := s.reread(ctx)
	if err != nil {
		return err
	}
	if tree.Stopped(tree.Node(s.Node.ID)) {
		return refusal.WorkCancelled.New("the work was cancelled while the hop was held")
	}
	now := time.Now()
	if err := s.judge(s.checkTime(now)); err != nil || s.continues() {
		return err
	}
	s.Node.Pass, s.Node.Held, s.Node.Due = newPass(), false, now.Add(defaults.LongestHop).UTC()
	if err := s.guard.Ledger.Store.Do(ctx, s.admission(now, instead)...); err != nil {
		return err
	}
	return s.Verdict(ctx, s.guard.Ledger.Store)
}

// reread reads the tree, and learns under which pass the hop has its share, if it has.
func (s *Step) reread(ctx context.Context) (*ledger.Tree, error) {
	item, _, err := store.Read(ctx, s.guard.Ledger.Store, s.root().Key())
	if err != nil {
		return nil, err
	}
	tree, err := ledger.Replay(item)
	if err != nil {
		return nil, err
	}
	s.item, s.resumed = item, false
	if n, _ := tree.Verdict(s.Node.ID); n != nil {
		s.Node.Pass = n.Pass
	}
	return tree, nil
}

func newPass() uint32 { return rand.Uint32() | 1 }
