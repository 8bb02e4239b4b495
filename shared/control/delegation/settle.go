package delegation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Ref names a hop in a tree. Kept with the hop's task, it lets a later call
// settle the hop. The zero Ref names none.
type Ref struct {
	Root string `json:"root,omitzero"`
	Hop  string `json:"hop,omitzero"`
}

// Ref returns the hop's place in its tree.
func (s *Step) Ref() Ref {
	if s == nil || s.Node == nil {
		return Ref{}
	}
	return Ref{s.Chain.Root, s.Node.ID}
}

// A Settlement is news for the ledger. The zero Settlement has none.
type Settlement struct {
	Ops []store.Op // to send with the audit event
	Row string     // the row's hash, for that event

	guard  *Guard
	ref    Ref
	root   ledger.Root
	row    ledger.Row
	change *store.Append
	item   store.Item   // as it was before the change
	tree   *ledger.Tree // likewise, for news that may change nothing
}

// IsZero reports whether the settlement leaves nothing to send or to follow up.
func (s Settlement) IsZero() bool { return s.guard == nil }

// Close ends the step. If the peer did not get the call, the hop's share is given
// back. Close makes a round trip only for a
// hop in a tree that was refused before Check, or resumed and not secured.
func (s *Step) Close(ctx context.Context, report *Report, o call.Outcome) (Settlement, error) {
	if s == nil || s.Node == nil {
		return Settlement{}, nil
	}
	if s.resumed { // another process may have asked for its share again
		if _, err := s.reread(ctx); err != nil {
			return Settlement{}, err
		}
	} else if !s.loaded {
		if err := s.guard.Ledger.Store.Do(ctx, s.Read()...); err != nil {
			return Settlement{}, err
		}
		if tree, err := s.load(); tree == nil && s.Node != nil {
			return Settlement{}, err
		}
	}
	if s.Node == nil { // the root is another's
		return Settlement{}, nil
	}
	now := o.Time
	entry := ledger.Entry{Time: now, Hop: s.Node.ID, Owner: s.Owner}
	row := s.Node.Row(s.Owner, now)
	row.Protocol, row.RequestID, row.Violation = s.Protocol, s.RequestID, s.Violation
	if o.Refusal != nil {
		row.Code = o.Refusal.Code
	}
	out := Settlement{guard: s.guard, ref: s.Ref(), root: s.root(), item: s.item}
	if o.Delivered() {
		result, err := s.guard.result(ctx, s.Workspace, report, s.outcome(report, o.Refusal), &row)
		if entry.Settle, result.Alias = &result, s.Alias; err != nil {
			return Settlement{}, err
		}
		if !s.continues() || !row.Outcome.Open() { // a task can have any number of messages
			out.Ops = append(out.Ops, out.root.Index(row, s.Owner, s.Node.Caller, s.Node.Holder))
		}
	} else if row.Hop, row.Outcome = s.Hop, ledger.Refused; s.Asked {
		entry.Release = s.Node.Pass
	}
	if s.Opens {
		out.Ops = append(out.Ops, out.root.List(s.Hop, now))
	}
	if o.Delivered() || s.Asked || s.Opens {
		out.append(entry)
	}
	out.add(row)
	return out, nil
}

func (s *Step) outcome(report *Report, refused *refusal.Error) ledger.Outcome {
	switch {
	case s.continues() && (report.message || report.outcome == ""): // neither speaks for the task
		return ledger.Running
	case report.outcome != "":
		return report.outcome
	case report.failed:
		return ledger.Failed
	case s.Node.Outside && refused == nil:
		return ledger.Running
	}
	return ledger.Unknown
}

