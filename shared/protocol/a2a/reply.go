package a2a

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// An EventKind tells what a result or a stream event holds. Its value is the
// 0.3 "kind".
type EventKind string

// The kinds of event.
const (
	TaskEvent     EventKind = "task"
	MessageEvent  EventKind = "message"
	StatusEvent   EventKind = "status-update"
	ArtifactEvent EventKind = "artifact-update"
)

// An Event is a result without its version's wrapping.
type Event struct {
	Kind EventKind // empty if the result is none of the four
	Body rawjson.Value
}

// EventOf unwraps a result of either version. It goes by shape where "kind" is
// missing, as it is in a 1.0 task and in some 0.3 peers' replies.
func EventOf(result rawjson.Value) Event {
	event := Event{Body: result}
	for name, value := range result.Members() {
		if rawjson.SameName(name, "kind") {
			switch kind := EventKind(value.Text()); kind {
			case TaskEvent, MessageEvent, StatusEvent, ArtifactEvent:
				return Event{kind, result}
			}
		}
		for _, shape := range shapes {
			if !rawjson.SameName(name, shape.member) || !value.IsSet() {
				continue
			}
			if shape.wraps && value.IsObject() {
				return Event{shape.kind, value}
			}
			if !shape.wraps && (event.Kind == "" || event.Kind == StatusEvent) {
				event.Kind = shape.kind
			}
		}
	}
	return event
}

var shapes = []struct {
	member string
	kind   EventKind
	wraps  bool
}{
	{"task", TaskEvent, true},
	{"message", MessageEvent, true},
	{"statusUpdate", StatusEvent, true},
	{"artifactUpdate", ArtifactEvent, true},
	{"id", TaskEvent, false},
	{"parts", MessageEvent, false},
	{"artifact", ArtifactEvent, false},
	{"status", StatusEvent, false}, // unless it turns out to be a task
}

// TaskID returns the task that the event belongs to, or "".
func (e Event) TaskID() string {
	if e.Kind == TaskEvent {
		return e.Body.Get("id").Text()
	}
	return e.Body.Get("taskId").Text()
}

// ContextID returns the context that the event belongs to, or "".
func (e Event) ContextID() string { return e.Body.Get("contextId").Text() }

// State returns the state of a task or a status update, as 0.3 spells it.
func (e Event) State() string {
	return StateName(e.Body.Get("status", "state"))
}

// stateNames are in the order of their numbers in 1.0.
var stateNames = [...]string{
	"unspecified", "submitted", "working", "completed", "failed", "canceled", "input-required", "rejected", "auth-required",
}

// StateName returns a state as 0.3 spells it, from either version's name or its
// number. Agents also vary its case, its separator and the spelling of "canceled".
func StateName(state rawjson.Value) string {
	if n, ok := state.Int(); ok && 0 <= n && n < int64(len(stateNames)) {
		return stateNames[n]
	}
	name := strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(state.Text(), "_", "-")), "task-state-")
	if name == "cancelled" { // as 0.3's proto file has it
		return "canceled"
	}
	return name
}

// IsTerminal reports whether a task in this state has ended for good.
func IsTerminal(state string) bool {
	return state == "completed" || state == "canceled" || state == "failed" || state == "rejected"
}

// IsActive reports whether a task in this state goes on without its caller.
func IsActive(state string) bool { return state == "submitted" || state == "working" }

// AsksForInput reports whether a task in this state waits for its caller's next message.
func AsksForInput(state string) bool { return state == "input-required" || state == "auth-required" }

// EndsStream reports whether nothing can follow this event, even if the peer
// leaves the connection open.
func EndsStream(r jsonrpc.Reply) bool {
	e := EventOf(r.Result)
	return !r.Error.IsZero() || e.Kind == StatusEvent && (e.Body.Get("final") == rawjson.True || IsTerminal(e.State()))
}
