package released

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// The checks rely on the values in this file, and old fixtures hold them. Add
// to them, but do not change them.

var writeTo = flag.String("write", "", "a new folder to write a fixture into")

const (
	credential = "dummy-credential-of-the-agents"
	email      = "ada@example.com"
	pushToken  = "dummy-token-of-the-webhook"
)

// kept is what a fixture's agents and people were given, and present again later.
type kept struct {
	Written        time.Time `json:"written"`
	Chain          string    `json:"chain"` // the researcher's, in the tree
	HeldTask       string    `json:"held_task"`
	ApprovalLink   string    `json:"approval_link"`
	PIIToken       string    `json:"pii_token"`
	Callback       string    `json:"callback"`
	CallbackToken  string    `json:"callback_token"`
	NotificationID string    `json:"notification_id"`
	PushSecret     string    `json:"push_secret"`
}

func TestWrite(t *testing.T) {
	if *writeTo == "" {
		t.Skip("give -write a folder")
	}
	must(t, os.Mkdir(*writeTo, 0o755))
	write(t, *writeTo)
}

// write makes a fixture in an empty folder.
func write(t *testing.T, folder string) {
	synctest.Test(t, func(t *testing.T) {
		w, k := newWorld(t, filepath.Join(folder, "data")), kept{}
		w.configure()

		w.send(message{from: "planner", to: "researcher", id: "survey", skill: "survey", session: "surveying", context: "market"}).ok()

		w.send(message{from: "planner", to: "researcher", id: "report", skill: "report", session: "reporting",
			envelope: `{"root_task_id":"report","budget":{"tokens":1000,"money_usd":2,"max_fanout":4}}`}).ok()
		k.Chain = w.last("researcher").header.Get("X-Hopgate-Chain")
		w.complete("task-finished", `{"tokens":120,"money_usd":0.25}`)
		w.send(k.child("finished", `{"tokens":300,"money_usd":0.6}`)).ok()
		w.send(k.child("open", `{"tokens":200,"money_usd":0.4}`)).ok()
		// With these the first release folds the tree's log into a snapshot, and the payment begins a new log.
		w.send(k.child("verbose", `{"tokens":900}`)).refused("A2A_TOKEN_BUDGET_EXCEEDED")
		w.send(k.child("lavish", `{"money_usd":1.9}`)).refused("A2A_MONEY_BUDGET_EXCEEDED")
		k.HeldTask = w.send(k.payment()).ok().get("result.id")
		settle()
		k.ApprovalLink = w.last("approver").get("url")

		// The first release folds a session's log into a snapshot at 16 hops, so
		// two of the repeats are in the snapshot and one is in the log.
		for n := range 14 {
			w.send(message{from: "planner", to: "writer", id: fmt.Sprint("step-", n), skill: fmt.Sprint("step-", n), session: "repeating"}).ok()
		}
		for n := range 3 {
			w.send(repeat(n)).ok()
		}
		settle()

		w.restart(time.Second) // so that the store has tables as well as a log

		w.send(message{from: "planner", to: "writer", id: "runaway", skill: "draft", session: "killed"}).ok()
		w.operate("/workspaces/acme/sessions/kill", byID("killed"))

		w.send(order("order")).ok()

		w.send(message{from: "planner", to: "writer", id: "letter", skill: "draft", text: email}).ok()
		k.PIIToken = w.last("writer").get("params.message.parts.0.text")

		w.send(message{from: "planner", to: "writer", id: "watched", skill: "draft",
			configuration: `{"pushNotificationConfig":{"url":"` + outsideURL + `/webhook","token":"` + pushToken + `"}}`}).ok()
		callback := w.last("writer").raw("params.configuration.pushNotificationConfig")
		k.Callback, k.CallbackToken = callback.get("url"), callback.get("token")
		w.breakWebhook()
		w.notify(k, "input-required")
		k.NotificationID = w.last("webhook").header.Get("Webhook-Id")
		k.PushSecret = w.operate("/workspaces/acme/keys/planner/push-secret", "{}").get("secret")

		w.save(folder, "export.jsonl", w.operate("/workspaces/acme/audit/export", "").document)
		w.save(folder, "checkpoint.json", w.operate("/workspaces/acme/audit/checkpoint", "").document)
		w.save(folder, "audit.pem", w.operate("/audit/pubkey", "").document)
		k.Written = time.Now().UTC()
		encoded, err := json.MarshalIndent(k, "", "  ")
		must(t, err)
		w.save(folder, "kept.json", document(encoded)+"\n")
	})
}

func (w *world) configure() {
	file := `workspaces:
- id: acme
  pii: {types: {EMAIL_ADDRESS: TOKENIZE}}
  approval:
    required-agents: [payments]
    timeout-seconds: 86400
    approvers: [{id: finance, webhook: "` + outsideURL + `/approver"}]
  keys:
`
	for _, key := range []string{"planner", "researcher", "stranger"} {
		file += fmt.Sprintf("  - {id: %s, agent: %[1]s, sha256: %x}\n", key, sha256.Sum256([]byte(secretOf(key))))
	}
	file += "  agents:\n"
	for _, agent := range []string{"researcher", "writer", "payments"} {
		file += fmt.Sprintf("  - {id: %s, endpoint: %q, protocol: '0.3', auth: {scheme: HTTP, credential-env: C}}\n", agent, outsideURL+"/"+agent)
	}
	w.operate("/apply", fmt.Sprintf(`{"file":%q,"env":{"C":%q}}`, file, credential))
}

func (w *world) save(folder, name string, content document) {
	must(w.T, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
}

// child is work that the researcher hands on in the tree.
func (k kept) child(id string, budget document) message {
	return message{from: "researcher", to: "writer", id: id, skill: id, chain: k.Chain, envelope: `{"budget":` + budget + `}`}
}

// payment is the child that needs approval.
func (k kept) payment() message {
	m := k.child("payment", `{"tokens":100,"money_usd":0.2}`)
	m.to = "payments"
	return m
}

// repeat is the nth of a session's messages that differ only in their IDs.
func repeat(n int) message {
	return message{from: "planner", to: "writer", id: fmt.Sprint("repeat-", n), skill: "draft", text: "Once more", session: "repeating"}
}

// order has an idempotency key, and a reply too large for a store item.
func order(id string) message {
	return message{from: "planner", to: "writer", id: id, skill: "order", text: strings.Repeat("More paper. ", 700), idempotencyKey: "order-1"}
}

// notify posts the watched task's state to its callback, as the writer would.
func (w *world) notify(k kept, state string) {
	w.Helper()
	task := fmt.Sprintf(`{"kind":"task","id":"task-watched","contextId":"context-of-task-watched","status":{"state":%q}}`, state)
	w.do(http.MethodPost, k.Callback, task, "X-A2A-Notification-Token", k.CallbackToken).ok()
}
