package released

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hopgate/hopgate/integration/harness"
)

// Each check gets its own copy of a fixture.
//
// The tree began with 1,000 tokens, $2 and four places. The finished child used
// 120 and $0.25, the open one holds 200 and $0.40, and the waiting one 100 and
// $0.20. That leaves 580 tokens, $1.15 and one place.
var checks = []struct {
	name string
	run  func(w *world, k kept)
}{
	{"the credential reaches the agent", func(w *world, _ kept) {
		w.send(message{from: "planner", to: "writer", id: "new", skill: "draft"}).ok()
		w.equal("the credential", w.last("writer").header.Get("Authorization"), "Bearer "+credential)
	}},
	{"a task is only its owner's", func(w *world, _ kept) {
		turn := message{from: "stranger", to: "researcher", id: "more", skill: "survey", task: "task-survey", context: "market"}
		w.send(turn).refused("A2A_TASK_NOT_FOUND")
		w.call("stranger", "researcher/tasks:get", byID("task-survey")).refused("A2A_TASK_NOT_FOUND")
		w.equal("the stranger's calls at the agent", len(w.postsTo("researcher")), 0)

		w.equal("the task", w.call("planner", "researcher/tasks:get", byID("task-survey")).ok().get("result.id"), "task-survey")
		turn.from = "planner"
		w.equal("the next turn's context", w.send(turn).ok().get("result.contextId"), "market")
	}},
	{"a task keeps its skill", func(w *world, _ kept) {
		w.operate("/apply", `{"file":"workspaces: [{id: acme, policies: [{id: no-surveys, skill: survey, action: DENY}]}]"}`)
		settle()
		w.call("planner", "researcher/tasks:get", byID("task-survey")).refused("A2A_POLICY_DENIED")
		w.call("planner", "researcher/tasks:get", byID("task-report")).ok()
	}},
	{"a task keeps its session", func(w *world, _ kept) {
		w.operate("/workspaces/acme/sessions/kill", byID("surveying"))
		w.call("planner", "researcher/tasks:resubscribe", byID("task-survey")).refused("A2A_SESSION_KILLED")
	}},
	{"the chain opens for its agent, with its tree and session", func(w *world, k kept) {
		child := k.child("new", `{"tokens":1}`)
		w.send(child).ok()
		got := w.last("writer")
		w.equal("the root", got.get("params.metadata.delegation.root_task_id"), "report")
		w.equal("the depth", got.get("params.metadata.delegation.hop"), "2")
		w.equal("the session", got.header.Get("X-Session-Id"), "reporting")
		child.from = "stranger"
		w.send(child).refused("A2A_CHAIN_INVALID")
	}},
	{"the tree has exactly its budget left", func(w *world, k kept) {
		w.send(k.child("long", `{"tokens":581,"money_usd":1.15}`)).refused("A2A_TOKEN_BUDGET_EXCEEDED")
		w.send(k.child("costly", `{"tokens":580,"money_usd":1.150000001}`)).refused("A2A_MONEY_BUDGET_EXCEEDED")
		w.send(k.child("exact", `{"tokens":580,"money_usd":1.15}`)).ok()
	}},
	{"the tree has exactly one place left", func(w *world, k kept) {
		w.send(k.child("fourth", `{"tokens":1,"money_usd":0.01}`)).ok()
		w.send(k.child("fifth", `{"tokens":1,"money_usd":0.01}`)).refused("A2A_FANOUT_EXCEEDED")
	}},
	{"the open child gives back what it did not use", func(w *world, k kept) {
		w.complete("task-open", `{"tokens":50,"money_usd":0.1}`)
		w.call("researcher", "writer/tasks:get", byID("task-open")).ok()
		w.send(k.child("long", `{"tokens":731,"money_usd":1.45}`)).refused("A2A_TOKEN_BUDGET_EXCEEDED")
		w.send(k.child("exact", `{"tokens":730,"money_usd":1.45}`)).ok()
	}},
	{"the ledger has the tree's hops", func(w *world, _ kept) {
		root := w.operate("/workspaces/acme/ledger/tree", byID("report")).raw("hops.0")
		w.equal("the root's task", root.get("remote_task_id"), "task-report")
		w.equal("the tokens used", root.get("used.tokens"), "120")
		w.equal("the money used", root.get("used.money_usd"), "0.25")
		for i, want := range []string{"finished completed", "open running", "verbose refused", "lavish refused", "payment running"} {
			child := root.raw(fmt.Sprint("children.", i))
			w.equal("a child", child.get("skill")+" "+child.get("outcome"), want)
		}
	}},
	{"the kill holds until it is released", func(w *world, _ kept) {
		m := message{from: "planner", to: "writer", id: "new", skill: "draft", session: "killed"}
		w.send(m).refused("A2A_SESSION_KILLED")
		w.equal("the calls at the agent", len(w.postsTo("writer")), 0)
		w.equal("the killed session", w.operate("/workspaces/acme/sessions/killed", "").get("items.0.id"), "killed")
		w.operate("/workspaces/acme/sessions/release", byID("killed"))
		w.send(m).ok()
	}},
	{"a session's history counts toward a suspected loop", func(w *world, _ kept) {
		// The first release kept no content, so its three hops share only an agent and a skill with later ones.
		suspected := func() string { return w.operate("/workspaces/acme/sessions/show", byID("repeating")).get("suspected") }
		for n, want := range []string{"", "repetition", "repetition", "repetition"} {
			w.send(reworded(n)).ok()
			w.equal("the suspicion", suspected(), want)
		}
		w.send(reworded(4)).refused("A2A_LOOP_DETECTED")
	}},
	{"the idempotency key replays its reply", func(w *world, _ kept) {
		retry := order("retry")
		got := w.send(retry).ok()
		w.equal("the task", got.get("result.id"), "task-order")
		w.equal("the text", got.get("result.artifacts.0.parts.0.text"), retry.text)
		retry.text = "Less paper."
		w.send(retry).refused("A2A_IDEMPOTENCY_MISMATCH")
		w.equal("the calls at the agent", len(w.postsTo("writer")), 0)
	}},
	{"an operator approves the waiting message", func(w *world, k kept) {
		checkApproval(w, k, func() {
			id := w.operate("/workspaces/acme/approvals", "").get("items.0.id")
			w.operate("/workspaces/acme/approvals/"+id+"/approve", "{}")
		})
	}},
	{"the approver's link approves the waiting message", func(w *world, k kept) {
		checkApproval(w, k, func() {
			w.do(http.MethodPost, k.ApprovalLink, "decision=approve", "Content-Type", "application/x-www-form-urlencoded")
		})
	}},
	{"the PII token is restored for its caller", func(w *world, k kept) {
		echo := func(key, text string) string {
			return w.send(message{from: key, to: "writer", id: key + "-echo", skill: "draft", text: text}).ok().get("result.artifacts.0.parts.0.text")
		}
		w.equal("the token, for its caller", echo("planner", k.PIIToken), email)
		w.equal("the token, for a stranger", echo("stranger", k.PIIToken), k.PIIToken)
		echo("planner", email)
		w.equal("the value, at the agent", w.last("writer").get("params.message.parts.0.text"), k.PIIToken)
	}},
	{"the notification is delivered, and its callback still works", func(w *world, k kept) {
		settle()
		got := w.last("webhook")
		w.equal("the state", got.get("status.state"), "input-required")
		w.equal("the ID", got.header.Get("Webhook-Id"), k.NotificationID)
		w.equal("the token", got.header.Get("X-A2A-Notification-Token"), pushToken)
		receiver, err := standardwebhooks.NewWebhook(k.PushSecret)
		must(w.T, err)
		must(w.T, receiver.Verify([]byte(got.document), got.header))

		w.notify(k, "completed")
		w.restart(time.Hour)
		settle()
		w.equal("the next state", w.last("webhook").get("status.state"), "completed")
		w.equal("the deliveries", len(w.postsTo("webhook")), 2)
	}},
}

