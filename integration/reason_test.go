package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

func (w *world) showHop(r *response) admin.HopDetail {
	w.Helper()
	return must(admin.ShowHop.Call(w.Context(), w.admin(), admin.Named{Workspace: w.workspace, ID: r.hopID()}))(w.T)
}

func failsWith(code int) script {
	return func(w http.ResponseWriter, call peerCall) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"Broken"}}`, call.body.Get("id"), code)
	}
}

func TestAnAgentsOwnErrorCountsAsFailed(t *testing.T) {
	w := newWorld(t, "")
	w.send(say("summarize", "Hi")).ok()
	w.peer.plays(failsWith(-32603))
	again := say("summarize", "Hi")
	first := w.send(again, header("Idempotency-Key", "once"))
	w.send(again, header("Idempotency-Key", "once"))
	w.post("/a2a/researcher/message:stream", strings.Replace(say("summarize", "Hi"), "message/send", "message/stream", 1))
	w.peer.plays(failsWith(0))
	w.send(say("summarize", "Hi"))

	all := admin.Search{Paged: admin.Paged{Workspace: w.workspace}, Wait: true}
	for _, filter := range []admin.HopSearch{{Search: all, Decision: search.Failed}, {Search: all, Code: audit.AgentError}} {
		equal(t, "the hops found", len(must(admin.ListHops.Call(t.Context(), w.admin(), filter))(t).Items), 4)
	}
	stats := must(admin.Stats.Call(t.Context(), w.admin(), admin.Period{Workspace: w.workspace}))(t)
	equal(t, "the counts", fmt.Sprint(stats.Total.Allowed, stats.Total.Failed, stats.Refusals), "1 4 [{A2A_AGENT_ERROR 4}]")
	equal(t, "the reason", w.showHop(first).Reason, "the agent answered with the JSON-RPC error -32603")
}

func TestAHopKeepsTheReasonThatItsCallerWasGiven(t *testing.T) {
	w := newWorld(t, `
keys:
  - {id: planner, agent: planner, sha256: $HASH_planner}
  - {id: old, sha256: $HASH_old, expires: "2020-01-02T03:04:05Z"}
  - {id: leaked, sha256: $HASH_leaked}
  - {id: capped, sha256: $HASH_capped, caps: {daily: 1}}
policies: [{id: big, skill: refund, when: "data.exists(d, d.amount > 5)", action: DENY}]`)
	w.cli("keys", "revoke", "leaked")
	w.send(say("a", "Hi"), w.as("capped")).ok()
	w.eventually("the key is revoked", func() bool { return w.send(say("a", "Hi"), w.as("leaked")).code() != "" })
	for want, r := range map[string]*response{
		"the key expired at 2020-01-02T03:04:05Z":               w.send(say("a", "Hi"), w.as("old")),
		"the key was revoked":                                   w.send(say("a", "Hi"), w.as("leaked")),
		"the key's daily cap of 1":                              w.send(say("a", "Hi"), w.as("capped")),
		"evaluated: a field is not of the type that it expects": w.send(sendParts("refund", `{"kind":"data","data":{"amount":"9"}}`)),
	} {
		hop := w.showHop(r)
		contains(t, "the reason", hop.Reason, want)
		contains(t, "what the caller was told", r.get("error", "message").Text(), hop.Reason)
		contains(t, "the verdicts", hop.Verdicts, "stopped the hop: "+hop.Reason)
	}
}

func TestTheTesterRefusesWhatTheGatewayRefuses(t *testing.T) {
	w := newWorld(t, `
keys:
  - {id: planner, agent: planner, sha256: $HASH_planner}
  - {id: intern-key, agent: intern, sha256: $HASH_intern-key}
  - {id: reader, sha256: $HASH_reader, scopes: [a2a:read]}
  - {id: leaked, agent: planner, sha256: $HASH_leaked}
agents:
  - {id: researcher, endpoint: '$PEER/a2a', protocol: '0.3', skills: [chat, wipe, wire]}
  - {id: parked, endpoint: '$PEER/a2a', protocol: '0.3', status: disabled}
pii: {action: BLOCK}
approval: {required-skills: [wire]}
policies: [{id: no-wipe, skill: wipe, action: DENY}, {id: no-interns, source: intern, action: DENY}]`)
	w.cli("keys", "revoke", "leaked")
	w.cli("sessions", "kill", "dead")
	try := func(c trial.Call) string {
		v := must(admin.TryPolicy.Call(t.Context(), w.admin(), admin.Trial{Workspace: w.workspace, Call: c}))(t)
		return strings.TrimSpace(fmt.Sprint(v.Outcome, " ", v.Rule, " ", v.Code))
	}
	for _, c := range []struct {
		trial.Call
		want string
	}{
		{trial.Call{Source: "planner", Target: "researcher", Skill: "chat"}, "ALLOW default-policy"},
		{trial.Call{Source: "planner", Target: "researcher", Skill: "wire"}, "REQUIRE_APPROVAL approval.required-skills"},
		{trial.Call{Source: "planner", Target: "researcher", Metadata: rawjson.MustParse(`{"skill":"wipe"}`)}, "DENY no-wipe A2A_POLICY_DENIED"},
		{trial.Call{Source: "planner", Target: "researcher", Skill: "wipe", Operation: "tasks/get"}, "DENY no-wipe A2A_POLICY_DENIED"},
		{trial.Call{Source: "planner", Target: "outside", Skill: "wipe", Operation: "delegation/admit"}, "DENY no-wipe A2A_POLICY_DENIED"},
		{trial.Call{Source: "intern-key", Target: "researcher", Skill: "chat"}, "DENY no-interns A2A_POLICY_DENIED"},
		{trial.Call{Source: "planer", Target: "researcher", Skill: "chat"}, "DENY identity A2A_UNAUTHENTICATED"},
		{trial.Call{Key: "leaked", Target: "researcher", Skill: "chat"}, "DENY identity A2A_UNAUTHENTICATED"},
		{trial.Call{Source: "reader", Target: "researcher", Skill: "chat"}, "DENY identity A2A_SCOPE_DENIED"},
		{trial.Call{Source: "reader", Target: "researcher", Operation: "tasks/list"}, "ALLOW default-policy"},
		{trial.Call{Source: "planner", Target: "reseacher", Skill: "chat"}, "DENY agent A2A_AGENT_NOT_FOUND"},
		{trial.Call{Source: "planner", Target: "parked", Skill: "chat"}, "DENY agent A2A_AGENT_INACTIVE"},
		{trial.Call{Source: "planner", Target: "researcher", Skill: "chat", Text: "ann@example.com"}, "DENY pii A2A_PII_DETECTED"},
		{trial.Call{Source: "planner", Target: "researcher", Skill: "chat", Session: "dead"}, "DENY session A2A_SESSION_KILLED"},
		{
			trial.Call{Source: "planner", Target: "researcher", Skill: "chat", Chain: trial.Chain{Root: "researcher"}},
			"DENY delegation A2A_DELEGATION_LOOP",
		},
	} {
		equal(t, fmt.Sprintf("%+v", c.Call), try(c.Call), c.want)
	}
	w.cli("workspaces", "suspend")
	equal(t, "when suspended", try(trial.Call{Source: "planner", Target: "researcher", Skill: "chat"}), "DENY identity A2A_WORKSPACE_SUSPENDED")
	w.peer.wantCalls(0)
	equal(t, "the hops recorded", len(w.trail().ofType(audit.HopIntent)), 0)
}
