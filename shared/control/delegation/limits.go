package delegation

import (
	"cmp"
	"context"
	"errors"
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

// Read returns the reads, if any, that must return before Check. A root that is
// named after its own first hop cannot have been used, and needs none.
func (s *Step) Read() []store.Op {
	if s.Node == nil {
		return nil
	}
	s.tree = s.guard.Ledger.New(s.root())
	switch {
	case s.call.Continues.Hop != "":
		return s.tree.Reads(nil, ledger.KeyOf(s.call.Continues.Hop))
	case s.Chain.Root == s.Hop:
		return nil
	}
	return s.tree.Reads(s.Node, s.lineage()...)
}

// lineage returns the hop's parent, and those of its ancestors that the chain names.
func (s *Step) lineage() []ledger.Key {
	keys := append([]ledger.Key{ledger.KeyOf(s.Node.Parent)}, s.Node.Ancestors...)
	for _, key := range s.Chain.Above {
		keys = append(keys, ledger.Key(key))
	}
	return keys
}

// load takes in what Read found. It leaves the step without a node if the hop can
// have no part in the tree.
func (s *Step) load(ctx context.Context) error {
	if err := s.tree.Load(ctx); err != nil {
		return err
	}
	s.loaded, s.Owner = true, s.tree.Owner()
	if id := s.call.Continues.Hop; id != "" { // one more message for work that has its share
		h := s.tree.Hop(id)
		if h == nil {
			return s.leaveTree(refusal.RootNotFound.New("the task's tree is no longer kept"))
		}
		s.Node, s.task = new(h.Node), h.Task
		return nil
	}
	switch {
	case s.Node.Parent != "" && s.tree.Hop(s.Node.Parent) == nil:
		return s.leaveTree(errTreeGone())
	case s.Node.Parent == "" && s.Owner != "" && s.Owner != s.Node.Caller:
		return s.leaveTree(ledger.ErrNotOwned())
	case s.Node.Parent == "":
		s.Owner, s.Opens = s.Node.Caller, s.Owner == "" || s.tree.First() == s.Hop
	}
	return nil
}

func errTreeGone() error { return refusal.RootNotFound.New("the chain's tree is no longer kept") }

// leaveTree takes the hop out of a tree that it can have no part in.
func (s *Step) leaveTree(why error) error {
	if s.Node = nil; s.ToPartner != "" {
		return why // nothing crosses without an envelope
	}
	s.Chain.Root, s.Chain.Hop, s.Chain.Above = "", "", nil
	return s.judge(why)
}

// Check applies the limits that do not depend on other hops. Retries is how
// many attempts under the call's idempotency key came before this one.
func (s *Step) Check(ctx context.Context, retries int) error {
	if s.Node == nil {
		return s.judge(checkRetries(retries, field.Or(s.call.Settings.Ceiling.MaxRetries, defaults.DelegationRetries)))
	}
	if err := s.load(ctx); err != nil || s.Node == nil {
		return err
	}
	if err := s.tree.Sweep(ctx, s.Node.Parent, time.Now()); err != nil {
		return err
	}
	if s.continues() {
		if s.tree.Stopped(s.Node.ID) {
			return refusal.WorkCancelled.New("the task's work has been cancelled")
		}
	} else if err := s.judge(s.inheritLimits(s.tree.Hop(s.Node.Parent))); err != nil {
		return err
	}
	err := s.judge(cmp.Or(s.checkTime(s.call.Time), s.checkAuthority(), checkRetries(retries, *s.Node.Envelope.Budget.MaxRetries)))
	if s.Checked = err == nil; s.Checked && !s.continues() {
		s.admission, err = s.tree.Admit(ctx, s.Node, s.Mode == Observe, s.call.Time)
	}
	return err
}

// CheckLate is Read and Check for a hop that has waited since it began. It
// reads the tree again, since in the earlier reading a hop that has ended
// meanwhile would look dead.
func (s *Step) CheckLate(ctx context.Context) error {
	if s.Node == nil {
		return nil
	}
	if err := s.readNow(ctx); err != nil {
		return err
	}
	return s.Check(ctx, 0)
}

func (s *Step) readNow(ctx context.Context) error {
	if reads := s.Read(); len(reads) > 0 {
		return s.guard.Ledger.Store.Do(ctx, reads...)
	}
	return nil
}

// inheritLimits completes the envelope from its parent's, or from the workspace's
// settings at the top of a tree.
func (s *Step) inheritLimits(parent *ledger.Hop) (err error) {
	n, settings := s.Node, s.call.Settings
	e, b := &n.Envelope, &n.Envelope.Budget
	if parent != nil {
		n.Ends, err = parent.Ends, e.Inherit(&parent.Envelope)
	} else {
		err = b.Fit(settings.Ceiling.budget())
	}
	e.MaxHops = new(min(field.Or(e.MaxHops, envelope.MaxCount), int64(settings.depth())))
	b.MaxRetries = new(field.Or(b.MaxRetries, defaults.DelegationRetries))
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
func (s *Step) Ops() []store.Op {
	if s.admission == nil {
		return nil
	}
	ops := s.admission.Ops()
	if s.Asked = s.Asked || len(ops) > 0; s.Opens && len(ops) > 0 {
		ops = append(ops, s.root().List(s.Hop, s.Node.Began))
	}
	return ops
}

func (s *Step) continues() bool { return s.Node.ID != s.Hop }

// Verdict says whether the hop got what Ops asked for.
func (s *Step) Verdict(ctx context.Context, _ store.Store) error {
	if s.admission == nil {
		return nil
	}
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	admitted, violation := s.admission.Verdict(ctx)
	_, isRefusal := errors.AsType[*refusal.Error](violation)
	switch {
	case violation != nil && !isRefusal:
		return refusal.StoreUnavailable.New("the hop's place in its tree cannot be recorded").Because(violation)
	case !admitted && s.judge(violation) == nil: // observe mode lets it go on outside the tree
		return s.leaveTree(violation)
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
