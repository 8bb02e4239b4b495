// Package proto03 converts between A2A 1.0's JSON and the messages of 0.3's proto
// file, which that version's gRPC and HTTP+JSON bindings share. They are the
// ancestors of 1.0's, and so are nearer to those than to 0.3's own JSON-RPC.
package proto03

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// The parts of a resource name, such as tasks/1/pushNotificationConfigs/2.
const (
	tasks   = "tasks/"
	configs = "/pushNotificationConfigs/"
)

// Request returns the ProtoJSON of the request message for a 1.0 call.
func Request(r a2a.Request) (rawjson.Value, error) {
	p, out := r.Params, new(rawjson.Object)
	id, taskID := p.Get("id").Text(), p.Get("taskId").Text()
	if strings.Contains(id+taskID, "/") { // the agent would read the name of another task
		return rawjson.Value{}, refusal.InvalidParams.New("an ID with a slash in it cannot be sent in this agent's binding of A2A 0.3")
	}
	switch r.Op {
	case a2a.Send, a2a.Stream:
		out.Add("message", messageTo03(p.Get("message"))).Add("configuration", configurationTo03(p.Get("configuration")))
		keep(out, p, "metadata")
	case a2a.GetTask:
		keep(out.Add("name", rawjson.String(tasks+id)), p, "historyLength")
	case a2a.CancelTask, a2a.Resubscribe:
		out.Add("name", rawjson.String(tasks+id))
	case a2a.ListTasks:
		out.Add("status", renamed(p.Get("status"), canceled10, canceled03)).Add("lastUpdatedTime", p.Get("statusTimestampAfter"))
		keep(out, p, "contextId", "pageSize", "pageToken", "historyLength", "includeArtifacts")
	case a2a.SetPush:
		id = cmp.Or(id, taskID) // a name needs one, and this is what 0.3 servers call a task's default
		config := new(rawjson.Object).Add("name", rawjson.String(configName(taskID, id))).
			Add("pushNotificationConfig", pushConfigTo03(p.With(rawjson.String(id), "id")))
		out.Add("parent", rawjson.String(tasks+taskID)).Add("configId", rawjson.String(id)).Add("config", config.Value())
	case a2a.GetPush, a2a.DeletePush:
		out.Add("name", rawjson.String(configName(taskID, id)))
	case a2a.ListPush:
		out.Add("parent", rawjson.String(tasks+taskID))
	case a2a.ExtendedCard:
	}
	return out.Value(), nil
}

func configName(taskID, configID string) string { return tasks + taskID + configs + configID }

func messageTo03(m rawjson.Value) rawjson.Value {
	out := new(rawjson.Object).Add("content", each(m.Get("parts"), partTo03))
	return keep(out, m, "messageId", "contextId", "taskId", "role", "metadata", "extensions", "referenceTaskIds").Value()
}

func partTo03(part rawjson.Value) rawjson.Value {
	var out, file rawjson.Object
	metadata := part.Get("metadata")
	switch text, data, raw := part.Get("text"), part.Get("data"), part.Get("raw"); {
	case !text.IsZero():
		out.Add("text", text)
	case !data.IsZero():
		if !data.IsObject() { // as 0.3's JSON-RPC has it
			data, metadata = rawjson.EmptyObject.With(data, "value"), metadata.With(rawjson.True, "data_part_compat")
		}
		out.Add("data", rawjson.EmptyObject.With(data, "data"))
	default:
		if raw.IsString() { // the Python and Go SDKs keep a file's base64 text in the bytes field
			raw = rawjson.String(base64.StdEncoding.EncodeToString([]byte(raw.Text())))
		}
		file.Add("fileWithBytes", raw).Add("fileWithUri", part.Get("url")).
			Add("mimeType", part.Get("mediaType")).Add("name", part.Get("filename"))
		out.Add("file", file.Value())
	}
	return out.Add("metadata", metadata).Value()
}

// configurationTo03 always says whether to wait, since the proto file's default is not to.
func configurationTo03(c rawjson.Value) rawjson.Value {
	out := new(rawjson.Object).Add("blocking", rawjson.Bool(c.Get("returnImmediately") != rawjson.True))
	if push := c.Get("taskPushNotificationConfig"); push.IsSet() {
		out.Add("pushNotification", pushConfigTo03(push))
	}
	return keep(out, c, "acceptedOutputModes", "historyLength").Value()
}

func pushConfigTo03(config rawjson.Value) rawjson.Value {
	out := keep(new(rawjson.Object), config, "id", "url", "token")
	if auth := config.Get("authentication"); auth.IsSet() {
		out.Add("authentication", keep(new(rawjson.Object).Add("schemes", rawjson.Array(auth.Get("scheme"))), auth, "credentials").Value())
	}
	return out.Value()
}
