package hop

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// finish makes the hop's end durable, and returns the refusal that the caller is
// to get, if any. A reply whose outcome is not durable is withheld.
func (p *Pipeline) finish(ctx context.Context, h *hop, err error) *refusal.Error {
	outcome := h.outcome(p.Shutdown.explain(h, err))
	var closed closing
	var events []audit.Event
	if h.call.caller.View != nil { // an unknown key has no chain to be recorded in
		span := h.call.trace.span("outcome")
		closed = p.close(ctx, h, outcome)
		housekeeping := append(h.releases(outcome), closed.usage.bill.Ops()...)
		outcome = withhold(outcome, closed.unsettled)
		events = h.events(outcome, &closed)
		closed.writes = append(closed.writes, audit.RecordOutcome(h.reserved.intent, events...))
		if err := span.end(p.record(ctx, h.call.caller.View, closed.writes, housekeeping)); err != nil {
			outcome, events = withhold(outcome, err), nil
		}
		p.meter.Paid(closed.usage.bill)
		if claim := h.result.contextClaim; claim != nil && claim.Conflict {
			p.taken.Note(h.call.owner(), h.result.contextID, outcome.Time)
		}
		p.followUp(ctx, h.call.Caller.Workspace, closed.settled, h.call.Kind != call.Cleanup)
	}
	if events == nil { // the hop's ending is only logged
		events = []audit.Event{h.ending(outcome, &closed)}
	}
	ending := &events[len(events)-1]
	h.call.trace.end(ending)
	p.Observe(ctx, ending, errors.Join(causeOf(outcome.Refusal), closed.unkept))
	return outcome.Refusal
}

func (h *hop) outcome(err error) call.Outcome {
	o := call.Outcome{Time: time.Now(), Delivery: h.result.delivery}
	if h.consent.waiting {
		o.Delivery = call.Waiting
	}
	if err != nil {
		o.Refusal = refusal.From(err)
		if o.Refusal.Kind == refusal.Internal && !o.Delivered() && errors.Is(err, keyring.ErrUnavailable) {
			o.Refusal = refusal.StoreUnavailable.New("a data key cannot be loaded").Because(o.Refusal.Cause)
		}
	}
	return o
}

// withhold returns the outcome that the caller gets after a failure to record it.
// A refusal of a call that the peer did not get is true all the same.
func withhold(o call.Outcome, failure error) call.Outcome {
	switch {
	case failure == nil:
	case o.Refusal != nil && !o.Delivered():
		o.Refusal = new(*o.Refusal).Because(errors.Join(o.Refusal.Cause, failure))
	default:
		o.Refusal = refusal.OutcomeLost.New("the hop's outcome cannot be recorded, so the agent's answer is withheld").Because(failure)
	}
	return o
}

func causeOf(refused *refusal.Error) error {
	if refused == nil {
		return nil
	}
	return refused.Cause
}

// A closing is what the controls that wait on a hop made of its end.
type closing struct {
	writes    []store.Op // that must land with the outcome
	settled   delegation.Settlement
	usage     counted
	unsettled error // the ledger could not be told or usage counted, so the answer is withheld
	unkept    error // the answer could not be kept for retries, which is the more reason to give it now
}

func (p *Pipeline) close(ctx context.Context, h *hop, o call.Outcome) (c closing) {
	// A plain hop makes no round trip here, so it needs no timer.
	if h.consent.claimed || h.reserved.claim != nil || h.call.ref() != (delegation.Ref{}) || o.Refusal != nil {
		var cancel context.CancelFunc
		ctx, cancel = store.Detach(ctx)
		defer cancel()
	}
	var uncounted error
	c.usage, uncounted = p.countUsage(ctx, h, o.Time)
	c.settled, c.unsettled = p.settle(ctx, h, o)
	c.unsettled = errors.Join(c.unsettled, uncounted)
	kept, err := keepOutcome(ctx, h, o)
	c.unkept = errors.Join(err, p.finishApproval(ctx, h, o))
	c.writes = slices.Concat(h.result.writes, c.settled.Ops, kept, h.call.join(o))
	return c
}

// settle returns the hop's news for the ledger, if it has any.
func (p *Pipeline) settle(ctx context.Context, h *hop, o call.Outcome) (none delegation.Settlement, _ error) {
	c := h.call
	if c.step != nil && o.Refusal != nil && !o.Refusal.Transient() {
		_ = c.step.Enter(ctx, c.Content.Envelope(), 0) // the ledger keeps an attempt that an earlier control refused, too
	}
	switch {
	case h.reserved.prior != nil:
		return none, nil
	case !c.step.InTree():
		return p.Guard.Update(ctx, c.Caller.Workspace, c.ref(), &h.result.report)
	case h.leavesPlace(o):
		return none, nil
	case o.Refusal != nil:
		h.result.report.Reason = c.reason(o.Refusal)
	}
	return c.step.Close(ctx, &h.result.report, o)
}

// leavesPlace reports whether the hop's place in its tree stays with an approval,
// for another hop to use or give back.
func (h *hop) leavesPlace(o call.Outcome) bool {
	if h.call.Kind == call.Deferred {
		return !o.Delivered() && o.Refusal != nil
	}
	return h.reserved.rejoins || o.Delivery == call.Waiting && h.consent.record != nil
}

func (h *hop) releases(o call.Outcome) (ops []store.Op) {
	for _, r := range h.reserved.reservations {
		ops = append(ops, r.Release(o)...)
	}
	return append(ops, h.result.untrack...)
}

// record sends the writes that must land. Housekeeping shares their round trip,
// and so does a look at configuration that will soon be too old, which spares the
// next hop a trip of its own. If that trip fails, the writes go again alone:
// each can be repeated, and nothing else is worth failing the hop for.
func (p *Pipeline) record(ctx context.Context, view *registry.View, writes, housekeeping []store.Op) error {
	check := view.CheckAhead(time.Now())
	if check != nil {
		housekeeping = append(housekeeping, check.Op())
	}
	err := p.send(ctx, append(housekeeping, writes...))
	switch {
	case err != nil && len(housekeeping) > 0:
		slog.WarnContext(ctx, "a hop's outcome is sent again without its housekeeping", "cause", err)
		return p.send(ctx, writes)
	case err == nil && check != nil:
		_, _ = check.Current(ctx) // if this fails, the next hop looks for itself
	}
	return err
}
