package hop

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// exchange gets the whole answer to a call that has been let through.
func (h *Hop) exchange(ctx context.Context) (reply a2a.Reply, err error) {
	if h.request.Op == a2a.ExtendedCard {
		return h.discover(ctx)
	}
	if reply = h.answer; reply.Body.IsZero() {
		if reply, err = h.callPeer(ctx); err != nil {
			return a2a.Reply{}, err
		}
	}
	return h.screenReply(ctx, reply)
}

func (h *Hop) callPeer(ctx context.Context) (reply a2a.Reply, err error) {
	if h.committed {
		var cancel context.CancelFunc
		ctx, cancel = outlast(ctx)
		defer cancel()
	}
	l, err := h.link(ctx)
	if err != nil {
		return a2a.Reply{}, err
	}
	if h.request.Op == a2a.ListTasks {
		reply, err = l.listTasks(ctx)
		return push.Conceal(reply), err
	}
	if reply, err = l.roundTrip(ctx, h.request.Complete(h.ID)); err != nil {
		return a2a.Reply{}, err
	}
	reply, ops, err := h.receive(ctx, reply)
	h.after = append(h.after, ops...)
	return reply, err
}

// receive takes in the peer's answer, or one event of it, before the screen
// does. It returns it in the caller's names, with the writes that must land
// before the caller sees it.
func (h *Hop) receive(ctx context.Context, reply a2a.Reply) (_ a2a.Reply, ops []store.Op, err error) {
	if h.exchanged != nil {
		if reply, ops, err = h.exchanged.Reply(ctx, reply); err != nil {
			return a2a.Reply{}, nil, err
		}
	}
	if h.ref() != (delegation.Ref{}) {
		h.report.Observe(reply)
	}
	h.last = h.present(reply)
	claim, err := h.claimTask(ctx, h.last)
	return h.last, append(ops, claim...), err
}

// present hides the gateway's callbacks, and gives its own tasks their names back.
func (h *Hop) present(reply a2a.Reply) a2a.Reply {
	reply = push.Conceal(reply)
	for id, peerTask := range h.aliases {
		if !reply.Result.IsZero() && peerTask != "" {
			reply = a2a.NewResult(h.request.ID, a2a.RenameTask(reply.Result, peerTask, id))
		}
	}
	return reply
}

// outlast returns a context with the deadline of ctx that does not end when
// the caller leaves.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return context.WithCancel(context.WithoutCancel(ctx))
}

// events yields the answer to a stream that has been let through.
func (h *Hop) events(ctx context.Context) iter.Seq2[a2a.Reply, error] {
	return func(yield func(a2a.Reply, error) bool) {
		if !h.answer.Body.IsZero() && (!yield(h.answer, nil) || h.pending == nil) {
			return
		}
		if h.pending != nil && h.awaitHeldTask(ctx, yield) {
			return
		}
		l, err := h.link(ctx)
		if err != nil {
			yield(a2a.Reply{}, err)
			return
		}
		for event, err := range l.stream(ctx) {
			if err == nil {
				event, err = h.receiveEvent(ctx, event)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// receiveEvent makes a new task known, to all that may need to find it, before
// the caller can learn its ID.
func (h *Hop) receiveEvent(ctx context.Context, event a2a.Reply) (a2a.Reply, error) {
	event, ops, err := h.receive(ctx, event)
	if err != nil || len(ops) == 0 {
		return event, err
	}
	started, startErr := h.step.Started(ctx, &h.report)
	kept, keepErr := h.claim.Started(ctx, h.peerTask())
	if err := cmp.Or(startErr, keepErr, h.send(ctx, slices.Concat(ops, started.Ops, kept))); err != nil {
		return a2a.Reply{}, refusal.OutcomeLost.New("the task's owner cannot be recorded").Because(err)
	}
	h.followUp(ctx, h.caller.View, started)
	return event, nil
}

// answerFromPeerTask answers a retry with the task that its first try began,
// as the peer has it now.
func (h *Hop) answerFromPeerTask(ctx context.Context, id string) error {
	l, err := h.link(ctx)
	if err != nil {
		return err
	}
	reply, err := l.getTask(ctx, id)
	if h.answer = h.present(reply); !h.answer.Result.IsZero() {
		h.answer = h.request.TaskResult(h.answer.Result)
	}
	return err
}
