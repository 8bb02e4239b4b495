package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// guardPeer puts a verifier in front of the peer, as the agent researcher. It returns
// the agent's settings, and the subjects of the requests with a method that it has let
// through since that was last asked.
func (w *world) guardPeer() (agents string, subjects func(method string) string) {
	var mu sync.Mutex
	seen := map[string][]string{}
	verifier := must(forward.NewVerifier(w.URL(), w.workspace, "researcher"))(w.T)
	server := newServer(w, verifier.Handler(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		caller, _ := forward.CallerOf(r.Context())
		mu.Lock()
		seen[r.Method] = append(seen[r.Method], caller.Subject)
		mu.Unlock()
		w.peer.ServeHTTP(rw, r)
	})))
	w.peer.serves("/.well-known/agent-card.json",
		`{"name":"R","protocolVersion":"0.3.0","url":"`+server.URL+`","securitySchemes":{"gateway":{"type":"http","scheme":"bearer"}}}`)
	agent := `endpoint: "` + server.URL + `", protocol: "0.3", auth: {scheme: GATEWAY_JWT}`
	return fmt.Sprintf("\nagents: [{id: researcher, %s}, {id: misnamed, %[1]s}]", agent), func(method string) string {
		mu.Lock()
		defer mu.Unlock()
		defer delete(seen, method)
		return strings.Join(seen[method], ", ")
	}
}

func TestEveryRequestToAPeerCarriesTheGatewaysToken(t *testing.T) {
	t.Parallel()
	w, ops := worldOn(t, deployment), newInbox(t)
	agents, subjects := w.guardPeer()
	w.apply(approvalSettings(ops, "timeout-seconds: 86400") + agents)
	w.peer.servesTask()
	equal(t, "the survey of its card", subjects("GET"), "gateway")
	contains(t, "its health", w.cli("agents", "check", "researcher", "--json"), `"healthy": true`)
	equal(t, "the check", subjects("GET")+", "+subjects("POST"), "gateway, gateway")
	w.card("?refresh=true").ok()
	equal(t, "the card's fetch", subjects("GET"), "gateway")

	sent := w.send(enveloped(hello, `{"root_task_id":"job"}`)).ok()
	token := strings.TrimPrefix(w.peer.last().Header.Get("Authorization"), "Bearer ")
	w.post("/a2a/researcher/tasks:get", `{"id":"t"}`).ok()
	w.resubscribe().rest()
	equal(t, "a caller's calls", subjects("POST"), "agent:planner, agent:planner, agent:planner")

	w.peer.answers(strings.Replace(working, `"t"`, `"open"`, 1))
	w.send(enveloped(hello, `{"root_task_id":"cancelled"}`)).ok()
	w.post("/ledger/roots/cancelled/cancel", "").ok()
	equal(t, "a cancelled root's calls", subjects("POST"), "agent:planner, gateway")

	w.send(refund, w.as("other")).ok()
	w.decide(ops.link(), "approve", "")
	w.eventually("the peer has the deferred message", func() bool { return w.messagesAtPeer() == 3 })
	equal(t, "its caller", subjects("POST"), "key:other")

	w.post("/a2a/misnamed/message:send", hello).refused(502, "A2A_PEER_AUTH_FAILED", "GATEWAY_JWT")
	equal(t, "what the event says was presented", w.trail().of(sent)[audit.HopResult].AuthPresented, "GATEWAY_JWT")
	w.wantNowhere(token)
}

func TestACallerDoesNotLearnTheTokenFromAPeersError(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {scheme: GATEWAY_JWT}}]`)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		fmt.Fprintf(rw, `{"jsonrpc":"2.0","id":"call-1","error":{"code":-32603,"message":%s}}`,
			rawjson.String("got "+call.Header.Get("Authorization")))
	})
	equal(t, "the error", w.send(hello).get("error", "message").Text(), "got Bearer [credential]")
}

func TestACallerDoesNotLearnTheTokenOfAnEarlierCall(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {scheme: GATEWAY_JWT}}]`)
	w.send(hello, w.as("other")).ok()
	w.peer.answers(`{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"text","text":"` +
		w.peer.last().Header.Get("Authorization") + ` was here"}]}`)
	contains(t, "the reply", w.send(hello).ok().body, `"Bearer [credential] was here"`)
}

func TestThePeerIsToldTheUserUnlessItIsInAnotherOrganisation(t *testing.T) {
	c := newCompany(t, "users: true, claims: [groups]", `
agents:
  - {id: researcher, endpoint: $PEER, protocol: "0.3", auth: {scheme: GATEWAY_JWT}}
  - {id: foreign, endpoint: $PEER, protocol: "0.3", auth: {scheme: GATEWAY_JWT}, delegation: {organisation: org-b}}`)
	for agent, want := range map[string]string{"researcher": "&{corp jo map[groups:[finance]]}", "foreign": "<nil>"} {
		c.post("/a2a/"+agent+"/message:send", hello, header("X-Hopgate-User", "Bearer "+c.token("jo", "finance"))).ok()
		verifier := must(forward.NewVerifier(c.URL(), c.workspace, agent))(t)
		caller := must(verifier.Verify(t.Context(), c.peer.last().Header.Get("Authorization")))(t)
		equal(t, agent+"'s caller", fmt.Sprint(caller.Subject, " ", caller.Name, " ", caller.Key), "agent:planner planner planner")
		equal(t, agent+"'s user", fmt.Sprint(caller.User), want)
	}
}
