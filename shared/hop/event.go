package hop

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// event returns an event that names the hop and no more.
func (c *resolved) event(kind audit.Type, at time.Time) audit.Event {
	event := audit.Event{Type: kind, Time: at, Workspace: c.Caller.Workspace, Hop: c.names()}
	event.TaskID = c.recordedTask
	return event
}

// intent returns the events that come before any call to the peer.
func (c *resolved) intent() []audit.Event {
	events := []audit.Event{c.event(audit.HopIntent, c.Time)}
	if token := c.Caller.DelegatedToken; token != "" && c.agent.Auth.Mode == peer.Delegated {
		sum := sha256.Sum256([]byte(token))
		events = append(events, c.event(audit.DelegationRecorded, c.Time))
		events[1].TokenFingerprint = "sha256:" + hex.EncodeToString(sum[:16])
	}
	return events
}

// operationEvents are recorded beside the outcome of a call that was let through.
var operationEvents = map[call.Kind][]audit.Type{
	call.Stream:    {audit.StreamSummary},
	call.Subscribe: {audit.TaskResubscribe, audit.StreamSummary},
	call.Get:       {audit.TaskGet},
	call.List:      {audit.TaskList},
	call.Cancel:    {audit.TaskCancel},
	call.Cleanup:   {audit.TaskCancel},
	call.Card:      {audit.CardDiscovered},
}

// events returns all that Finish records, with the hop's ending last.
func (h *hop) events(o call.Outcome, closed *closing) (events []audit.Event) {
	c, ending := h.call, h.ending(o, closed)
	if h.reserved.intent == nil && c.Target != "" { // it was refused before Reserve
		events = c.intent()
	}
	note := func(kind audit.Type) {
		event := c.event(kind, o.Time)
		event.LoopPattern, event.Violation = ending.LoopPattern, ending.Violation
		events = append(events, event)
	}
	if ending.LoopPattern != "" {
		note(audit.LoopDetected)
	}
	if turn := h.reserved.turn; turn != nil && turn.Suspected != "" {
		note(audit.LoopSuspected)
		events[len(events)-1].LoopPattern = turn.Suspected
	}
	if ending.Violation != "" {
		note(audit.DelegationObserved)
	}
	if h.result.delivery != call.NotSent || !h.result.answer.Body.IsZero() {
		for _, kind := range operationEvents[c.Kind] {
			detail := ending
			detail.Type, detail.Card, detail.Stream = kind, h.result.card, h.result.stream
			detail.Usage = audit.Usage{} // the ending counts it
			events = append(events, detail)
		}
	}
	return append(events, ending)
}

// ending returns the event that ends the hop, from what each stage returned.
func (h *hop) ending(o call.Outcome, closed *closing) audit.Event {
	c, d, r, settled := h.call, &h.decision, &h.result, &closed.settled
	e := c.event(endingType(o), o.Time)
	e.Outcome = audit.Outcome{
		Status: http.StatusOK, LatencyMillis: float64(o.Time.Sub(c.Time).Microseconds()) / 1000,
		TaskID: cmp.Or(r.recordedTask, c.recordedTask),

		PolicyDecision: string(d.policy.Action), PolicyRule: d.policy.Rule,
		PolicyWarnings: d.policy.Warnings, PolicyShadow: d.policy.Shadow,

		PIIAction:  string(screen.Stronger(d.pii.Action, r.pii.Action)),
		RequestPII: d.pii.Counts, ResponsePII: r.pii.Counts, Unscanned: d.pii.Unscanned + r.pii.Unscanned,

		RequestGuardrails: d.guardrails, ResponseGuardrails: r.guardrails,

		PeerProtocol: r.peer.protocol, AuthPresented: r.peer.auth, PeerStatus: r.peer.status, PeerErrorCode: r.peer.errorCode,
		RequestBytes: r.peer.sent, ResponseBytes: r.peer.received,
	}
	e.Usage = audit.Usage(closed.usage.own)
	if o.Refusal != nil {
		e.Cap, e.ErrorDetail = quota.Blame(o.Refusal), c.reason(o.Refusal)
		if e.Status, e.ErrorCode = o.Refusal.Status, o.Refusal.Code; o.Refusal.Kind == refusal.ResponseTooLarge {
			e.PolicyDecision = string(policy.Deny)
		}
	}
	if h.reserved.turn != nil {
		e.LoopPattern = h.reserved.turn.Pattern
	}

	e.Delegation = c.step.Audit()
	if e.Authority = c.Chain.Authority; c.Chain.Depth > 1 {
		e.Depth, e.RootCaller = c.Chain.Depth, c.Chain.Root
	}
	if !settled.IsZero() {
		e.LedgerRow, e.Root = settled.Row, cmp.Or(e.Root, c.origin.Root)
	}
	if h.reserved.prior != nil {
		e.ReplayOf = h.reserved.prior.Hop
	}

	switch r, held := h.consent.record, h.route.held; {
	case r != nil:
		e.ApprovalID, e.ApprovalRule = r.ID, r.Rule
		if !h.consent.claimed && (r.Async() || r.State.Ended()) { // the caller is told where it stands
			e.ApprovalState, e.TaskID = string(r.State), cmp.Or(r.Task.ID, e.TaskID)
		}
	case held != nil:
		e.ApprovalID, e.ApprovalState = held.ID, string(held.State)
	}
	return e
}

// reason returns what to record of why the call was refused.
func (c *resolved) reason(refused *refusal.Error) string {
	if c.caller.View == nil || c.holdsKey(refused.Detail) || holdsSecret(refused.Detail, c.Caller.DelegatedToken) {
		return ""
	}
	return screen.Reason(refused, c.screenRules())
}

// endingType returns a denial if the gateway stopped the hop, in either
// direction, and a result if the peer answered or failed to.
func endingType(o call.Outcome) audit.Type {
	if o.Refusal == nil {
		return audit.HopResult
	}
	switch o.Refusal.Kind {
	case refusal.ResponseTooLarge, refusal.PIIDetected, refusal.PIIEnforcementFailed, refusal.StreamUnscannable, refusal.SessionKilled,
		refusal.PolicyDenied, refusal.PolicyError, refusal.SkillRequired, refusal.GuardrailBlocked, refusal.GuardrailUnavailable:
		return audit.HopDenied
	}
	if o.Delivery == call.NotSent || o.Delivery == call.Waiting {
		return audit.HopDenied
	}
	return audit.HopResult
}
