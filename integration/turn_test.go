package integration

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A turn is a message that states only what is set, as a stock client's does.
type turn struct {
	skill, task, context string
	envelope             string // JSON
	deferred             bool   // it asks not to wait, in 0.3's words
}

// params returns the turn's parameters, under a new messageId.
func (m turn) params(d dialect) string {
	message := fmt.Sprintf(`"messageId":"m%s","role":%q,"parts":[%s]`, strings.ToLower(rand.Text()), d.pick("user", "ROLE_USER"), d.text("Go on"))
	if m.task != "" {
		message += fmt.Sprintf(`,"taskId":%q`, m.task)
	}
	if m.context != "" {
		message += fmt.Sprintf(`,"contextId":%q`, m.context)
	}
	var metadata []string
	if m.skill != "" {
		metadata = append(metadata, fmt.Sprintf(`"skill":%q`, m.skill))
	}
	if m.envelope != "" {
		metadata = append(metadata, `"delegation":`+m.envelope)
	}
	params := `"message":{` + message + `}`
	if metadata != nil {
		params += `,"metadata":{` + strings.Join(metadata, ",") + `}`
	}
	if m.deferred {
		params += `,"configuration":{"blocking":false}`
	}
	return "{" + params + "}"
}

// body returns the turn as a 0.3 message/send.
func (m turn) body() string { return rpc("message/send", m.params("0.3")) }

// A wording is one of the ways in which a caller can send the same message.
type wording struct {
	name, path string
	method     string // empty over REST
	dialect    dialect
	respell    []string // pairs of a key and what is sent in its place
}

var (
	rpcStream  = wording{"a 1.0 stream", "", "SendStreamingMessage", "1.0", nil}
	restStream = wording{"a REST stream", "/rest/message:stream", "", "1.0", nil}
)

var wordings = []wording{
	{"0.3", "/message:send", "message/send", "0.3", nil},
	{"a 0.3 stream", "/message:stream", "message/stream", "0.3", nil},
	{"1.0", "", "SendMessage", "1.0", nil},
	rpcStream,
	{"REST", "/rest/message:send", "", "1.0", nil},
	restStream,
	{"snake_case keys", "", "SendMessage", "1.0", []string{`"taskId"`, `"task_id"`, `"contextId"`, `"context_id"`}},
	{"upper-case keys", "", "message/send", "0.3", []string{
		`"taskId"`, `"TASKID"`, `"contextId"`, `"CONTEXTID"`, `"metadata"`, `"METADATA"`, `"skill"`, `"SKILL"`, `"delegation"`, `"DELEGATION"`,
	}},
}

// sendIn sends the researcher a turn. The body of a stream's response is its last event.
func (w *world) sendIn(way wording, m turn, options ...option) *response {
	w.Helper()
	body := strings.NewReplacer(way.respell...).Replace(m.params(way.dialect))
	if way.method != "" {
		body = rpc(way.method, body)
	}
	r := w.post("/a2a/researcher"+way.path, body, options...)
	for line := range strings.Lines(r.body) {
		if event, ok := strings.CutPrefix(line, "data: "); ok {
			r.body = event
		}
	}
	return r
}

// gets checks the refusal's code whatever the binding's status. The code "" asks for success.
func (r *response) gets(what, code string) *response {
	r.t.Helper()
	if r.code() != code || code == "" && (r.status != http.StatusOK || r.get("error").IsSet()) {
		r.t.Errorf("%s: got %d %.300s; want %s", what, r.status, strings.TrimSpace(r.body), cmp.Or(code, "success"))
	}
	return r
}

// taskID returns the task that a successful 0.3 answer is about.
func (r *response) taskID() string {
	r.t.Helper()
	id := r.ok().get("result", "id").Text()
	if id == "" {
		r.t.Fatalf("there is no task in %.300s", r.body)
	}
	return id
}

// asksForInput plays a peer whose tasks always want another turn. It keeps the
// task and the context that a call names, and chooses those that it leaves out.
func (p *peer) asksForInput() {
	var calls atomic.Int64
	p.plays(func(w http.ResponseWriter, call peerCall) {
		n, params, state := calls.Add(1), call.body.Get("params"), "input-required"
		if call.body.Get("method").Text() == "tasks/cancel" {
			state = "canceled"
		}
		call.answer(w, fmt.Sprintf(`{"kind":"task","id":%q,"contextId":%q,"status":{"state":%q}}`,
			cmp.Or(params.Get("message", "taskId").Text(), params.Get("id").Text(), fmt.Sprint("task-", n)),
			cmp.Or(params.Get("message", "contextId").Text(), fmt.Sprint("context-", n)), state))
	})
}

// conversationWorld is newWorld with a peer that asks for input.
func conversationWorld(t *testing.T, settings string) *world {
	w := newWorld(t, settings)
	w.peer.asksForInput()
	return w
}

// noLoops lets a test send one message many times in a session.
const noLoops = "sessions: {repetitions: 0, cycle-repetitions: 0}\n"

// reconfigure applies the settings, and returns once they hold on every instance.
// A call can only show that one instance has them, so it waits out the second
// that the manual allows.
func (w *world) reconfigure(settings string) {
	w.Helper()
	w.apply(settings)
	<-time.After(time.Second)
}

// asking makes a call that must be held, and returns once the approver has its
// link. The function that it returns decides, and gives the call's answer.
func (w *world) asking(ops *inbox, what string, call func() *response) (decide func(decision string) *response) {
	w.Helper()
	answer := make(chan *response, 1)
	var calling sync.WaitGroup
	calling.Go(func() { answer <- call() })
	w.Cleanup(calling.Wait)
	select {
	case notice := <-ops.posts:
		return func(decision string) *response {
			w.Helper()
			equal(w, "the vote's status", w.decide(notice.body.Get("url").Text(), decision, "").status, http.StatusOK)
			return <-answer
		}
	case r := <-answer:
		w.Fatalf("%s: nobody was asked, and it got %d %.300s", what, r.status, r.body)
	case <-time.After(2 * time.Minute):
		w.Fatalf("%s: nobody was asked, and it got no answer", what)
	}
	return nil
}
