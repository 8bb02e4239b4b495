package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// eachBinding runs a test against the official SDK's server for each binding but
// JSON-RPC. Only the agent's card says which that is.
func eachBinding(t *testing.T, test func(w *world, agent *sdkAgent)) {
	t.Parallel()
	for _, name := range []string{"GRPC 1.0", "GRPC 0.3", "HTTP+JSON 1.0", "HTTP+JSON 0.3"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			binding, version, _ := strings.Cut(name, " ")
			w, agent := worldOn(t, deployment), newSDKAgent()
			endpoint := agent.serve(t, binding, version)
			address, others := endpoint, ""
			if binding == "GRPC" { // as is usual, it has a port of its own, beside one for JSON-RPC and the card
				address = strings.TrimPrefix(endpoint, "http://")
				others = fmt.Sprintf(`{"url":%q,"protocolBinding":"JSONRPC","protocolVersion":%q},`, w.peer.URL, version)
			}
			w.peer.serves("/card.json", fmt.Sprintf(`{"name":"Echo","capabilities":{"streaming":true,"extendedAgentCard":true},
				"supportedInterfaces":[%s{"url":%q,"protocolBinding":%q,"protocolVersion":%q}]}`, others, address, binding, version))
			test(w.apply(fmt.Sprintf(`
agents: [{id: researcher, endpoint: %q, card-url: $PEER/card.json, forward-headers: [X-Team], auth: {scheme: HTTP, credential-env: CREDENTIAL}}]
pii: {action: REDACT}`, endpoint)), agent)
		})
	}
}

func (w *world) rpc(method, params string, options ...option) *response {
	w.Helper()
	return w.post("/a2a/researcher", rpc(method, params), options...)
}

func command10(text, configuration string) string {
	return fmt.Sprintf(`{"message":{"messageId":"m-%s","role":"ROLE_USER","parts":[{"text":%[1]q}]},"configuration":{%s}}`, text, configuration)
}

func TestEveryKindOfPartCrossesEachBinding(t *testing.T) {
	eachBinding(t, func(w *world, agent *sdkAgent) {
		parts03 := `{"kind":"text","text":"Héllo 🎉","metadata":{"k":"v"}},{"kind":"data","data":{"n":[1.5,null,true]}},` +
			`{"kind":"file","file":{"bytes":"AAH+/w==","name":"f.bin","mimeType":"application/x-test"}},{"kind":"file","file":{"uri":"https://files.example.com/f"}}`
		task := w.send(sendParts("echo", parts03)).ok().get("result")
		equal(w, "the state", task.Get("status", "state").Text(), "completed")
		for artifact := range task.Get("artifacts").Elements() {
			equal(w, "the echo", artifact.Get("parts").Fingerprint(), rawjson.MustParse("["+parts03+"]").Fingerprint())
		}
		contains(w, "the task", task, `"artifacts"`, `"history"`, `"role":"user"`)
		_, message := agent.last()
		equal(w, "the file at the agent", string(message.Parts[2].Raw()), "\x00\x01\xfe\xff")

		parts10 := `[{"text":"reply"},{"data":{"list":[1,"two"]}},{"raw":"aGk=","filename":"hi.txt","mediaType":"text/plain"}]`
		reply := w.rpc("SendMessage",
			`{"message":{"messageId":"m","role":"ROLE_USER","unknown":1,"parts":`+parts10+`}}`).ok().get("result", "message")
		equal(w, "the role", reply.Get("role").Text(), "ROLE_AGENT")
		contains(w, "the reply", reply.Get("parts"), `"two"`, `"raw":"aGk="`, `"filename":"hi.txt"`, `"mediaType":"text/plain"`)
	})
}

func TestTheControlsGovernEachBinding(t *testing.T) {
	eachBinding(t, func(w *world, agent *sdkAgent) {
		r := w.send(say("echo", "Write to ada@example.com"), inSession("case-7"), header("X-Team", "blue"), header("X-Other", "no"),
			header("X-A2A-Extensions", testExtension)).ok()
		seen, message := agent.last()
		if strings.Contains(message.Parts[0].Text(), "ada@") {
			w.Errorf("the agent was told %q", message.Parts[0].Text())
		}
		equal(w, "the headers at the agent", fmt.Sprint(seen["Authorization"], seen["X-Session-Id"], seen["X-Team"], seen["X-Other"]),
			"[Bearer "+credential+"] [case-7] [blue] []")
		equal(w, "the chains at the agent", len(seen["X-Hopgate-Chain"]), 1)
		contains(w, "the extensions asked for", seen, testExtension)
		if strings.HasPrefix(seen.Get("Content-Type"), "application/grpc") { // the SDK's REST servers do not report them
			equal(w, "the extensions activated", r.header.Get("X-A2A-Extensions"), testExtension)
		}
		w.rpc("tasks/get", `{"id":`+r.get("result", "id").String()+`}`, w.as("other")).refused(200, "A2A_TASK_NOT_FOUND")
		w.wantNowhere(credential, "ada@example.com")
	})
}

