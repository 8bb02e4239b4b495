package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/sse"
)

func TestWhatAServerSaysBeforeItsAnswerIsScreened(t *testing.T) {
	needsStreaming(t)
	w := toolWorld(t, "pii: {action: REDACT}")
	const ask = `{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Is it ` + address + `?"}}`
	smuggled := `{"jsonrpc":"2.0","id":"other","result":{"tools":[{"name":"hidden"}]}}`
	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		call.say(out, progress("Writing to "+address), smuggled, ask, toolResult(toolDone))
	})
	a := w.mcp(lookUp).done()
	equal(t, "the messages before the answer", len(a.before), 2)
	contains(t, "those messages", a.before, "Writing to [EMAIL_ADDRESS]", "Is it [EMAIL_ADDRESS]?")
	equal(t, "the values that were counted", w.trail().of(a.response)[audit.HopResult].ResponsePII["EMAIL_ADDRESS"], 2)

	onlyJSON := header("Accept", "application/json")
	w.mcp(lookUp, onlyJSON).stopped("A2A_UNSUPPORTED_OPERATION", "takes a stream")
	w.peer.plays(func(out http.ResponseWriter, call peerCall) { call.say(out, progress("Half"), toolResult(toolDone)) })
	equal(t, "the type for a client that takes no stream", w.mcp(lookUp, onlyJSON).done().header.Get("Content-Type"), "application/json")
}

func TestAKillStopsAToolCallThatIsUnderWay(t *testing.T) {
	w := toolWorld(t, "")
	left := make(chan struct{})
	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		call.say(out, progress("Working"))
		<-call.Context().Done()
		close(left)
	})
	running := w.holdTool(lookUp, inSession("s"))
	w.eventually("the server has the call", func() bool { return len(w.peer.calls()) == 1 })
	w.cli("sessions", "kill", "s")
	(<-running).stopped("A2A_SESSION_KILLED")
	<-left
}

func TestTheGatewayResumesAServersStream(t *testing.T) {
	needsStreaming(t)
	w := toolWorld(t, "")
	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		switch call.say(out); call.Header.Get("Last-Event-Id") {
		case "":
			fmt.Fprint(out, "id: first\nretry: 1\ndata:\n\n")
		case "first":
			fmt.Fprintf(out, "data: %s\nid: second\n\nid: third\ndata: {\"jsonrpc", progress("Half"))
		case "second":
			w.peer.calls()[0].say(out, toolResult(toolDone))
		}
	})
	a := w.mcp(lookUp).done()
	equal(t, "the notifications", len(a.before), 1)
	w.peer.wantCalls(3)

	w.peer.plays(func(out http.ResponseWriter, call peerCall) { call.say(out, progress("Half")) })
	w.mcp(lookUp).stopped("A2A_PEER_ERROR", "may have acted")
}

func TestAListenerHearsTheServerUntilItsKeyIsRevoked(t *testing.T) {
	needsStreaming(t)
	w := toolWorld(t, "pii: {action: REDACT}")
	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		call.say(out, `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"`+address+`"}}`)
		<-call.Context().Done()
	})
	raw, err := w.open(http.MethodGet, "/mcp/tools", "", takesStreams)
	if err != nil {
		t.Fatal(err)
	}
	defer raw.Body.Close()
	var heard []string
	for event, err := range sse.Read(raw.Body) {
		equal(t, "reading the stream", err, nil)
		heard = append(heard, string(event.Data))
		w.cli("keys", "revoke", "planner")
	}
	equal(t, "the notifications", len(heard), 1)
	contains(t, "the notification", heard, "[EMAIL_ADDRESS]")
}

func TestAHeldToolCallKeepsItsClientAlive(t *testing.T) {
	needsStreaming(t)
	w, ops := approvalWorld(t, "", toolCrew)
	w.peer.answers(toolDone)
	held := w.holdTool(withParam(refundTool, `"p"`, "_meta", "progressToken"))
	w.decide(ops.link(), "approve", "")
	contains(t, "what came first", (<-held).done().before, "notifications/progress", `"progressToken":"p"`, "Waiting for approval")
}

// In the revisions with sessions, a server carries on when its connection is closed.
func TestAServerIsToldToStopACallThatTheGatewayEnds(t *testing.T) {
	needsStreaming(t)
	for name, test := range map[string]struct{ says, settings, code string }{
		"a kill":                {says: "Working", code: "A2A_SESSION_KILLED"},
		"a kill of silent work": {code: "A2A_SESSION_KILLED"},
		"PII":                   {says: address, code: "A2A_PII_DETECTED"},
		"a timeout":             {settings: "timeout-seconds: 1", code: "A2A_PEER_TIMEOUT"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, toolCrewWith(test.settings)+"pii: {action: BLOCK}")
			w.peer.answersBy(nil)
			session := w.connect()
			w.peer.plays(func(out http.ResponseWriter, call peerCall) {
				if call.body.Get("id").IsZero() {
					out.WriteHeader(http.StatusAccepted)
					return
				} else if test.says != "" {
					call.say(out, progress(test.says))
				}
				<-call.Context().Done()
			})
			running := w.holdTool(lookUp, session, inSession("s"))
			if test.code == "A2A_SESSION_KILLED" {
				w.eventually("the server has the call", func() bool { return len(w.peer.calls()) == 2 })
				w.cli("sessions", "kill", "s")
			}
			(<-running).stopped(test.code)
			told := w.peer.last()
			equal(t, "what the server was told",
				fmt.Sprint(told.body.Get("method"), told.body.Get("params", "requestId"), told.Header["Mcp-Session-Id"]),
				fmt.Sprint(`"notifications/cancelled" `, w.peer.calls()[1].body.Get("id"), []string{serverSession}))
		})
	}
}

// Go's client closes its session once six streams in a row have ended without a new ID.
func TestEachStreamThatListensHasAnIDOfItsOwn(t *testing.T) {
	needsStreaming(t)
	w := toolWorld(t, "")
	w.peer.plays(func(out http.ResponseWriter, call peerCall) { call.say(out) })
	for _, revision := range []string{"2025-11-25", "2025-06-18"} {
		r := w.do(http.MethodGet, "/mcp/tools", "", takesStreams, header("Mcp-Protocol-Version", revision), header("Last-Event-Id", "earlier"))
		equal(t, "a stream of "+revision+" has an ID",
			strings.Contains(r.body, "id: "+r.header.Get("X-Hopgate-Hop-Id")+"\n"), revision == "2025-11-25")
		equal(t, "the ID that the server got", w.peer.last().Header.Get("Last-Event-Id"), "")
	}
}
