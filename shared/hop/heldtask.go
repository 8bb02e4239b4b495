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
)

// followHeldTask stands in for the peer on a task that waits for approval.
// Once the peer has a task, the gateway's is only another name for that.
func (h *Hop) followHeldTask(ctx context.Context) error {
	if h.prior != nil || h.origin.Approval == "" || h.origin.PeerTask != "" {
		return nil
	}
	r, err := h.Approvals.Get(ctx, h.origin.Approval)
	if errors.Is(err, approval.ErrNotFound) {
		return refusal.TaskNotFound.New("the task's approval ended too long ago")
	}
	if err == nil && h.request.Op == a2a.CancelTask {
		r, err = h.Approvals.Cancel(ctx, r)
	}
	if err != nil {
		return storeFailure(err)
	}
	h.event.ApprovalID, h.event.ApprovalState = r.ID, string(r.State)

	switch op := h.request.Op; {
	case r.Outcome.PeerTask != "":
		return h.alias(ctx, r.Task.ID, r.Outcome.PeerTask)
	case op.ConfiguresPush():
		return nil
	case op.CarriesMessage():
		return refusal.Unsupported.New("the task has not reached the agent, so it takes no messages")
	case op == a2a.CancelTask && r.State != approval.Cancelled:
		return refusal.TaskNotCancelable.New("the task is %s", r.State)
	case op == a2a.Resubscribe && !r.State.Ended():
		h.pending = r
	}
	return h.answerHeld(ctx, r)
}

func (h *Hop) answerHeld(ctx context.Context, r *approval.Record) error {
	task, err := h.heldTask(ctx, r)
	if err != nil {
		return err
	}
	h.answer, err = translate.Reply(h.request.Op, a2a.NewResult(h.request.ID, task), a2a.V03, h.request.Version)
	return err
}

// heldTask describes, in 0.3, an approval whose message has no task at the peer.
func (p *Pipeline) heldTask(ctx context.Context, r *approval.Record) (rawjson.Value, error) {
	reply, err := p.storedReply(ctx, r)
	if err == nil && !reply.Body.IsZero() {
		reply, err = translate.Reply(a2a.Send, reply, r.Outcome.Version, a2a.V03)
	}
	if err != nil {
		return rawjson.Value{}, err
	}
	conversation, err := p.decryptID(ctx, r.Workspace, r.Task.ContextID)
	if err != nil {
		return rawjson.Value{}, err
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
	var task, status, message, part, artifact rawjson.Object
	parts, artifacts := rawjson.Array(part.Add("kind", rawjson.String("text")).Add("text", rawjson.String(text)).Value()), rawjson.Value{}
	if answer := reply.Result.Get("parts"); answer.IsArray() { // the peer answered with a message, not a task
		state, parts = "completed", answer
		artifacts = rawjson.Array(artifact.Add("artifactId", rawjson.String("answer")).Add("parts", answer).Value())
	}
	id, contextID := rawjson.String(r.Task.ID), rawjson.String(conversation)
	message.Add("kind", rawjson.String("message")).Add("messageId", rawjson.String(r.ID+"-"+state)).
		Add("taskId", id).Add("contextId", contextID).Add("role", rawjson.String("agent")).Add("parts", parts)
	status.Add("state", rawjson.String(state)).Add("message", message.Value())
	return task.Add("kind", rawjson.String("task")).Add("id", id).Add("contextId", contextID).
		Add("status", status.Value()).Add("artifacts", artifacts).Value(), nil
}

// awaitHeldTask carries a resubscription across the approval. It reports
// whether it has ended the stream; if not, the peer's own stream takes over.
func (h *Hop) awaitHeldTask(ctx context.Context, yield func(a2a.Reply, error) bool) (ended bool) {
	r, err := h.Approvals.Await(ctx, h.pending, func(r *approval.Record) bool { return r.State.Ended() })
	if err == nil {
		err = h.answerApproved(ctx, r)
	}
	if err != nil || !h.answer.Error.IsZero() {
		yield(h.answer, err)
		return true
	}
	task := a2a.EventOf(h.answer.Result)
	if a2a.IsActive(task.State()) {
		return false
	}
	for _, event := range h.request.UpdatesTo(task.Body) {
		if !yield(event, nil) {
			break
		}
	}
	return true
}

// answerApproved answers with an asynchronous approval's task, wherever it now lives.
func (h *Hop) answerApproved(ctx context.Context, r *approval.Record) error {
	if r.Outcome.PeerTask == "" {
		return h.answerHeld(ctx, r)
	}
	if err := h.alias(ctx, r.Task.ID, r.Outcome.PeerTask); err != nil {
		return err
	}
	return h.answerFromPeerTask(ctx, h.aliases[r.Task.ID])
}
