package delegation

import (
	"context"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Task is work to cancel at a peer. Give the peer's answer to [Guard.Update].
type Task struct {
	Ref   Ref
	Agent string
	ID    string
}

// Doomed returns, once Ops have been sent, the tasks that must now be
// cancelled: the hop's own if its root was cancelled while it was in flight,
// and its descendants' if it was cancelled itself.
func (s Settlement) Doomed(ctx context.Context) (tasks []Task, err error) {
	tree := s.tree
	if s.change != nil {
		tree, err = ledger.Replay(s.change.Item)
	}
	if tree == nil {
		return nil, err
	}
	for _, n := range tree.Doomed(s.ref.Hop) {
		id := n.Task
		if n.EncryptedTask != nil {
			if id, err = s.guard.DecryptID(ctx, s.root.Workspace, n.EncryptedTask); err != nil {
				return nil, err
			}
		}
		tasks = append(tasks, Task{Ref{s.root.ID, n.ID}, strings.TrimPrefix(n.Holder, agentPrefix), id})
	}
	return tasks, nil
}

// Cancel refuses a root's new descendants from now on, and returns the tasks
// that are still open. Only its owner or [ledger.Operator] may. The given
// writes, such as the audit event, travel with the cancellation. Calling it
// again returns what remains.
func (g *Guard) Cancel(ctx context.Context, root ledger.Root, identity string, with ...store.Op) ([]Task, error) {
	tree, err := g.Ledger.Tree(ctx, root, identity)
	if err != nil {
		return nil, err
	}
	if identity != ledger.Operator && identity != tree.Owner {
		return nil, refusal.RootNotOwned.New("only the caller that began a root can cancel it")
	}
	out := Settlement{guard: g, root: root}
	out.append(ledger.Entry{Time: time.Now(), Cancel: true})
	if err := g.Ledger.Store.Do(ctx, append(out.Ops, with...)...); err != nil {
		return nil, err
	}
	if ops := out.Tidy(); ops != nil {
		_ = g.Ledger.Store.Do(ctx, ops...) // the next writer tries again
	}
	return out.Doomed(ctx)
}
