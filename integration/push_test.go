package integration

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// keepsPushConfigs plays a peer with one task, t, and at most one configuration.
func (p *peer) keepsPushConfigs() {
	var kept rawjson.Value
	p.plays(func(w http.ResponseWriter, call peerCall) {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch method := call.body.Get("method").Text(); method[strings.LastIndex(method, "/")+1:] {
		case "send":
			call.answer(w, working)
		case "set":
			kept = call.body.Get("params")
			fallthrough
		case "get":
			call.answer(w, kept.String())
		case "list":
			call.answer(w, rawjson.Array(kept).String())
		default:
			kept = rawjson.Value{}
			call.answer(w, "null")
		}
	})
}

func webhookConfig(in *inbox) string {
	return `{"id":"n","url":"` + in.URL + `/mine","token":"callers-token","authentication":{"schemes":["Bearer"],"credentials":"callers-credential"}}`
}

// withWebhook adds a configuration to a message, under the given spelling.
func withWebhook(body, name string, in *inbox) string {
	return rawjson.MustParse(body).With(rawjson.MustParse(webhookConfig(in)), "params", "configuration", name).String()
}

// A callback is what the gateway gave the peer in a webhook's place.
type callback struct {
	*world
	path, token string
}

func (w *world) callback(call peerCall) callback {
	w.Helper()
	params := call.body.Get("params")
	config := cmp.Or(params.Get("pushNotificationConfig"), params.Get("configuration", "pushNotificationConfig"))
	path, ours := strings.CutPrefix(config.Get("url").Text(), w.URL())
	if !ours || strings.Contains(call.body.String(), "callers-") || strings.Contains(call.body.String(), "/mine") {
		w.Fatalf("the peer was given %s", call.body)
	}
	return callback{w, path, config.Get("token").Text()}
}

func (c callback) notify(text string, options ...option) *response {
	c.Helper()
	proof := []option{header("Authorization", ""), header("X-A2A-Notification-Token", c.token)}
	return c.post(c.path, completedTask("t", text), append(proof, options...)...)
}

func TestANotificationIsCheckedScreenedSignedAndDeliveredOnce(t *testing.T) {
	w, mine := newWorld(t, "pii: {action: REDACT}"), newInbox(t)
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "push_notification_config", mine)).ok()
	c := w.callback(w.peer.last())

	equal(t, "a wrong token", c.notify("No", header("X-A2A-Notification-Token", "wrong")).status, 401)
	equal(t, "an altered callback", callback{w, c.path[:len(c.path)-3], c.token}.notify("No").status, 404)
	equal(t, "an oversized body", c.notify(strings.Repeat("x", 1<<20)).status, 413)
	c.notify("Ask jo.doe@example.com").ok()
	c.notify("Ask jo.doe@example.com").ok()
	c.notify("Second", header("X-A2A-Notification-Token", ""), header("Authorization", "Bearer "+c.token)).ok() // either proof will do

	first := mine.next()
	contains(t, "the notification", first.body, "Ask [EMAIL_ADDRESS]")
	equal(t, "the caller's proofs", first.header.Get("X-A2A-Notification-Token")+" "+first.header.Get("Authorization"),
		"callers-token Bearer callers-credential")
	verifier, _ := standardwebhooks.NewWebhook(strings.TrimSpace(w.cli("push", "secret", "planner")))
	equal(t, "verifying the signature", verifier.Verify([]byte(first.body.String()), first.header), nil)
	contains(t, "the next notification", mine.next().body, "Second")
	equal(t, "the audited deliveries", len(w.trail().ofType(audit.PushDelivered)), 2)
	w.wantNowhere(c.token, c.path, "callers-", "jo.doe")
}

func TestTheFourPushCallsShowTheCallersOwnInEitherVersion(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	w.peer.keepsPushConfigs()
	w.send(hello).ok()
	set := `{"taskId":"t","id":"n","url":"` + mine.URL + `/mine","token":"callers-token"}`
	w.post("/a2a/researcher", rpc("CreateTaskPushNotificationConfig", set), w.as("other")).refused(200, "A2A_TASK_NOT_FOUND")
	w.post("/a2a/researcher/pushConfig:set", `{"taskId":"t","pushNotificationConfig":{"url":"ftp://127.0.0.1/"}}`).refused(400, "A2A_PUSH_URL_DENIED")
	created := w.post("/a2a/researcher", rpc("CreateTaskPushNotificationConfig", set))
	c := w.callback(w.peer.last())
	for _, r := range []*response{
		created,
		w.post("/a2a/researcher/pushConfig:get", `{"id":"t","pushNotificationConfigId":"n"}`),
		w.post("/a2a/researcher/pushConfig:list", `{"id":"t"}`),
		w.do(http.MethodGet, "/a2a/researcher/rest/tasks/t/pushNotificationConfigs", ""),
	} {
		contains(t, "the configuration", r.ok().body, mine.URL+"/mine", "callers-token")
		equal(t, "it shows the callback", strings.Contains(r.body, c.path) || strings.Contains(r.body, c.token), false)
	}
	c.notify("Done").ok()
	equal(t, "the notification, in the caller's version", mine.next().body.Get("task", "status", "state"), rawjson.String("TASK_STATE_COMPLETED"))

	w.post("/a2a/researcher/pushConfig:delete", `{"id":"t","pushNotificationConfigId":"n"}`).ok()
	equal(t, "the callback after its deletion", c.notify("Late").status, 404)
}

