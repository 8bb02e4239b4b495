package mcp

import (
	"cmp"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// TaskID returns the task that the request acts on, or "".
func (r Request) TaskID() string {
	if r.Method.nameMember() != "taskId" {
		return ""
	}
	return r.Name
}

// TaskIDs returns every task that the request could let the caller read or feed.
func (r Request) TaskIDs() []string {
	var ids []string
	add := func(id string) {
		if id != "" {
			ids = append(ids, id)
		}
	}
	add(r.TaskID())
	add(r.Meta.Get(metaRelatedTask, "taskId").Text())
	if r.Method == Listen {
		for id := range r.Params.Get("notifications", "taskIds").Elements() {
			add(cmp.Or(id.Text(), id.String()))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// TakesTask implements [call.Request]. Only the tasks extension lets a task be given
// unasked. A client that can be asked for input does better to wait, since the server
// cannot ask it once the call is sent in its absence.
func (r Request) TakesTask() (can, prefers bool) {
	if r.Method != CallTool || !r.hasTasks() {
		return false, false
	}
	has := r.Meta.Get(metaCapabilities)
	return true, !slices.ContainsFunc(inputCapabilities, func(name string) bool { return has.Get(name).IsSet() })
}

var inputCapabilities = []string{"elicitation", "sampling", "roots"}

func (r Request) hasTasks() bool {
	return r.IsStateless() && r.Meta.Get(metaCapabilities, "extensions", tasksExtension).IsSet()
}

// Detached returns the call for when no client will be there to hear of its
// progress, or to be asked for input.
func (r Request) Detached() Request {
	meta := r.Meta.With(rawjson.Value{}, "progressToken")
	for _, name := range inputCapabilities {
		meta = meta.With(rawjson.Value{}, metaCapabilities, name)
	}
	return r.WithParam(meta, "_meta")
}

// OfferTasks adds the tasks extension to what a server can do, for a client that has
// it, since the gateway may answer with a task where the server never would.
func (r Request) OfferTasks(result rawjson.Value) rawjson.Value {
	if r.Method != Discover || !r.hasTasks() || result.Get("capabilities", "extensions", tasksExtension).IsSet() {
		return result
	}
	return result.With(rawjson.EmptyObject, "capabilities", "extensions", tasksExtension)
}

// RenameTasks returns the request with each task that names holds under its other
// name. A subscription to a task whose other name is empty is dropped.
func (r Request) RenameTasks(names map[string]string) Request {
	if name := names[r.TaskID()]; name != "" {
		return r.WithParam(rawjson.String(name), "taskId")
	}
	if len(names) > 0 && r.Method == Listen {
		return r.WithParam(renameAll(r.Params.Get("notifications", "taskIds"), names), "notifications", "taskIds")
	}
	return r
}

func renameAll(ids rawjson.Value, names map[string]string) rawjson.Value {
	var renamed rawjson.List
	for id := range ids.Elements() {
		if name, ok := names[id.Text()]; !ok {
			renamed.Add(id)
		} else if name != "" {
			renamed.Add(rawjson.String(name))
		}
	}
	return renamed.Close()
}

// RenameTask returns a result, or a notification's parameters, with a task under another name.
func RenameTask(body rawjson.Value, from, to string) rawjson.Value {
	if body.Get("taskId").Text() == from {
		return body.With(rawjson.String(to), "taskId")
	}
	if ids := body.Get("notifications", "taskIds"); ids.IsArray() {
		return body.With(renameAll(ids, map[string]string{from: to}), "notifications", "taskIds")
	}
	return body
}

// A Task is one of the gateway's own, which stands for an approval.
type Task struct {
	ID      string
	Created time.Time
	State   call.State
	Text    string         // that says where it stands
	Reply   jsonrpc.Reply  // the server's, if it has answered
	Refusal *refusal.Error // that ended it, if one did
}

// pollInterval is how often a client is asked to look at a task that waits for a person.
const pollInterval = 2 * time.Second

// Answer answers the request with the task. A refusal completes it, as it would a
// call, so that the model can read the reason.
func (r Request) Answer(t Task) jsonrpc.Reply {
	task := rawjson.EmptyObject
	set := func(name, value string) { task = task.With(rawjson.String(value), name) }
	if r.Method == CancelTask {
		return r.TaskResult(task)
	}
	set("taskId", t.ID)
	set("status", "completed")
	switch {
	case t.State == call.Canceled:
		set("status", "cancelled")
	case t.Refusal != nil:
		task = task.With(r.toolError(t.Refusal, ""), "result")
	case !t.Reply.Error.IsZero():
		set("status", "failed")
		task = task.With(t.Reply.Error, "error")
	case t.Reply.Result.Get("resultType").Text() == "input_required":
		unanswered := refusal.Unsupported.New("the server asked for input after the call was approved, when no client was there")
		task = task.With(r.toolError(unanswered, ""), "result")
	case !t.Reply.Result.IsZero():
		task = task.With(t.Reply.Result, "result")
	default:
		set("status", "working")
		set("statusMessage", t.Text)
	}
	set("createdAt", t.Created.UTC().Format(time.RFC3339))
	set("lastUpdatedAt", time.Now().UTC().Format(time.RFC3339))
	return r.TaskResult(task.With(rawjson.Null, "ttlMs").With(rawjson.Int(pollInterval.Milliseconds()), "pollIntervalMs"))
}

// TaskResult returns the reply that gives the caller of r a task of the tasks extension.
func (r Request) TaskResult(task rawjson.Value) jsonrpc.Reply {
	kind := "complete"
	if r.Method == CallTool {
		kind = "task"
	}
	return jsonrpc.NewResult(r.ID, task.With(rawjson.String(kind), "resultType"))
}
