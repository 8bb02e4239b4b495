package hop

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A deferredMessage waits for approval with nothing running. It is kept as the
// caller sent it, and passes the pipeline again when it is dispatched.
type deferredMessage struct {
	Header http.Header      `json:"header"` // no credential is among them
	Body   rawjson.Value    `json:"body"`
	Step   delegation.State `json:"step"`

	Subject  registry.Subject `json:"subject,omitzero"` // of the caller's token
	Follower string           `json:"follower,omitzero"`
}

func (m *deferredMessage) subject() registry.Subject {
	if m == nil {
		return registry.Subject{}
	}
	return m.Subject
}

// withMessage adds to a request for approval all that it takes to send the
// message later, and the task that its caller follows meanwhile.
func (p *Pipeline) withMessage(
	ctx context.Context, c *resolved, webhook *push.Exchange, q approval.Request,
) (_ approval.Request, err error) {
	q.Task = approval.Task{ID: "approval-" + q.ID, Owner: c.Caller.Identity, Key: string(c.caller.Key.Hash())}
	if webhook != nil { // it waits under the task, where the caller can still change it
		if q.With, err = webhook.Hold(ctx, q.Task.ID); err != nil {
			return q, err
		}
	}

	header, origin := c.forwardedHeader(), c.newOrigin()
	body := p.protocol(c).detach(c, header)
	if _, isA2A := c.Body.(a2a.Request); isA2A {
		contextID, err := p.holdContext(ctx, c, &q)
		if err != nil {
			return q, err
		}
		origin, body = origin.In(contextID), body.With(rawjson.String(contextID), "params", "message", "contextId")
	}
	origin.Approval = q.ID
	q.With = append(q.With, c.owner().Assign(q.Task.ID, origin, c.Time))

	deferred := deferredMessage{header, body, c.step.State, c.caller.Subject, c.follower}
	message, _ := json.Marshal(deferred, jsontext.AllowInvalidUTF8(true)) // plain data
	q.Task.Message, err = p.Approvals.Pack(ctx, approval.HeldPurpose, q.ID, message)
	return q, err
}

// holdContext returns the context of the gateway's task, which every A2A task has.
func (p *Pipeline) holdContext(ctx context.Context, c *resolved, q *approval.Request) (id string, err error) {
	if id = c.Body.ContextID(); id == "" {
		id = rand.Text()
		q.With = append(q.With, c.owner().ClaimContext(id, c.newOrigin(), c.Time))
	} else if !call.IsIdentifier(id) {
		return "", refusal.InvalidParams.New("params.message.contextId must be at most %d bytes, without control characters",
			defaults.MaxIdentifierBytes)
	}
	q.Task.ContextID, err = p.encryptID(ctx, q.Workspace, id)
	return id, err
}

func (p *Pipeline) openMessage(ctx context.Context, r *approval.Record) (m deferredMessage, err error) {
	data, err := p.Approvals.Depot.Open(ctx, approval.HeldPurpose, r.Task.Message, r.ID)
	if err == nil && json.Unmarshal(data, &m) != nil {
		err = errors.New("a held message cannot be read") // the cause could quote it
	}
	return m, err
}

// dispatchAgain is the wait after a deferred message's peer could not be reached,
// or did not take it and named no wait.
const dispatchAgain = 30 * time.Second

// ApprovalStep is the [timers.Step] of approvals. It acts on the decision about a
// deferred message, whose caller is not there to.
func (p *Pipeline) ApprovalStep(ctx context.Context, timer string) (again time.Time, err error) {
	r, again, err := p.Approvals.Step(ctx, timer)
	if r == nil {
		return again, err
	}
	if r.State == approval.Approved && !time.Now().Before(r.NotBefore) {
		if r, err = p.Approvals.Tried(ctx, r.ID, p.dispatch(ctx, r)); err != nil {
			return time.Time{}, err
		}
	}
	if r.State == approval.Approved && time.Now().Before(r.NotBefore) {
		return slices.MinFunc([]time.Time{r.NotBefore, r.Until}, time.Time.Compare), nil
	} else if !r.State.Ended() {
		return time.Now().Add(dispatchAgain), nil
	}
	if err := p.afterApproval(ctx, r); err != nil {
		return time.Time{}, err
	}
	return time.Time{}, p.Approvals.Close(ctx, r.ID)
}

