package hop

import (
	"context"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/control/usage"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// reserved is what a hop holds from the controls that keep state.
type reserved struct {
	retry
	reservations []call.Reservation
	turn         *session.Turn // among them, for a hop that takes a turn in a session

	carry  *store.Get // where the task's last stream left off, for a subscription
	mark   *store.Get // how much of the task's usage has been counted, for a call about one
	intent *store.Put // nil until it has been sent, whatever became of it
}

// reserve makes the intent durable, and asks the stateful controls in the same
// round trip. From here on a crash leaves an intent with no outcome, and never a
// call to a peer with no intent.
func (p *Pipeline) reserve(ctx context.Context, c *resolved, d *decision) (r reserved, err error) {
	if r.retry, err = p.findEarlierTries(ctx, c, d); err != nil {
		return r, err
	}

	// A retry that is given an earlier try's outcome only takes up a Lambda.
	// One that rejoins an approval is counted if it turns out to dispatch.
	sends, counted := r.prior == nil, r.prior == nil && !r.rejoins
	if sends && sessionLimits.governs(c.Kind) && c.canLoop() {
		if r.turn, err = p.takeTurn(ctx, c, r.approval); err != nil {
			return r, err
		}
	}
	l := checklist{kind: c.Kind, trace: c.trace}
	offer := func(control control, applies bool, reserve func() call.Reservation) {
		l.check(control, func() error {
			if applies {
				r.reservations = append(r.reservations, reserve())
			}
			return nil
		})
	}
	offer(ownership, sends && !c.lookup.IsZero(), func() call.Reservation { return c.owner().Keep(c.lookup, c.newOrigin(), c.Time) })
	offer(toolPins, sends && c.callsPinnedTool(), func() call.Reservation {
		return p.Tools(c.Caller.Workspace, &c.agent).Check(c.mcp().Name)
	})
	offer(treeLimits, counted && c.step.InTree(), func() call.Reservation { return c.step })
	offer(sessionLimits, r.turn != nil, func() call.Reservation { return r.turn })
	for _, id := range c.sessions() { // a turn finds a kill by itself
		offer(sessionKill, sends && (r.turn == nil || id != c.Session.Recorded), func() call.Reservation { return c.session(id).Probe() })
	}
	offer(spendCap, counted && c.spendCapped(), func() call.Reservation { return p.meter.Allow(time.Now(), c.capHolders()...) })
	offer(callCap, counted && c.callsCapped(), func() call.Reservation { return p.meter.Charge(time.Now(), c.capHolders()...) })
	offer(callsInFlight, true, func() call.Reservation { return p.slot(c, sends && d.approvalRule != "" && !d.deferred) })

	r.intent = audit.RecordIntent(c.intent()...)
	with := append(slices.Clip(d.pii.Ops), r.intent)
	if c.Kind == call.Subscribe {
		r.carry = screen.GetCarry(c.screenScope(d.pii.Issued), c.taskID)
		with = append(with, r.carry)
	}
	if c.taskID != "" && c.Kind != call.Webhook && c.Kind != call.Handover {
		r.mark = usage.TaskMark(c.Caller.Workspace, c.Target, c.taskID)
		with = append(with, r.mark)
	}
	return r, c.trace.span("store").end(p.ask(ctx, r.reservations, with...))
}

// ask sends the reservations' operations and any others in one round trip, and
// returns the first refusal among their verdicts.
func (p *Pipeline) ask(ctx context.Context, reservations []call.Reservation, ops ...store.Op) (refused error) {
	for _, r := range reservations {
		ops = append(ops, r.Ops()...)
	}
	if err := p.write(ctx, ops); err != nil {
		return err
	}
	for _, r := range reservations {
		if err := r.Verdict(ctx, p.Store); refused == nil {
			refused = err
		}
	}
	return refused
}

func (c *resolved) session(id string) session.Session {
	return session.Session{Workspace: c.Caller.Workspace, ID: id, Settings: c.caller.Sessions}
}

// sessions returns each session whose kill stops the call.
func (c *resolved) sessions() []string {
	return slices.DeleteFunc(slices.Compact([]string{c.Session.Recorded, c.claimedSession}), func(id string) bool { return id == "" })
}

// capped reports whether any cap covers the call.
func (c *resolved) capped() bool { return c.callsCapped() || c.spendCapped() }

func (c *resolved) callsCapped() bool {
	return callCap.governs(c.Kind) && (c.caller.Caps.OnCalls() || c.caller.Key.Caps.OnCalls() || c.agent.Caps.OnCalls())
}

func (c *resolved) spendCapped() bool {
	return spendCap.governs(c.Kind) && (c.caller.Caps.OnSpend() || c.caller.Key.Caps.OnSpend() || c.agent.Caps.OnSpend())
}

func (c *resolved) capHolders() []quota.Holder {
	workspace := c.Caller.Workspace
	return []quota.Holder{
		quota.Workspace(workspace, c.caller.Caps), quota.Key(workspace, c.Caller.Key, c.caller.Key.Caps),
		quota.Agent(workspace, c.Target, c.agent.Caps),
	}
}

// slot keeps one workspace's calls from occupying every Lambda.
func (p *Pipeline) slot(c *resolved, held bool) call.Reservation {
	if c.Kind == call.Listen {
		return p.Leases.Listening(c.Caller.Workspace, c.caller.Limits.OpenCalls(), c.Time)
	}
	if held || c.Kind.Streams() {
		return p.Leases.Open(c.Caller.Workspace, c.caller.Limits.OpenCalls(), c.Time)
	}
	return p.Leases.Plain(c.Caller.Workspace, c.caller.Limits.PlainCalls(), c.Time)
}
