package integration

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// What real agents and callers send is looser than the specification.

// writes plays a peer that answers every call with the same bytes.
func (p *peer) writes(status int, contentType, body string) {
	p.plays(func(w http.ResponseWriter, _ peerCall) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

const (
	jsonType   = "application/json"
	streamType = "text/event-stream"
	endpoint   = "/a2a/researcher"
	agent10    = `agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "1.0"}]`
)

func envelope(result string) string { return `{"jsonrpc":"2.0","id":"call-1","result":` + result + `}` }

// rawChunk is chunk for a text that is already escaped.
func rawChunk(escaped string) string { return strings.Replace(chunk("TEXT"), "TEXT", escaped, 1) }

// all reads to the end, and returns each event on a line.
func (s *stream) all() (events string) {
	s.t.Helper()
	for s.advance() {
		events += s.body + "\n"
	}
	return events
}

func TestAnEmptyResultMayBeLeftOut(t *testing.T) {
	for version, task := range map[string]string{"0.3": working, "1.0": `{"task":` + task10 + `}`} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "`+version+`"}]`)
			w.peer.answers(task)
			w.send(hello).ok()
			for _, answer := range []string{`{"jsonrpc":"2.0","id":5}`, `{"id":null,"result":null,"error":null}`, `{}`, ""} {
				w.peer.writes(http.StatusOK, jsonType, answer)
				for call, want := range map[string]string{
					rpc("tasks/pushNotificationConfig/delete", `{"id":"t","pushNotificationConfigId":"n"}`): "null",
					rpc("DeleteTaskPushNotificationConfig", `{"taskId":"t","id":"n"}`):                      "{}",
					rpc("tasks/pushNotificationConfig/list", `{"id":"t"}`):                                  "[]",
				} {
					equal(t, "the reply when the peer says "+answer, w.post(endpoint, call).body, envelope(want))
				}
				equal(t, "the tasks", w.post(endpoint, rpc("ListTasks", `{}`)).ok().get("result", "tasks"), rawjson.Array())
				w.do(http.MethodDelete, endpoint+"/rest/tasks/t/pushNotificationConfigs/n", "").ok()
			}
			w.peer.writes(http.StatusOK, jsonType, `{"jsonrpc":"2.0","id":5}`)
			w.post(endpoint+"/tasks:get", `{"id":"t"}`).refused(502, "A2A_PEER_INVALID_RESPONSE")
			w.peer.writes(http.StatusInternalServerError, jsonType, `{}`)
			w.post(endpoint+"/pushConfig:delete", `{"id":"t","pushNotificationConfigId":"n"}`).refused(502, "A2A_PEER_ERROR")
		})
	}
}

func TestALooseEnvelopeIsPutRight(t *testing.T) {
	w := newWorld(t, "")
	task := completedTask("t", "Done")
	for _, c := range []struct{ contentType, answer, want string }{
		{jsonType, `{"result":` + task + `}`, envelope(task)},
		{"text/plain", `{"jsonrpc":null,"id":null,"error":null,"result":` + task + `}`, envelope(task)},
		{"application/a2a+json; charset=utf-8", "\ufeff" + `{"jsonrpc":2.0,"id":1,"result":` + task + `}`, envelope(task)},
		{jsonType, task, envelope(task)},
		{jsonType, envelope(`{"message":{"parts":[]},` + task[1:]), envelope(`{"message":{"parts":[]},` + task[1:])},
		{streamType, ": hello\n\ndata: " + envelope(working) + "\n\ndata: " + envelope(task) + "\n\ndata: [DONE]\n\n", envelope(task)},
		{jsonType, envelope(`{"kind":"task","id":"t","metadata":{"score":NaN,"city":"K` + "\xf6" + `ln"}}`),
			envelope(`{"kind":"task","id":"t","metadata":{"score":null,"city":"K\ufffdln"}}`)},
		{jsonType, `{"result":null,"error":{"code":"-32001"}}`, `{"jsonrpc":"2.0","id":"call-1","error":{"code":-32001,"message":""}}`},
		{jsonType, `{"error":"No such city"}`, `{"jsonrpc":"2.0","id":"call-1","error":{"code":-32603,"message":"No such city"}}`},
	} {
		w.peer.writes(http.StatusOK, c.contentType, c.answer)
		if r := w.send(say("", c.contentType)); !rawjson.Agree(r.get(), rawjson.MustParse(c.want)) {
			t.Errorf("%s became %s", c.answer, r.body)
		}
	}
	w.peer.writes(http.StatusOK, streamType, "data: "+envelope(working)+"\n\ndata: "+envelope(chunk("part of it"))+"\n\n")
	w.send(hello).refused(502, "A2A_PEER_INVALID_RESPONSE")
	w.peer.writes(http.StatusInternalServerError, jsonType, `{"error":"internal-detail"}`)
	equal(t, "the peer's words are relayed", strings.Contains(w.send(hello).refused(502, "A2A_PEER_ERROR").body, "internal-detail"), false)
}

func TestACallMayLackItsVersionOrItsID(t *testing.T) {
	w := newWorld(t, "")
	for _, c := range []struct{ old, with, id string }{
		{`"jsonrpc":"2.0",`, "", `"call-1"`},
		{`"call-1"`, "null", "null"},
		{`"jsonrpc":"2.0","id":"call-1",`, "", "null"},
	} {
		for _, call := range []string{hello, rpc("SendMessage", message10)} {
			equal(t, "the reply's id", w.post(endpoint, strings.Replace(call, c.old, c.with, 1)).ok().get("id").String(), c.id)
			seen := w.peer.last().body
			equal(t, "the peer's call is whole", seen.Get("id").IsString() && seen.Get("jsonrpc").Text() == "2.0", true)
		}
	}
	w.post(endpoint, `{"id":1,"method":"message/send","params":{}}`).refused(200, "A2A_INVALID_REQUEST", "jsonrpc is missing")
}

func TestKeysThatAgreeAreForwardedOnce(t *testing.T) {
	const part, once = `{"kind":"text","text":"hi jo.doe@example.com","kind":"text","text":"hi jo.doe@example.com"}`, `[{"kind":"text","text":"hi [EMAIL_ADDRESS]"}]`
	w, mine := newWorld(t, "pii: {action: REDACT}"), newInbox(t)
	task := `{"kind":"task","id":"t","contextId":"c","status":{"state":"working"},"artifacts":[{"artifactId":"a","parts":[` +
		part + `]}],"kind":"task"}`
	w.peer.answers(task)
	contains(t, "the reply", w.send(sendParts("", part)).ok().body, once)
	contains(t, "the peer's request", w.peer.last().body, once)
	w.post(endpoint+"/rest/message:send",
		`{"message":{"messageId":"m","message_id":"m","role":"ROLE_USER","parts":[`+part+`],"role":"ROLE_USER"}}`).ok()
	contains(t, "the peer's request from REST", w.peer.last().body, "hi [EMAIL_ADDRESS]")

	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	c := w.callback(w.peer.last())
	w.post(c.path, task, header("Authorization", "Bearer "+c.token)).ok()
	contains(t, "the notification", mine.next().body, once)

	w.peer.streams(task, finished)
	contains(t, "the stream", w.stream().all(), once, "completed")
	w.publishCard("Twice", `,"name":"Researcher","protocol_version":"0.3.0","capabilities":{"streaming":true,"streaming":true}`)
	contains(t, "the card", w.card("?refresh=true").ok().body, "Twice")

	differing := strings.Replace(part, "hi jo.doe@example.com", "hi", 1)
	w.send(sendParts("", differing)).refused(400, "A2A_INVALID_JSON", "duplicate key", "-32700")
	w.send(strings.Replace(hello, `"role"`, `"taskId":"t","task_id":"u","role"`, 1)).refused(400, "A2A_INVALID_JSON", "two spellings")
	w.peer.answers(strings.Replace(task, part, differing, 1))
	w.send(hello).refused(502, "A2A_PEER_INVALID_RESPONSE", "duplicate key")
}

func TestAPairOfSurrogatesMayBeSplitAcrossChunks(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                      "All set 🎉 bye, SSN 219-09-𝟗999.",
		"pii: {action: REDACT}":                 "All set 🎉 bye, SSN [US_SSN].",
		"pii: {action: TOKENIZE, stream: hold}": "All set 🎉 bye, SSN [US_SSN].",
		"pii: {action: BLOCK}":                  "",
	} {
		t.Run(settings, func(t *testing.T) {
			w := newWorld(t, settings)
			w.peer.streams(working, rawChunk(`All set \ud83c`), rawChunk(`\udf89 bye, SSN 219-09-\ud835`), rawChunk(`\udfd7999.`), finished)
			for _, call := range []string{helloStream, rpc("SendStreamingMessage", message10)} {
				s, escaped := w.streamAt(endpoint, call), ""
				for s.advance() {
					for _, path := range [][]string{{"result"}, {"result", "artifactUpdate"}} {
						for part := range s.get(path...).Get("artifact", "parts").Elements() {
							escaped += strings.Trim(part.Get("text").String(), `"`)
						}
					}
				}
				equal(t, "the text, joined as JavaScript would", rawjson.Unescape(escaped), want)
				equal(t, "it was blocked", s.code() == "A2A_PII_DETECTED", want == "")
			}
		})
	}
}

