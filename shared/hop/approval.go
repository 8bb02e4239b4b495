package hop

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A hold is a message's need for approval.
type hold struct {
	rule     string
	sameness store.Key // shared by every retry of the message
	async    bool
}

// matchApproval notes that a message will need approval, before the controls
// that must know: a retry is no loop, and a hold occupies a Lambda.
func (h *Hop) matchApproval(ctx context.Context) (err error) {
	request := h.call.Request
	if !request.Op.CarriesMessage() || h.deferred != nil {
		return nil
	}
	rule := h.caller.Approval.Rule(h.agent.ID, h.skill)
	if h.event.PolicyDecision == string(policy.RequireApproval) {
		rule = "policy: " + h.event.PolicyRule
	}
	if rule == "" {
		return nil
	}
	// A delegated token is never stored, and a continuation already has a task.
	canDefer := h.agent.Auth.Mode != peer.Delegated && request.TaskID() == ""
	h.hold = &hold{rule: rule, async: canDefer && (!request.Blocks() || h.caller.Approval.Timeout() > defaults.LongestHold)}
	h.hold.sameness, err = h.Approvals.Sameness(ctx, request, h.caller.Workspace, h.caller.Key.Identity(), h.agent.ID, h.call.delegatedToken())
	return err
}

// awaitApproval lets a message through once it is approved and this hop has
// the one right to dispatch it. Any other try of it gets what that hop got.
func (h *Hop) awaitApproval(ctx context.Context) error {
	if h.deferred != nil && h.request.Op.CarriesMessage() {
		return h.claimApproval(ctx, h.deferred.record)
	} else if h.hold == nil {
		return nil
	}
	r, err := h.Approvals.Rejoin(ctx, h.hold.sameness)
	if errors.Is(err, approval.ErrNotFound) {
		if h.waived {
			return refusal.ApprovalPending.New("the call's earlier approval has just expired, and the next try asks for another")
		}
		r, err = h.askApproval(ctx)
	}
	if err != nil {
		return storeFailure(err)
	}
	h.event.Approval = audit.Approval{ApprovalID: r.ID, ApprovalRule: r.Rule}
	if r.Async() {
		return h.answerDeferred(ctx, r)
	}

	if !h.request.Op.Streams() { // a stream is watched already
		var stop func()
		ctx, stop = h.watch(ctx)
		defer stop()
	}
	for {
		r, err = h.Approvals.Await(ctx, r, h.turnHasCome)
		if err == nil && r.State.Ended() {
			return h.answerStored(ctx, r)
		}
		if err == nil {
			err = h.recheck(ctx)
		}
		if err != nil {
			return h.abandon(ctx, r, err)
		}
		if err = h.claimApproval(ctx, r); !errors.Is(err, approval.ErrTaken) {
			return err
		}
		r.State = approval.Dispatching
	}
}

// turnHasCome lets a try go first that already has its place in a tree, and its
// room under the call cap.
func (h *Hop) turnHasCome(r *approval.Record) bool {
	const precedence = 3 * time.Second
	return r.State.Ended() || r.State == approval.Approved && (!h.waived || time.Until(r.Until) < defaults.ApprovalClaim-precedence)
}

func (h *Hop) askApproval(ctx context.Context) (*approval.Record, error) {
	request := h.call.Request
	content := a2a.NewRequest(a2a.Send, request.Version, rawjson.Int(0), approval.Content(request.Params))
	masked, err := h.Screen.Request(ctx, h.caller.Mask(), h.screenScope(), content.Body)
	if err != nil {
		return nil, err
	}
	q := approval.Request{
		ID: audit.NewID(h.began), Workspace: h.caller.Workspace, Hop: h.event.Hop, Place: h.step.Ref(), Rule: h.hold.rule, Sameness: h.hold.sameness,
		Settings: h.caller.Approval, Timeout: min(h.caller.Approval.Timeout(), cmp.Or(h.LongestHold, defaults.LongestHold)),
		Preview: approval.NewPreview(masked.Body.Get("params")),
	}
	if h.hold.async {
		if err := h.deferMessage(ctx, &q); err != nil {
			return nil, err
		}
	}
	r, err := h.Approvals.Ask(ctx, q)
	if err != nil && h.hold.async {
		h.undo = nil // the message may be waiting all the same, and is not counted again
	}
	return r, err
}

// recheck holds an approved message to the newest configuration.
func (h *Hop) recheck(ctx context.Context) error {
	w := h.watcher()
	if err := w.look(ctx, time.Now()); err != nil {
		return err
	}
	changed := w.caller.Version() != h.caller.Version()
	if h.caller = w.caller; !changed {
		return h.applyPolicy(ctx)
	}
	h.request, h.trip, h.event.ConfigVersion = h.call.Request, nil, h.caller.Version()
	if err := h.run(ctx, heldControls); err != nil {
		return err
	}
	return h.write(ctx, h.trip)
}

