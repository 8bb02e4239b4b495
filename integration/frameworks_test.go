package integration

import (
	"net/http"
	"strings"
	"testing"
)

// Each case plays a habit of one SDK or framework. Wrong addresses and versions
// in cards are in wrongcard_test.go.

func TestADKStreamsThoughItsCardSaysItCannot(t *testing.T) {
	w := newWorld(t, byCard)
	w.peer.serves(wellKnown, `{"name":"R","url":"`+w.peer.URL+`/calc","capabilities":{"streaming":false}}`)
	w.peer.streams(working, chunk("Hello"), finished)
	equal(t, "the text", w.stream().rest(), "Hello")
}

func TestStrandsEndsAnArtifactWithNoParts(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	w.peer.streams(working, chunk("Ask jo.doe@"), chunk("example.com"),
		`{"kind":"artifact-update","taskId":"t","contextId":"c","append":true,"lastChunk":true,"artifact":{"artifactId":"a","parts":[]}}`, finished)
	for _, call := range []string{helloStream, rpc("SendStreamingMessage", message10)} {
		equal(t, "the text", w.streamAt(endpoint, call).rest(), "Ask [EMAIL_ADDRESS]")
	}
}

func TestStrandsStreamsTokensAsStatusUpdates(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	events := []string{working}
	for _, token := range []string{"Ask", " jo", ".doe", "@example", ".com", " now"} {
		events = append(events, `{"kind":"status-update","taskId":"t","contextId":"c","final":false,"status":{"state":"working",`+
			`"message":{"kind":"message","messageId":"m","role":"agent","parts":[`+textPart(token)+`]}}}`)
	}
	w.peer.streams(append(events, finished)...)
	text := ""
	for s := w.stream(); s.advance(); {
		for part := range s.get("result", "status", "message", "parts").Elements() {
			text += part.Get("text").Text()
		}
	}
	equal(t, "the text", text, "Ask [EMAIL_ADDRESS] now")
}

func TestLangGraphMixesTheVersionsInOneStream(t *testing.T) {
	w := newWorld(t, byCard)
	w.peer.serves("/.well-known/agent.json", card10(w.peer.URL+"/calc", "JSONRPC", "1.0"))
	w.peer.streams(`{"task":{"kind":"task","id":"t","contextId":"c","status":{"state":"TASK_STATE_SUBMITTED"}}}`,
		`{"kind":"artifact-update","taskId":"t","contextId":"c","artifact":{"artifactId":"a","parts":[{"text":"Hello"},{"url":"https://files.example/a"}]}}`,
		`{"kind":"status-update","taskId":"t","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"},"final":true}`)
	contains(t, "the stream in 1.0", w.streamAt(endpoint, rpc("SendStreamingMessage", message10)).all(),
		`{"artifactUpdate":{"taskId":"t"`, `{"url":"https://files.example/a"}`, `{"statusUpdate":{"status":{"state":"TASK_STATE_COMPLETED"},"taskId"`)
	contains(t, "the stream in 0.3", w.stream().all(), `"uri":"https://files.example/a"`, `{"state":"completed"},"final":true`)
}

func TestAnAgentCoreHandlerReturnsOnlyArtifacts(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	w.peer.answers(`{"artifacts":[{"parts":[` + textPart("Ask jo.doe@example.com") + `]}]}`)
	contains(t, "the reply", w.send(hello).ok().body, `{"artifacts":[{"parts":[`+textPart("Ask [EMAIL_ADDRESS]"))
}

func TestTheJavaClientSendsEmptyStringsForAbsentIDs(t *testing.T) {
	w := newWorld(t, "")
	w.post(endpoint, rpc("SendMessage", `{"tenant":"","message":{"messageId":"m","taskId":"","contextId":"","role":"ROLE_USER",`+
		`"parts":[{"text":"Hello","filename":"","mediaType":""}],"extensions":[],"referenceTaskIds":[]}}`)).ok()
	message := w.peer.last().body.Get("params", "message")
	equal(t, "the IDs at a 0.3 peer", message.Get("taskId").String()+message.Get("contextId").String(), "")
}

func TestThePythonServerLeavesOutAState(t *testing.T) {
	w := newWorld(t, agent10)
	w.peer.answers(`{"task":{"id":"t","contextId":"c","status":{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"No"}]}}}}`)
	equal(t, "the state in 0.3", w.send(hello).ok().get("result", "status", "state").Text(), "unknown")
}

func TestTimestampsReachA10CallerInItsForm(t *testing.T) {
	w := newWorld(t, "")
	for written, want := range map[string]string{
		"2026-08-14T10:00:00.5+05:30": "2026-08-14T10:00:00.5+05:30", "2026-08-14T10:00:00.123456": "2026-08-14T10:00:00.123456Z",
		"2026-08-14 10:00:00": "2026-08-14T10:00:00Z", "Friday": "",
	} {
		w.peer.answers(strings.Replace(working, `"working"`, `"working","timestamp":"`+written+`"`, 1))
		equal(t, written, w.post(endpoint, rpc("SendMessage", message10)).ok().get("result", "task", "status", "timestamp").Text(), want)
	}
}

func TestAStreamsErrorArrivesAsAnEventHoweverItIsSent(t *testing.T) {
	w := newWorld(t, "")
	for _, c := range []struct {
		status            int
		contentType, body string
	}{
		{http.StatusOK, jsonType, `{"jsonrpc":"2.0","error":{"code":-32004,"message":"No streams here"}}`},
		{http.StatusBadRequest, jsonType, `{"jsonrpc":"2.0","id":null,"error":{"code":-32004,"message":"No streams here"}}`},
		{http.StatusBadRequest, streamType, "data: " + `{"error":{"code":-32004,"message":"No streams here"}}` + "\n\n"},
		{http.StatusOK, streamType, "event: error\ndata: " + `{"error":"No streams here"}` + "\n\n"},
	} {
		w.peer.writes(c.status, c.contentType, c.body)
		s := w.stream()
		s.rest()
		equal(t, "the event for "+c.body, s.name+" "+s.get("id").Text()+" "+s.get("error", "message").Text(), "error call-1 No streams here")
	}
}
