package hop

import (
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/call"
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
	case c.Kind.AsksForWork():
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
	task, err := p.heldTask(ctx, r)
	if err != nil {
		return answer{}, err
	}
	reply, err := translate.Reply(c.Body.Op, a2a.NewResult(c.Body.ID, task), a2a.V03, c.Body.Version)
	return answer{reply: reply}, err
}

// heldTask describes, in 0.3, an approval whose message has no task at the peer.
func (p *Pipeline) heldTask(ctx context.Context, r *approval.Record) (task rawjson.Value, err error) {
	reply, err := p.storedReply(ctx, r)
	if err == nil && !reply.Body.IsZero() {
		reply, err = translate.Reply(a2a.Send, reply, r.Outcome.Version, a2a.V03)
	}
	if err != nil {
		return task, err
	}
	contextID, err := p.decryptID(ctx, r.Workspace, r.Task.ContextID)
	if err != nil {
		return task, err
	}
	state, text := "working", "The call is approved, and on its way to the agent."
	switch why := r.Outcome.Refusal.Err(); {
	case r.State == approval.Pending:
		state, text = "submitted", "The call is waiting for approval until "+r.Deadline.UTC().Format(time.RFC3339)+"."
	case r.State == approval.Cancelled:
		state, text = "canceled", "The call was cancelled before it reached the agent."
	case r.State == approval.Refused:
		state, text = "rejected", why.Error()
	case why != nil:
		state, text = "failed", why.Error()
	case !reply.Error.IsZero():
		state, text = "failed", reply.Error.Get("message").Text()
	}
	parts, artifacts := a2a.TextParts(text), rawjson.Value{}
	if answer := reply.Result.Get("parts"); answer.IsArray() { // the peer answered with a message, not a task
		artifact := new(rawjson.Object).Add("artifactId", rawjson.String("answer")).Add("parts", answer).Value()
		state, parts, artifacts = "completed", answer, rawjson.Array(artifact)
	}
	return a2a.NewTask(r.Task.ID, contextID, state, r.ID+"-"+state, parts).With(artifacts, "artifacts"), nil
}

// awaitHeldTask carries a subscription across its task's approval. It reports
// whether it has ended the stream; if not, the peer's own stream takes over.
func (x *exchange) awaitHeldTask(ctx context.Context, yield func(a2a.Reply, error) bool) (ended bool) {
	var a answer
	var reply a2a.Reply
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
	for _, event := range x.call.Body.UpdatesTo(task.Body) {
		if !yield(event, nil) {
			break
		}
	}
	return true
}
