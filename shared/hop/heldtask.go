package hop

import (
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// followHeldTask stands in for the peer on a task that waits for approval.
// Once the peer has a task, the gateway's is only another name for that.
func (p *Pipeline) followHeldTask(ctx context.Context, c *resolved, to route) (route, error) {
	r, err := p.Approvals.Get(ctx, c.origin.Approval)
	if errors.Is(err, approval.ErrNotFound) {
		return to, refusal.TaskNotFound.New("the task's approval ended too long ago")
	}
	if err == nil && c.Kind == call.Cancel {
		r, err = p.Approvals.Cancel(ctx, r)
	}
	if err != nil {
		return to, storeFailure(err)
	}

	switch to.held = r; {
	case r.Outcome.PeerTask != "":
		to.aliases[r.Task.ID], err = p.decryptID(ctx, r.Workspace, r.Outcome.PeerTask)
		return to, err
	case c.Kind == call.Webhook:
		return to, nil
	case c.Kind.AsksForWork(), c.Kind == call.Input:
		return to, refusal.Unsupported.New("the task has not reached the agent, so it takes no messages")
	case c.Kind == call.Cancel && r.State != approval.Cancelled:
		return to, refusal.TaskNotCancelable.New("the task is %s", r.State)
	}
	to.answer, err = p.deferredAnswer(ctx, c, r)
	if c.Kind == call.Subscribe && !r.State.Ended() {
		to.answer.awaits = r
	}
	return to, err
}

// deferredAnswer answers with a deferred message's task, wherever it now lives.
func (p *Pipeline) deferredAnswer(ctx context.Context, c *resolved, r *approval.Record) (answer, error) {
	if r.Outcome.PeerTask != "" {
		peerTask, err := p.decryptID(ctx, r.Workspace, r.Outcome.PeerTask)
		return answer{peerTask: peerTask, alias: r.Task.ID}, err
	}
	reply, err := p.protocol(c).heldTask(ctx, c, r)
	return answer{reply: reply}, err
}

// standing says where an approval stands whose call has no task at the peer. The
// reply is the peer's, if it has answered.
func standing(r *approval.Record, reply jsonrpc.Reply) (_ call.State, text string) {
	switch why := r.Outcome.Refusal.Err(); {
	case r.State == approval.Pending:
		return call.Submitted, "The call is waiting for approval until " + r.Deadline.UTC().Format(time.RFC3339) + "."
	case r.State == approval.Cancelled:
		return call.Canceled, "The call was cancelled before it reached the agent."
	case r.State == approval.Refused:
		return call.Rejected, why.Error()
	case why != nil:
		return call.Failed, why.Error()
	case !reply.Error.IsZero():
		return call.Failed, reply.Error.Get("message").Text()
	}
	return call.Working, "The call is approved, and on its way to the agent."
}

// awaitHeldTask carries a subscription across its task's approval. It reports
// whether it has ended the stream; if not, the peer's own stream takes over.
func (x *exchange) awaitHeldTask(ctx context.Context, yield func(jsonrpc.Reply, error) bool) (ended bool) {
	var a answer
	var reply jsonrpc.Reply
	r, err := x.Approvals.Await(ctx, x.route.answer.awaits, func(r *approval.Record) bool { return r.State.Ended() })
	if err == nil {
		a, err = x.deferredAnswer(ctx, x.call, r)
	}
	if err == nil {
		reply, err = x.give(ctx, a)
	}
	if err != nil || !reply.Error.IsZero() {
		yield(reply, err)
		return true
	}
	task := a2a.EventOf(reply.Result)
	if a2a.IsActive(task.State()) {
		return false
	}
	for _, event := range x.call.a2a().UpdatesTo(task.Body) {
		if !yield(event, nil) {
			break
		}
	}
	return true
}
