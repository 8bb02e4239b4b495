package hop

import (
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// consent is what came of a call's need for approval.
type consent struct {
	record  *approval.Record // that the call asked for, rejoined or was dispatched under
	claimed bool             // this hop has, or may have, the one right to dispatch it
	waiting bool             // this hop has, or may have, left its message to be dispatched later
	answer  answer           // if another hop sent the message, or is to
}

// awaitConsent lets a call through once it is approved and this hop has the one
// right to dispatch it. Any other try of the call gets what that hop got.
func (p *Pipeline) awaitConsent(ctx context.Context, h *hop) error {
	if h.call.Kind == call.Deferred {
		return p.claim(ctx, h, h.call.approval)
	} else if h.reserved.approval == (store.Key{}) {
		return nil
	}

	r, err := p.Approvals.Rejoin(ctx, h.reserved.approval)
	if errors.Is(err, approval.ErrNotFound) {
		if h.reserved.rejoins {
			return refusal.ApprovalPending.New("the call's earlier approval has just expired, and the next try asks for another")
		}
		var q approval.Request
		if q, err = p.approvalRequest(ctx, h.call, &h.decision, h.route.push); err == nil {
			q.RetryKey = h.reserved.approval
			r, err = p.Approvals.Ask(ctx, q)
			h.consent.waiting = h.decision.deferred && err != nil // the write may have landed
		}
	}
	if err != nil {
		return storeFailure(err)
	}
	if h.consent.record = r; !r.Async() {
		return p.hold(ctx, h, r)
	}
	if err := r.Outcome.Refusal.Err(); errors.Is(err, refusal.ApprovalUnavailable) {
		return err
	}
	h.consent.waiting = r.Hop.HopID == h.call.ID
	h.consent.answer, err = p.deferredAnswer(ctx, h.call, r)
	return err
}

func (p *Pipeline) approvalRequest(ctx context.Context, c *resolved, d *decision, webhook *push.Exchange) (q approval.Request, err error) {
	content := a2a.NewRequest(a2a.Send, a2a.V03, rawjson.Int(0), p.protocol(c).preview(c))
	masked, err := p.Screen.Request(ctx, c.screenRules().Mask(), c.screenScope(d.pii.Issued), content.Body)
	if err != nil {
		return q, err
	}
	q = approval.Request{
		ID: audit.NewID(c.Time), Workspace: c.Caller.Workspace, Hop: c.names(), Place: c.step.Ref(), Rule: d.approvalRule,
		Settings: c.caller.Approval, Timeout: d.wait, Preview: approval.NewPreview(masked.Body.Get("params")),
	}
	if q.Holders, err = c.earlierHolders(ctx); err != nil {
		return q, err
	}
	q.Preview.User = approval.NewPerson(c.User)
	if d.deferred {
		return p.withMessage(ctx, c, webhook, q)
	}
	return q, nil
}

// hold keeps the caller waiting until the approval has ended, or until this hop
// may dispatch the call.
func (p *Pipeline) hold(ctx context.Context, h *hop, r *approval.Record) (err error) {
	if !h.call.Kind.Streams() { // a stream is watched already
		var w *watcher
		ctx, w = p.watch(ctx, h.call)
		defer w.stop()
		defer p.keepAlive(h.call)()
	}
	// A try that already has its place in a tree, and its room under the call
	// cap, gets a head start on one that has only rejoined.
	const headStart = 3 * time.Second
	ready := func(r *approval.Record) bool {
		return r.State.Ended() ||
			r.State == approval.Approved && (!h.reserved.rejoins || time.Until(r.Until) < defaults.ApprovalClaim-headStart)
	}
	waiting, stopWaiting := until(ctx, p.Shutdown.Begun)
	defer stopWaiting()
	for {
		r, err = p.Approvals.Await(waiting, r, ready)
		if err == nil && r.State.Ended() {
			h.consent.record = r
			h.consent.answer, err = p.storedAnswer(ctx, h.call, r)
			return err
		}
		if err == nil {
			err = p.recheckHeld(ctx, h)
		}
		if err != nil {
			return p.abandon(ctx, h, r, err)
		}
		if err = p.claim(ctx, h, r); !errors.Is(err, approval.ErrTaken) {
			return err
		}
		r.State = approval.Dispatching
	}
}

// recheckHeld holds an approved call to the newest configuration. If that has
// changed, the call is screened and routed afresh.
func (p *Pipeline) recheckHeld(ctx context.Context, h *hop) error {
	c, d, err := p.recheck(ctx, h.call, call.Held)
	if d == nil {
		return err
	}
	d.approvalRule = h.decision.approvalRule
	if h.call, h.decision = c, *d; err != nil {
		return err
	}
	if err := p.write(ctx, d.pii.Ops); err != nil {
		return err
	}
	h.route, err = p.findRoute(ctx, c, d.request, nil)
	return err
}

// abandon ends a wait that was cut short. If the call lost its permission the
// approval is denied; otherwise it stays open, for a retry to rejoin.
func (p *Pipeline) abandon(ctx context.Context, h *hop, r *approval.Record, cause error) error {
	switch refused := refusal.From(cause); {
	case errors.Is(cause, errCancelled), !h.canRejoin() && (errors.Is(cause, context.Canceled) || refused.Transient()):
		return p.withdraw(ctx, r, cause)
	case errors.Is(cause, context.Canceled) && ended(p.Shutdown.Begun):
		return refusal.ApprovalPending.New("the gateway is shutting down, and the approval stays open")
	case errors.Is(cause, context.Canceled):
		return refusal.CallerGone.New("the caller left while the call was held for approval")
	case refused.Transient():
		return refusal.ApprovalPending.New("the gateway could not go on holding the call for its approval").Because(cause)
	default:
		ctx, cancel := store.Detach(ctx)
		defer cancel()
		_, err := p.Approvals.Deny(ctx, r, refused)
		return refused.Because(errors.Join(refused.Cause, err))
	}
}

// claim takes the right to dispatch, and with it the call's place in its tree.
func (p *Pipeline) claim(ctx context.Context, h *hop, r *approval.Record) error {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	err := p.Approvals.Claim(ctx, r.ID, h.call.ID)
	if errors.Is(err, approval.ErrTaken) {
		return refusal.ApprovalPending.New("another try of the call is dispatching it").Because(err)
	}
	h.consent.record, h.consent.claimed = r, true // a claim that failed may have landed
	if err == nil && h.reserved.rejoins {
		err = p.catchUp(ctx, h.call, &h.reserved)
	}
	if err == nil {
		err = h.call.step.Secure(ctx, r.Hop.HopID)
	}
	if err != nil {
		return storeFailure(err)
	}
	return nil
}

// catchUp applies the limits that a try was spared when it rejoined an approval.
func (p *Pipeline) catchUp(ctx context.Context, c *resolved, r *reserved) error {
	var caps []call.Reservation
	if c.spendCapped() {
		caps = append(caps, p.meter.Allow(time.Now(), c.capHolders()...))
	}
	if c.callsCapped() {
		caps = append(caps, p.meter.Charge(time.Now(), c.capHolders()...))
	}
	r.reservations = append(r.reservations, caps...)
	if err := p.ask(ctx, caps); err != nil {
		return err
	}
	r.rejoins = false
	return c.step.CheckLate(ctx)
}

// finishApproval records how the hop's dispatch of an approved call went.
func (p *Pipeline) finishApproval(ctx context.Context, h *hop, o call.Outcome) (err error) {
	r, last := h.consent.record, h.result.last.Body
	switch {
	case !h.consent.claimed:
		return nil
	case o.CanRetry():
		var wait time.Duration
		if o.Delivery == call.NotTaken { // a wait for one of the gateway's own limits does not prolong an approval
			wait = o.Refusal.RetryAfter
		}
		return p.Approvals.Unclaim(ctx, r.ID, h.call.ID, r.Until, wait, h.call.reason(o.Refusal))
	case !o.Delivered() && o.Refusal != nil:
		return p.Approvals.Withdraw(ctx, r.ID, o.Refusal)
	}
	outcome := approval.Outcome{Version: h.call.a2a().Version}
	outcome.Delivery, outcome.Cause = h.delivered(o)
	if outcome.PeerTask, err = p.encryptID(ctx, r.Workspace, h.result.peerTask); err != nil {
		return err
	}
	switch {
	case outcome.PeerTask != "" && (r.Async() || h.call.Kind.Streams()): // later callers read the peer's task
	case o.Refusal != nil && !o.Refusal.Transient():
		outcome.Refusal = o.Refusal.Store()
	case o.Refusal != nil && last.IsZero(): // that refusal invites a retry, and no retry will be sent
		outcome.Refusal = refusal.OutcomeUnknown.New("the approved call was dispatched, and ended in %s", o.Refusal.Code).Store()
	default:
		outcome.Reply, err = p.Approvals.Pack(ctx, approval.HeldPurpose, r.ID, []byte(last.String()))
	}
	if err != nil {
		return err
	}
	return p.Approvals.Finish(ctx, r.ID, outcome)
}

// storedAnswer returns the outcome of an approval that has ended, for a retry.
func (p *Pipeline) storedAnswer(ctx context.Context, c *resolved, r *approval.Record) (a answer, err error) {
	if err := r.Outcome.Refusal.Err(); err != nil {
		return a, err
	}
	if a.reply, err = p.storedReply(ctx, r); err != nil {
		return a, err
	}
	if !a.reply.Body.IsZero() {
		a.reply = jsonrpc.ReplyOf(a.reply.Body.With(c.RequestID, "id"))
	}
	a.hop = r.Dispatcher
	a.peerTask, err = p.decryptID(ctx, r.Workspace, r.Outcome.PeerTask)
	return a, err
}

func (p *Pipeline) storedReply(ctx context.Context, r *approval.Record) (jsonrpc.Reply, error) {
	if r.Outcome.Reply.IsZero() {
		return jsonrpc.Reply{}, nil
	}
	data, err := p.Approvals.Depot.Open(ctx, approval.HeldPurpose, r.Outcome.Reply, r.ID)
	if err != nil || len(data) == 0 {
		return jsonrpc.Reply{}, err
	}
	body, err := rawjson.AdoptOwn(data)
	return jsonrpc.ReplyOf(body), err
}
