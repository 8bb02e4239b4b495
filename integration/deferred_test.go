package integration

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// servesTask plays a peer with one task, t, that works until it is cancelled.
func (p *peer) servesTask() {
	p.plays(func(w http.ResponseWriter, call peerCall) {
		switch call.body.Get("method").Text() {
		case "tasks/cancel":
			call.answer(w, strings.Replace(working, "working", "canceled", 1))
		case "tasks/resubscribe":
			call.emit(w, working, chunk("Paid"), finished)
		case "tasks/list":
			call.answer(w, `{"tasks":[`+working+`]}`)
		default:
			call.answer(w, working)
		}
	})
}

func TestAnAsynchronousApprovalLeadsToThePeersTask(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 86400", "pii: {action: REDACT}")
	w.peer.servesTask()
	r := w.send(refund).ok() // it blocks, but not for a day
	id := r.get("result", "id").Text()
	equal(t, "the state", r.get("result", "status", "state"), rawjson.String("submitted"))
	equal(t, "a retry's task", w.send(refund).get("result", "id").Text(), id)
	about := `{"id":"` + id + `"}`
	w.post("/a2a/researcher/tasks:get", about, w.as("other")).refused(404, "A2A_TASK_NOT_FOUND")
	equal(t, "the state in 1.0", w.post("/a2a/researcher", rpc("GetTask", about)).get("result", "status", "state"),
		rawjson.String("TASK_STATE_SUBMITTED"))
	w.peer.wantCalls(0)

	w.decide(ops.link(), "approve", "")
	w.eventually("the peer has the message", func() bool { return w.messagesAtPeer() == 1 })
	contains(t, "the peer's message", w.peer.calls()[0].body, "Refund [EMAIL_ADDRESS]", `"blocking":false`, r.get("result", "contextId").String())
	w.eventually("get follows through", func() bool {
		return w.post("/a2a/researcher/tasks:get", about).get("result", "contextId").String() == `"c"`
	})
	equal(t, "the ID at the peer", w.peer.last().body.Get("params", "id"), rawjson.String("t"))

	s := w.streamAt("/a2a/researcher", rpc("tasks/resubscribe", about))
	equal(t, "the resumed text", s.rest(), "Paid")
	equal(t, "the last event's task", s.get("result", "taskId").Text(), id)
	contains(t, "the list", w.post("/a2a/researcher/tasks:list", "{}").body, id)
	equal(t, "a late retry's task", w.send(refund).get("result", "id").Text(), id)
	cancelled := w.post("/a2a/researcher/tasks:cancel", about).ok()
	equal(t, "the cancelled task", cancelled.get("result", "id").Text()+cancelled.get("result", "status", "state").Text(), id+"canceled")
	equal(t, "the messages at the peer", w.messagesAtPeer(), 1)

	later := w.hold(rpc("message/send", `{"message":{"parts":[],"taskId":"`+id+`"}}`)) // it is a refund too
	w.decide(ops.link(), "approve", "")
	(<-later).ok()
	equal(t, "a continuation's task at the peer", w.peer.last().body.Get("params", "message", "taskId"), rawjson.String("t"))
}

func TestAResubscriptionWaitsThroughTheApproval(t *testing.T) {
	needsStreaming(t)
	w, ops := approvalWorld(t, "", "")
	w.peer.answers(`{"kind":"message","messageId":"m","role":"agent","parts":[` + textPart("Paid") + `]}`)
	id := w.send(refundLater).ok().get("result", "id").Text()
	s := w.streamAt("/a2a/researcher", rpc("SubscribeToTask", `{"id":"`+id+`"}`))
	s.advance()
	equal(t, "the first event", s.get("result", "task", "status", "state"), rawjson.String("TASK_STATE_SUBMITTED"))
	w.decide(ops.link(), "approve", "")
	equal(t, "the answer", s.rest(), "Paid")
	equal(t, "the last event", s.get("result", "statusUpdate", "status", "state"), rawjson.String("TASK_STATE_COMPLETED"))
}

func TestAnAsynchronousMessageIsNotDispatchedOnceItMayNotBe(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile   func(w *world, settings, task string)
		state, text string
	}{
		"cancelled":   {func(w *world, _, task string) { w.post("/a2a/researcher/tasks:cancel", `{"id":"`+task+`"}`).ok() }, "canceled", "cancelled"},
		"revoked key": {func(w *world, _, _ string) { w.cli("keys", "revoke", "old") }, "rejected", "revoked"},
		"new policy": {func(w *world, settings, _ string) {
			w.apply(settings + `policies: [{id: no, operation: "message/*", action: DENY}]`)
		}, "rejected", "A2A_POLICY_DENIED"},
	} {
		t.Run(name, func(t *testing.T) {
			const keys = "keys: [{id: old, agent: planner, sha256: $HASH_old}, {id: planner, agent: planner, sha256: $HASH_planner}]\n"
			w, ops := approvalWorld(t, "", keys)
			id := w.send(refundLater, w.as("old"), inSession("s")).ok().get("result", "id").Text()
			link := ops.link()
			c.meanwhile(w, approvalSettings(ops, "")+keys, id)
			w.decide(link, "approve", "")
			contains(t, "the task", w.awaitTask(id, c.state).body, c.text)
			w.peer.wantCalls(0)
		})
	}
}

