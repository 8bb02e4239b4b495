package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func (w *world) named(id string) admin.Named { return admin.Named{Workspace: w.workspace, ID: id} }

// comesTo waits until a call ends in the code, or succeeds if that is empty.
func (w *world) comesTo(code string, call func() *response) {
	w.Helper()
	w.eventually("the call ends in "+code, func() bool { return call().code() == code })
}

func bearerCard(url string) string {
	return fmt.Sprintf(`{"name":"Travel <b>Desk</b>","url":%q,"protocolVersion":"0.3.0","securitySchemes":{"b":{"type":"http","scheme":"bearer"}},"security":[{"b":[]}]}`,
		url)
}

func TestAnAgentIsManagedWithoutAFile(t *testing.T) {
	w := newWorld(t, "")
	client, id := w.byContract(), "travel-b-desk-b"
	call := func() *response { return w.post("/a2a/"+id+"/message:send", hello) }
	w.peer.serves("/travel/.well-known/agent-card.json", bearerCard(w.peer.URL+"/travel/rpc"))
	registration := admin.Registration{Workspace: w.workspace, CardURL: w.peer.URL + "/travel", Credential: credential}
	equal(t, "the ID", must(admin.RegisterAgent.Call(t.Context(), client, registration))(t).ID, id)
	w.comesTo("", call)
	equal(t, "the call", w.peer.last().URL.Path+" "+w.peer.last().Header.Get("Authorization"), "/travel/rpc Bearer "+credential)
	_, err := admin.RegisterAgent.Call(t.Context(), client, registration)
	contains(t, "registering it again", err, "A2A_AGENT_DUPLICATE")

	info := must(admin.ShowAgent.Call(t.Context(), client, w.named(id)))(t)
	equal(t, "the badges", fmt.Sprint(info.Checkup.Healthy, info.Checkup.Trust), fmt.Sprint(true, card.Unsigned))
	edit := admin.AgentEdit{Workspace: w.workspace, Agent: info.Declared()}
	edit.TimeoutSeconds = 20
	equal(t, "what the edit changed",
		fmt.Sprint(must(admin.EditAgent.Call(t.Context(), client, edit))(t).Result.Changes[0].Changed), "[timeout-seconds]")
	contains(t, "the list after an edit", w.cli("agents", "list"), id+"  active  not checked")
	edit.Endpoint = w.peer.URL + "/elsewhere"
	_, err = admin.EditAgent.Call(t.Context(), client, edit)
	contains(t, "moving the agent without its credential", err, "credential: give the credential")

	contains(t, "applying an export", must(w.tryCLI("apply", w.save(w.cli("export"))))(t), "no change")
	w.cli("agents", "disable", id)
	w.comesTo("A2A_AGENT_INACTIVE", call)
	w.cli("agents", "enable", id)
	w.comesTo("", call)
	must(admin.DeleteAgent.Call(t.Context(), client, w.named(id)))(t)
	w.comesTo("A2A_AGENT_NOT_FOUND", call)
	w.wantNowhere(credential)
}

func TestACardCannotSendACredentialElsewhere(t *testing.T) {
	w := newWorld(t, "")
	elsewhere := newPeer(t)
	w.peer.serves("/card.json", bearerCard(elsewhere.URL))
	_, err := w.tryCLI("agents", "register", w.peer.URL+"/card.json", "--credential-env", "CREDENTIAL", "-w", w.workspace)
	contains(t, "registering", err, "endpoint: the card sends calls to", "give the endpoint yourself")
	elsewhere.wantCalls(0)
	_, err = w.tryCLI("agents", "register", w.peer.URL+"/.well-known/missing.json", "-w", w.workspace)
	contains(t, "registering without a card", err, "card-url: no Agent Card", "404")
}

