//go:build interop

package interop

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

const stateless, withSessions = "2026-07-28", "2025-11-25"

func TestOfficialMCPClientsWorkAgainstOfficialServers(t *testing.T) {
	t.Parallel()
	js, py := startFor(t, node("mcp/main.js")), startFor(t, python("sdk03", "mcp_sdk/tool_main.py"))
	clients := map[string]toolClient{"go": visitFromGo, "js": visitThrough(js), "py": visitThrough(py)}
	servers := map[string]toolServer{
		"go-stateless": {startGoTools(t, true), stateless}, "go-sessions": {startGoTools(t, false), withSessions},
		"js-stateless": {js + "/stateless", stateless}, "js-sessions": {js + "/sessions", withSessions},
		"py-stateless": {py + "/mcp", stateless}, "py-sessions": {py + "/mcp", withSessions},
	}
	everything := toolServer{js + "/everything", withSessions}
	run := func(name string, server toolServer, test func(*toolWorkspace)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newToolWorkspace(t, server))
		})
	}

	for from, client := range clients {
		for to, server := range servers {
			run(from+"/"+to, server, func(w *toolWorkspace) { w.useEachFeature(client, to != "py-sessions") })
		}
		run(from+"/everything", everything, func(w *toolWorkspace) { w.compareWithDirect(client) })
	}
	run("js/tasks-extension", servers["js-stateless"], func(w *toolWorkspace) {
		w.visit(clients["js"], use("task", "research", nil, `"status":"completed"`, "Oslo"))
		w.check(clients["js"], visit{URL: w.url(), Key: w.key, Unattended: true, Steps: []step{
			use("tools", "", nil, "x-mcp-header"),
			use("task", "refund", text("Seven"), `"status":"completed"`, "seven"),
			use("task", "refund", text("Too much"), `"status":"completed"`, `"isError":true`, "A2A_APPROVAL_DENIED"),
		}})
	})
	run("js-1/tasks", everything, func(w *toolWorkspace) {
		w.visit(visitThrough(js+"/sdk1"), use("task", "simulate-research-query", map[string]any{"topic": address, "ambiguous": true},
			`"status":"input_required"`, "Research Report: [EMAIL_ADDRESS] (historical)", `"tasks":[{`))
	})
}

// useEachFeature leaves out subscriptions for a server that has none.
func (w *toolWorkspace) useEachFeature(client toolClient, subscribes bool) {
	job := map[string]any{"job": w.id}
	steps := []step{
		use("tools", "", nil, `"lower"`, `"refund"`),
		use("call", "lower", text("Blåbær for "+address), "blåbær for [email_address]"), // so the server never had the address
		use("call", "delete_all", text("Now"), `"isError":true`, "A2A_POLICY_DENIED: the rule no-deletes"),
		use("cancel", "work", job, "Asking [EMAIL_ADDRESS]"),
		use("call", "await_cancellation", job, "Cancelled"),
		use("call", "ask", nil, "Oslo", "Sunny"),
		use("resources", "", nil, note),
		use("read", "", nil, "Call [EMAIL_ADDRESS]").of(note),
		use("prompts", "", nil, `"greet"`),
		use("prompt", "greet", map[string]any{"name": "the team"}, "Greet the team"),
		use("cancel", "refund", text("Undecided"), "Waiting for approval"),
		use("call", "refund", text("Seven"), "seven"),
		use("call", "refund", text("Too much"), `"isError":true`, "A2A_APPROVAL_DENIED"),
	}
	if subscribes {
		steps = append(steps, use("subscribe", "touch", nil, note).of(note))
	}
	equal(w, "a denied tool is listed", strings.Contains(w.visit(client, steps...)[0], "delete_all"), false)
	for deadline := time.Now().Add(patience); len(w.pending(w.Context())) > 0; time.Sleep(poll) {
		if time.Now().After(deadline) {
			w.Fatal("the approval of a cancelled call is still pending")
		}
	}
}

// compareWithDirect shows that traffic with no PII passes unchanged. The client tries the
// stateless revision, and has to learn from the server's refusal that it needs a handshake.
func (w *toolWorkspace) compareWithDirect(client toolClient) {
	steps := []step{
		use("tools", "", nil, "get-sum"), use("resources", "", nil, "features.md"), use("prompts", "", nil, "args-prompt"),
		use("call", "echo", map[string]any{"message": "<a> & \"b\" \u2028 🙂"}, "🙂"),
		use("call", "get-sum", map[string]any{"a": 1234567890, "b": 0.5}, "1234567890.5"),
		use("call", "get-sum", map[string]any{"a": "one"}, `"isError":true`),
		use("call", "get-tiny-image", nil, "image/png"),
		use("call", "get-annotated-message", map[string]any{"messageType": "error", "includeImage": true}, "audience"),
		use("call", "get-resource-links", map[string]any{"count": 3}, "resource_link"),
		use("call", "get-structured-content", map[string]any{"location": "Chicago"}, "humidity"),
		use("call", "trigger-sampling-request", map[string]any{"prompt": "Weather?"}, "Sunny"),
		use("cancel", "trigger-long-running-operation", map[string]any{"duration": 10, "steps": 100}),
		use("prompt", "args-prompt", map[string]any{"city": "Oslo"}, "Oslo"),
		use("read", "", nil, "Features").of("demo://resource/static/document/features.md"),
		use("read", "", nil, "not found").of("demo://missing"),
		use("subscribe", "toggle-subscriber-updates", nil, "text/1").of("demo://resource/dynamic/text/1"),
	}
	direct := w.check(client, visit{URL: w.endpoint, Key: "none", Steps: steps})
	for i, governed := range w.check(client, visit{URL: w.url(), Key: w.key, Steps: steps}) {
		equal(w, steps[i].Op+" "+steps[i].Name, governed, direct[i])
	}
}

func use(op, name string, arguments map[string]any, want ...string) step {
	if arguments == nil {
		arguments = map[string]any{} // Go's client would send null
	}
	return step{Op: op, Name: name, Arguments: arguments, want: want}
}

func (s step) of(uri string) step {
	s.URI = uri
	return s
}

func text(text string) map[string]any { return map[string]any{"text": text} }

func startFor(t *testing.T, program *exec.Cmd) string {
	url, stop, err := start(program)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return url
}