// abandon ends a wait that was cut short. If the call lost its permission the
// approval is denied; otherwise it stays open, for a retry to rejoin.
func (h *Hop) abandon(ctx context.Context, r *approval.Record, cause error) error {
	switch refused := refusal.From(cause); {
	case errors.Is(cause, context.Canceled):
		return refusal.CallerGone.New("the caller left while the call was held for approval")
	case refused.Passing():
		return refusal.ApprovalPending.New("the gateway could not go on holding the call for its approval").Because(cause)
	default:
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		_, err := h.Approvals.Deny(ctx, r, refused)
		return refused.Because(errors.Join(refused.Cause, err))
	}
}

// claimApproval takes the right to dispatch, and with it the message's place in
// its tree.
func (h *Hop) claimApproval(ctx context.Context, r *approval.Record) error {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	err := h.Approvals.Claim(ctx, r.ID, h.ID)
	if errors.Is(err, approval.ErrTaken) {
		return refusal.ApprovalPending.New("another try of the call is dispatching it").Because(err)
	}
	h.event.Approval = audit.Approval{ApprovalID: r.ID, ApprovalRule: r.Rule}
	h.approved, h.committed = r, true // a claim that failed may have landed
	if err == nil && h.waived {
		err = h.catchUp(ctx)
	}
	if err == nil {
		err = h.step.Secure(ctx, r.Hop.HopID)
	}
	if err != nil {
		return storeFailure(err)
	}
	return nil
}

// catchUp applies the limits that were waived for a try which is now to dispatch.
func (h *Hop) catchUp(ctx context.Context) error {
	if err := h.countRejoined(ctx); err != nil {
		return err
	}
	h.waived = false
	return h.step.CheckLate(ctx)
}

// finishApproval records how the hop's dispatch of an approved message went.
func (h *Hop) finishApproval(ctx context.Context, refused *refusal.Error) (err error) {
	r := h.approved
	switch {
	case r == nil:
		return nil
	case h.unsent(refused):
		return h.Approvals.Unclaim(ctx, r.ID, h.ID, r.Until)
	case !h.reached && refused != nil:
		return h.Approvals.Withdraw(ctx, r.ID, refused)
	}
	outcome := approval.Outcome{Version: h.request.Version}
	if outcome.PeerTask, err = h.encryptID(ctx, r.Workspace, h.peerTask()); err != nil {
		return err
	}
	switch {
	case outcome.PeerTask != "" && (r.Async() || h.request.Op.Streams()): // later callers read the peer's task
	case refused != nil && !refused.Passing():
		outcome.Refusal = refused.Store()
	case h.last.Body.IsZero() && refused != nil: // it invites a retry, and no retry will be sent
		outcome.Refusal = refusal.OutcomeUnknown.New("the approved call was dispatched, and ended in %s", refused.Code).Store()
	default:
		outcome.Reply, err = h.Approvals.Pack(ctx, approval.HeldPurpose, r.ID, []byte(h.last.Body.String()))
	}
	if err != nil {
		return err
	}
	return h.Approvals.Finish(ctx, r.ID, outcome)
}

// answerStored gives a retry the outcome of the approval that it has rejoined.
func (h *Hop) answerStored(ctx context.Context, r *approval.Record) error {
	h.event.ApprovalState = string(r.State)
	if err := r.Outcome.Refusal.Err(); err != nil {
		return err
	}
	reply, err := h.storedReply(ctx, r)
	if err != nil {
		return err
	}
	if !reply.Body.IsZero() {
		reply = a2a.ReplyOf(reply.Body.With(h.request.ID, "id"))
	}
	peerTask, err := h.decryptID(ctx, r.Workspace, r.Outcome.PeerTask)
	if err != nil {
		return err
	}
	return h.answerAs(ctx, r.Dispatcher, reply, peerTask)
}

func (p *Pipeline) storedReply(ctx context.Context, r *approval.Record) (a2a.Reply, error) {
	if r.Outcome.Reply.IsZero() {
		return a2a.Reply{}, nil
	}
	body, err := p.Approvals.Depot.Open(ctx, approval.HeldPurpose, r.Outcome.Reply, r.ID)
	if err != nil || len(body) == 0 {
		return a2a.Reply{}, err
	}
	envelope, err := rawjson.AdoptOwn(body)
	return a2a.ReplyOf(envelope), err
}