func TestARotatedKeyOverlapsAndThenStops(t *testing.T) {
	w := newWorld(t, "")
	sendAs := func(key string) func() *response { return func() *response { return w.send(hello, w.as(key)) } }
	task := w.send(hello, w.as("other")).ok().get("result", "id").Text()
	w.secrets["second"] = strings.TrimSpace(w.cli("keys", "rotate", "other"))
	w.comesTo("", sendAs("second"))
	sendAs("other")().ok()
	w.post("/a2a/researcher/tasks:get", `{"id":"`+task+`"}`, w.as("second")).ok()
	listed := must(admin.ListKeys.Call(t.Context(), w.byContract(), admin.Paged{Workspace: w.workspace, Limit: 1}))(t)
	equal(t, "the overlap's hours, and the next page",
		fmt.Sprint(time.Until(listed.Items[0].OverlapEnds).Round(time.Hour), " ", listed.Next), "24h0m0s planner")

	w.secrets["third"] = must(admin.RotateKey.Call(t.Context(), w.byContract(), admin.KeyRotation{
		Named: w.named("other"), OverlapSeconds: new(0),
	}))(t).Secret
	contains(t, "applying the old file", must(w.tryCLI("apply", w.save(w.file(""))))(t), "no change", "the key other was rotated")
	w.comesTo("", sendAs("third"))
	w.comesTo("A2A_UNAUTHENTICATED", sendAs("other"))
	w.comesTo("A2A_UNAUTHENTICATED", sendAs("second"))

	w.secrets["fourth"] = strings.TrimSpace(w.cli("keys", "rotate", "other"))
	w.cli("keys", "revoke", "other")
	w.comesTo("A2A_UNAUTHENTICATED", sendAs("third"))
	w.comesTo("A2A_UNAUTHENTICATED", sendAs("fourth"))
	equal(t, "the rotations recorded", len(w.trail().ofType(audit.KeyRotated)), 3)
}

func TestSendPrintsTheReplyAsInertText(t *testing.T) {
	w := newWorld(t, `policies: [{id: big, when: "data.exists(d, has(d.amount) && d.amount > 500)", action: DENY}]`)
	w.env["HOPGATE_KEY"] = w.secrets["planner"]
	w.peer.answers(completedTask("t1", "Done\x1b[2J\u009b"))
	equal(t, "the reply", must(w.tryCLI("send", "researcher", "Hi", "--skill", "sum", "--data", `{"amount":5}`))(t), `Done\u001b[2J\u009b`+"\n")
	contains(t, "the call", w.peer.last().body, `"skill":"sum"`, `"data":{"amount":5}`, `"text":"Hi"`)
	_, err := w.tryCLI("send", "researcher", "Hi", "--data", `{"amount":501}`)
	contains(t, "a denied call", err, "exit status 1", "A2A_POLICY_DENIED", "big")

	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		out.Header().Set("Content-Type", "text/event-stream")
		for _, result := range []string{
			`{"kind":"artifact-update","taskId":"t2","contextId":"c","artifact":{"artifactId":"a","parts":[` + textPart("Good ") + `]}}`,
			`{"kind":"artifact-update","taskId":"t2","contextId":"c","append":true,"lastChunk":true,"artifact":{"artifactId":"a","parts":[` +
				textPart("day") + `]}}`,
			`{"kind":"status-update","taskId":"t2","contextId":"c","final":true,"status":{"state":"completed"}}`,
		} {
			fmt.Fprintf(out, "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n\n", call.body.Get("id"), result)
		}
	})
	equal(t, "the stream", must(w.tryCLI("send", "researcher", "Hi", "--stream", "--session", "s"))(t), "Good day\n")
	equal(t, "its events as JSON", strings.Count(must(w.tryCLI("send", "researcher", "Hi", "--stream", "--json"))(t), "\n"), 3)
}

func TestNamesComplete(t *testing.T) {
	w := newWorld(t, "")
	w.env["HOPGATE_KEY"] = w.secrets["planner"]
	for want, words := range map[string][]string{
		w.workspace:  {"keys", "list", "-w", w.workspace[:9]},
		"planner":    {"keys", "rotate", "-w", w.workspace, "p"},
		"researcher": {"agents", "check", "-w", w.workspace, ""},
	} {
		equal(t, fmt.Sprint(words), must(w.tryCLI(append([]string{"__complete"}, words...)...))(t), want+"\n:4\n")
	}
	equal(t, "send's agents", must(w.tryCLI("__complete", "send", ""))(t), "researcher\n:4\n")
}

func TestAPIITokenIsRevealedAndErasedFromTheCLI(t *testing.T) {
	w := newWorld(t, "pii: {action: TOKENIZE}")
	w.send(say("summarize", "ana@example.com")).ok()
	var token string
	for part := range w.peer.last().body.Get("params", "message", "parts").Elements() {
		token = part.Get("text").Text()
	}
	equal(t, "the value", w.cli("pii", "reveal", token), "ana@example.com\n")
	w.cli("pii", "erase", token)
	_, err := w.tryCLI("pii", "reveal", token, "-w", w.workspace)
	contains(t, "revealing an erased token", err, "A2A_NOT_FOUND")
}
