package hop

import (
	"cmp"
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// bidForKey reads the call's idempotency key, once however many passes there are.
func (h *Hop) bidForKey() (err error) {
	if h.claim != nil {
		return nil
	}
	call := replay.Call{
		Hop: h.ID, Workspace: h.caller.Workspace, Caller: h.caller.Key.Identity(), Agent: h.agent.ID, DelegatedToken: h.call.delegatedToken(),
		Header: h.call.Header, Request: h.call.Request, Until: h.began.Add(h.agent.Timeout() + 30*time.Second),
	}
	if h.admission != nil {
		call.Request = h.request
	}
	if h.hold != nil || h.request.Op.Streams() {
		call.Until = h.began.Add(defaults.LongestHop)
	}
	if h.hold != nil {
		call.Approval = h.hold.sameness.Partition
	}
	h.claim, err = h.Replays.Claim(call)
	return err
}

// resolveKey learns what became of earlier tries with the call's key. All the
// tries of a held message share the first one's approval, whatever their
// messageId, and a try that has no outcome yet does not keep the others from it.
func (h *Hop) resolveKey(ctx context.Context, asked *store.Get) (err error) {
	if h.prior, err = h.claim.Resolve(ctx); err != nil {
		return storeFailure(err)
	}
	if shared := h.claim.Approval(); h.hold != nil && shared != "" {
		if shared != asked.Partition {
			h.hold.sameness.Partition = shared
			*asked = store.Get{Key: h.hold.sameness}
			err = h.write(ctx, []store.Op{asked})
		}
		if asked.Found && h.prior != nil && h.prior.Open {
			h.prior = nil
		}
	}
	if h.prior != nil {
		h.hold = nil
	}
	return err
}

// answerRetry gives a retry the outcome of the hop that first used its key.
func (h *Hop) answerRetry(ctx context.Context) error {
	switch {
	case h.prior == nil:
		h.committed = h.claim != nil // so that a caller who gave up can come back for the answer
		return nil
	case h.prior.Refusal != nil:
		return h.prior.Refusal
	}
	return h.answerAs(ctx, h.prior.Hop, h.prior.Reply, h.prior.Task)
}

// answerAs answers with an earlier hop's reply or, failing that, with its task.
// It makes that task the caller's, which the earlier hop may not have lived to do.
func (h *Hop) answerAs(ctx context.Context, hop string, reply a2a.Reply, peerTask string) error {
	if h.answer = reply; reply.Body.IsZero() {
		if err := h.answerFromPeerTask(ctx, peerTask); err != nil {
			return err
		}
	}
	id := a2a.EventOf(h.answer.Result).TaskID()
	if id == "" || h.admission != nil {
		return nil
	}
	origin := h.newOrigin(task.Origin{})
	if origin.Root == h.ID { // a root that has no name takes its first hop's
		origin.Root = hop
	}
	if origin.Root != "" {
		origin.Hop = hop
	}
	return h.write(ctx, []store.Op{h.tasks().Claim(id, origin, time.Now())})
}

// keepOutcome puts the outcome under the hop's idempotency key, if it holds one.
func (h *Hop) keepOutcome(ctx context.Context, refused *refusal.Error) error {
	if h.claim == nil {
		return nil
	}
	outcome := replay.Outcome{Reply: cmp.Or(h.last, h.answer), Refusal: refused, Reached: h.reached, Task: cmp.Or(h.peerTask(), h.call.Request.TaskID())}
	if h.request.Op.Streams() && !h.last.Result.IsZero() && outcome.Task != "" { // its last event is not its whole answer
		outcome.Reply = a2a.Reply{}
	}
	ops, err := h.claim.Finish(ctx, outcome)
	h.after = append(h.after, ops...)
	return err
}
