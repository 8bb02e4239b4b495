package integration

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// An inbox is a webhook: an approver's, or a caller's for push notifications.
type inbox struct {
	*httptest.Server
	t        testing.TB
	posts    chan post
	failures atomic.Int64 // how many posts to refuse first
	gone     atomic.Bool  // answer 410
}

type post struct {
	header http.Header
	body   rawjson.Value
	raw    []byte
}

// newInbox listens at a random path, since calls meant for whatever had its port
// before can still arrive.
func newInbox(t testing.TB) *inbox {
	in, path := &inbox{t: t, posts: make(chan post, 100)}, "/"+rand.Text()
	in.Server = newServer(t, http.StripPrefix(path, in))
	in.URL += path
	return in
}

func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if in.gone.Load() {
		w.WriteHeader(http.StatusGone)
		return
	}
	if in.failures.Add(-1) >= 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	parsed, _ := rawjson.AdoptOwn(body) // absent unless it is JSON
	in.posts <- post{r.Header, parsed, body}
}

func (in *inbox) next() post {
	in.t.Helper()
	select {
	case p := <-in.posts:
		return p
	case <-time.After(2 * time.Minute):
		in.t.Fatal("the webhook heard nothing")
		return post{}
	}
}

func (in *inbox) link() string {
	in.t.Helper()
	return in.next().body.Get("url").Text()
}

// approvalWorld needs approval of refunds, from the approver ops.
func approvalWorld(t *testing.T, more, settings string) (*world, *inbox) {
	ops := newInbox(t)
	return newWorld(t, approvalSettings(ops, more)+settings), ops
}

func approvalSettings(ops *inbox, more string) string {
	return `approval: {required-skills: "refund_*", approvers: [{id: ops, webhook: "` + ops.URL + `"}], ` + more + "}\n"
}

var (
	refund      = say("refund_order", "Refund jo.doe@example.com <script>alert(1)</script>")
	refundLater = strings.Replace(refund, `"metadata"`, `"configuration":{"blocking":false},"metadata"`, 1)
)

// hold sends a call in the background.
func (w *world) hold(body string, options ...option) <-chan *response {
	answer := make(chan *response, 1)
	go func() { answer <- w.send(body, options...) }()
	return answer
}

// visit requests a link as a browser would, with no key.
func (w *world) visit(method, link string, form url.Values) *response {
	w.Helper()
	_, token, _ := strings.Cut(link, "/approve/")
	return w.do(method, "/approve/"+token, form.Encode(), header("Authorization", ""), header("Content-Type", "application/x-www-form-urlencoded"))
}

func (w *world) decide(link, decision, reason string) *response {
	w.Helper()
	return w.visit(http.MethodPost, link, url.Values{"decision": {decision}, "reason": {reason}})
}

// awaitTask gets a task until it is in the given state.
func (w *world) awaitTask(id, state string) (r *response) {
	w.Helper()
	w.eventually("the task is "+state, func() bool {
		r = w.post("/a2a/researcher/tasks:get", `{"id":"`+id+`"}`)
		return r.get("result", "status", "state").Text() == state
	})
	return r
}

// messagesAtPeer counts the calls that handed the peer work.
func (w *world) messagesAtPeer() (n int) {
	for _, call := range w.peer.calls() {
		if call.body.Get("params", "message").IsSet() {
			n++
		}
	}
	return n
}
