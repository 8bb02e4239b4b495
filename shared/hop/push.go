package hop

import (
	"context"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// swapPush puts the gateway's callback in place of the caller's webhook. That is
// durable before the peer is called, since a peer may notify before it answers.
func (p *Pipeline) swapPush(ctx context.Context, c *resolved, r route) (_ route, err error) {
	request, isA2A := r.request.(a2a.Request)
	if !isA2A || c.Kind != call.Deferred && c.Kind != call.Webhook && !request.HasPushConfig() {
		return r, nil
	}
	scope := push.Scope{
		Workspace: c.Caller.Workspace, Agent: c.Target, Caller: c.Caller.Identity,
		Settings: c.caller.PushFor(c.Target), Hop: c.names(), Origin: c.newOrigin(),
	}
	if c.Kind == call.Deferred { // its webhooks have been waiting under its task
		scope.Alias = c.approval.Task.ID
		r.request, err = p.Push.Attach(ctx, scope, request)
		return r, err
	}
	if c.origin.Approval != "" {
		scope.Alias = c.taskID
	}
	exchange, err := p.Push.Begin(ctx, scope, request.RenameTasks(r.aliases))
	if err != nil {
		return r, err
	}
	ops := exchange.Ops
	if c.Kind == call.Webhook && scope.Alias != "" && r.aliases[scope.Alias] == "" { // the peer has no task yet
		if r.answer.reply, ops, err = exchange.Answer(ctx); err != nil {
			return r, err
		}
	}
	r.push, r.request = &exchange, exchange.Request
	return r, p.write(ctx, ops)
}

// notificationTimeout bounds the work on a notification, which outlasts its sender.
const notificationTimeout = 25 * time.Second

// Notify takes what a peer has posted to the callback with the given token. It
// returns nil once the notification is delivered or sure to be retried.
func (p *Pipeline) Notify(r *http.Request, token string) *refusal.Error {
	ctx, stop := until(context.WithoutCancel(r.Context()), p.Shutdown.Overdue)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, notificationTimeout)
	defer cancel()
	n, err := p.Push.Receive(ctx, r, token)
	if err == nil {
		err = p.countNotified(ctx, n.News())
	}
	if err == nil {
		err = p.settleNotified(ctx, n.News())
	}
	if err == nil {
		p.untrackNotified(ctx, n.News())
		err = n.Accept(ctx)
	}
	event, refused := n.Finish(ctx, err)
	p.Observe(ctx, event, causeOf(refused))
	return refused
}

// settleNotified settles a task's hop, if it has one in a tree, when a
// notification says that the task has ended. It calls no peer: the descendants of
// a cancelled task are cancelled when a call next asks about it.
func (p *Pipeline) settleNotified(ctx context.Context, news push.News) error {
	if news.Origin.Root == "" {
		return nil
	}
	var report delegation.Report
	report.Observe(a2a.NewsOf(news.Body))
	settled, err := p.Guard.Update(ctx, news.Workspace, delegation.Ref{Root: news.Origin.Root, Hop: news.Origin.Hop}, &report)
	if err == nil {
		_, err = p.recordSettlement(ctx, settled, audit.Event{Hop: news.Hop})
	}
	return err
}
