package gateway_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// A cell is one kind of call, made by the planner under one control. The call
// carries all that its kind can, so that every control has something to judge.
type cell struct {
	*world
	control

	skill    string
	task     string // that the call is about, or that its message refers to
	context  string
	note     string // free text
	deadline time.Time
}

const (
	idempotencyKey = "order-7"
	fanOut         = 3
	pushConfig     = `{"url":"` + peerURL + `/hook"}`
)

// newCell has each key begin one task, in a session, a context and a root of its own.
func newCell(w *world, control control) *cell {
	c := &cell{world: w, control: control, skill: "work", note: "Hello", deadline: time.Now().Add(20 * time.Second)}
	for _, key := range []string{"other", "planner"} {
		first := c.request(key, "message/send", c.messageParams(key, key+"-task", ""))
		delete(first.header, "Idempotency-Key")
		w.want("the first task of "+key, first, "")
	}
	c.task, c.context = "planner-task", "planner-task-context"
	if c.prepare != nil {
		c.prepare(c)
	}
	return c
}

func (c *cell) request(key, method, params string) request {
	r := rpc(method, params)
	r.key, r.header = key, map[string]string{"X-Session-Id": key + "-session", "Idempotency-Key": idempotencyKey}
	return r
}

func (c *cell) envelope(key string) string {
	return fmt.Sprintf(`{"root_task_id":"%s-job","authority_scope":["read"],"deadline":%q,"budget":{"max_fanout":%d}}`,
		key, c.deadline.UTC().Format(time.RFC3339), fanOut)
}

// messageParams returns a message that begins the task with the given ID.
func (c *cell) messageParams(key, id, configuration string) string {
	names := ""
	if c.task != "" {
		names += fmt.Sprintf(`"referenceTaskIds":[%q],`, c.task)
	}
	if c.context != "" {
		names += fmt.Sprintf(`"contextId":%q,`, c.context)
	}
	return fmt.Sprintf(`{"metadata":{"skill":%q,"delegation":%s},"configuration":{%s},`+
		`"message":{%s"messageId":%q,"role":"user","parts":[{"kind":"text","text":%q}]}}`, c.skill, c.envelope(key), configuration, names, id, c.note)
}

func (c *cell) message(method, configuration string) request {
	return c.request("planner", method, c.messageParams("planner", "new-task", configuration))
}

// A result is what became of a call.
type result struct {
	reached  bool // it got to the peer or, for a kind that does not go there, it was served
	code     string
	filtered bool
	answer   answer
}

var kinds = map[string]func(*cell) result{
	"send":        func(c *cell) result { return c.afterTightening("message/send", c.message("message/send", "")) },
	"stream":      func(c *cell) result { return c.afterTightening("message/stream", c.message("message/stream", "")) },
	"admission":   (*cell).admission,
	"held":        (*cell).held,
	"deferred":    (*cell).deferred,
	"open":        (*cell).open,
	"get":         func(c *cell) result { return c.taskCall("tasks/get", `"id":"`+c.task+`",`) },
	"list":        (*cell).list,
	"cancel":      func(c *cell) result { return c.taskCall("tasks/cancel", `"id":"`+c.task+`",`) },
	"resubscribe": func(c *cell) result { return c.taskCall("tasks/resubscribe", `"id":"`+c.task+`",`) },
	"push": func(c *cell) result {
		return c.taskCall("tasks/pushNotificationConfig/set", `"taskId":"`+c.task+`","pushNotificationConfig":`+pushConfig+`,`)
	},
	"card":       (*cell).card,
	"own-cancel": (*cell).ownCancel,
	"hand-over":  (*cell).handOver,
}

func (c *cell) afterTightening(method string, r request) result {
	c.tighten()
	seen := c.watch(method)
	got := c.call(r)
	reached, _ := seen()
	return result{reached: reached, code: got.code(), answer: got}
}

func (c *cell) taskCall(method, members string) result {
	return c.afterTightening(method, c.request("planner", method, fmt.Sprintf(`{%s"metadata":{"note":%q}}`, members, c.note)))
}

