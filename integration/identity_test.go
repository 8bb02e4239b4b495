package integration

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func TestOnlyAKeyInGoodStandingGetsIn(t *testing.T) {
	w := newWorld(t, `
keys:
  - {id: planner, sha256: $HASH_planner, scopes: [a2a:send], expires: 2999-01-01}
  - {id: reader, sha256: $HASH_reader, scopes: [a2a:read]}
  - {id: old, sha256: $HASH_old, expires: 2020-01-01}`)
	w.send(hello, header("Authorization", "")).refused(401, "A2A_UNAUTHENTICATED", "no bearer key")
	w.send(hello, header("Authorization", "Bearer wrong")).refused(401, "A2A_UNAUTHENTICATED", "not known")
	w.send(hello, header("Authorization", "Bearer "+w.Token())).refused(401, "A2A_UNAUTHENTICATED")
	w.send(hello, w.as("old")).refused(401, "A2A_UNAUTHENTICATED", "expired")
	r := w.send(hello, w.as("reader")).refused(403, "A2A_SCOPE_DENIED", "a2a:send")
	w.peer.wantCalls(0)
	w.send(hello, header("Authorization", "bearer  "+w.secrets["planner"])).ok()
	equal(t, "the denied key", w.trail().of(r)[audit.HopDenied].KeyID, "reader")
}

func TestWorkspacesShareNothing(t *testing.T) {
	w := newWorld(t, "")
	neighbour := worldOn(t, deployment).apply(`agents: [{id: secret, endpoint: $PEER, protocol: "0.3"}]`)
	w.post("/a2a/secret/message:send", hello).refused(404, "A2A_AGENT_NOT_FOUND")
	neighbour.peer.wantCalls(0)

	w.cli("sessions", "kill", "same")
	neighbour.post("/a2a/secret/message:send", hello, inSession("same")).ok()

	neighbour.secrets["planner"] = w.secrets["planner"]
	_, err := neighbour.tryCLI("apply", w.save(neighbour.file("")))
	contains(t, "applying another workspace's key", err, "line 4", "another workspace has the same key")
}

func TestAnAgentsKeyOpensNoAdministration(t *testing.T) {
	w := newWorld(t, "")
	for _, route := range admin.Routes {
		path := strings.NewReplacer("{workspace}", w.workspace, "{id}", "planner").Replace(route.Path)
		for _, who := range []option{w.as("planner"), header("Authorization", "")} {
			equal(t, route.Path, w.do(route.Method, path, "", who).get("error", "code"), rawjson.String("A2A_OPERATOR_UNAUTHENTICATED"))
		}
	}
}

func TestRevocationsAndSuspensionsOutliveAnOldFile(t *testing.T) {
	w := newWorld(t, "")
	for _, step := range []struct{ command, code string }{
		{"agents suspend researcher", "A2A_AGENT_INACTIVE"},
		{"agents resume researcher", ""},
		{"workspaces suspend", "A2A_WORKSPACE_SUSPENDED"},
		{"workspaces resume", ""},
		{"keys revoke planner", "A2A_UNAUTHENTICATED"},
	} {
		w.cli(strings.Fields(step.command)...)
		w.apply("")
		w.eventually(step.command+" holds", func() bool { return w.send(hello).code() == step.code })
	}
	for _, file := range []string{w.file("keys: []"), w.file("")} {
		if _, err := w.tryCLI("apply", "--prune", w.save(file)); err != nil {
			t.Fatal(err)
		}
	}
	contains(t, "the keys", w.cli("keys", "list"), "revoked")
	w.send(hello).refused(401, "A2A_UNAUTHENTICATED")

	trail := w.trail()
	for _, kind := range []audit.Type{audit.AgentSuspended, audit.AgentResumed, audit.WorkspaceSuspended, audit.WorkspaceResumed, audit.KeyRevoked} {
		if events := trail.ofType(kind); len(events) != 1 || events[0].Operator != "root" {
			t.Errorf("%s: %+v; want one, by root", kind, events)
		}
	}
}

func TestAnAgentThatIsNotActiveIsSentNothing(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER, status: disabled}]`)
	w.send(hello).refused(403, "A2A_AGENT_INACTIVE", "disabled")
	w.peer.wantCalls(0)
}

func TestACreatedKeyWorksAtOnceAndSurvivesApply(t *testing.T) {
	w := newWorld(t, "")
	w.send(hello).ok()
	w.secrets["new"] = strings.TrimSpace(w.cli("keys", "create", "new", "--agent", "writer", "--scope", "a2a:send", "--expires", "1h"))
	w.send(hello, w.as("new")).ok()
	output, _ := w.tryCLI("apply", w.save(w.file("")))
	contains(t, "apply's output", output, "no change", "were kept", "new")
	w.send(hello, w.as("new")).ok()
	contains(t, "the keys", w.cli("keys", "list", "--json"), `"agent": "writer"`, `"status": "active"`)
	_, err := w.tryCLI("keys", "create", "new", "-w", w.workspace)
	contains(t, "creating it again", err, "already has a key")
	w.wantNowhere(w.secrets["new"])
}

func TestAFileIsAppliedWholeOrNotAtAll(t *testing.T) {
	w := newWorld(t, "")
	second := worldOn(t, deployment)
	file := w.file("default-policy: DENY") + strings.TrimPrefix(second.file(`
agents:
  - id: researcher
    endpoint: $PEER
    auth: {scheme: HTTP, credential-env: NOT_SET_ANYWHERE}`), "workspaces:\n")
	_, err := w.tryCLI("apply", w.save(file))
	contains(t, "the error", err, "exit status 1", "line 10", "NOT_SET_ANYWHERE", "export it")
	w.send(hello).ok()
	second.send(hello).refused(401, "A2A_UNAUTHENTICATED")

	w.env["NOT_SET_ANYWHERE"] = credential
	if _, err := w.tryCLI("apply", w.save(file)); err != nil {
		t.Fatal(err)
	}
	w.eventually("the new policy holds", func() bool { return w.send(hello).code() == "A2A_POLICY_DENIED" })
	second.send(hello).ok()
	updates := w.trail().ofType(audit.WorkspaceUpdated)
	if len(updates) != 1 || strings.Join(updates[0].Changed, ",") != "default-policy" {
		t.Errorf("updates: %+v; want one, of default-policy", updates)
	}
}
