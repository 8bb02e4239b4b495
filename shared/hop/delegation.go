package hop

import (
	"cmp"
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func delegator(caller registry.Caller) delegation.Caller {
	return delegation.Caller{Workspace: caller.Workspace, Key: caller.Key.ID, Agent: caller.Key.Agent, KeySettings: caller.Key.KeySettings}
}

func (h *Hop) beginStep(ctx context.Context) (err error) {
	call := delegation.Call{
		Hop: h.ID, Time: h.began, Settings: h.caller.Delegation, Caller: delegator(h.caller), Agent: h.agent.ID, Target: h.agent.Delegation,
		Header: h.call.Header, Request: h.request, Skill: h.event.Skill, Session: h.event.SessionID, DelegatedToken: h.call.delegatedToken(),
	}
	if h.hold != nil {
		call.Hold = h.caller.Approval.Timeout()
	}
	if h.admission != nil {
		if call, err = h.Guard.Call(ctx, call, *h.admission); err != nil {
			return err
		}
		h.request = call.Request
	}
	h.step, err = h.Guard.Begin(ctx, call)
	h.event.SessionID = h.step.Session()
	return err
}

// guardDelegation holds a message to its chain and its envelope. For a hop in a
// tree, or one with an idempotency key, it makes the one extra round trip.
func (h *Hop) guardDelegation(ctx context.Context) error {
	if !h.request.Op.CarriesMessage() {
		return nil
	} else if h.deferred != nil { // it has had its place since it was sent
		h.step = h.Guard.Resume(h.deferred.Step)
		h.step.Alias = h.deferred.record.Task.ID
		return nil
	}
	if err := cmp.Or(h.beginStep(ctx), h.bidForKey()); err != nil {
		return err
	}
	reads, asked := h.step.Read(), new(store.Get)
	limited := len(reads) > 0 || h.capped()
	if h.hold != nil && (limited || h.claim != nil) {
		asked.Key = h.hold.sameness
		reads = append(reads, asked)
	}
	if err := h.write(ctx, slices.Concat(reads, h.claim.Bid())); err != nil {
		return err
	}
	if err := h.resolveKey(ctx, asked); err != nil || h.prior != nil {
		return err
	}
	// Rejoining an approval costs no retry, and takes a place in the tree and
	// room under the call cap only for the try that turns out to dispatch.
	if asked.Found {
		h.waived = limited
		return nil
	}
	if err := h.step.Check(ctx, h.claim.Retries()); err != nil {
		return storeFailure(err)
	}
	h.ask(h.step.Verdict, h.step.Ask()...)
	return nil
}

// ref returns the hop's place in a tree, or that of the task it is about.
func (h *Hop) ref() delegation.Ref {
	return cmp.Or(h.step.Ref(), delegation.Ref{Root: h.origin.Root, Hop: h.origin.Hop})
}

// closeStep puts the hop's row, if it has one, with its outcome.
func (h *Hop) closeStep(ctx context.Context, refused *refusal.Error) (err error) {
	if h.step == nil && h.agent.ID != "" && h.request.Op.CarriesMessage() && refused != nil && !refused.Passing() && h.deferred == nil {
		_ = h.beginStep(ctx) // an earlier control refused it, and the ledger keeps that attempt too
	}
	if h.step != nil {
		h.event.Delegation = h.step.Facts()
	}
	var settled delegation.Settlement
	inTree := h.step.Ref() != delegation.Ref{}
	switch {
	case h.prior != nil:
		h.event.ReplayOf = h.prior.Hop
	case h.waived && inTree, h.handedOver, h.deferred != nil && (!h.reached || h.unsent(refused)): // the approval has its place
	case inTree:
		settled, err = h.step.Close(ctx, &h.report, h.reached, refused)
	default:
		settled, err = h.Guard.Update(ctx, h.event.Workspace, h.ref(), &h.report)
	}
	if h.event.Violation != "" {
		h.notes = append(h.notes, audit.DelegationObserved)
	}
	if !settled.IsZero() {
		h.event.LedgerRow, h.event.Root = settled.Row, cmp.Or(h.event.Root, h.origin.Root)
		h.after = append(h.after, settled.Ops...)
		h.lastly = append(h.lastly, func(ctx context.Context) { h.followUp(ctx, h.caller.View, settled) })
	}
	return err
}

// followUp does what a settlement leaves once it has landed.
func (p *Pipeline) followUp(ctx context.Context, view *registry.View, settled delegation.Settlement) {
	_ = p.send(ctx, settled.Tidy()) // the next writer tries again
	if doomed, err := settled.Doomed(ctx); err == nil {
		p.cancelTasks(ctx, view, doomed) // cancelling the root again finds what is left
	}
}
