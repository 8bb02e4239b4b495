package hop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
)

// A deferred message waits for approval with nothing running. It is kept as the
// caller sent it, and passes the pipeline again when it is dispatched.
type deferred struct {
	Header http.Header      `json:"header"` // no credential is among them
	Body   rawjson.Value    `json:"body"`
	Step   delegation.State `json:"step"`

	record *approval.Record
}

// deferMessage gives the approval the message, and the caller a task to follow.
func (h *Hop) deferMessage(ctx context.Context, q *approval.Request) (err error) {
	request := h.call.Request.Detached()
	conversation := cmp.Or(request.Message().Get("contextId").Text(), rand.Text())
	if !a2a.IsIdentifier(conversation) {
		return refusal.InvalidParams.New("params.message.contextId must be at most %d bytes, without control characters", defaults.MaxIdentifierBytes)
	}
	q.Timeout = h.caller.Approval.Timeout()
	q.Task = approval.Task{ID: "approval-" + q.ID, Owner: h.caller.Key.Identity(), Key: string(h.caller.Key.SHA256)}
	if q.Task.ContextID, err = h.encryptID(ctx, q.Workspace, conversation); err != nil {
		return err
	}
	if h.exchanged != nil { // the webhook waits under the task, where the caller can still change it
		if q.With, err = h.exchanged.Hold(ctx, q.Task.ID); err != nil {
			return err
		}
	}
	header := h.forwardedHeader()
	translate.Extensions(header, h.call.Header, request.Version)
	message, _ := json.Marshal(deferred{ // plain data
		Header: header, Step: h.step.State, Body: request.WithParam(rawjson.String(conversation), "message", "contextId").Body,
	}, jsontext.AllowInvalidUTF8(true))
	q.Task.Message, err = h.Approvals.Pack(ctx, approval.HeldPurpose, q.ID, message)
	q.With = append(q.With, h.tasks().Assign(q.Task.ID, h.newOrigin(task.Origin{Approval: q.ID}), h.began))
	return err
}

// answerDeferred gives the caller of an asynchronous approval its task.
func (h *Hop) answerDeferred(ctx context.Context, r *approval.Record) error {
	h.event.TaskID, h.event.ApprovalState = r.Task.ID, string(r.State)
	if err := r.Outcome.Refusal.Err(); errors.Is(err, refusal.ApprovalUnavailable) {
		return err
	}
	if h.handedOver = r.Hop.HopID == h.ID; h.handedOver {
		h.undo = nil // the call counts now, and not again when it is dispatched
	}
	return h.answerApproved(ctx, r)
}

// Dispatch sends an approved asynchronous message to its peer, unless its key,
// policy or session now forbids it.
func (p *Pipeline) Dispatch(ctx context.Context, r *approval.Record) error {
	d, err := p.openDeferred(ctx, r)
	if err != nil {
		return err
	}
	request, malformed := a2a.ParseRequest([]byte(d.Body.String()), a2a.Send)
	h := p.Begin(Call{Agent: r.Hop.Target, Header: d.Header, Request: request, Malformed: malformed})
	h.deferred = d

	if _, refused := h.Call(ctx); refused != nil && h.approved == nil && !errors.Is(refused, approval.ErrTaken) {
		return refused
	}
	return nil
}

func (p *Pipeline) openDeferred(ctx context.Context, r *approval.Record) (*deferred, error) {
	data, err := p.Approvals.Depot.Open(ctx, approval.HeldPurpose, r.Task.Message, r.ID)
	if err != nil {
		return nil, err
	}
	d := &deferred{record: r}
	if json.Unmarshal(data, d) != nil {
		return nil, errors.New("a held message cannot be read") // the cause could quote it
	}
	return d, nil
}

// linkTasks ties the gateway's task to the peer's, if the hop that dispatched
// the message did not live to.
func (p *Pipeline) linkTasks(ctx context.Context, r *approval.Record, peerTask string) error {
	if peerTask == "" {
		return nil
	}
	caller := task.Caller{Workspace: r.Workspace, Agent: r.Hop.Target, Identity: r.Task.Owner}
	lookup := caller.Lookup(r.Task.ID)
	if err := p.write(ctx, lookup.Ops()); err != nil {
		return err
	}
	origin, _ := lookup.Find(r.Task.ID)
	origin.PeerTask = r.Outcome.PeerTask
	return p.write(ctx, caller.Link(r.Task.ID, peerTask, origin, time.Now()))
}

// Ended does what is left when an asynchronous approval ends.
func (p *Pipeline) Ended(ctx context.Context, r *approval.Record) error {
	view, err := p.Registry.View(ctx, r.Workspace)
	if err != nil {
		return err
	}
	peerTask, err := p.decryptID(ctx, r.Workspace, r.Outcome.PeerTask)
	if err != nil {
		return err
	}
	if err := p.linkTasks(ctx, r, peerTask); err != nil {
		return err
	}
	if err := p.tellWebhooks(ctx, view, r, peerTask); err != nil || r.Task.Message.IsZero() {
		return err
	}

	// No hop saw the message to its end, so its place in a tree is still open.
	d, err := p.openDeferred(ctx, r)
	if err != nil {
		return err
	}
	step := p.Guard.Resume(d.Step)
	settled, err := step.Close(ctx, new(delegation.Report), r.State == approval.Done, refusal.From(r.Outcome.Refusal.Err()))
	if err != nil || len(settled.Ops) == 0 {
		return err
	}
	return p.write(ctx, settled.Audited(audit.Event{Hop: r.Hop, Delegation: step.Facts()}))
}