func TestATaskLivesItsLifeOverEachBinding(t *testing.T) {
	eachBinding(t, func(w *world, _ *sdkAgent) {
		asked := w.rpc("SendMessage", command10("ask", "")).ok().get("result", "task")
		contains(w, "the question", asked.Get("status"), "TASK_STATE_INPUT_REQUIRED", `"text":"Which?"`)
		id := `{"id":` + asked.Get("id").String()
		answer := rawjson.MustParse(command10("This", "")).With(asked.Get("id"), "message", "taskId")
		contains(w, "the second turn", w.rpc("SendMessage", answer.String()).ok().body, "TASK_STATE_COMPLETED", asked.Get("id").String())

		contains(w, "the task", w.rpc("tasks/get", id+`}`).ok().get("result", "history"), `"text":"ask"`, `"text":"This"`)
		for length, want := range []int{0, 1} {
			history := w.rpc("GetTask", fmt.Sprintf(`%s,"historyLength":%d}`, id, length)).ok().get("result", "history")
			equal(w, "the messages in the history", strings.Count(history.String(), `"messageId"`), want)
		}
		equal(w, "the error for a finished task", w.rpc("CancelTask", id+`}`).get("error", "code"), rawjson.Int(-32002))
		equal(w, "that error in 0.3", w.rpc("tasks/cancel", id+`}`).get("error", "code"), rawjson.Int(-32002))

		waiting := w.rpc("SendMessage", command10("wait", `"returnImmediately":true`)).ok().get("result", "task", "id").String()
		equal(w, "the state", w.rpc("tasks/cancel", `{"id":`+waiting+`}`).ok().get("result", "status", "state").Text(), "canceled")
		canceled := w.rpc("ListTasks", `{"status":"TASK_STATE_CANCELED"}`).ok().get("result", "tasks")
		if contains(w, "the list", canceled, waiting); strings.Count(canceled.String(), `"status"`) != 1 {
			w.Errorf("the list is %s; want one task", canceled)
		}
		contains(w, "an empty list", w.rpc("ListTasks", `{"statusTimestampAfter":"2999-01-01T00:00:00Z"}`).ok().body,
			`"tasks":[]`, `"nextPageToken":""`)
	})
}

func TestStreamsCrossEachBinding(t *testing.T) {
	needsStreaming(t)
	eachBinding(t, func(w *world, agent *sdkAgent) {
		s := w.stream()
		equal(w, "the text", s.rest(), "Hello")
		contains(w, "the last event", s.get("result"), `"state":"completed"`, `"final":true`)

		first := w.streamAt("/a2a/researcher", rpc("SendStreamingMessage", command10("wait", "")))
		first.advance() // it arrives while the agent is still at work
		second := w.streamAt("/a2a/researcher", rpc("tasks/resubscribe", `{"id":`+first.get("result", "task", "id").String()+`}`))
		second.advance()
		contains(w, "the subscription's first event", second.get("result"), `"kind":"task"`, `"state":"submitted"`)
		close(agent.release)
		equal(w, "the two streams' text", first.rest()+" "+second.rest(), "wait wait")
		contains(w, "the last event in 1.0", first.get("result", "statusUpdate"), "TASK_STATE_COMPLETED")
		contains(w, "the last event in 0.3", second.get("result"), `"state":"completed"`)
	})
}

func TestPushConfigurationsCrossEachBinding(t *testing.T) {
	eachBinding(t, func(w *world, agent *sdkAgent) {
		webhook := w.peer.URL + "/mine"
		task := w.rpc("SendMessage",
			command10("ask", `"taskPushNotificationConfig":{"id":"inline","url":"`+webhook+`"}`)).ok().get("result", "task", "id")
		which := `{"taskId":` + task.String() + `,"id":"n"`
		made := w.rpc("CreateTaskPushNotificationConfig", which+`,"url":"`+webhook+`","token":"callers-token"}`).ok()
		contains(w, "the new configuration", made.get("result"), `"id":"n"`, webhook, task.String())

		kept, _ := agent.configs.List(w.Context(), a2a.TaskID(task.Text()))
		equal(w, "the configurations at the agent", len(kept), 2)
		for _, config := range kept {
			if !strings.HasPrefix(config.URL, w.URL()) || config.Token == "" || config.Token == "callers-token" {
				w.Errorf("the agent was given %+v; want the gateway's callback", config)
			}
		}
		contains(w, "the configuration", w.rpc("GetTaskPushNotificationConfig", which+`}`).ok().get("result"), `"id":"n"`, webhook)
		list := func() rawjson.Value {
			return w.rpc("tasks/pushNotificationConfig/list", `{"id":`+task.String()+`}`).ok().get("result")
		}
		contains(w, "the list", list(), `"id":"n"`, `"id":"inline"`, webhook)
		w.rpc("DeleteTaskPushNotificationConfig", which+`}`).ok()
		equal(w, "the configurations left", strings.Count(list().String(), webhook), 1)
	})
}

func TestCardsAndHealthChecksCrossEachBinding(t *testing.T) {
	eachBinding(t, func(w *world, _ *sdkAgent) {
		contains(w, "the extended card", w.do(http.MethodGet, "/a2a/researcher/rest/extendedAgentCard", "").ok().body, "members-only")
		binding, version, _ := strings.Cut(w.Name()[strings.Index(w.Name(), "/")+1:], "_")
		health := rawjson.MustParse(strings.TrimSpace(w.cli("agents", "check", "researcher", "--json")))
		equal(w, "the check",
			fmt.Sprint(health.Get("healthy"), " ", health.Get("interface", "binding").Text(), " ", health.Get("interface", "protocol").Text()),
			"true "+binding+" "+version)
	})
}
