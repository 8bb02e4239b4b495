package delegation

import (
	"context"
	"strings"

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

func (g *Guard) tasksOf(ctx context.Context, root ledger.Root, hops []*ledger.Hop) (tasks []Task, err error) {
	for _, h := range hops {
		id := h.Task
		if h.EncryptedTask != nil {
			if id, err = g.DecryptID(ctx, root.Workspace, h.EncryptedTask); err != nil {
				return nil, err
			}
		}
		tasks = append(tasks, Task{Ref{root.ID, h.ID}, strings.TrimPrefix(h.Holder, agentPrefix), id})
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
	if identity != ledger.Operator && identity != tree.Owner() {
		return nil, refusal.RootNotOwned.New("only the caller that began a root can cancel it")
	}
	toCancel, err := tree.Cancel(ctx, with...)
	if err != nil {
		return nil, err
	}
	return g.tasksOf(ctx, root, toCancel)
}
