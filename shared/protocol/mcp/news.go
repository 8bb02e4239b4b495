package mcp

import (
	"cmp"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

var ofResult = []string{"resultType", "task", "isError", "_meta", "content", "contents", "messages", "structuredContent"}

// News implements [call.Request].
func (r Request) News(reply jsonrpc.Reply) (news call.News) {
	if reply.Result.IsZero() {
		return call.News{Failed: !reply.Error.IsZero()}
	}
	switch r.Method {
	case CallTool, ReadResource, GetPrompt:
		result := rawjson.Pick(reply.Result, ofResult)
		if result.Get("resultType").Text() == "task" {
			return TaskNews(reply.Result)
		} else if task := result.Get("task"); r.asTask && task.IsObject() {
			return TaskNews(task)
		}
		news = resultNews(&result)
		news.Answer = true
	case TaskResult:
		result := rawjson.Pick(reply.Result, ofResult)
		news = resultNews(&result)
		news.Task = r.Name
	case GetTask, CancelTask:
		news = TaskNews(reply.Result)
	default:
	}
	return news
}

func resultNews(result *rawjson.Picked) call.News {
	news := call.News{Heard: true, State: call.Completed, Whole: true, Accounts: [2]rawjson.Value{result.Get("_meta").Get("delegation")}}
	if result.Get("isError") == rawjson.True {
		news.State = call.Failed
	}
	if output := cmp.Or(result.Get("content"), result.Get("contents"), result.Get("messages")); output.Len() > len("[]") {
		news.Output = output.Elements()
	} else if output = result.Get("structuredContent"); output.IsSet() {
		news.Output = slices.Values([]rawjson.Value{output})
	}
	return news
}

var states = map[string]call.State{
	"working": call.Working, "input_required": call.InputRequired,
	"completed": call.Completed, "failed": call.Failed, "cancelled": call.Canceled,
}

// TaskNews returns what a task, of either revision, says of its work.
func TaskNews(task rawjson.Value) (news call.News) {
	state := states[task.Get("status").Text()]
	if result := task.Get("result"); state == call.Completed && result.IsObject() {
		news = resultNews(new(rawjson.Pick(result, ofResult)))
	}
	news.Task, news.State = task.Get("taskId").Text(), cmp.Or(news.State, state)
	news.Heard, news.Accounts[1] = news.Task != "", task.Get("_meta", "delegation")
	return news
}
