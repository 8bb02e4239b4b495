package delegation

import (
	"cmp"
	"context"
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
	Ops  []store.Op // to send with the audit event
	Row  string     // the row's hash, for that event
	Work Work       // set by [Guard.Settle]

	guard *Guard
	root  ledger.Root
	row   ledger.Row
	news  *ledger.News // nil if only a row is added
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
		if err := s.reread(ctx); err != nil {
			return Settlement{}, err
		}
	} else if !s.loaded {
		if err := s.readNow(ctx); err != nil {
			return Settlement{}, err
		}
		if err := s.load(ctx); err != nil && s.Node != nil {
			return Settlement{}, err
		}
	}
	if s.Node == nil { // the root is another's
		return Settlement{}, nil
	}
	now, out := o.Time, Settlement{guard: s.guard, root: s.root()}
	row := s.Node.Row(s.Owner, now)
	row.Protocol, row.RequestID, row.Violation, row.Task = s.Protocol, s.RequestID, s.Violation, s.task
	if o.Refusal != nil {
		row.Code, row.Reason = o.Refusal.Code, report.Reason
	}
	if o.Delivered() {
		result, err := s.guard.result(ctx, s.Workspace, report, s.outcome(report, o.Refusal), &row)
		if result.Alias = s.Alias; err != nil {
			return Settlement{}, err
		}
		out.news = s.tree.Settle(s.Node.ID, result, false, now)
		if !s.continues() || !row.Outcome.Open() { // a task can have any number of messages
			out.Ops = append(out.Ops, out.root.Index(row, s.Owner, s.Node.Caller, s.Node.Holder))
		}
	} else if row.Hop, row.Outcome = s.Hop, ledger.Refused; s.Asked {
		out.news = s.tree.Release(s.Hop, now)
	}
	if s.Opens && s.tree.Owner() == "" { // the admission, which takes and lists the root, is not known to have landed
		if out.news == nil {
			out.news = s.tree.About(s.Hop)
		}
		out.news.OpenRoot(s.Owner, s.Hop, now)
		out.Ops = append(out.Ops, out.root.List(s.Hop, now))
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
	if s == nil || s.Node == nil || s.task != "" || report.task == "" {
		return Settlement{}, nil
	}
	result, err := s.guard.result(ctx, s.Workspace, report, ledger.Running, new(ledger.Row))
	s.task = result.Task
	news := s.tree.Settle(s.Node.ID, result, true, time.Now())
	return Settlement{Ops: news.Ops(), guard: s.guard, root: s.root(), news: news}, err
}

// Update settles a hop from a later reply about its task. It makes a round trip
// only if ref names a hop and the reply says that the task has ended.
func (g *Guard) Update(ctx context.Context, workspace string, ref Ref, report *Report) (Settlement, error) {
	if ref.Root == "" || !report.Ended() {
		return Settlement{}, nil
	}
	root := ledger.Root{Workspace: workspace, ID: ref.Root}
	tree, err := g.Ledger.Open(ctx, root, ledger.KeyOf(ref.Hop))
	if err != nil {
		return Settlement{}, err
	}
	h := tree.Hop(ref.Hop)
	if h == nil { // the task has outlived its tree
		return Settlement{}, nil
	}
	return g.update(ctx, tree, h, report)
}

func (g *Guard) update(ctx context.Context, tree *ledger.Tree, h *ledger.Hop, report *Report) (Settlement, error) {
	out := Settlement{guard: g, root: tree.Root, news: tree.About(h.ID)}
	row := h.Row(tree.Owner(), time.Now())
	row.Task = h.Task
	result, err := g.result(ctx, tree.Workspace, report, report.outcome, &row)
	if err != nil || !h.Lacks(result) {
		return out, err
	}
	if !h.Outcome.Open() {
		row.Outcome = h.Outcome
	}
	if len(h.Final) == 0 || result.Hashed && !h.Hashed { // not for usage that merely rises again
		out.Ops = []store.Op{tree.Index(row, tree.Owner(), h.Caller, h.Holder)}
	}
	out.news = tree.Settle(h.ID, result, false, row.Time)
	out.add(row)
	return out, nil
}

// result puts a report in the forms that the tree and the row keep.
func (g *Guard) result(
	ctx context.Context, workspace string, report *Report, outcome ledger.Outcome, row *ledger.Row,
) (ledger.Result, error) {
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

// add completes Ops with the news and its row.
func (s *Settlement) add(row ledger.Row) {
	if s.news != nil {
		s.Ops = append(s.Ops, s.news.Ops()...)
	}
	op, hash := s.root.Add(row)
	s.Ops, s.Row, s.row = append(append(s.Ops, op), s.root.Marks(row)...), hash, row
}

// Audited returns Ops with an audit event of their own, for news that ends no
// call. The event says who brought it.
func (s Settlement) Audited(event audit.Event) []store.Op {
	return append(s.Ops, s.root.Settled(event, s.row, s.Row))
}

// Finish follows Ops, once they have landed, and is worth calling even if there
// were none. It carries usage up the tree, and returns the tasks that must now be
// cancelled: the hop's own if its work was cancelled while it was in flight, and
// its descendants' if it was cancelled itself.
func (s Settlement) Finish(ctx context.Context) ([]Task, error) {
	if s.news == nil {
		return nil, nil
	}
	toCancel, err := s.news.Finish(ctx)
	if err != nil {
		return nil, err
	}
	return s.guard.tasksOf(ctx, s.root, toCancel)
}
