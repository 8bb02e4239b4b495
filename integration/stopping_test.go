package integration

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func taskOfState(id rawjson.Value, state string) string {
	return fmt.Sprintf(`{"kind":"task","id":%s,"contextId":"c","status":{"state":%q}}`, id, state)
}

// resists plays agents whose tasks run on, and which answer a cancellation as given.
// Asked about a task, they say that it is in the given state.
func (p *peer) resists(cancel script, state string) {
	p.plays(func(rw http.ResponseWriter, call peerCall) {
		switch call.body.Get("method").Text() {
		case "tasks/cancel":
			cancel(rw, call)
		case "tasks/get":
			call.answer(rw, taskOfState(call.body.Get("params", "id"), state))
		default:
			call.answer(rw, taskOfState(rawjson.String(rand.Text()), "working"))
		}
	})
}

// cancelled returns the tasks that the peer has been asked to cancel, sorted.
func (p *peer) cancelled() (ids []string) {
	for _, call := range p.calls() {
		if call.body.Get("method").Text() == "tasks/cancel" {
			ids = append(ids, call.body.Get("params", "id").Text())
		}
	}
	slices.Sort(ids)
	return ids
}

func TestACancelledTreeSaysWhichTasksStillRun(t *testing.T) {
	w := newWorld(t, team)
	w.peer.resists(answersStatus(500), "working")
	first := w.send(enveloped(hello, `{"root_task_id":"job"}`)).taskID()
	second := w.onward()("writer", hello).taskID()
	v := w.signedIn(w.Token())
	v.submit(w.page("trees/cancel"), byID("job"))
	page := v.view(w.page("trees/show?id=job")).body
	contains(t, "the tree", page, "Stopping, 2 still open", first, second, "500", "Ask them again")
	equal(t, "it says that all is well", strings.Contains(page, "banner good") || strings.Contains(page, "The tree is cancelled"), false)
	contains(t, "the command's tree", w.cli("ledger", "tree", "job"), "Still open at", second)
	contains(t, "the list", v.view(w.page("trees?status=stopping")).body, ">job<")

	w.peer.resists(failsWith(-32002), "working")
	contains(t, "after a refusal to cancel", v.submit(w.page("trees/cancel"), byID("job")).body, "cannot be cancelled", "Ask them again")

	w.peer.resists(failsWith(-32002), "completed")
	page = v.submit(w.page("trees/cancel"), byID("job")).body
	contains(t, "once the tasks have ended", page, ">Cancelled<", "None of its tasks is still open")
	equal(t, "a retry is offered", strings.Contains(page, "Ask them again"), false)
}

func TestAnOperatorsKillAsksTheSessionsOpenTasksToStop(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	w.send(say("summarize", "Done at once"), inSession("s")).ok()
	w.peer.resists(answersStatus(500), "completed")
	ended := w.send(say("summarize", "Seen to end"), inSession("s")).taskID()
	w.post("/a2a/researcher/tasks:get", `{"id":"`+ended+`"}`).ok()
	w.send(hello, inSession("another")).ok()
	running := w.send(hello, inSession("s")).taskID()
	w.send(refundLater, inSession("s")).ok()
	link := ops.link()
	w.decide(link, "approve", "")
	w.awaitPage(link, ">Delivered<")
	w.peer.answers(taskOfState(rawjson.String("for jo.doe@example.com"), "input-required"))
	w.send(say("summarize", "Ask me"), inSession("s")).ok()
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) { call.emit(rw, working, finished) })
	w.streamAt("/a2a/researcher", strings.Replace(say("summarize", "Stream"), "message/send", "message/stream", 1), inSession("s")).rest()
	var open admin.SessionTasks
	w.eventually("three tasks are open", func() bool {
		open = must(admin.ListSessionTasks.Call(t.Context(), w.admin(), w.named("s")))(t)
		return len(open.Open) == 3
	})
	equal(t, "the list shows PII", strings.Contains(fmt.Sprint(open), "jo.doe"), false)
	_, err := w.tryCLI("sessions", "stop-tasks", "s", "-w", w.workspace)
	contains(t, "stopping a live session's tasks", err, "not killed")

	w.peer.resists(answersStatus(500), "working")
	contains(t, "the kill", w.cli("sessions", "kill", "s"), "is killed", "may still be running", running, "500")
	contains(t, "the tasks that were asked", fmt.Sprint(len(w.peer.cancelled()), w.peer.cancelled()), "3 [", running, "for jo.doe@example.com")
	v := w.signedIn(w.Token())
	contains(t, "the session's page", v.view(w.page("sessions/show?id=s")).body, "Still running", running, "500", "Ask them to stop")

	w.peer.worksOnEverything()
	page := v.submit(w.page("sessions/stop-tasks"), byID("s")).body
	equal(t, "tasks are still shown", strings.Contains(page, "Still running"), false)
	w.cli("sessions", "kill", "s")
	equal(t, "the cancellations in all", len(w.peer.cancelled()), 6)
	cancels := w.trail().ofType(audit.TaskCancel)
	equal(t, "their audit", fmt.Sprint(len(cancels), cancels[0].SessionID), "6s")
}