func TestUndeliveredNotificationsAreRetriedInOrder(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	c := w.callback(w.peer.last())
	mine.failures.Store(1)
	large := strings.Repeat(" more", 150_000) // too large for an item
	for i := range 3 {
		c.notify(fmt.Sprint("Number ", i, large)).ok()
	}
	for i := range 3 {
		contains(t, "the next notification", mine.next().body, fmt.Sprint("Number ", i, large))
	}
	contains(t, "the dead letters", w.cli("push", "dead-letters"), "No notification")
}

func TestDirectDeliveryForwardsTheCheckedWebhook(t *testing.T) {
	w, mine := newWorld(t, "push: {delivery: direct}"), newInbox(t)
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	contains(t, "the peer's request", w.peer.last().body, mine.URL+"/mine", "callers-token")
}

func TestPushFollowsAnAsynchronousApproval(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	mine := newInbox(t)
	w.peer.keepsPushConfigs()
	denied := w.send(withWebhook(refundLater, "pushNotificationConfig", mine), w.as("other")).ok().get("result", "id")
	w.decide(ops.link(), "deny", "")
	notice := mine.next().body
	equal(t, "the notice of a denial", notice.Get("id").String()+notice.Get("status", "state").String(), denied.String()+`"rejected"`)

	id := w.send(refundLater).ok().get("result", "id")
	w.post("/a2a/researcher/pushConfig:set", `{"taskId":`+id.String()+`,"pushNotificationConfig":`+webhookConfig(mine)+`}`).ok()
	contains(t, "the waiting configuration", w.post("/a2a/researcher/pushConfig:list", `{"id":`+id.String()+`}`).body, "/mine")
	w.peer.wantCalls(0)
	w.decide(ops.link(), "approve", "")
	w.eventually("the peer has the configuration", func() bool { return len(w.peer.calls()) == 2 })
	w.callback(w.peer.calls()[0])
	w.callback(w.peer.last()).notify("Paid").ok()
	equal(t, "the notification's task", mine.next().body.Get("id"), id)
}

func TestAnAcknowledgedNotificationSurvivesAKill(t *testing.T) {
	t.Parallel()
	dir, mine := t.TempDir(), newInbox(t)
	process := startProcess(t, dir)
	w := worldOn(t, process).apply("")
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	mine.failures.Store(1000)
	w.callback(w.peer.last()).notify("Paid in full").ok()
	process.Kill()
	wantNotOnDisk(t, dir, "Paid in full", "callers-")

	mine.failures.Store(0)
	startProcess(t, dir)
	contains(t, "the notification", mine.next().body, "Paid in full")
}

func TestA03WebhookGetsTasksWhateverThePeerPosts(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	c := w.callback(w.peer.last())
	for _, update := range [][2]string{
		{`{"artifactUpdate":{"taskId":"t","contextId":"c","artifact":{"artifactId":"a","parts":[{"text":"Paid"}]}}}`, "working"},
		{`{"statusUpdate":{"taskId":"t","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"}}}`, "completed"},
	} {
		c.post(c.path, update[0], header("Authorization", "Bearer "+c.token)).ok()
		got := mine.next().body
		equal(t, "the notification", got.Get("kind").Text()+" "+got.Get("id").Text()+" "+got.Get("status", "state").Text(), "task t "+update[1])
		equal(t, "it has the artifact", strings.Contains(got.Get("artifacts").String(), "Paid"), update[1] == "working")
	}
}

func TestADeadLetterIsListedAndReplayed(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	mine.gone.Store(true)
	w.callback(w.peer.last()).notify("Paid").ok()
	id := w.trail().ofType(audit.PushDeadLettered)[0].NotificationID
	contains(t, "the dead letters", w.cli("push", "dead-letters"), id, "HTTP 410")

	mine.gone.Store(false)
	w.cli("push", "replay", id)
	replayed := mine.next()
	contains(t, "the notification", replayed.body, "Paid")
	equal(t, "its webhook-id", replayed.header.Get("webhook-id"), id)
	contains(t, "the dead letters", w.cli("push", "dead-letters"), "No notification")
}
