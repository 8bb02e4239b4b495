package hop

import (
	"cmp"
	"context"
	"iter"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// openStream yields the peer's events as the caller's version promises them. A 1.0
// subscription opens with the task, where a 0.3 peer may say nothing until its
// next update, so the gateway gets the task first. It has only one task, so a
// subscriber that waited through an approval gets the peer's as updates.
func (l *agentLink) openStream(ctx context.Context) iter.Seq2[jsonrpc.Reply, error] {
	if l.request.Op != a2a.Resubscribe || l.request.Version != a2a.V10 || l.Version == a2a.V10 && l.route.answer.awaits == nil {
		return l.read(ctx)
	}
	task := l.snapshot(ctx)
	if task.Body.IsZero() || a2a.IsTerminal(task.State()) { // what follows is the peer's to say
		return l.read(ctx)
	}
	return func(yield func(jsonrpc.Reply, error) bool) {
		s := subscription{agentLink: l, shown: a2a.Shown{}, opened: l.route.answer.awaits != nil}
		give := func(event jsonrpc.Reply) bool {
			for _, event := range s.restate(ctx, event) {
				if s.shown.Note(a2a.EventOf(event.Result)); !yield(event, nil) {
					return false
				}
			}
			return true
		}
		if !give(l.request.TaskResult(task.Body)) {
			return
		}
		s.gap = true
		for event, err := range l.read(ctx) {
			if err != nil {
				yield(event, err)
				return
			}
			if s.gap && !event.Error.IsZero() {
				event = cmp.Or(s.ending(ctx), event)
			}
			if !give(event) {
				return
			}
		}
		if s.gap {
			if ending := s.ending(ctx); !ending.Body.IsZero() {
				give(ending)
			}
		}
	}
}

// snapshot returns the task as the peer has it now, or nothing.
func (l *agentLink) snapshot(ctx context.Context) a2a.Event {
	reply, _ := l.getTask(ctx, l.request.TaskID()) // the subscription can do without it
	return a2a.Event{Kind: a2a.TaskEvent, Body: reply.Result}
}

// A subscription keeps a stream to one task followed by its updates.
type subscription struct {
	*agentLink
	shown  a2a.Shown
	status rawjson.Value // of the latest task
	opened bool          // the caller has had a task
	gap    bool          // the peer may have sent artifacts between that task and its first event
}

// ending returns the task if it has ended since the subscription opened with it. A
// peer answers a subscription to such a task with an error, or with nothing.
func (s *subscription) ending(ctx context.Context) jsonrpc.Reply {
	if task := s.snapshot(ctx); a2a.IsTerminal(task.State()) {
		return s.request.TaskResult(task.Body)
	}
	return jsonrpc.Reply{}
}

// restate returns the events that stand for one of the peer's.
func (s *subscription) restate(ctx context.Context, reply jsonrpc.Reply) []jsonrpc.Reply {
	switch event := a2a.EventOf(reply.Result); {
	case event.Kind == a2a.TaskEvent:
		events, status := []jsonrpc.Reply{reply}, event.Body.Get("status")
		if s.opened {
			if events = s.request.UpdatesTo(s.shown.Rest(event.Body)); status == s.status {
				events = events[:len(events)-1]
			}
		}
		s.status, s.opened, s.gap = status, true, false
		return events
	case event.Kind == a2a.StatusEvent && s.gap && !a2a.IsActive(event.State()):
		events := s.request.UpdatesTo(s.shown.Rest(s.snapshot(ctx).Body))
		events[len(events)-1], s.gap = reply, false
		return events
	}
	return []jsonrpc.Reply{reply}
}
