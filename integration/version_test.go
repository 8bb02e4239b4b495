package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

const (
	message10 = `{"message":{"messageId":"m-1","role":"ROLE_USER","parts":[{"text":"Hello"},{"data":{"n":12345678901234567891}}]}}`
	task10    = `{"id":"t","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"}}`
)

func TestA10CallerReachesA03PeerAndIsMadeToWait(t *testing.T) {
	w := newWorld(t, "")
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		rw.Header().Set("X-A2A-Extensions", "urn:x")
		call.answer(rw, completedTask("t", "Done"))
	})
	r := w.post("/a2a/researcher", rpc("SendMessage", message10), header("A2A-Version", "1.0"), header("A2A-Extensions", "urn:x")).ok()
	call := w.peer.last()
	contains(t, "the peer's request", call.body, `"method":"message/send"`, `"blocking":true`, `"role":"user"`, "12345678901234567891")
	equal(t, "the extensions asked of the peer", call.Header.Get("X-A2A-Extensions"), "urn:x")
	equal(t, "the state", r.get("result", "task", "status", "state"), rawjson.String("TASK_STATE_COMPLETED"))
	equal(t, "the extensions activated", r.header.Get("A2A-Extensions"), "urn:x")

	r = w.do(http.MethodGet, "/a2a/researcher/rest/tasks/t?historyLength=0", "").ok()
	contains(t, "the peer's request", w.peer.last().body, `"method":"tasks/get"`, `"historyLength":0`)
	equal(t, "the state over REST", r.get("status", "state"), rawjson.String("TASK_STATE_COMPLETED"))
	w.do(http.MethodGet, "/a2a/researcher/rest/tasks/t", "", w.as("other")).refused(404, "A2A_TASK_NOT_FOUND")
	w.post("/a2a/researcher", rpc("SendMessage", message10), header("A2A-Version", "2.0")).refused(200, "A2A_VERSION_NOT_SUPPORTED", "-32009")
}

func TestThePeersVersionAndBindingComeFromItsCard(t *testing.T) {
	for binding, want := range map[string]string{"JSONRPC": "/v1", "HTTP+JSON": "/v1/shop/message:send"} {
		t.Run(binding, func(t *testing.T) {
			w := newWorld(t, "agents: [{id: researcher, endpoint: $PEER/v1}]")
			w.peer.serves("/.well-known/agent-card.json", fmt.Sprintf(
				`{"name":"R","supportedInterfaces":[{"url":"%s/v1","protocolBinding":%q,"protocolVersion":"1.0","tenant":"shop"}]}`,
				w.peer.URL, binding))
			w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
				if binding == "JSONRPC" {
					call.answer(rw, `{"task":`+task10+`}`)
				} else {
					fmt.Fprint(rw, `{"task":`+task10+`}`)
				}
			})
			r := w.send(hello).ok()
			call := w.peer.last()
			equal(t, "the peer's path", call.URL.Path, want)
			equal(t, "the peer's version", call.Header.Get("A2A-Version"), "1.0")
			contains(t, "the peer's request", call.body, `"ROLE_USER"`, `"messageId"`)
			equal(t, "the result", r.get("result", "kind").String()+r.get("result", "status", "state").String(), `"task""completed"`)
		})
	}
}

func TestA10SubscriptionToA03PeerIsOneTaskAndThenUpdates(t *testing.T) {
	t.Parallel()
	needsStreaming(t)
	task := func(texts ...string) string {
		var parts []string
		for _, text := range texts {
			parts = append(parts, textPart(text))
		}
		return rawjson.MustParse(working).With(rawjson.MustParse(`[{"artifactId":"a","parts":[`+strings.Join(parts, ",")+`]}]`), "artifacts").String()
	}
	for name, c := range map[string]struct {
		events []string
		want   string // the text of the updates
	}{
		"no task from the peer": {[]string{chunk("b"), chunk("c"), finished}, "bc"},
		"a chunk missed":        {[]string{chunk("c"), finished}, "c" + "abc"},
		"the same task from it": {[]string{task("a"), chunk("b"), finished}, "b"},
		"a later task from it":  {[]string{task("a", "b"), chunk("c"), finished}, "ab" + "c"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.peer.answers(task("a"))
			w.send(hello).ok()
			opened := make(chan struct{})
			w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
				if call.body.Get("method").Text() == "tasks/get" {
					call.answer(rw, task("a"))
					return
				}
				w.peer.answers(task("a", "b", "c"))
				select { // it is silent until the caller has the task
				case <-opened:
					call.emit(rw, c.events...)
				case <-call.Context().Done():
				}
			})
			s := w.streamAt("/a2a/researcher", rpc("SubscribeToTask", `{"id":"t"}`))
			s.advance()
			contains(t, "the first event", s.get("result", "task"), "TASK_STATE_WORKING", `"text":"a"`)
			close(opened)
			var text string
			for s.advance() {
				equal(t, "a second task", s.get("result", "task"), rawjson.Value{})
				for part := range s.get("result", "artifactUpdate", "artifact", "parts").Elements() {
					text += part.Get("text").Text()
				}
			}
			equal(t, "the updates", text, c.want)
			equal(t, "the last event", s.get("result", "statusUpdate", "status", "state"), rawjson.String("TASK_STATE_COMPLETED"))
		})
	}
}

func TestARESTStreamIsBareEventsAndFailsByStatus(t *testing.T) {
	w := newWorld(t, "policies: [{id: no, source: other, action: DENY}]")
	w.peer.streams(working, finished)
	s := w.streamAt("/a2a/researcher/rest/message:stream", message10)
	s.rest()
	equal(t, "the last event's state", s.get("statusUpdate", "status", "state"), rawjson.String("TASK_STATE_COMPLETED"))
	w.post("/a2a/researcher/rest/message:stream", message10, w.as("other")).refused(403, "A2A_POLICY_DENIED")
}

func TestA10SubscriberHearsOfATaskThatEndsBeforeThe03PeerIsSubscribedTo(t *testing.T) {
	t.Parallel()
	needsStreaming(t)
	for name, subscribe := range map[string]script{
		"an error": func(rw http.ResponseWriter, call peerCall) {
			fmt.Fprintf(rw, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32004,"message":"The task has ended"}}`, call.body.Get("id"))
		},
		"no events": func(rw http.ResponseWriter, call peerCall) { call.emit(rw) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.peer.answers(working)
			w.send(hello).ok()
			var ended atomic.Bool
			w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
				switch {
				case call.body.Get("method").Text() != "tasks/get":
					subscribe(rw, call)
				case ended.Swap(true):
					call.answer(rw, completedTask("t", "Done"))
				default:
					call.answer(rw, working)
				}
			})
			r := w.post("/a2a/researcher", rpc("SubscribeToTask", `{"id":"t"}`))
			contains(t, "the stream", r.body, "Done", "TASK_STATE_COMPLETED")
			equal(t, "it holds an error", strings.Contains(r.body, `"error"`), false)
		})
	}
}