// dispatch sends an approved message to its peer. It returns an error only if the
// message was stopped before any hop had the right to send it.
func (p *Pipeline) dispatch(ctx context.Context, r *approval.Record) error {
	m, err := p.openMessage(ctx, r)
	if err != nil {
		return err
	}
	request, body := Request{Agent: r.Hop.Target, Header: m.Header}, []byte(m.Body.String())
	if mcp.IsProtocol(r.Hop.Protocol) {
		request.Body, request.Malformed = mcp.ParseRequest(http.MethodPost, m.Header, body)
	} else {
		request.Body, request.Malformed = a2a.ParseRequest(body, a2a.Send)
	}
	in := p.arrive(request, call.Deferred)
	in.approval, in.held = r, &m

	if response, h := p.run(ctx, in); response.Refusal != nil && !h.consent.claimed && !errors.Is(response.Refusal, approval.ErrTaken) {
		return response.Refusal
	}
	return nil
}

// afterApproval does what is left when a deferred message's approval has ended.
// It can run more than once.
func (p *Pipeline) afterApproval(ctx context.Context, r *approval.Record) error {
	peerTask, err := p.decryptID(ctx, r.Workspace, r.Outcome.PeerTask)
	if err != nil {
		return err
	}
	if err := p.linkTasks(ctx, r, peerTask); err != nil {
		return err
	}
	if err := p.tellWebhooks(ctx, r, peerTask); err != nil || r.Task.Message.IsZero() {
		return err
	}

	// No hop saw the message to its end, so its place in a tree is still open.
	m, err := p.openMessage(ctx, r)
	if err != nil {
		return err
	}
	step, outcome := p.Guard.Resume(m.Step, ""), call.Outcome{Time: time.Now(), Refusal: refusal.From(r.Outcome.Refusal.Err())}
	if r.State == approval.Done {
		outcome.Delivery = call.Delivered
	}
	settled, err := step.Close(ctx, &delegation.Report{Reason: screen.Reason(outcome.Refusal, nil)}, outcome)
	if err == nil {
		_, err = p.recordSettlement(ctx, settled, audit.Event{Hop: r.Hop, Delegation: step.Audit()})
	}
	return err
}

// linkTasks ties the gateway's task to the peer's, in case the hop that
// dispatched the message did not live to.
func (p *Pipeline) linkTasks(ctx context.Context, r *approval.Record, peerTask string) error {
	if peerTask == "" {
		return nil
	}
	owner := task.Caller{Workspace: r.Workspace, Agent: r.Hop.Target, Identity: r.Task.Owner}
	lookup := owner.Lookup("", r.Task.ID)
	if err := p.write(ctx, lookup.Ops()); err != nil {
		return err
	}
	origin, _ := owner.Find(lookup, r.Task.ID)
	origin.PeerTask = r.Outcome.PeerTask
	return p.write(ctx, owner.Link(r.Task.ID, peerTask, origin, time.Now()))
}

// tellWebhooks tells a deferred message's webhooks how its approval ended or, if
// the peer has begun a task, hands them over to the peer.
func (p *Pipeline) tellWebhooks(ctx context.Context, r *approval.Record, peerTask string) error {
	if mcp.IsProtocol(r.Hop.Protocol) { // which has none
		return nil
	}
	view, err := p.Registry.View(ctx, r.Workspace)
	if err != nil {
		return err
	}
	scope := push.Scope{
		Workspace: r.Workspace, Agent: r.Hop.Target, Caller: r.Task.Owner,
		Settings: view.PushFor(r.Hop.Target), Hop: r.Hop, Alias: r.Task.ID,
	}
	if peerTask == "" {
		task, err := a2aProtocol{p}.describe(ctx, r)
		if err != nil {
			return err
		}
		return p.Push.Notify(ctx, scope, task)
	}
	calls, err := p.Push.Handover(ctx, scope, peerTask)
	for _, body := range calls {
		in := p.arrive(Request{Agent: r.Hop.Target, Header: http.Header{TraceHeader: {r.Hop.TraceID}}, Body: body}, call.Handover)
		in.approval = r
		if response, _ := p.run(ctx, in); response.Refusal != nil && response.Refusal.Transient() && time.Now().Before(r.Until) {
			err = errors.Join(err, response.Refusal)
		}
	}
	return err
}
