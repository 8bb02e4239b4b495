package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestAHopIsForwardedAndAudited(t *testing.T) {
	w := newWorld(t, "")
	w.peer.answers(completedTask("task-1", "Done"))
	r := w.send(hello, inSession("case-1042"), header("X-Trace-Id", "trace-7")).ok()
	equal(t, "the reply's id", r.get("id"), rawjson.String("call-1"))
	equal(t, "the reply's task", r.get("result", "id"), rawjson.String("task-1"))
	equal(t, "the reply's trace", r.header.Get("X-Trace-Id"), "trace-7")
	equal(t, "the peer's trace", w.peer.last().Header.Get("X-Trace-Id"), "trace-7")
	equal(t, "the peer's session", w.peer.last().Header.Get("X-Session-Id"), "case-1042")

	events := w.trail().of(r)
	want := audit.Hop{
		HopID: r.hopID(), TraceID: "trace-7", SessionID: "case-1042", KeyID: "planner", Source: "planner", Target: "researcher",
		Skill: "summarize", Operation: "message/send", Protocol: "0.3", AuthMode: "STORED", ConfigVersion: 1,
	}
	equal(t, "the number of events", len(events), 2)
	equal(t, "the intent", events[audit.HopIntent].Hop, want)
	result := events[audit.HopResult]
	equal(t, "the result", result.Hop, want)
	equal(t, "the outcome", fmt.Sprint(result.Status, result.PolicyDecision, result.AuthPresented, result.TaskID, result.LatencyMillis > 0),
		"200ALLOWNONEtask-1true")
	w.wantNowhere("Hello", w.secrets["planner"])
}

func TestEveryAnswerHasATraceID(t *testing.T) {
	w := newWorld(t, "")
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	equal(t, "the length of a new trace ID", len(w.send(hello).ok().header.Get("X-Trace-Id")), 32)
	equal(t, "the length of a refusal's", len(w.send(hello, w.as("nobody")).header.Get("X-Trace-Id")), 32)
	r := w.send(hello, header("traceparent", "00-"+trace+"-00f067aa0ba902b7-01")).ok()
	equal(t, "the trace ID of a W3C trace", r.header.Get("X-Trace-Id"), trace)
	contains(t, "the peer's traceparent", w.peer.last().Header.Get("traceparent"), trace)
}

func TestUnknownFieldsAndExactNumbersSurvive(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	const exotic = `{"n":12345678901234567891,"d":1.10,"z":"\u00e9","x-new":[null]}`
	w.peer.answers(`{"kind":"message","parts":[],"x-extra":` + exotic + `}`)
	r := w.send(sendParts("", `{"kind":"data","data":`+exotic+`,"x-part":1},`+textPart("mail a@example.com"))).ok()
	contains(t, "the peer's request", w.peer.last().body, exotic, `"x-part":1`)
	equal(t, "the reply's extra field", r.get("result", "x-extra"), rawjson.MustParse(exotic))
}

func TestTheStandardEndpointRefusesWith200ExceptForAuthentication(t *testing.T) {
	w := newWorld(t, `policies: [{id: no-deletes, skill: "delete_*", action: DENY}]`)
	w.post("/a2a/researcher", hello).ok()
	w.post("/a2a/researcher/", hello).ok()
	w.post("/a2a/researcher", hello, w.as("nobody")).refused(401, "A2A_UNAUTHENTICATED", `"id":"call-1"`)
	r := w.post("/a2a/researcher", say("delete_all", "Go")).refused(200, "A2A_POLICY_DENIED", `"id":"call-1"`, "no-deletes")
	equal(t, "the code in the error's data", r.get("error", "data", "code"), rawjson.String("A2A_POLICY_DENIED"))
	equal(t, "the audited status", w.trail().of(r)[audit.HopDenied].Status, 403)
}

func TestMessageLengthCountsCharactersOverAllParts(t *testing.T) {
	w := newWorld(t, "")
	half := strings.Repeat("é", 25_000)
	w.send(sendParts("", textPart(half)+","+textPart(half))).ok()
	r := w.send(sendParts("", textPart(half)+","+textPart(half+"!"))).refused(413, "A2A_MESSAGE_TOO_LARGE", "50001", "50000")
	equal(t, "the denial's code", w.trail().of(r)[audit.HopDenied].ErrorCode, "A2A_MESSAGE_TOO_LARGE")
	w.peer.wantCalls(1)

	w.apply("limits: {max-message-length: 0}")
	w.send(say("", half+half+half)).ok()
}