func TestAKillForgetsATaskThatHasEnded(t *testing.T) {
	w := newWorld(t, "")
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", newInbox(t)), inSession("s")).ok()
	c := w.callback(w.peer.last())
	c.post(c.path, completedTask("t", "Done"), header("Authorization", ""), header("X-A2A-Notification-Token", c.token)).ok()
	contains(t, "after a notification of the end", w.cli("sessions", "tasks", "s"), "no open task")

	for _, code := range []int{-32001, -32002} {
		session := fmt.Sprint("s", code)
		w.peer.resists(failsWith(code), "completed")
		w.send(hello, inSession(session)).ok()
		killed := must(admin.KillSession.Call(t.Context(), w.admin(), w.named(session)))(t)
		equal(t, "stopped and open", fmt.Sprint(killed.Stopped, len(killed.Open)), "1 0")
	}
}

// spends plays agents whose tasks run on, having cost the given dollars.
func (p *peer) spends(dollars string) {
	p.plays(func(rw http.ResponseWriter, call peerCall) {
		call.answer(rw, fmt.Sprintf(`{"kind":"task","id":%q,"contextId":"c","status":{"state":"working"},"metadata":{"delegation":{"usage":{"money_usd":%s}}}}`,
			rand.Text(), dollars))
	})
}

func TestTreesTellOfBudgetsOverspendsAndRefusals(t *testing.T) {
	w := newWorld(t, team)
	v := w.signedIn(w.Token())
	w.peer.spends("0.4")
	w.send(hello).ok()
	w.onward()("writer", hello).ok()
	contains(t, "the list after a chain with no envelope", v.view(w.page("trees")).body, "No delegation trees yet", "On its own it begins none")

	w.send(enveloped(hello, `{"root_task_id":"plain"}`)).ok()
	w.send(enveloped(hello, `{"root_task_id":"Q3-report","title":"The report","budget":{"money_usd":1}}`)).ok()
	onward := w.onward()
	contains(t, "too large a child", onward("writer", enveloped(hello, `{"budget":{"money_usd":1.5}}`)).code(), "A2A_")
	w.peer.spends("0.25")
	onward("writer", hello).ok()
	w.send(enveloped(hello, `{"root_task_id":"costly","budget":{"money_usd":5}}`)).ok()
	w.onward()("writer", enveloped(hello, `{"budget":{"money_usd":0.1}}`)).ok()

	contains(t, "the tree", wordsOf(v.view(w.page("trees/show?id=Q3-report")).body),
		"$0.65 of $1.00", "$0.40 by itself, $0.25 by its delegates", "asks for $1.5, and the parent has $0.6 left", "Refused: 1")
	contains(t, "the list", wordsOf(v.view(w.page("trees")).body),
		"The report Q3-report 2 running planner 2 1 at least $0.65 $1.00", "costly 2 running Overspent")
	contains(t, "a misspelt root", v.view(w.page("trees/show?id=Q3")).body, "There is no such root")
	for filter, want := range map[ledger.RootFilter]string{
		{}: "costly Q3-report plain", {Budgeted: true}: "costly Q3-report", {Overspent: true}: "costly", {Refused: true}: "Q3-report",
		{Root: "q3"}: "Q3-report", {Status: ledger.StageEnded}: "", {Overspent: true, Refused: true}: "",
	} {
		var roots []string
		for in := (admin.RootSearch{Paged: admin.Paged{Workspace: w.workspace, Limit: 1}, RootFilter: filter}); ; {
			page := must(admin.ListRoots.Call(t.Context(), w.admin(), in))(t)
			for _, s := range page.Items {
				roots = append(roots, s.Root)
			}
			if in.From = page.Next; in.From == "" {
				break
			}
		}
		equal(t, fmt.Sprintf("the roots for %+v", filter), strings.Join(roots, " "), want)
	}
	contains(t, "the command", w.cli("ledger", "list", "--overspent"), "costly", "running, overspent")
}

func TestAKillCancelsAToolsTaskToo(t *testing.T) {
	w := toolWorld(t, "")
	w.peer.answersBy(map[string]string{
		"tools/call":   `{"resultType":"task","taskId":"t","status":"working"}`,
		"tasks/cancel": `{}`, "tasks/get": `{"taskId":"t","status":"cancelled"}`,
	})
	w.mcp(stateless(lookUp, takesTasks), inSession("s")).done()
	killed := must(admin.KillSession.Call(t.Context(), w.admin(), w.named("s")))(t)
	equal(t, "stopped and open", fmt.Sprint(killed.Stopped, len(killed.Open)), "1 0")
	contains(t, "the cancellation", w.peer.calls()[1].body, "tasks/cancel", `"taskId":"t"`)
}