// checkApproval checks that the payment waits until it is approved, and is then sent once.
func checkApproval(w *world, k kept, approve func()) {
	settle()
	w.equal("the waiting task", w.call("researcher", "payments/tasks:get", byID(k.HeldTask)).ok().get("result.status.state"), "submitted")
	w.equal("the task that a retry rejoins", w.send(k.payment()).ok().get("result.id"), k.HeldTask)
	w.equal("the calls at the agent before approval", len(w.postsTo("payments")), 0)

	approve()
	settle()
	got := w.last("payments").raw("params")
	w.equal("the text", got.get("message.parts.0.text"), "Please see to payment")
	w.equal("the root", got.get("metadata.delegation.root_task_id"), "report")
	w.equal("the budget", got.get("metadata.delegation.budget.tokens"), "100")
	w.restart(time.Hour)
	settle()
	w.equal("the dispatches", len(w.postsTo("payments")), 1)

	w.equal("the task", w.call("researcher", "payments/tasks:get", byID(k.HeldTask)).ok().get("result.id"), k.HeldTask)
	w.equal("the agent's name for it", w.last("payments").get("params.id"), "task-payment")
	// The payment has kept its one place and its one reservation.
	w.send(k.child("long", `{"tokens":581}`)).refused("A2A_TOKEN_BUDGET_EXCEEDED")
	w.send(k.child("exact", `{"tokens":580}`)).ok()
}

