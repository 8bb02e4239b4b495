package proto03

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// Result returns the ProtoJSON of the answer to a 1.0 call, or of one event of its
// stream, as a 1.0 result. A card is left as it is, since package card reads any form.
func Result(r a2a.Request, v rawjson.Value) rawjson.Value {
	task := taskTo10
	if cmp.Or(r.Params.Get("historyLength"), r.Params.Get("configuration", "historyLength")) == rawjson.Int(0) {
		// The proto file cannot tell a length of zero from none, so the agent sent it all.
		task = func(v rawjson.Value) rawjson.Value { return taskTo10(v.With(rawjson.Value{}, "history")) }
	}
	config := func(v rawjson.Value) rawjson.Value { return pushConfigTo10(v, r.Params.Get("taskId")) }
	switch r.Op {
	case a2a.Send, a2a.Stream, a2a.Resubscribe:
		v = edit(edit(rename(v, "msg", "message"), "message", messageTo10), "task", task)
		return edit(edit(v, "statusUpdate", withStatus), "artifactUpdate", func(update rawjson.Value) rawjson.Value {
			return edit(update, "artifact", artifactTo10)
		})
	case a2a.GetTask, a2a.CancelTask:
		return task(v)
	case a2a.ListTasks:
		return editEach(listed(v, "tasks"), "tasks", task)
	case a2a.SetPush, a2a.GetPush:
		return config(v)
	case a2a.ListPush:
		return editEach(listed(v, "configs"), "configs", config)
	default:
		return v
	}
}

// listed wraps a list that a server has sent bare.
func listed(v rawjson.Value, name string) rawjson.Value {
	if v.IsArray() {
		return rawjson.EmptyObject.With(v, name)
	}
	return v
}

func taskTo10(task rawjson.Value) rawjson.Value {
	return editEach(editEach(withStatus(task), "artifacts", artifactTo10), "history", messageTo10)
}

// withStatus converts the status of a task or an update.
func withStatus(holder rawjson.Value) rawjson.Value {
	return edit(holder, "status", func(status rawjson.Value) rawjson.Value {
		status = edit(status, "state", func(state rawjson.Value) rawjson.Value { return renamed(state, canceled03, canceled10) })
		return edit(rename(status, "update", "message"), "message", messageTo10)
	})
}

func messageTo10(message rawjson.Value) rawjson.Value {
	return editEach(rename(message, "content", "parts"), "parts", partTo10)
}

func artifactTo10(artifact rawjson.Value) rawjson.Value { return editEach(artifact, "parts", partTo10) }

func partTo10(part rawjson.Value) rawjson.Value {
	if !part.IsObject() {
		return part
	}
	var out rawjson.Object
	switch file, data := part.Get("file"), part.Get("data"); {
	case file.IsSet():
		if uri := file.Get("fileWithUri"); uri.Text() != "" {
			out.Add("url", uri)
		} else {
			out.Add("raw", rawjson.String(fileBytes(file.Get("fileWithBytes").Text())))
		}
		out.Add("mediaType", file.Get("mimeType")).Add("filename", file.Get("name"))
	case data.IsSet():
		out.Add("data", cmp.Or(data.Get("data"), rawjson.EmptyObject))
	default: // some servers leave empty text out
		out.Add("text", cmp.Or(part.Get("text"), rawjson.String("")))
	}
	return keep(&out, part, "metadata").Value()
}

// fileBytes returns a file in base64. The Python and Go SDKs put that text in the
// bytes field, so that it arrives encoded twice; other servers put the file there.
func fileBytes(encoded string) string {
	inner, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return encoded
	}
	if _, err := base64.StdEncoding.Strict().DecodeString(string(inner)); err != nil {
		return encoded
	}
	return string(inner)
}

// pushConfigTo10 flattens a configuration of the given task.
func pushConfigTo10(holder, taskID rawjson.Value) rawjson.Value {
	config := holder.Get("pushNotificationConfig").With(taskID, "taskId")
	if _, id, named := strings.Cut(holder.Get("name").Text(), configs); named && config.Get("id").Text() == "" {
		config = config.With(rawjson.String(id), "id")
	}
	return edit(config, "authentication", func(auth rawjson.Value) rawjson.Value {
		var out rawjson.Object
		for first := range auth.Get("schemes").Elements() {
			out.Add("scheme", first)
			break
		}
		return keep(&out, auth, "credentials").Value()
	})
}
