package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func prose(characters int) string {
	const paragraph = "Summarize the incident report for the support team. The outage began at 09:14 on 3 March, " +
		"lasted 41 minutes and affected about 1,200 orders in two regions; version 4.2.1 restored service. "
	return strings.Repeat(paragraph, characters/len(paragraph)+1)[:characters]
}

// messages returns 0.3 calls of prose, with more parameters if given. The
// skills cycle too slowly to be a loop.
func messages(method string, characters int, more string) func(int) string {
	var bodies [5]string
	for i := range bodies {
		bodies[i] = fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"message":{"kind":"message","messageId":"m-1","role":"user",`+
			`"metadata":{"skill":"skill-%d"},"parts":[{"kind":"text","text":%q}]}}}`, method, more, i, prose(characters))
	}
	return func(n int) string { return bodies[n%len(bodies)] }
}

func sends(characters int) func(int) string { return messages("message/send", characters, "") }

// toolCalls returns stateless MCP calls whose one argument is prose.
func toolCalls(characters int) func(int) string {
	var bodies [5]string
	for i := range bodies {
		bodies[i] = fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"skill-%d","arguments":{"text":%q},"_meta":{`+
			`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`,
			i, prose(characters))
	}
	return func(n int) string { return bodies[n%len(bodies)] }
}

// stubAgent does as little as an agent can. Each of its tasks is new and in a new
// context, so the gateway records an owner for both.
func stubAgent(notify chan<- rawjson.Value) http.Handler {
	const task = `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"%[1]s","contextId":"c-%[1]s","status":{"state":"completed"},` +
		`"artifacts":[{"artifactId":"a-1","parts":[{"kind":"text","text":"%[2]s"}]}]}}`
	const task10 = `{"jsonrpc":"2.0","id":1,"result":{"task":{"id":"%[1]s","contextId":"c-%[1]s","status":{"state":"TASK_STATE_COMPLETED"},` +
		`"artifacts":[{"artifactId":"a-1","parts":[{"text":"%[2]s"}]}]}}}`
	const message = `{"jsonrpc":"2.0","id":1,"result":{"kind":"message","messageId":"%s","role":"agent",` +
		`"parts":[{"kind":"text","text":"completed: %s"}]}}`
	const toolResult = `{"jsonrpc":"2.0","id":1,"result":{"resultType":"complete","content":[{"type":"text","text":"%s completed: %s"}]}}`
	answer := func(format, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, format, uuid.NewString(), text)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("POST /", answer(task, prose(200)))
	mux.Handle("POST /message", answer(message, prose(200)))
	mux.Handle("POST /tools", answer(toolResult, prose(200)))
	mux.Handle("POST /v1", answer(task10, prose(200)))
	mux.Handle("POST /large", answer(task, strings.Repeat(prose(4000)+" Ask jo@example.com. ", (16<<20-1000)/4021)))
	mux.HandleFunc("POST /pushing", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		call, _ := rawjson.Parse(body) // the gateway has checked it
		notify <- call.Get("params", "configuration", "pushNotificationConfig")
		fmt.Fprintf(w, task, "pushed", "Done")
	})
	mux.HandleFunc("POST /webhook", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	mux.HandleFunc("POST /stream/{events}", stream)
	mux.HandleFunc("GET /.well-known/agent-card.json", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"name":"Stub","description":%q,"version":"1","protocolVersion":"0.3.0",`+
			`"url":"http://%s/","capabilities":{"streaming":true},`+
			`"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],`+
			`"skills":[{"id":"skill-0","name":"Skill","description":"Does nothing.","tags":[]}]}`, prose(500), r.Host)
	})
	return mux
}

var chunk = prose(100)

func stream(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	id := uuid.NewString()
	emit := func(kind, members string) {
		fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"kind\":%q,\"taskId\":%q,\"contextId\":%q,%s}}\n\n",
			kind, id, "c-"+id, members)
		_ = http.NewResponseController(w).Flush()
	}
	events, _ := strconv.Atoi(r.PathValue("events"))
	for range events - 1 {
		emit("artifact-update", `"append":true,"artifact":{"artifactId":"a-1","parts":[{"kind":"text","text":"`+chunk+`"}]}`)
	}
	emit("status-update", `"final":true,"status":{"state":"completed"}`)
}
