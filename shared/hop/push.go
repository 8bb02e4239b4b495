package hop

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func (h *Hop) pushScope() push.Scope {
	scope := push.Scope{
		Workspace: h.caller.Workspace, Agent: h.agent.ID, Caller: h.caller.Key.Identity(), Settings: h.caller.Push, Hop: h.event.Hop,
		Origin: h.newOrigin(task.Origin{}),
	}
	if h.deferred != nil {
		scope.Alias = h.deferred.record.Task.ID
	} else if h.origin.Approval != "" {
		scope.Alias = h.request.TaskID()
	}
	return scope
}

// swapPush puts the gateway's callback in place of the caller's webhook. It is
// durable before the peer is called, which may notify before it answers.
func (h *Hop) swapPush(ctx context.Context) (err error) {
	switch {
	case h.deferred != nil && h.request.Op.CarriesMessage():
		h.request, err = h.Push.Attach(ctx, h.pushScope(), h.request)
		return err
	case h.deferred != nil, h.prior != nil, !h.request.Op.ConfiguresPush() && !h.request.HasPushConfig():
		return nil
	}
	scope := h.pushScope()
	exchange, err := h.Push.Begin(ctx, scope, h.request.RenameTasks(h.aliases))
	if err != nil {
		return err
	}
	ops := exchange.Ops
	if h.request.Op.ConfiguresPush() && scope.Alias != "" && h.aliases[scope.Alias] == "" { // the peer has no task yet
		if h.answer, ops, err = exchange.Answer(ctx); err != nil {
			return err
		}
	}
	h.exchanged, h.request = &exchange, exchange.Request
	return h.write(ctx, ops)
}

// tellWebhooks tells an asynchronous approval's webhooks how it ended or, if
// the peer has begun a task, hands them over to the peer.
func (p *Pipeline) tellWebhooks(ctx context.Context, view *registry.View, r *approval.Record, peerTask string) error {
	scope := push.Scope{Workspace: r.Workspace, Agent: r.Hop.Target, Caller: r.Task.Owner, Settings: view.Push, Hop: r.Hop, Alias: r.Task.ID}
	if peerTask == "" {
		task, err := p.heldTask(ctx, r)
		if err != nil {
			return err
		}
		return p.Push.Notify(ctx, scope, task)
	}
	calls, err := p.Push.Handover(ctx, scope, peerTask)
	for _, request := range calls {
		h := p.Begin(Call{Agent: r.Hop.Target, Header: http.Header{TraceHeader: {r.Hop.TraceID}}, Request: request})
		h.deferred = &deferred{record: r}
		if _, refused := h.Call(ctx); refused != nil && refused.Passing() && time.Now().Before(r.Until) {
			err = errors.Join(err, refused)
		}
	}
	return err
}
