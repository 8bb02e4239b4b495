package released

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
)

// outsideURL is where a fixture's agents and webhooks are, each under a path of its own.
const outsideURL = "http://outside.test"

// outside plays the agents and webhooks. An agent answers a message with a task
// that repeats its text, and whose ID is "task-" and the message's.
type outside struct {
	mu          sync.Mutex
	posts       map[string][]post // by path
	usage       map[string]string // of the tasks that are complete, by ID
	webhookDown bool
}

// A post is a request that reached an agent or a webhook.
type post struct {
	header http.Header
	document
}

func newOutside() *outside {
	return &outside{posts: map[string][]post{}, usage: map[string]string{}}
}

// connect serves one request in memory. A goroutine that waited on a socket would stop the fake clock.
func (o *outside) connect() net.Conn {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		if r, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
			w := httptest.NewRecorder()
			o.ServeHTTP(w, r)
			response := w.Result()
			defer response.Body.Close()
			_ = response.Write(far) // the gateway reports an answer that it did not get
		}
	}()
	return near
}

func (o *outside) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet { // for a card
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	call := document(body)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.posts[r.URL.Path] = append(o.posts[r.URL.Path], post{r.Header, call})
	switch {
	case call.get("method") != "":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.raw("id"), o.task(call.raw("params")))
	case r.URL.Path == "/webhook" && o.webhookDown:
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (o *outside) task(params document) string {
	id := cmp.Or(params.get("id"), params.get("message.taskId"), "task-"+params.get("message.messageId"))
	state, metadata := "working", "{}"
	if usage, complete := o.usage[id]; complete {
		state, metadata = "completed", `{"delegation":{"usage":`+usage+`}}`
	}
	return fmt.Sprintf(`{"kind":"task","id":%q,"contextId":%q,"status":{"state":%q},"metadata":%s,"artifacts":[{"artifactId":"a","parts":[{"kind":"text","text":%q}]}]}`,
		id, cmp.Or(params.get("message.contextId"), "context-of-"+id), state, metadata, params.get("message.parts.0.text"))
}

// complete has the agents report a task as complete, with the given usage.
func (o *outside) complete(task, usage string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.usage[task] = usage
}

func (o *outside) breakWebhook() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.webhookDown = true
}

func (o *outside) postsTo(name string) []post {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.posts["/"+name]
}