func (c *cell) list() result {
	r := c.taskCall("tasks/list", "")
	r.filtered = r.reached && !strings.Contains(string(r.answer), `"`+c.task+`"`)
	return r
}

func (c *cell) card() result {
	r := c.taskCall("agent/getAuthenticatedExtendedCard", "")
	r.reached = r.code == "" || c.onReply // a card can come from the cache
	return r
}

func (c *cell) admission() result {
	call := c.request("planner", "", "")
	call.path = "/delegation/admit"
	call.body = fmt.Sprintf(`{"delegate":"a","skill":%q,"request_id":%q,"delegation":%s}`, c.skill, c.note, c.envelope("planner"))
	r := c.afterTightening("", call)
	r.reached = strings.Contains(string(r.answer), `"hop_id"`) && r.code == ""
	return r
}

// awaitingApproval makes a call that needs approval. Approve does nothing if
// the gateway has denied the call meanwhile.
func (c *cell) awaitingApproval(r request) (ended <-chan answer, approve func()) {
	c.Helper()
	c.change(settings{"approval": "{required-skills: [work]}"})
	ended = c.begin(r)
	if len(c.waiting()) != 1 {
		c.Fatalf("the call does not wait for approval: %.300s", <-ended)
	}
	return ended, func() {
		for _, id := range c.waiting() {
			operate(c.world, admin.Approve, admin.Ballot{Named: named(id)})
		}
	}
}

func (c *cell) held() result {
	ended, approve := c.awaitingApproval(c.message("message/send", ""))
	c.tighten()
	seen := c.watch("message/send")
	approve()
	got := <-ended
	reached, _ := seen()
	return result{reached: reached, code: got.code(), answer: got}
}

func (c *cell) deferred() (r result) {
	ended, approve := c.awaitingApproval(c.message("message/send", `"blocking":false`))
	task, _ := rawjson.Parse([]byte(<-ended))
	c.tighten()
	seen := c.watch("message/send")
	approve()
	c.runTimer()
	if r.reached, r.code = seen(); !r.reached && r.code == "" { // it was denied without a hop, and its task says why
		r.answer = c.call(rpc("tasks/get", fmt.Sprintf(`{"id":%s}`, cmp.Or(task.Get("result", "id"), task.Get("result", "taskId")))))
		r.code = r.answer.code()
	}
	return r
}

func (c *cell) open() result {
	ended, finish := c.openStream(c.message("message/stream", ""))
	c.tighten()
	ranOn := len(ended) == 0 || c.onReply
	got := finish()
	return result{reached: ranOn, code: got.code(), answer: got}
}

// ownCancel cancels a task whose ID is the note, since that is all the call holds.
func (c *cell) ownCancel() (r result) {
	c.want("the task to cancel", c.request("planner", "message/send", c.messageParams("planner", c.note, "")), "")
	c.want("leaving it the root's one open task", rpc("tasks/cancel", `{"id":"planner-task"}`), "")
	seen := c.watch("tasks/cancel")
	c.tighten()
	operate(c.world, admin.CancelRoot, named("planner-job"))
	if r.reached, r.code = seen(); r.reached && !c.onReply {
		r.code = "" // the reply repeats the ID
	}
	return r
}

// handOver has the peer fail the first try, so that the control can be made strict
// between the message and its webhook. The peer's task has the note for its ID,
// unless the cell is about another's task, into which the peer puts the message.
func (c *cell) handOver() (r result) {
	const set = "tasks/pushNotificationConfig/set"
	id := c.note
	if c.task == "other-task" {
		id = c.task
	}
	c.task = ""
	_, approve := c.awaitingApproval(c.request("planner", "message/send",
		c.messageParams("planner", id, `"blocking":false,"pushNotificationConfig":`+pushConfig)))
	c.plays(func(rw http.ResponseWriter, call peerCall) {
		if call.method == set {
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		c.work(rw, call)
	})
	first := c.watch(set)
	approve()
	c.runTimer()
	if reached, code := first(); !reached {
		c.Fatalf("the webhook was not handed over: %s", code)
	}
	c.plays(c.work)
	c.tighten()
	seen := c.watch(set)
	c.runTimer()
	r.reached, r.code = seen()
	return r
}
