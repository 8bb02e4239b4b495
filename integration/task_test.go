package integration

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestTaskCallsNeedTheScopeAndTheTask(t *testing.T) {
	w := newWorld(t, `
keys:
  - {id: planner, agent: planner, sha256: $HASH_planner, scopes: [a2a:send]}
  - {id: reader, agent: planner, sha256: $HASH_reader, scopes: [a2a:read]}
  - {id: other, sha256: $HASH_other}
pii: {action: REDACT}`)
	w.peer.answers(completedTask("t", "Ask jo.doe@example.com"))
	w.send(hello).ok()
	const params = `{"id":"t","historyLength":0}`
	for _, c := range []struct {
		op, allowed, denied string
		event               audit.Type
	}{{"get", "reader", "planner", audit.TaskGet}, {"cancel", "planner", "reader", audit.TaskCancel}} {
		path, body := "/a2a/researcher/tasks:"+c.op, rpc("tasks/"+c.op, params)
		before := len(w.peer.calls())
		w.post(path, body, w.as(c.denied)).refused(403, "A2A_SCOPE_DENIED")
		w.post(path, body, w.as("other")).refused(404, "A2A_TASK_NOT_FOUND", "-32001")
		w.peer.wantCalls(before)

		w.post(path, params, w.as(c.allowed)).ok() // the parameters can be sent bare
		r := w.post("/a2a/researcher", body, w.as(c.allowed)).ok()
		equal(t, "the peer's request", w.peer.last().body.String(), body)
		contains(t, "the reply", r.body, "Ask [EMAIL_ADDRESS]")
		event := w.trail().of(r)[c.event]
		equal(t, "the event", event.TaskID+" "+event.Skill, "t summarize")
	}
	w.resubscribe(w.as("other")).endsIn("A2A_TASK_NOT_FOUND")
	w.resubscribe().endsIn("A2A_SCOPE_DENIED")
}

func TestATaskIsJudgedByTheSkillThatBeganIt(t *testing.T) {
	w := newWorld(t, "default-policy: DENY\npolicies: [{id: only, skill: summarize, action: ALLOW}]")
	w.peer.answers(completedTask("t", "Done"))
	w.send(hello).ok()
	w.post("/a2a/researcher/tasks:get", `{"id":"t"}`).ok()
	w.peer.answers(`{"tasks":[` + completedTask("t", "Done") + `]}`)
	equal(t, "the listed tasks", w.post("/a2a/researcher/tasks:list", `{}`).ok().get("result", "totalSize"), rawjson.Int(1))

	w.apply("policies: [{id: no-more, skill: summarize, action: DENY}]")
	w.eventually("the new rule holds", func() bool { return w.post("/a2a/researcher/tasks:get", `{"id":"t"}`).code() == "A2A_POLICY_DENIED" })
	w.eventually("the list hides the task", func() bool {
		return w.post("/a2a/researcher/tasks:list", `{}`).get("result", "totalSize").String() == "0"
	})

	w.apply("default-policy: DENY")
	w.eventually("listing is denied", func() bool { return w.post("/a2a/researcher/tasks:list", `{}`).code() == "A2A_POLICY_DENIED" })
}

func TestAListHoldsOnlyTheCallersTasksInFullPages(t *testing.T) {
	w := newWorld(t, "")
	own := []string{"t3", "t4", "t5", "t19", "t31"}
	for _, id := range own {
		w.peer.answers(completedTask(id, "Done"))
		w.send(hello).ok()
	}
	w.peer.answers(completedTask("t7", "Done"))
	w.send(hello, w.as("other")).ok()
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) { // 40 tasks, 10 to a page
		from, _ := strconv.Atoi(call.body.Get("params", "pageToken").Text())
		var tasks []string
		for i := from; i < from+10; i++ {
			tasks = append(tasks, completedTask(fmt.Sprint("t", i), "Done"))
		}
		next := strconv.Itoa(from + 10)
		call.answer(rw, fmt.Sprintf(`{"tasks":[%s],"nextPageToken":%q,"totalSize":40}`, strings.Join(tasks, ","), strings.TrimPrefix(next, "40")))
	})

	var pages []string
	for token := ""; len(pages) < 5; {
		r := w.post("/a2a/researcher", rpc("ListTasks", fmt.Sprintf(`{"pageSize":2,"pageToken":%q}`, token))).ok()
		equal(t, "the total", r.get("result", "totalSize"), rawjson.Int(5))
		var ids []string
		for task := range r.get("result", "tasks").Elements() {
			ids = append(ids, task.Get("id").Text())
		}
		pages = append(pages, fmt.Sprint(ids))
		if token = r.get("result", "nextPageToken").Text(); token == "" {
			break
		}
	}
	equal(t, "the pages", fmt.Sprint(pages), "[[t3 t4] [t5 t19] [t31]]")
	w.post("/a2a/researcher/tasks:list", `{"pageSize":101}`).refused(400, "A2A_INVALID_PARAMS", "pageSize")
	w.post("/a2a/researcher/tasks:list", `{"pageToken":"10"}`).refused(400, "A2A_INVALID_PARAMS", "pageToken")
}