func TestAKillOrACancelledRootEndsAWaitingApprovalAtTheNextLook(t *testing.T) {
	t.Parallel()
	const killed, cancelled = "A2A_SESSION_KILLED", "A2A_DELEGATION_CANCELLED"
	stops := map[string]func(*world){
		killed: func(w *world) {
			must(admin.KillSession.Call(w.Context(), w.admin(), admin.Named{Workspace: w.workspace, ID: "s"}))(w.T)
		},
		cancelled: func(w *world) { w.post("/ledger/roots/job/cancel", "").ok() },
	}
	looks := map[string]func(w *world, link, task string){
		"link": func(w *world, link, _ string) {
			contains(w, "the page", w.visit(http.MethodGet, link, nil).body, ">Stopped<", ">Never sent<")
		},
		"vote": func(w *world, link, _ string) { equal(w, "a vote", w.decide(link, "approve", "").status, 409) },
		"get": func(w *world, _, task string) {
			equal(w, "the state", w.post("/a2a/researcher/tasks:get", `{"id":"`+task+`"}`).get("result", "status", "state"),
				rawjson.String("rejected"))
		},
		"list": func(w *world, _, _ string) {
			equal(w, "those waiting", len(must(admin.ListApprovals.Call(w.Context(), w.admin(), admin.Paged{Workspace: w.workspace}))(w.T).Items), 0)
		},
	}
	for name, code := range map[string]string{"link": killed, "get": killed, "vote": cancelled, "list": cancelled} {
		t.Run(name, func(t *testing.T) {
			w, ops := approvalWorld(t, "", "")
			hook := newInbox(t)
			body := strings.Replace(refundLater, `"blocking"`, `"pushNotificationConfig":{"url":"`+hook.URL+`"},"blocking"`, 1)
			task := w.send(enveloped(body, `{"root_task_id":"job"}`), inSession("s")).ok().get("result", "id").Text()
			link := ops.link()
			stops[code](w)
			looks[name](w, link, task)
			contains(t, "the caller's notification", hook.next().body, "rejected", code)
			w.peer.wantCalls(0)
		})
	}
}

func TestAnAsynchronousApprovalTimesOutWithNothingRunning(t *testing.T) {
	w, _ := approvalWorld(t, "timeout-seconds: 2, default-action: allow", "")
	w.send(refundLater).ok()
	w.eventually("the default action dispatches it", func() bool { return w.messagesAtPeer() == 1 })
}

func TestADelegatedHopIsOnlyEverHeld(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 86400", `agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {mode: DELEGATED}}]`)
	held := w.hold(refundLater, header("X-Delegated-Authorization", "Bearer users-own-token"))
	w.decide(ops.link(), "approve", "")
	equal(t, "the state", (<-held).ok().get("result", "status", "state"), rawjson.String("completed"))
}

func TestIDsThatHoldPIIAreNotStoredInClear(t *testing.T) {
	t.Parallel()
	dir, ops, hook := t.TempDir(), newInbox(t), newInbox(t)
	w := worldOn(t, startProcess(t, dir)).apply(approvalSettings(ops, ""))
	const conversation, task = `"chat-jo.doe@example.com"`, "case-al.roe@example.com"
	w.peer.answers(strings.Replace(working, `"t"`, `"`+task+`"`, 1))
	first := withWebhook(strings.Replace(refundLater, `"role"`, `"contextId":`+conversation+`,"role"`, 1), "pushNotificationConfig", hook)
	waiting := w.send(first, header("Idempotency-Key", task)).ok()
	equal(t, "the task's context", waiting.get("result", "contextId"), rawjson.MustParse(conversation))
	w.decide(ops.link(), "approve", "")
	w.eventually("the peer has the message and its webhook", func() bool { return len(w.peer.calls()) == 2 })

	hook.gone.Store(true) // so that the notification is kept
	c := w.callback(w.peer.calls()[0])
	c.post(c.path, completedTask(task, "Paid"), header("Authorization", "Bearer "+c.token)).ok()
	for _, id := range []string{waiting.get("result", "id").Text(), task} {
		held := w.hold(withWebhook(strings.Replace(refund, `"role"`, `"taskId":"`+id+`","role"`, 1), "pushNotificationConfig", hook))
		w.decide(ops.link(), "approve", "")
		(<-held).ok()
		equal(t, "a continuation's task at the peer", w.peer.last().body.Get("params", "message", "taskId").Text(), task)
	}
	c = w.callback(w.peer.last())
	c.post(c.path, completedTask(task, "Paid twice"), header("Authorization", "Bearer "+c.token)).ok()
	wantNotOnDisk(t, dir, "jo.doe", "al.roe")
}

func TestAPendingApprovalSurvivesAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process).apply("approval: {required-agents: researcher, approvers: [{id: ops, email: ops@example.com}]}")
	id := w.send(strings.Replace(refundLater, "Refund", strings.Repeat("Refund ", 5000), 1)).ok().get("result", "id").Text()
	var mail []byte
	w.eventually("the mail is in the outbox", func() bool {
		if files, _ := filepath.Glob(filepath.Join(dir, "data", "outbox", "*.eml")); len(files) > 0 {
			mail, _ = os.ReadFile(files[0])
		}
		return bytes.Contains(mail, []byte("forward"))
	})
	process.Kill()
	wantNotOnDisk(t, dir, "Refund", "jo.doe")

	w.Deployment = startProcess(t, dir)
	contains(t, "the mail", string(mail), "To: ops@example.com")
	w.decide(regexp.MustCompile(`/approve/\S+`).FindString(string(mail)), "approve", "")
	w.awaitTask(id, "completed")
	equal(t, "the messages at the peer", w.messagesAtPeer(), 1)
}
