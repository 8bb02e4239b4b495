package a2a

import (
	"iter"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// News implements [call.Request].
func (Request) News(reply jsonrpc.Reply) call.News {
	news := NewsOf(reply.Result)
	news.Failed = !reply.Error.IsZero()
	return news
}

var ofEvent = []string{"id", "taskId", "contextId", "status", "metadata", "parts", "artifact", "artifacts"}

// NewsOf returns what a result or an event, of either version, says of the work.
func NewsOf(result rawjson.Value) call.News {
	event := EventOf(result)
	body := rawjson.Pick(event.Body, ofEvent)
	status := body.Get("status")
	news := call.News{
		Heard: event.Kind != "", Task: body.Get("taskId").Text(), Context: body.Get("contextId").Text(),
		Accounts: [...]rawjson.Value{status.Get("message", "metadata", "delegation"), body.Get("metadata").Get("delegation")},
	}
	switch event.Kind {
	case MessageEvent:
		news.Answer, news.Output = true, body.Get("parts").Elements()
	case ArtifactEvent:
		news.Output = body.Get("artifact").Get("parts").Elements()
	case StatusEvent:
		news.State = call.State(StateName(status.Get("state")))
	case TaskEvent:
		news.Task, news.State = body.Get("id").Text(), call.State(StateName(status.Get("state")))
		if artifacts := body.Get("artifacts"); artifacts.IsSet() {
			news.Output, news.Whole = partsOf(artifacts), true
		}
	}
	return news
}

func partsOf(artifacts rawjson.Value) iter.Seq[rawjson.Value] {
	return func(yield func(rawjson.Value) bool) {
		for artifact := range artifacts.Elements() {
			for part := range artifact.Get("parts").Elements() {
				if !yield(part) {
					return
				}
			}
		}
	}
}
