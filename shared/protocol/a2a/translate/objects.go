package translate

import (
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

var (
	message = &shape{"a message", []member{
		kind(a2a.MessageEvent), same("messageId"), nested("contextId", unlessEmpty), nested("taskId", unlessEmpty),
		nested("role", roles.convert), nested("parts", each("parts", part)).or(rawjson.Array()),
		same("metadata"), same("extensions"), same("referenceTaskIds"),
	}}
	artifact = &shape{"an artifact", []member{
		same("artifactId").or(rawjson.String("")), same("name"), same("description"),
		nested("parts", each("parts", part)).or(rawjson.Array()), same("metadata"), same("extensions"),
	}}
	status = &shape{"a status", []member{
		nested("state", state), nested("message", message.convert), nested("timestamp", timestamp),
	}}
	task = &shape{"a task", []member{
		kind(a2a.TaskEvent), same("id"), same("contextId").or(rawjson.String("")),
		nested("status", status.convert).or(rawjson.MustParse(`{"state":"unknown"}`)),
		nested("artifacts", each("artifacts", artifact.convert)), nested("history", each("history", message.convert)),
		same("metadata"),
	}}
	statusUpdate = &shape{"a status update", []member{
		updateStatus: nested("status", status.convert).or(rawjson.MustParse(`{"state":"unknown"}`)),
		updateFinal:  {v03: "final"},
		kind(a2a.StatusEvent), same("taskId"), same("contextId").or(rawjson.String("")), same("metadata"),
	}}
	artifactUpdate = &shape{"an artifact update", []member{
		kind(a2a.ArtifactEvent), same("taskId"), same("contextId").or(rawjson.String("")),
		nested("artifact", artifact.convert), same("append"), same("lastChunk"), same("metadata"),
	}}
	// 0.3 defines no listing over JSON-RPC. Its Go SDK has one, in snake_case.
	taskPage = &shape{"a list of tasks", []member{
		nested("tasks", each("tasks", task.convert)).or(rawjson.Array()),
		{v03: "next_page_token", v10: "nextPageToken", convert: orEmpty(rawjson.String(""))},
		{v03: "page_size", v10: "pageSize", convert: integer},
		{v03: "total_size", v10: "totalSize", convert: integer},
	}}
)

const (
	updateStatus = iota
	updateFinal
)

// event converts the result of a message or an event of a stream: 0.3 tags it
// with its kind, and 1.0 wraps it.
func event(t *translator, v rawjson.Value) rawjson.Value {
	var wrapper string
	switch e := a2a.EventOf(v); e.Kind {
	case a2a.TaskEvent:
		wrapper, v = "task", task.convert(t, e.Body)
	case a2a.MessageEvent:
		wrapper, v = "message", message.convert(t, e.Body)
	case a2a.StatusEvent:
		wrapper, v = "statusUpdate", withFinal(t, e.Body)
	case a2a.ArtifactEvent:
		wrapper, v = "artifactUpdate", artifactUpdate.convert(t, e.Body)
	default:
		t.require(false, "it is not a task, a message or an update")
	}
	if t.to == a2a.V03 {
		return v
	}
	return rawjson.EmptyObject.With(v, wrapper)
}

// withFinal converts a status update. A 1.0 peer closes its stream where a 0.3
// peer says "final"; it may keep it open while it waits for authorisation.
func withFinal(t *translator, v rawjson.Value) rawjson.Value {
	var out rawjson.Object
	fields := statusUpdate.read(t, v, &out)
	if t.to == a2a.V03 {
		switch a2a.StateName(fields[updateStatus].Get("state")) {
		case "completed", "failed", "canceled", "rejected", "input-required":
			fields[updateFinal] = rawjson.True
		default:
			fields[updateFinal] = rawjson.False
		}
	}
	return statusUpdate.write(t, &fields, &out)
}

// bareTask converts a task, which some peers wrap where they should not.
func bareTask(t *translator, v rawjson.Value) rawjson.Value {
	e := a2a.EventOf(v)
	t.require(e.Kind == a2a.TaskEvent, "it is not a task")
	return task.convert(t, e.Body)
}

// taskList converts a page of tasks, or the plain array of 0.3's other bindings.
func taskList(t *translator, v rawjson.Value) rawjson.Value {
	if v.IsArray() {
		v = rawjson.EmptyObject.With(v, "tasks")
	}
	if v = taskPage.convert(t, v); v.Get("tasks").IsZero() {
		v = v.With(rawjson.Array(), "tasks")
	}
	return v
}

// timestamp returns a time as 1.0 wants it, taking one without a zone as UTC.
// A reply goes without a time that cannot be read, which would fail it whole.
func timestamp(t *translator, v rawjson.Value) rawjson.Value {
	if t.to != a2a.V10 || v.IsZero() {
		return v
	}
	text := strings.Replace(v.Text(), " ", "T", 1)
	for _, zone := range [...]string{"", "Z"} {
		if _, err := time.Parse(time.RFC3339, text+zone); err == nil {
			return rawjson.String(text + zone)
		}
	}
	if t.forgiving {
		return rawjson.Value{}
	}
	return v
}

// unlessEmpty drops an empty ID on its way to 0.3. To ProtoJSON it is the same as
// none, but a 0.3 server would look for a task of that name.
func unlessEmpty(t *translator, v rawjson.Value) rawjson.Value {
	if t.to == a2a.V03 && v.String() == `""` {
		return rawjson.Value{}
	}
	return v
}

// integer takes a number out of the quotes that only ProtoJSON allows.
func integer(_ *translator, v rawjson.Value) rawjson.Value {
	if n, ok := v.Int(); ok && v.IsString() {
		return rawjson.Int(n)
	}
	return v
}

// orEmpty returns the converter for a field that is always written.
func orEmpty(empty rawjson.Value) converter {
	return func(_ *translator, v rawjson.Value) rawjson.Value {
		if v.IsZero() {
			return empty
		}
		return v
	}
}
