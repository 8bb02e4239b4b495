package push

import (
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// wrappers are the members in which 1.0 puts each kind of event.
var wrappers = []string{"task", "message", "statusUpdate", "artifactUpdate"}

func versionOf(body rawjson.Value) a2a.Version {
	if a2a.EventOf(body).Body.Len() == body.Len() {
		return a2a.V03
	}
	return a2a.V10
}

var working = rawjson.MustParse(`{"state":"working"}`)

// inVersion translates a notification. Where 1.0 posts an update, 0.3 posts a
// task, so an update becomes a task that holds only what is new.
func inVersion(body rawjson.Value, from, to a2a.Version) (rawjson.Value, error) {
	body, err := translate.Notification(body, from, to)
	if err != nil || from == to || to != a2a.V03 {
		return body, err
	}
	switch a2a.EventOf(body).Kind {
	case a2a.ArtifactEvent:
		body = body.With(rawjson.Array(body.Get("artifact")), "artifacts").With(rawjson.Value{}, "artifact").With(working, "status")
	case a2a.StatusEvent:
		body = body.With(rawjson.Value{}, "final")
	default:
		return body, nil
	}
	return body.With(rawjson.String("task"), "kind").With(body.Get("taskId"), "id").With(rawjson.Value{}, "taskId"), nil
}

// taskOf returns the task that a notification is about. It refuses one that a
// receiver could read as being about another.
func taskOf(body rawjson.Value) (string, error) {
	var r reader
	event, events := a2a.EventOf(body), 0
	if versionOf(body) == a2a.V03 {
		events++
	}
	for _, wrapper := range wrappers {
		if body.Get(wrapper).IsObject() {
			events++
		}
	}
	id := event.TaskID()
	r.require(event.Kind != "" && events == 1, "a notification must hold one task, message or update")
	r.object(body, "the notification", wrappers...)
	r.object(event.Body, "the notification", "kind", "id", "taskId")
	r.require(call.IsIdentifier(id) && (id != "" || event.Kind == a2a.MessageEvent), "the notification must name its task")
	return id, r.err
}

// rename puts an alias wherever an event names its own task.
func rename(body rawjson.Value, alias string) rawjson.Value {
	if id := a2a.EventOf(body).TaskID(); alias != "" && id != "" {
		return a2a.RenameTask(body, id, alias)
	}
	return body
}

// A recurrence says when a body that was seen before is a repeat.
type recurrence int

const (
	always recurrence = iota
	// A task can return to a state, and without a timestamp it looks the same.
	// An artifact can be replaced by an earlier version of itself.
	ifLatest
	// An artifact can grow by the same text twice.
	ifUnacknowledged
)

func recurrenceOf(body rawjson.Value) recurrence {
	event := a2a.EventOf(body)
	switch status := event.Body.Get("status"); {
	case event.Kind == a2a.ArtifactEvent && event.Body.Get("append") == rawjson.True:
		return ifUnacknowledged
	case event.Kind == a2a.ArtifactEvent, status.IsSet() && !status.Get("timestamp").IsSet():
		return ifLatest
	}
	return always
}
