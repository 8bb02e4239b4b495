package hop

import (
	"cmp"
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A retry is what is known of earlier tries of the same call.
type retry struct {
	claim *replay.Claim // on the call's idempotency key, if it has one
	prior *replay.Prior // what the try that first used that key came to

	// approval is where every try of the call finds the one approval that they
	// share. It is zero if the call needs none.
	approval store.Key
	// rejoins means that an earlier try has asked for that approval, and that
	// this one has therefore been held to neither its tree nor the call cap.
	rejoins bool
}

// findEarlierTries makes the one extra round trip of a hop that has an
// idempotency key or a place in a tree. It then holds a first try to the limits
// of its tree that do not depend on other hops.
func (p *Pipeline) findEarlierTries(ctx context.Context, c *resolved, d *decision) (r retry, err error) {
	if d.approvalRule != "" {
		if r.approval, err = p.Approvals.RetryKey(ctx, &c.Facts); err != nil {
			return r, err
		}
	}
	l := checklist{kind: c.Kind, trace: c.trace}
	l.check(idempotency, func() (err error) {
		r.claim, err = p.Replays.Claim(&c.Facts, c.latestEnd(d), r.approval.Partition)
		return err
	})
	if l.err != nil || !treeLimits.governs(c.Kind) {
		return r, l.err
	}

	limited, asked := c.step.InTree() || c.capped(), &store.Get{Key: r.approval}
	ops := append(c.step.Read(), r.claim.Bid()...)
	if d.approvalRule != "" && (limited || r.claim != nil) {
		ops = append(ops, asked)
	}
	if err := p.write(ctx, ops); err != nil {
		return r, err
	}
	if r.prior, err = r.claim.Resolve(ctx); err != nil {
		return r, storeFailure(err)
	}

	// All the tries under a key share the first one's approval, whatever their
	// messageId, and a try that has no outcome yet does not keep the others from it.
	if shared := r.claim.Approval(); d.approvalRule != "" && shared != "" {
		if shared != r.approval.Partition {
			r.approval.Partition = shared
			*asked = store.Get{Key: r.approval}
			if err := p.write(ctx, []store.Op{asked}); err != nil {
				return r, err
			}
		}
		if asked.Found && r.prior != nil && r.prior.Open {
			r.prior = nil
		}
	}
	switch {
	case r.prior != nil:
		r.approval = store.Key{}
	case asked.Found:
		r.rejoins = limited
	default:
		if err := c.step.Check(ctx, r.claim.Retries()); err != nil {
			return r, storeFailure(err)
		}
	}
	return r, nil
}

// latestEnd returns when the hop will surely have ended, or died.
func (c *resolved) latestEnd(d *decision) time.Time {
	if d.approvalRule != "" || c.Kind.Streams() || c.agent.IsMCP() { // whose progress prolongs a call
		return c.Time.Add(defaults.LongestHop)
	}
	return c.Time.Add(c.agent.Timeout() + 30*time.Second)
}

// keepOutcome returns the writes that give later tries this one's outcome, if it
// holds an idempotency key.
func keepOutcome(ctx context.Context, h *hop, outcome call.Outcome) ([]store.Op, error) {
	if h.reserved.claim == nil {
		return nil, nil
	}
	reply, task := cmp.Or(h.result.last, h.result.answer), cmp.Or(h.result.peerTask, h.call.taskID)
	if h.call.Kind.Streams() && !h.result.last.Result.IsZero() && task != "" { // its last event is not its whole answer
		reply = jsonrpc.Reply{}
	}
	return h.reserved.claim.Finish(ctx, outcome, reply, task)
}
