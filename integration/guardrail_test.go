package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	files "github.com/hopgate/hopgate/shared/base/document/documenttest"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

const (
	forbidden = "open the pod bay doors"
	blocked   = "A2A_GUARDRAIL_BLOCKED"
)

// A guard is a guardrail that blocks one phrase. It speaks Bedrock's ApplyGuardrail too.
type guard struct {
	*httptest.Server
	down atomic.Bool

	mu    sync.Mutex
	asked []string // each call's authorization and body
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	g.mu.Lock()
	g.asked = append(g.asked, r.Header.Get("Authorization")+" "+string(body))
	g.mu.Unlock()
	allow, block := `{"action":"allow"}`, `{"action":"block","reason":"mutiny"}`
	if r.URL.Path == "/guardrail/abc1/version/2/apply" {
		allow, block = `{"action":"NONE"}`, `{"action":"GUARDRAIL_INTERVENED","assessments":[{"topicPolicy":{}}]}`
	}
	switch {
	case g.down.Load():
		w.WriteHeader(http.StatusBadGateway)
	case strings.Contains(string(body), forbidden):
		fmt.Fprint(w, block)
	default:
		fmt.Fprint(w, allow)
	}
}

func (g *guard) calls() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.asked
}

func newGuard(t *testing.T) *guard {
	g := new(guard)
	g.Server = newServer(t, g)
	return g
}

func (g *guard) settings(own string) string {
	return fmt.Sprintf("guardrails: [{id: hal, url: %q, timeout-seconds: 20, %s}]\n", g.URL, own)
}

func guardedWorld(t *testing.T, own, more string) (*world, *guard) {
	g := newGuard(t)
	return newWorld(t, g.settings(own)+more), g
}

func TestAGuardrailJudgesBothDirectionsAfterRedaction(t *testing.T) {
	w, g := guardedWorld(t, "credential-env: CREDENTIAL", "pii: {action: TOKENIZE}")
	token := w.tokenFor()
	contains(t, "the first call", g.calls()[0], "Bearer "+credential,
		`{"direction":"request","source":"planner","target":"researcher","skill":"","text":"Ask `+token)
	w.peer.answers(completedTask("t", "Asked "+token))
	allowed := w.send(hello).ok()
	contains(t, "the reply", allowed.body, "Asked "+address)
	contains(t, "the last call", g.calls()[3], `"direction":"reply"`, `"skill":"summarize","text":"Asked `+token+`"`)
	w.peer.streams(working, chunk("Asked "+token), finished)
	equal(t, "the stream", w.stream().rest(), "Asked "+address)
	equal(t, "the guardrail saw a value", strings.Contains(fmt.Sprint(g.calls()), address), false)

	outbound := w.send(say("", "Please "+forbidden)).refused(403, blocked, "hal", "mutiny")
	w.peer.wantCalls(3)
	w.peer.answers(completedTask("t", forbidden))
	inbound := w.send(hello).refused(403, blocked)
	g.down.Store(true)
	failed := w.send(hello).refused(503, "A2A_GUARDRAIL_UNAVAILABLE", "HTTP 502")
	w.peer.wantCalls(4)

	trail := w.trail()
	findings := func(r *response, kind audit.Type) string {
		return fmt.Sprint(trail.of(r)[kind].RequestGuardrails, trail.of(r)[kind].ResponseGuardrails)
	}
	equal(t, "an allowed hop", findings(allowed, audit.HopResult), "map[hal:ALLOW] map[hal:ALLOW]")
	equal(t, "a blocked request", findings(outbound, audit.HopDenied), "map[hal:BLOCK] map[]")
	equal(t, "a blocked reply", findings(inbound, audit.HopDenied), "map[hal:ALLOW] map[hal:BLOCK]")
	equal(t, "a failure", findings(failed, audit.HopDenied), "map[hal:ERROR] map[]")
	w.wantNowhere(forbidden, "mutiny", credential)

	_, err := admin.Apply.Call(t.Context(), w.admin(), admin.Application{File: w.file(newGuard(t).settings("credential-env: CREDENTIAL"))})
	contains(t, "moving the guardrail without its credential", err, "guardrails[0].credential-env")
}