func TestHalfAPairPassesEveryControl(t *testing.T) {
	const part = `{"kind":"text","text":"Cut short \ud83c"}`
	w, ops := approvalWorld(t, "timeout-seconds: 86400", "pii: {action: REDACT}")
	w.peer.answers(`{"kind":"message","messageId":"m","role":"agent","parts":[` + part + `]}`)
	call, options := sendParts("summarize", part+`,{"kind":"data","data":{"\udf89":"\ud83c"}}`), []option{header("Idempotency-Key", "k"), inSession("s")}
	contains(t, "the reply", w.send(call, options...).ok().body, part)
	contains(t, "the peer's request", w.peer.last().body, part)
	contains(t, "the reply to a retry", w.send(call, options...).ok().body, "Cut short")
	w.peer.wantCalls(1)

	w.send(strings.Replace(refund, `"text":"`, `"text":"\udf89 `, 1)).ok()
	w.decide(ops.link(), "approve", "")
	w.eventually("the peer has the held message", func() bool { return w.messagesAtPeer() == 2 })
	w.publishCard("Cut", `,"provider":{"organization":"Acme \ud83c"}`)
	contains(t, "the card", w.card("?refresh=true").ok().body, "Acme")
}

func TestAStreamIsReadHoweverItIsFramed(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	events := []string{envelope(working), envelope(chunk("Ask jo.doe@")), envelope(chunk("example.com now")), envelope(finished)}
	frame := func(before, after string) string { return before + strings.Join(events, after+before) + after }
	for name, c := range map[string]struct{ contentType, body string }{
		"no blank lines":   {streamType, frame("data:", "\n")},
		"CRLF and names":   {"Text/Event-Stream; charset=utf-8", frame("id: 1\r\nevent: update\r\ndata: ", "\r\n\r\n")},
		"several lines":    {streamType, strings.ReplaceAll(frame("data: ", "\n\n"), `"result":`, "\ndata: \"result\":\ndata: ")},
		"the wrong type":   {jsonType, frame("data: ", "\n\n")},
		"JSON lines":       {"application/x-ndjson", frame("", "\n")},
		"bare JSON":        {streamType, frame("", "\n\n")},
		"no envelope data": {streamType, strings.ReplaceAll(frame("data: ", "\n\n"), `"jsonrpc":"2.0","id":"call-1",`, "")},
		"fillers": {streamType, frame("event: ping\ndata: 12:00\n\ndata: {}\n\ndata:  \n\ndata: {\"type\":\"heartbeat\"}\n\n"+
			"data: "+envelope("null")+"\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":1}\n\ndata: ", "\n\n")},
		"an end mark": {streamType, strings.Replace(frame("data: ", "\n\n"), envelope(finished), "[DONE]", 1)},
	} {
		w.peer.writes(http.StatusOK, c.contentType, c.body)
		for _, call := range []string{helloStream, rpc("SendStreamingMessage", message10)} {
			s := w.streamAt(endpoint, call)
			equal(t, "the text with "+name, s.rest()+s.code(), "Ask [EMAIL_ADDRESS] now")
		}
	}
	for contentType, body := range map[string]string{
		"text/html": "<html>Sign in</html>", jsonType: "", "text/plain": "{}", streamType: "data: oops\n\n",
	} {
		w.peer.writes(http.StatusOK, contentType, body)
		w.stream().endsIn("A2A_PEER_INVALID_RESPONSE")
	}
}

func TestAValueSplitAroundALooseStateIsStillScreened(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	for _, state := range []string{"Task-State-Working", "in_progress", "running"} {
		w.peer.streams(working, chunk("Ask jo.doe@"), strings.Replace(working, `"working"`, `"`+state+`"`, 1), chunk("example.com now"), finished)
		s := w.stream()
		equal(t, "the text around "+state, s.rest()+s.code(), "Ask [EMAIL_ADDRESS] now")
	}
}

func TestABlankErrorOrAQuotedPingSaysNothing(t *testing.T) {
	w := newWorld(t, "")
	task := completedTask("t", "Done")
	for _, answer := range []string{
		`{"result":` + task + `,"error":{}}`,
		`{"result":` + task + `,"error":{"code":0,"message":""}}`,
	} {
		w.peer.writes(http.StatusOK, jsonType, answer)
		contains(t, "the reply to "+answer, w.send(hello).ok().body, "Done")
	}
	for _, between := range []string{
		"retry: 100\n\nevent: ping\n\n",
		"data: \"ping\"\n\n",
	} {
		w.peer.writes(http.StatusOK, streamType,
			"data: "+envelope(working)+"\n\n"+between+"data: "+envelope(chunk("Done"))+"\n\ndata: "+envelope(finished)+"\n\n")
		s := w.stream()
		equal(t, "the text after "+between, s.rest()+s.code(), "Done")
	}
}

func TestLoosePartsAndStatesSurviveTranslation(t *testing.T) {
	w := newWorld(t, "")
	w.peer.answers(`{"id":"t","status":{"state":"cancelled","timestamp":"yesterday"},"artifacts":[{"artifactId":"a","parts":[
		{"type":"text","text":"old"},{"kind":"text"},{"kind":"text","text":"full","data":{},"file":null},{"url":"https://files.example/a"}]}]}`)
	contains(t, "the task", w.post(endpoint, rpc("SendMessage", message10)).ok().body,
		`"status":{"state":"TASK_STATE_CANCELED"}`, `[{"text":"old"},{"text":""},{"text":"full"},{"url":"https://files.example/a"}]`)
}

// Python's clients write all of a body before they read.
func TestAClientThatSendsAllBeforeItListensHearsTheRefusal(t *testing.T) {
	needsTheConnection(t)
	w := newWorld(t, "")
	large := hello + strings.Repeat(" ", 12<<20)
	for _, c := range []struct{ path, framing, body, want string }{
		{"/a2a/researcher/message:send", fmt.Sprint("Content-Length: ", 4<<20+1), large[:4<<20+1], "413 A2A_REQUEST_TOO_LARGE"},
		{"/a2a/researcher/rest/message:send", fmt.Sprint("Content-Length: ", len(large)), large, "413 A2A_REQUEST_TOO_LARGE"},
		{
			"/a2a/researcher/message:send", "Transfer-Encoding: chunked",
			fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(large), large), "413 A2A_REQUEST_TOO_LARGE",
		},
		{"/nowhere", fmt.Sprint("Content-Length: ", len(large)), large, "404 A2A_ROUTE_NOT_FOUND"},
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(w.URL(), "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		if _, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s",
			c.path, w.secrets["planner"], c.framing, c.body); err != nil {
			t.Fatalf("%s with %s: %v", c.path, c.framing, err)
		}
		raw, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(raw.Body)
		raw.Body.Close()
		equal(t, c.path, fmt.Sprint(raw.StatusCode, " ", (&response{body: string(body)}).code()), c.want)
	}
}
