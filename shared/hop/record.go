package hop

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// recordIntent has the trip carry the intent, and so fails the hop if that does
// not land. A crash from then on leaves an intent with no outcome, never a peer
// call with no intent.
func (h *Hop) recordIntent(context.Context) error {
	h.intends = !h.intended
	return nil
}

// intent is made as the trip leaves, when the chain has named the session.
func (h *Hop) intent() store.Op {
	intent := h.brief(audit.HopIntent, h.began)
	if h.agent.Auth.Mode != peer.Delegated || h.call.delegatedToken() == "" {
		return audit.Record(intent)
	}
	delegated := h.brief(audit.DelegationRecorded, h.began)
	delegated.TokenFingerprint = fingerprint(h.call.delegatedToken())
	return audit.Record(intent, delegated)
}

// brief returns an event that names the hop and no more.
func (h *Hop) brief(kind audit.Type, at time.Time) audit.Event {
	event := audit.Event{Type: kind, Time: at, Workspace: h.event.Workspace, Hop: h.event.Hop}
	event.TaskID, event.LoopPattern, event.Violation = h.event.TaskID, h.event.LoopPattern, h.event.Violation
	return event
}

func fingerprint(token string) string {
	sum := sha256.Sum256([]byte(token))
	return "sha256:" + hex.EncodeToString(sum[:16])
}

// recordOutcome makes the hop's end durable, and returns the refusal that the
// caller is to get, if any. A reply whose outcome is not durable is withheld.
func (h *Hop) recordOutcome(ctx context.Context, err error) (refused *refusal.Error) {
	if err != nil {
		if refused = refusal.From(err); refused.Kind == refusal.Internal && !h.reached && errors.Is(err, keyring.ErrUnavailable) {
			refused = refusal.StoreUnavailable.New("a data key cannot be loaded").Because(refused.Cause)
		}
	}
	h.conclude(refused)
	var cause error
	if h.event.Workspace != "" { // an unknown key has no chain to be recorded in
		span := h.span("outcome")
		cause, err = h.close(ctx, refused)
		refused = h.withhold(refused, err)
		refused = h.withhold(refused, span.end(h.send(ctx, h.closingOps(refused))))
	}
	for _, finish := range h.lastly {
		finish(ctx)
	}
	if refused != nil {
		cause = errors.Join(refused.Cause, cause)
	}
	h.endTrace()
	h.Observe(ctx, &h.event, cause)
	return refused
}

// withhold returns the caller's refusal, after any failure to record the outcome.
func (h *Hop) withhold(refused *refusal.Error, failure error) *refusal.Error {
	if failure == nil {
		return refused
	} else if refused != nil && !h.reached {
		return refused.Because(errors.Join(refused.Cause, failure))
	}
	refused = refusal.OutcomeLost.New("the hop's outcome cannot be recorded, so the agent's answer is withheld").Because(failure)
	h.conclude(refused)
	return refused
}

// close tells all that is waiting on the hop how it ended. An answer that cannot
// be kept for retries is the more reason to give it now, so that failure stands
// apart from the ledger's.
func (h *Hop) close(ctx context.Context, refused *refusal.Error) (unkept, unsettled error) {
	if h.approved != nil || h.claim != nil || h.ref() != (delegation.Ref{}) || refused != nil { // a plain hop needs no timer
		var cancel context.CancelFunc
		ctx, cancel = store.Detach(ctx)
		defer cancel()
	}
	unsettled = h.closeStep(ctx, refused)
	return errors.Join(h.keepOutcome(ctx, refused), h.finishApproval(ctx, refused)), unsettled
}

// unsent reports whether the peer surely did not get the call, and could yet.
func (h *Hop) unsent(refused *refusal.Error) bool {
	return refused != nil && (refused.Kind == refusal.PeerUnreachable || !h.reached && refused.Passing())
}

// conclude completes the outcome. It is a denial if the gateway stopped the
// hop, in either direction, and a result if the peer answered or failed to.
func (h *Hop) conclude(refused *refusal.Error) {
	e := &h.event
	e.Type, e.Time, e.Status = audit.HopResult, time.Now(), http.StatusOK
	e.LatencyMillis = float64(e.Time.Sub(h.began).Microseconds()) / 1000
	if refused == nil {
		return
	}
	e.Status, e.ErrorCode = refused.Status, refused.Code
	switch refused.Kind {
	case refusal.ResponseTooLarge:
		e.Type, e.PolicyDecision = audit.HopDenied, string(policy.Deny)
	case refusal.PIIDetected, refusal.PIIEnforcementFailed, refusal.StreamUnscannable, refusal.SessionKilled:
		e.Type = audit.HopDenied
	}
	if !h.reached {
		e.Type = audit.HopDenied
	}
}

// operationEvents are recorded beside the outcome of a call that reached its peer.
var operationEvents = map[a2a.Operation][]audit.Type{
	a2a.Stream:       {audit.StreamSummary},
	a2a.Resubscribe:  {audit.TaskResubscribe, audit.StreamSummary},
	a2a.GetTask:      {audit.TaskGet},
	a2a.ListTasks:    {audit.TaskList},
	a2a.CancelTask:   {audit.TaskCancel},
	a2a.ExtendedCard: {audit.CardDiscovered},
}

func (h *Hop) closingOps(refused *refusal.Error) []store.Op {
	var events []audit.Event
	for _, kind := range h.notes {
		events = append(events, h.brief(kind, h.event.Time))
	}
	if h.reached || !h.answer.Body.IsZero() {
		for _, kind := range operationEvents[h.request.Op] {
			events = append(events, h.event)
			events[len(events)-1].Type = kind
		}
	}
	outcome := h.event
	outcome.Card, outcome.Stream = audit.Card{}, nil // those events have them
	return slices.Concat(h.after, h.closeTurn(refused), h.givenBack(), []store.Op{audit.Record(append(events, outcome)...)})
}

// givenBack returns the writes that give up what the hop took and no longer needs.
func (h *Hop) givenBack() (ops []store.Op) {
	if !h.reached || h.event.ErrorCode == refusal.PeerUnreachable.Code {
		ops = h.undo
	}
	if h.slot != nil {
		ops = append(ops, h.slot.Release(time.Now())...)
	}
	return ops
}