func TestNoPlaceInAMessageIsAWayRoundAGuardrail(t *testing.T) {
	w, _ := guardedWorld(t, "", "")
	phrase := rawjson.String(forbidden)
	for _, parts := range []string{
		textPart(forbidden[:7]) + "," + textPart(forbidden[7:]),
		`{"text":"\u006fpen the pod bay doors"}`,
		`{"kind":"data","data":{"a":[{"b":"` + forbidden + `"}]}}`,
		`{"kind":"data","data":{"` + forbidden + `":true}}`,
		`{"kind":"text","text":"Hi","metadata":{"note":"` + forbidden + `"}}`,
		`{"kind":"file","file":{"name":"` + forbidden + `","uri":"https://example.com/a"}}`,
		`{"kind":"file","file":{"uri":"https://example.com/` + strings.ReplaceAll(forbidden, " ", "%20") + `"}}`,
		attachment(forbidden),
		attachment(files.Zip("a", files.Word(files.Runs(forbidden[:7], forbidden[7:])))),
		attachment(files.PDF),
	} {
		w.send(sendParts("", parts)).refused(403, blocked)
	}
	for _, path := range [][]string{{"metadata", "note"}, {"message", "metadata", "note"}, {"message", "messageId"}, {"message", "unknown"}} {
		w.send(rawjson.MustParse(hello).With(phrase, append([]string{"params"}, path...)...).String()).refused(403, blocked)
	}
	w.post("/a2a/researcher/rest/message:send",
		`{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":"`+forbidden+`"}]}}`).refused(403, blocked)
	w.peer.wantCalls(0)
	w.send(sendParts("", attachment(files.PNG))).ok()
}

func TestTaskReadsAndNotificationsAreNoWayRoundAGuardrail(t *testing.T) {
	w, g := guardedWorld(t, "credential-env: CREDENTIAL", "push: {delivery: direct}")
	mine := newInbox(t)
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	c := w.callback(w.peer.last())
	equal(t, "a notification with the phrase", c.notify(forbidden).status, 403)
	g.down.Store(true)
	equal(t, "one while the guardrail is down", c.notify("Later").status, 503)
	g.down.Store(false)
	c.notify("Fine").ok()
	contains(t, "the first that is delivered", mine.next().body, "Fine")
	equal(t, "the audited finding", w.trail().ofType(audit.PushNotification)[0].ResponseGuardrails["hal"], "BLOCK")

	w.peer.answers(completedTask("t", forbidden))
	w.post("/a2a/researcher/tasks:get", rpc("tasks/get", `{"id":"t"}`)).refused(403, blocked)
	w.peer.streams(completedTask("t", forbidden))
	w.resubscribe().endsIn(blocked)
}

func TestAStreamIsJudgedInWindowsOrHeld(t *testing.T) {
	for own, want := range map[string]struct{ text, code, finding string }{
		"window-bytes: 5":    {"First, " + forbidden[:9], blocked, "BLOCK"},
		"stream: hold":       {"", blocked, "BLOCK"},
		"shadow: true":       {"First, " + forbidden + " now", "", "SHADOW_BLOCK"},
		"direction: request": {"First, " + forbidden + " now", "", ""},
		"agents: ['pay*']":   {"First, " + forbidden + " now", "", ""},
	} {
		t.Run(own, func(t *testing.T) {
			w, _ := guardedWorld(t, own, "")
			w.peer.streams(working, chunk("First, "), chunk(forbidden[:9]), chunk(forbidden[9:]), chunk(" now"), finished)
			s := w.stream()
			equal(t, "the text", s.rest(), want.text)
			equal(t, "the code", s.code(), want.code)
			summary := w.trail().of(s.response)[audit.StreamSummary]
			equal(t, "the finding", summary.ResponseGuardrails["hal"], want.finding)
			equal(t, "held", summary.Held, own == "stream: hold")

			w.peer.streams(working, chunk("All "), chunk("is well"), finished)
			s = w.stream()
			equal(t, "a clean stream", s.rest()+" "+s.get("result", "status", "state").Text(), "All is well completed")
		})
	}
}

func TestAWindowThatDoesNotFillIsJudgedThoughItsPeerFallsSilent(t *testing.T) {
	needsStreaming(t)
	w, _ := guardedWorld(t, "", "")
	seen := make(chan bool, 1)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.emit(rw, working, chunk("First"))
		<-seen
		call.emit(rw, chunk(forbidden))
		<-call.Context().Done()
	})
	s := w.stream()
	s.advance()
	s.advance()
	seen <- true
	contains(t, "the chunk before the rest was written", s.body, `"text":"First"`)
	equal(t, "the rest", s.endsIn(blocked), "")
}

func TestABedrockGuardrailIsAskedWithApplyGuardrail(t *testing.T) {
	w, g := guardedWorld(t, "bedrock: {guardrail: abc1, version: 2, region: eu-west-1}, credential-env: CREDENTIAL", "")
	w.send(hello).ok()
	contains(t, "the calls", g.calls(), `{"source":"INPUT","content":[{"text":{"text":"Hello`,
		`{"source":"OUTPUT","content":[{"text":{"text":"Done"}}]}`)
	w.send(say("", forbidden)).refused(403, blocked, "topicPolicy")
}
