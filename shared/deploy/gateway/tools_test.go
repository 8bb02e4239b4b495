package gateway_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// toolTable is table for a tool server. Its first five kinds are the very cells of that
// table, with each message put in MCP's words. The last three go with tool calls: an
// answer to a task's request for input, a list of tools, and a stream that listens.
const toolTable = `
control          send held deferred get cancel input support listen
none             -    -    -        -   -      -     -       -
revoked-key      x    x    x        x   x      x     x       x
suspended-agent  x    x    x        x   x      x     x       x
task-owner       x    x    x        x   x      x     -       x
policy           x    x    x        x   x      x     x       x
policy-on-skill  x    x    x        x   x      x     f       -
policy-on-task   -    -    -        x   -      -     -       -
request-pii      x    x    x        x   x      x     x       x
reply-pii        x    x    x        x   x      x     -       x
agent-pii        x    x    x        x   x      x     x       x
request-guard    x    x    x        x   x      x     x       x
reply-guard      x    x    x        x   x      x     x       x
shadow-guard     -    -    -        -   -      -     -       -
approval         x    -    -        -   -      -     -       -
idempotency      x    -    -        -   -      -     -       -
authority        x    -    -        -   -      -     -       -
fan-out          x    -    -        -   -      -     -       -
cancelled-root   x    x    x        -   -      -     -       -
deadline         x    x    x        -   -      -     -       -
loop             x    -    -        -   -      -     -       -
rate             x    -    -        -   -      -     -       -
kill             x    x    x        -   -      x     -       x
call-cap         x    -    -        -   -      -     -       -
key-rate         x    -    -        -   -      -     -       -
agent-rate       x    -    -        -   -      -     -       -
spend-cap        x    -    -        -   -      -     -       -
agent-spend      x    -    -        -   -      -     -       -
plain-calls      x    -    -        x   x      x     x       -
`

func TestEachControlAppliesToToolCallsAsToMessages(t *testing.T) {
	toolKinds := maps.Clone(kinds)
	toolKinds["input"] = func(c *cell) result { return c.taskCall("tasks/update", `"id":"`+c.task+`",`) }
	toolKinds["listen"] = func(c *cell) result {
		return c.taskCall("subscriptions/listen", `"notifications":{"taskIds":["`+c.task+`"]},`)
	}
	toolKinds["support"] = func(c *cell) result {
		r := c.taskCall("tools/list", "")
		r.filtered = r.reached && !strings.Contains(string(r.answer), `"work"`)
		return r
	}
	tryTable(t, toolTable, toolKinds, func(w *world) {
		w.tools = true
		w.change(nil)
	})
}

// inMCP returns the tool call that stands for a message, or the same request about a task.
func inMCP(r request) request {
	call := rawjson.MustParse(r.body)
	method, params := call.Get("method").Text(), call.Get("params")
	if method == "" {
		return r
	}
	meta, capabilities := params.Get("metadata"), rawjson.EmptyObject
	if message := params.Get("message"); message.IsSet() {
		if params.Get("configuration", "blocking") == rawjson.False {
			capabilities = capabilities.With(rawjson.EmptyObject, "extensions", "io.modelcontextprotocol/tasks")
		}
		for task := range message.Get("referenceTaskIds").Elements() {
			meta = meta.With(task, "io.modelcontextprotocol/related-task", "taskId")
		}
		method, params = "tools/call", rawjson.EmptyObject.With(meta.Get("skill"), "name").With(message, "arguments")
	}
	meta = meta.With(rawjson.String(mcp.Stateless), "io.modelcontextprotocol/protocolVersion").With(capabilities,
		"io.modelcontextprotocol/clientCapabilities")
	params = params.With(meta, "_meta").With(params.Get("id"), "taskId").With(rawjson.Value{}, "id").With(rawjson.Value{}, "metadata")

	r.path, r.body = "/mcp/a", rpc(method, params.String()).body
	r.header = maps.Collect(maps.All(r.header))
	r.header["Accept"] = mcp.Accept
	return r
}

// inA2A returns what a script is to take a tool server's call for.
func inA2A(call peerCall) peerCall {
	call.params = call.params.With(call.params.Get("arguments"), "message").With(call.params.Get("taskId"), "id")
	call.method, call.isTool = strings.Replace(call.method, "tools/call", "message/send", 1), true
	return call
}

// toolResult returns what a tool server says in place of an agent's task.
func toolResult(method, task string) string {
	t := rawjson.MustParse(task)
	text := rawjson.String(task) // so that it says all that the agent would
	if method == "tools/list" {
		return fmt.Sprintf(`{"tools":[{"name":"work","description":%s}]}`, text)
	}
	state := strings.NewReplacer("canceled", "cancelled", "-", "_").Replace(t.Get("status", "state").Text())
	return rawjson.MustParse(fmt.Sprintf(`{"resultType":"task","taskId":%s,"status":%q,"statusMessage":%s}`, t.Get("id"), state, text)).
		With(t.Get("metadata"), "_meta").String()
}
