package hop

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// events yields the answer to a stream that has been let through.
func (x *exchange) events(ctx context.Context) iter.Seq2[a2a.Reply, error] {
	return func(yield func(a2a.Reply, error) bool) {
		if a := x.route.answer; !a.isZero() {
			if reply, err := x.give(ctx, a); !yield(reply, err) || a.awaits == nil || x.awaitHeldTask(ctx, yield) {
				return
			}
		}
		l, err := x.link(ctx)
		if err != nil {
			yield(a2a.Reply{}, err)
			return
		}
		for event, err := range l.openStream(ctx) {
			if err == nil {
				event, err = x.receiveEvent(ctx, event)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// taskEvent stands for a stream's latest event once its task is known. A retry is
// given the task, so the event, which can be megabytes, need not stay in memory.
var taskEvent = a2a.NewResult(rawjson.Null, rawjson.EmptyObject)

// receiveEvent makes a new task known, to all that may need to find it, before
// the caller can learn its ID.
func (x *exchange) receiveEvent(ctx context.Context, event a2a.Reply) (a2a.Reply, error) {
	event, ops, err := x.receive(ctx, event)
	if !x.last.Result.IsZero() && (x.peerTask != "" || x.call.Kind == call.Subscribe) {
		x.last = taskEvent
	}
	if err != nil || len(ops) == 0 {
		return event, err
	}
	started, startErr := x.call.step.Started(ctx, &x.report)
	kept, keepErr := x.claim.Started(ctx, x.peerTask)
	if err := errors.Join(startErr, keepErr, x.send(ctx, slices.Concat(ops, started.Ops, kept))); err != nil {
		return a2a.Reply{}, refusal.OutcomeLost.New("the task's owner cannot be recorded").Because(err)
	}
	x.followUp(ctx, x.call.Caller.Workspace, started, true)
	return event, nil
}

// readOnce sends the request and yields the peer's events.
func (l *link) readOnce(ctx context.Context) iter.Seq2[a2a.Reply, error] {
	return func(yield func(a2a.Reply, error) bool) {
		answer, own, err := l.open(ctx, l.route.request.Complete(l.call.ID))
		if answer == nil {
			yield(own, err)
			return
		}
		defer l.response.Body.Close()
		for event, err := range answer.Events() {
			if !yield(l.take(event, err)) {
				return
			}
		}
		l.countReceived()
	}
}