// Started records the task of a stream that is still open, so that cancelling
// the root can reach it. It adds no row.
func (s *Step) Started(ctx context.Context, report *Report) (Settlement, error) {
	if s == nil || s.Node == nil || s.Node.Task != "" || report.task == "" {
		return Settlement{}, nil
	}
	result, err := s.guard.result(ctx, s.Workspace, report, ledger.Running, new(ledger.Row))
	s.Node.Task = result.Task
	out := Settlement{guard: s.guard, ref: s.Ref(), root: s.root()}
	out.append(ledger.Entry{Time: time.Now(), Hop: s.Node.ID, Settle: &result, Ongoing: true})
	return out, err
}

// Update settles a hop from a later reply about its task. It makes a round trip
// only if ref names a hop and the reply says that the task has ended.
func (g *Guard) Update(ctx context.Context, workspace string, ref Ref, report *Report) (Settlement, error) {
	if ref.Root == "" || !report.Ended() {
		return Settlement{}, nil
	}
	root := ledger.Root{Workspace: workspace, ID: ref.Root}
	tree, err := g.Ledger.Tree(ctx, root, ledger.Operator)
	if errors.Is(err, refusal.RootNotFound) {
		return Settlement{}, nil // the task has outlived its tree
	} else if err != nil {
		return Settlement{}, err
	}
	return g.update(ctx, root, tree, tree.Node(ref.Hop), report)
}

func (g *Guard) update(ctx context.Context, root ledger.Root, tree *ledger.Tree, n *ledger.Node, report *Report) (Settlement, error) {
	if n == nil {
		return Settlement{}, nil
	}
	out := Settlement{guard: g, ref: Ref{root.ID, n.ID}, root: root, tree: tree}
	row := n.Row(tree.Owner, time.Now())
	result, err := g.result(ctx, root.Workspace, report, report.outcome, &row)
	if err != nil || !n.Lacks(result) {
		return out, err
	}
	if !n.Outcome.Open() {
		row.Outcome = n.Outcome
	}
	if len(n.Final) == 0 || result.Hashed && !n.Hashed { // not for usage that merely rises again
		out.Ops = []store.Op{root.Index(row, tree.Owner, n.Caller, n.Holder)}
	}
	out.append(ledger.Entry{Time: row.Time, Hop: n.ID, Settle: &result})
	out.add(row)
	return out, nil
}

// result puts a report in the forms that the tree and the row keep.
func (g *Guard) result(ctx context.Context, workspace string, report *Report, outcome ledger.Outcome, row *ledger.Row) (ledger.Result, error) {
	task, taskErr := g.record(ctx, workspace, report.task)
	evidence, err := g.record(ctx, workspace, report.evidence)
	row.Outcome, row.Usage, row.Artifact = outcome, report.usage, report.hash()
	row.Task, row.Evidence = cmp.Or(task, row.Task), cmp.Or(evidence, row.Evidence)
	result := ledger.Result{Outcome: outcome, Task: task, Usage: report.usage, Hashed: row.Artifact != "" && !outcome.Open()}
	if err = cmp.Or(taskErr, err); err == nil && task != "" && task != report.task {
		result.EncryptedTask, err = g.EncryptID(ctx, workspace, report.task)
	}
	return result, err
}

func (s *Settlement) append(entry ledger.Entry) {
	s.change = s.root.Append(entry)
	s.Ops = append(s.Ops, s.change)
}

func (s *Settlement) add(row ledger.Row) {
	op, hash := s.root.Add(row)
	s.Ops, s.Row, s.row = append(s.Ops, op), hash, row
}

// Audited returns Ops with an audit event of their own, for news that ends no
// call. The event says who brought it.
func (s Settlement) Audited(event audit.Event) []store.Op {
	return append(s.Ops, s.root.Settled(event, s.row, s.Row))
}

// Tidy returns the write, if one is due, that keeps the tree small. It travels
// after Ops, and without them.
func (s Settlement) Tidy() []store.Op {
	if s.change != nil && len(s.change.Item.Log) > 0 {
		return ledger.Tidy(s.change.Item)
	}
	return ledger.Tidy(s.item)
}
