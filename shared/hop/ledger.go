package hop

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Root returns the root that a caller or an operator names, as it was recorded.
func (p *Pipeline) Root(ctx context.Context, workspace, id string) (ledger.Root, error) {
	if id == "" || !call.IsIdentifier(id) {
		return ledger.Root{}, refusal.RootNotFound.New("there is no such root")
	}
	id, err := p.Screen.Identifier(ctx, workspace, id)
	return ledger.Root{Workspace: workspace, ID: id}, err
}

// Tree returns a page of a root's tree, as far as the caller may see it, having closed
// its dead hops.
func (p *Pipeline) Tree(ctx context.Context, caller Caller, id, cursor string) (*ledger.View, error) {
	root, err := p.Root(ctx, caller.Workspace, id)
	if err != nil {
		return nil, err
	}
	return p.Guard.Ledger.View(ctx, root, caller.delegator().Reader(), cursor)
}

// Search finds earlier work that the caller had a part in.
func (p *Pipeline) Search(ctx context.Context, caller Caller, q ledger.Query) (ledger.Page[ledger.Work], error) {
	return p.Guard.Ledger.Search(ctx, caller.Workspace, caller.delegator().Reader(), q)
}

func actor(caller Caller) audit.Hop {
	return audit.Hop{KeyID: caller.Key.ID, Source: caller.Key.Source(), User: caller.User.Recorded}
}

// Settle ends a hop that the caller had admitted, or was sent.
func (p *Pipeline) Settle(ctx context.Context, caller Caller, r delegation.SettleRequest) (delegation.SettleResponse, error) {
	response, settled, err := p.Guard.Settle(ctx, caller.delegator(), r)
	if err == nil {
		err = p.countSettled(ctx, caller.View, settled.Work)
	}
	if err != nil {
		return response, err
	}
	toCancel, err := p.recordSettlement(ctx, settled, audit.Event{Hop: actor(caller)})
	if err != nil {
		return delegation.SettleResponse{}, err
	}
	p.cancelTasks(ctx, cleanup{workspace: caller.Workspace}, toCancel)
	return response, nil
}

// CancelOwnRoot is CancelRoot by the caller that began the root.
func (p *Pipeline) CancelOwnRoot(ctx context.Context, caller Caller, id string) (delegation.CancelResponse, error) {
	event := audit.Event{Type: audit.RootCancelled, Time: time.Now(), Workspace: caller.Workspace, Hop: actor(caller)}
	return p.CancelRoot(ctx, caller.View, id, caller.delegator().Identity(), event)
}

// CancelRoot refuses a root's new descendants, and cancels its running ones at
// their peers. The event says who asked.
func (p *Pipeline) CancelRoot(
	ctx context.Context, view *registry.View, id, identity string, event audit.Event,
) (delegation.CancelResponse, error) {
	root, err := p.Root(ctx, view.Workspace, id)
	if err != nil {
		return delegation.CancelResponse{}, err
	}
	event.Root = root.ID
	running, err := p.Guard.Cancel(ctx, root, identity, audit.Record(event))
	response, problems := delegation.CancelResponse{Root: root.ID}, map[string]string{}
	for i, c := range p.cancelTasks(ctx, cleanup{workspace: view.Workspace}, running) {
		if hop := running[i].Ref.Hop; c.problem == "" {
			response.Cancelled = append(response.Cancelled, hop)
		} else {
			response.Remaining, problems[hop] = append(response.Remaining, hop), c.problem
		}
	}
	if len(problems) > 0 {
		_ = p.write(ctx, []store.Op{root.KeepProblems(problems, time.Now())}) // without them, the tree still says which tasks run
	}
	return response, err
}

// followUp does what a settlement leaves once it has landed. It cancels the tasks
// that the settlement has stopped, unless it comes of such a cancellation: the list
// that led there had the descendants too. After a failure, the next news of the
// hop or a sweep of its tree does the same again.
func (p *Pipeline) followUp(ctx context.Context, workspace string, settled delegation.Settlement, cancels bool) {
	if toCancel, err := finishSettlement(ctx, settled); err == nil && cancels && len(toCancel) > 0 {
		p.cancelTasks(ctx, cleanup{workspace: workspace}, toCancel) // cancelling the root again finds what is left
	}
}

func finishSettlement(ctx context.Context, settled delegation.Settlement) ([]delegation.Task, error) {
	if settled.IsZero() {
		return nil, nil
	}
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	return settled.Finish(ctx)
}

// recordSettlement makes news durable that ends no call, and returns the tasks that
// must now be cancelled. After an error the same news can be brought again.
func (p *Pipeline) recordSettlement(ctx context.Context, settled delegation.Settlement, event audit.Event) ([]delegation.Task, error) {
	if len(settled.Ops) > 0 {
		if err := p.write(ctx, settled.Audited(event)); err != nil {
			return nil, err
		}
	}
	toCancel, err := finishSettlement(ctx, settled)
	if err != nil {
		return nil, storeFailure(err)
	}
	return toCancel, nil
}
