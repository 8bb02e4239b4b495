package hop

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// events yields the answer to a stream that has been let through.
func (x *exchange) events(ctx context.Context) iter.Seq2[jsonrpc.Reply, error] {
	return func(yield func(jsonrpc.Reply, error) bool) {
		if a := x.route.answer; !a.isZero() {
			if reply, err := x.give(ctx, a); !yield(reply, err) || a.awaits == nil || x.awaitHeldTask(ctx, yield) {
				return
			}
		}
		l, err := x.agentLink(ctx)
		if err != nil {
			yield(jsonrpc.Reply{}, err)
			return
		}
		for event, err := range l.openStream(ctx) {
			if err == nil {
				event, err = l.receiveEvent(ctx, event)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// taskEvent stands for a stream's latest event once its task is known. A retry is
// given the task, so the event, which can be megabytes, need not stay in memory.
var taskEvent = jsonrpc.NewResult(rawjson.Null, rawjson.EmptyObject)

// receiveEvent makes a new task known, to all that may need to find it, before
// the caller can learn its ID.
func (l *agentLink) receiveEvent(ctx context.Context, event jsonrpc.Reply) (jsonrpc.Reply, error) {
	event, ops, err := l.receive(ctx, event)
	if !l.last.Result.IsZero() && (l.peerTask != "" || l.call.Kind == call.Subscribe) {
		l.last = taskEvent
	}
	if err != nil || len(ops) == 0 {
		return event, err
	}
	started, startErr := l.call.step.Started(ctx, &l.report)
	kept, keepErr := l.claim.Started(ctx, l.peerTask)
	if err := errors.Join(startErr, keepErr, l.send(ctx, slices.Concat(ops, started.Ops, kept))); err != nil {
		return jsonrpc.Reply{}, refusal.OutcomeLost.New("the task's owner cannot be recorded").Because(err)
	}
	l.followUp(ctx, l.call.Caller.Workspace, started, true)
	return event, nil
}

// readOnce sends the request and yields the peer's events.
func (l *agentLink) readOnce(ctx context.Context) iter.Seq2[jsonrpc.Reply, error] {
	return func(yield func(jsonrpc.Reply, error) bool) {
		answer, own, err := l.open(ctx, l.request.Complete(l.call.ID))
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
