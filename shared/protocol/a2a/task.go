package a2a

import (
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// Blocks reports whether the caller of a send waits for the task to settle.
func (r Request) Blocks() bool {
	configuration := r.Params.Get("configuration")
	if r.Version == V10 {
		return configuration.Get("returnImmediately") != rawjson.True
	}
	return configuration.Get("blocking") != rawjson.False
}

// TakesTask implements [call.Request]. Any message can be answered with a task.
func (r Request) TakesTask() (can, prefers bool) { return true, !r.Blocks() }

// Detached returns a message as a send that does not wait.
func (r Request) Detached() Request {
	r = NewRequest(Send, r.Version, r.ID, r.Params)
	if r.Version == V10 {
		return r.WithParam(rawjson.True, "configuration", "returnImmediately")
	}
	return r.WithParam(rawjson.False, "configuration", "blocking")
}

// taskPath returns where the call's own task is named in its parameters.
func (r Request) taskPath() []string {
	switch {
	case r.Op.CarriesMessage():
		return []string{"message", "taskId"}
	case r.Op == SetPush, r.Op.ConfiguresPush() && r.Version == V10:
		return []string{"taskId"}
	}
	return []string{"id"}
}

// RenameTasks returns the call with each task that names holds under its other
// name. A reference to a task whose other name is empty is dropped.
func (r Request) RenameTasks(names map[string]string) Request {
	if len(names) == 0 {
		return r
	}
	if name := names[r.TaskID()]; name != "" {
		r = r.WithParam(rawjson.String(name), r.taskPath()...)
	}
	if references := r.Message().Get("referenceTaskIds"); references.IsSet() {
		r = r.WithParam(mapElements(references, func(id rawjson.Value) rawjson.Value {
			switch name, ok := names[id.Text()]; {
			case !ok:
				return id
			case name == "":
				return rawjson.Value{}
			default:
				return rawjson.String(name)
			}
		}), "message", "referenceTaskIds")
	}
	return r
}

// RenameTask returns a result or event, of either version, with a task under
// another name wherever the protocol names it.
func RenameTask(result rawjson.Value, from, to string) rawjson.Value {
	if result.IsArray() {
		return mapElements(result, func(element rawjson.Value) rawjson.Value { return RenameTask(element, from, to) })
	} else if !result.IsObject() {
		return result
	}
	isConfig := result.Get("url").IsSet() // whose own ID can be its task's
	var out rawjson.Object
	for name, value := range result.Members() {
		switch field := rawjson.FoldName(name); field {
		case "id", "taskid":
			if value.Text() == from && (field != "id" || !isConfig) {
				value = rawjson.String(to)
			}
		case "task", "message", "statusupdate", "artifactupdate", "status", "history", "configs":
			value = RenameTask(value, from, to)
		}
		out.Add(name, value)
	}
	return out.Value()
}

func mapElements(array rawjson.Value, change func(rawjson.Value) rawjson.Value) rawjson.Value {
	var elements []rawjson.Value
	for element := range array.Elements() {
		elements = append(elements, change(element))
	}
	return rawjson.Array(elements...)
}

// TaskResult returns the reply that gives the caller of r a task, which is
// already in r's version.
func (r Request) TaskResult(task rawjson.Value) jsonrpc.Reply {
	if r.Version == V10 && (r.Op.CarriesMessage() || r.Op.Streams()) {
		task = rawjson.EmptyObject.With(task, "task")
	}
	return jsonrpc.NewResult(r.ID, task)
}

// UpdatesTo returns the events that bring r's stream, which has already shown
// a task, to the end of its turn. The task is in r's version.
func (r Request) UpdatesTo(task rawjson.Value) (events []jsonrpc.Reply) {
	update := func(kind EventKind, wrapper, name string, value rawjson.Value) {
		var event rawjson.Object
		event.Add("taskId", task.Get("id")).Add("contextId", task.Get("contextId")).Add(name, value)
		if r.Version == V10 {
			events = append(events, jsonrpc.NewResult(r.ID, new(rawjson.Object).Add(wrapper, event.Value()).Value()))
			return
		}
		if kind == StatusEvent {
			event.Add("final", rawjson.True)
		}
		events = append(events, jsonrpc.NewResult(r.ID, event.Add("kind", rawjson.String(string(kind))).Value()))
	}
	for artifact := range task.Get("artifacts").Elements() {
		update(ArtifactEvent, "artifactUpdate", "artifact", artifact)
	}
	update(StatusEvent, "statusUpdate", "status", task.Get("status"))
	return events
}

// NewTask returns a task of the gateway's own, in 0.3, whose status has a message.
func NewTask(id, contextID, state, messageID string, parts rawjson.Value) rawjson.Value {
	var task, status, message rawjson.Object
	message.Add("kind", rawjson.String("message")).Add("messageId", rawjson.String(messageID)).Add("taskId", rawjson.String(id)).
		Add("contextId", rawjson.String(contextID)).Add("role", rawjson.String("agent")).Add("parts", parts)
	status.Add("state", rawjson.String(state)).Add("message", message.Value())
	return task.Add("kind", rawjson.String("task")).Add("id", rawjson.String(id)).Add("contextId", rawjson.String(contextID)).
		Add("status", status.Value()).Value()
}

// TextParts returns, in 0.3, the parts of a message that is one text.
func TextParts(text string) rawjson.Value {
	return rawjson.Array(new(rawjson.Object).Add("kind", rawjson.String("text")).Add("text", rawjson.String(text)).Value())
}