func TestAPeersFailureBecomesAClearError(t *testing.T) {
	w := newWorld(t, `
agents: [{id: researcher, endpoint: "$PEER/a2a", protocol: "0.3", timeout-seconds: 1}]
response-limits: {max-body-bytes: 2000}`)
	answer := func(status int, body string) script {
		return func(w http.ResponseWriter, _ peerCall) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	cases := []struct {
		script script
		status int
		code   string
	}{
		{answer(200, "<html>internal-detail</html>"), 502, "A2A_PEER_INVALID_RESPONSE"},
		{answer(200, `{"internal-detail":1}`), 502, "A2A_PEER_INVALID_RESPONSE"},
		{answer(200, `{"result":1,"Result":2}`), 502, "A2A_PEER_INVALID_RESPONSE"},
		{answer(200, ""), 502, "A2A_PEER_INVALID_RESPONSE"},
		{answer(500, "internal-detail"), 502, "A2A_PEER_ERROR"},
		{answer(404, `{"result":"internal-detail"}`), 502, "A2A_PEER_REJECTED"},
		{answer(401, "internal-detail"), 502, "A2A_PEER_AUTH_FAILED"},
		{answer(307, ""), 502, "A2A_PEER_REDIRECT"},
		{answer(200, `{"result":"`+strings.Repeat("x", 2000)+`"}`), 502, "A2A_RESPONSE_TOO_LARGE"},
		{func(http.ResponseWriter, peerCall) { panic(http.ErrAbortHandler) }, 502, "A2A_PEER_ERROR"},
		{func(_ http.ResponseWriter, call peerCall) { <-call.Context().Done() }, 504, "A2A_PEER_TIMEOUT"},
	}
	var responses []*response
	for _, c := range cases {
		w.peer.plays(c.script)
		r := w.send(hello).refused(c.status, c.code)
		equal(t, "the peer's words are relayed", strings.Contains(r.body, "internal-detail"), false)
		responses = append(responses, r)
	}
	w.peer.wantCalls(len(cases)) // no retry, no redirect
	w.peer.Close()
	w.send(hello).refused(502, "A2A_PEER_UNREACHABLE")

	trail := w.trail()
	for i, r := range responses {
		events := trail.of(r)
		equal(t, "the audited code", events[audit.HopResult].ErrorCode+events[audit.HopDenied].ErrorCode, cases[i].code)
		if cases[i].code == "A2A_RESPONSE_TOO_LARGE" {
			equal(t, "the decision on a large answer", events[audit.HopDenied].PolicyDecision, "DENY")
		}
	}
}

func TestAPeersOwnErrorIsRelayedUnderTheCallersID(t *testing.T) {
	w := newWorld(t, "")
	w.peer.plays(func(w http.ResponseWriter, _ peerCall) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32005,"message":"No video"}}`)
	})
	r := w.send(hello)
	equal(t, "the answer", fmt.Sprint(r.status, r.body), `200{"jsonrpc":"2.0","id":"call-1","error":{"code":-32005,"message":"No video"}}`)
	equal(t, "the audited code", w.trail().of(r)[audit.HopResult].PeerErrorCode, -32005)
}

func TestOnlyItsOwnerContinuesOrRefersToATask(t *testing.T) {
	w := newWorld(t, `
keys:
  - {id: planner, agent: planner, sha256: $HASH_planner}
  - {id: rotated, agent: planner, sha256: $HASH_rotated}
  - {id: other, sha256: $HASH_other}
agents:
  - {id: researcher, endpoint: $PEER, protocol: "0.3"}
  - {id: shared, endpoint: $PEER, protocol: "0.3", shared-tasks: true}`)
	w.peer.answers(completedTask("task-1", "Done"))
	about := func(member string) string {
		return rpc("message/send", `{"message":{"role":"user","messageId":"m-2","contextId":"c","parts":[],`+member+`}}`)
	}
	w.send(about(`"taskId":"task-1"`)).refused(404, "A2A_TASK_NOT_FOUND")
	w.send(hello).ok()
	w.send(hello, w.as("other")).ok() // the peer reuses the ID, which moves no ownership
	for _, member := range []string{`"taskId":"task-1"`, `"task_id":"task-1"`, `"TASKID":"task-1"`, `"referenceTaskIds":["task-1"]`} {
		w.send(about(member), w.as("other")).refused(404, "A2A_TASK_NOT_FOUND")
		w.send(about(member), w.as("rotated")).ok()
		contains(t, "the peer's request", w.peer.last().body, member, `"messageId":"m-2"`, `"contextId":"c"`)
	}
	w.post("/a2a/shared/message:send", hello).ok()
	w.post("/a2a/shared/message:send", about(`"taskId":"task-1"`), w.as("other")).ok()
}