func TestStoredDataStillWorks(t *testing.T) {
	eachFixture(t, func(t *testing.T, folder string) {
		for _, check := range checks {
			t.Run(check.name, func(t *testing.T) { open(t, folder, check.run) })
		}
	})
}

func TestTheAuditChainVerifiesAndGoesOn(t *testing.T) {
	binary, err := harness.Build(t.TempDir())
	must(t, err)
	eachFixture(t, func(t *testing.T, folder string) {
		verify := func(export string) document {
			cmd := exec.Command(binary, "audit", "verify", export, "--json",
				"--key", filepath.Join(folder, "audit.pem"), "--checkpoint", filepath.Join(folder, "checkpoint.json"))
			summary, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("verifying %s: %v: %s", export, err, summary)
			}
			return document(summary)
		}
		oldPath, newFolder := filepath.Join(folder, "export.jsonl"), t.TempDir()
		verify(oldPath)

		open(t, folder, func(w *world, _ kept) {
			w.send(message{from: "planner", to: "writer", id: "new", skill: "draft", session: "after-the-upgrade"}).ok()
			export := w.operate("/workspaces/acme/audit/export", "").document
			added, extends := strings.CutPrefix(string(export), read(w.T, oldPath))
			if !extends || !strings.Contains(added, "after-the-upgrade") {
				w.Errorf("the export is not the old one and then the new hop:\n%s", export)
			}
			w.save(newFolder, "export.jsonl", export)
		})
		if summary := verify(filepath.Join(newFolder, "export.jsonl")); summary.get("first_seq") != "1" || summary.get("epoch") != "1" {
			t.Errorf("the new export is not one unbroken chain: %s", summary)
		}
	})
}

// eachFixture runs a test on each fixture, and on one that today's code has just
// written. A check that fails on that one too has found no fault of migration.
func eachFixture(t *testing.T, test func(t *testing.T, folder string)) {
	slog.SetLogLoggerLevel(slog.LevelWarn)
	warmUp(t)
	manifests, _ := filepath.Glob(filepath.Join("testdata", "*", "kept.json"))
	if len(manifests) == 0 {
		t.Error("testdata has no fixture")
	}
	for _, manifest := range manifests {
		folder := filepath.Dir(manifest)
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, folder) })
	}
	t.Run("today", func(t *testing.T) {
		folder := t.TempDir()
		write(t, folder)
		test(t, folder)
	})
}

// warmUp seals and reads a chain on the real clock. The chain's shared compressor
// makes channels on first use, which must belong to no fake clock's bubble.
func warmUp(t *testing.T) {
	w := newWorld(t, t.TempDir())
	w.configure()
	w.operate("/workspaces/acme/audit/export", "")
	w.stop()
}

// open runs a check on a copy of a fixture, an hour after that was written.
func open(t *testing.T, folder string, check func(*world, kept)) {
	synctest.Test(t, func(t *testing.T) {
		var k kept
		must(t, json.Unmarshal([]byte(read(t, filepath.Join(folder, "kept.json"))), &k))
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(filepath.Join(folder, "data"))))
		time.Sleep(time.Until(k.Written.Add(time.Hour)))
		check(newWorld(t, dir), k)
	})
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// reworded is repeat with a text that no fixture's session has had.
func reworded(n int) message {
	m := repeat(3 + n)
	m.text = "And once again"
	return m
}
