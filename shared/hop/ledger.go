package hop

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// cancelPatience bounds the wait for peers to confirm that they have stopped.
const cancelPatience = 20 * time.Second

// Root returns the root that a caller or an operator names, as it was recorded.
func (p *Pipeline) Root(ctx context.Context, workspace, id string) (ledger.Root, error) {
	if id == "" || !a2a.IsIdentifier(id) {
		return ledger.Root{}, refusal.RootNotFound.New("there is no such root")
	}
	id, err := p.Screen.Identifier(ctx, workspace, id)
	return ledger.Root{Workspace: workspace, ID: id}, err
}

// Tree returns a root's tree, as far as the caller may see it, having closed
// its dead hops.
func (p *Pipeline) Tree(ctx context.Context, caller registry.Caller, id string) (*ledger.View, error) {
	root, err := p.Root(ctx, caller.Workspace, id)
	if err != nil {
		return nil, err
	}
	return p.Guard.Ledger.View(ctx, root, delegator(caller).Reader())
}

// Search finds earlier work that the caller had a part in.
func (p *Pipeline) Search(ctx context.Context, caller registry.Caller, q ledger.Query) (ledger.Page[ledger.Work], error) {
	return p.Guard.Ledger.Search(ctx, caller.Workspace, delegator(caller).Reader(), q)
}

func actor(caller registry.Caller) audit.Hop {
	return audit.Hop{KeyID: caller.Key.ID, Source: caller.Key.Source()}
}

// Settle ends a hop that the caller had admitted, or was sent.
func (p *Pipeline) Settle(ctx context.Context, caller registry.Caller, r delegation.SettleRequest) (delegation.SettleResponse, error) {
	response, settled, err := p.Guard.Settle(ctx, delegator(caller), r)
	if err != nil || len(settled.Ops) == 0 {
		return response, err
	}
	if err := p.write(ctx, settled.Audited(audit.Event{Hop: actor(caller)})); err != nil {
		return delegation.SettleResponse{}, err
	}
	p.followUp(ctx, caller.View, settled)
	return response, nil
}

// CancelOwnRoot is CancelRoot by the caller that began the root.
func (p *Pipeline) CancelOwnRoot(ctx context.Context, caller registry.Caller, id string) (delegation.CancelResponse, error) {
	event := audit.Event{Type: audit.RootCancelled, Time: time.Now(), Workspace: caller.Workspace, Hop: actor(caller)}
	return p.CancelRoot(ctx, caller.View, id, delegator(caller).Identity(), event)
}

// CancelRoot refuses a root's new descendants, and cancels its running ones at
// their peers. The event says who asked.
func (p *Pipeline) CancelRoot(ctx context.Context, view *registry.View, id, identity string, event audit.Event) (delegation.CancelResponse, error) {
	root, err := p.Root(ctx, view.Workspace, id)
	if err != nil {
		return delegation.CancelResponse{}, err
	}
	event.Root = root.ID
	running, err := p.Guard.Cancel(ctx, root, identity, audit.Record(event))
	response := delegation.CancelResponse{Root: root.ID}
	for i, confirmed := range p.cancelTasks(ctx, view, running) {
		if confirmed {
			response.Cancelled = append(response.Cancelled, running[i].Ref.Hop)
		} else {
			response.Remaining = append(response.Remaining, running[i].Ref.Hop)
		}
	}
	return response, err
}

// An errand is a call that the gateway makes in its own name.
type errand struct {
	view *registry.View
	task delegation.Task
}

// cancelTasks asks peers to cancel tasks, each in an audited hop, and reports
// which of them confirmed.
func (p *Pipeline) cancelTasks(ctx context.Context, view *registry.View, tasks []delegation.Task) []bool {
	confirmed := make([]bool, len(tasks))
	if len(tasks) == 0 || ctx.Value(errand{}) != nil { // the list that led here has the descendants too
		return confirmed
	}
	ctx, cancel := context.WithTimeout(context.WithValue(context.WithoutCancel(ctx), errand{}, true), cancelPatience)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(16)
	for i, doomed := range tasks {
		group.Go(func() error {
			params := new(rawjson.Object).Add("id", rawjson.String(doomed.ID)).Value()
			h := p.Begin(Call{Agent: doomed.Agent, Header: http.Header{}, Request: a2a.NewRequest(a2a.CancelTask, a2a.V03, rawjson.Int(1), params)})
			h.errand = &errand{view, doomed}
			_, _ = h.Call(ctx) // a reply that the screen withholds still counts
			confirmed[i] = h.report.Ended()
			return nil
		})
	}
	_ = group.Wait()
	return confirmed
}

// Notified settles a task's hop, if it has one in a tree, from a push
// notification that says the task has ended. It calls no peer: the descendants
// of a cancelled task are cancelled when a call next asks about it.
func (p *Pipeline) Notified(ctx context.Context, workspace string, hop audit.Hop, origin task.Origin, body rawjson.Value) error {
	if origin.Root == "" {
		return nil
	}
	var report delegation.Report
	report.Observe(a2a.Reply{Result: body})
	settled, err := p.Guard.Update(ctx, workspace, delegation.Ref{Root: origin.Root, Hop: origin.Hop}, &report)
	if err != nil || len(settled.Ops) == 0 {
		return err
	}
	if err := p.send(ctx, settled.Audited(audit.Event{Hop: hop})); err != nil {
		return err
	}
	_ = p.send(ctx, settled.Tidy()) // the next writer tries again
	return nil
}
