package gateway_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A world is a gateway and its one agent, a, on a fake clock and with no socket.
// Its timers run only when the test says so.
type world struct {
	*testing.T
	store    store.Store
	keys     keys.Keys
	gateway  *gateway.Gateway // takes the calls
	settings settings
	tools    bool          // a is a tool server, and calls are put in its words
	text     string        // in all that the peer says
	judging  time.Duration // that the guardrail takes
	conns    chan net.Conn // to the peer
	calling  sync.WaitGroup

	mu       sync.Mutex
	script   func(http.ResponseWriter, peerCall) // what the peer does
	methods  []string                            // of the calls that the peer has had
	outcomes []audit.Event
	timers   map[string]timers.Kind // by ID
}

// settings are a workspace's, each as YAML.
type settings map[string]string

// peerURL is never dialled, since the world's dialer connects in memory.
const peerURL = "http://127.0.0.1:1"

func agentA(more string) string {
	return `[{id: a, endpoint: "` + peerURL + `", protocol: "0.3", skills: [work, chore, refund], ` + more + `}]`
}

func secretOf(key string) string { return "the-secret-of-the-key-" + key }

// inWorld runs a test in a new world, whose keys are planner and other.
func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			T: t, store: porttest.Store(t), keys: porttest.Keys(t), conns: make(chan net.Conn), text: "Done", timers: map[string]timers.Kind{},
		}
		w.script, w.gateway = w.work, w.instance()
		server := &http.Server{Handler: http.HandlerFunc(w.servePeer), ReadHeaderTimeout: time.Minute}
		server.SetKeepAlivesEnabled(false) // so that no connection outlives the test
		w.calling.Go(func() { _ = server.Serve(pipeListener{w.conns, t.Context()}) })
		t.Cleanup(func() {
			server.Close()
			w.calling.Wait()
		})
		w.settings = settings{
			"agents": agentA(""),
			"keys": fmt.Sprintf("[{id: planner, sha256: %s}, {id: other, sha256: %s}]",
				registry.HashOf(secretOf("planner")), registry.HashOf(secretOf("other"))),
		}
		w.change(nil)
		test(w)
	})
}

// instance starts another process on the same store.
func (w *world) instance() *gateway.Gateway {
	return gateway.New(gateway.Options{
		Store: w.store, Wrapper: w.keys, Timers: manualTimers{w}, PublicURL: "https://gateway.test",
		Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}, Dial: w.dial},
		Observe: func(_ context.Context, outcome *audit.Event, _ error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.outcomes = append(w.outcomes, *outcome)
		},
	})
}

// operate runs an operation as the root operator, on an instance of its own.
func operate[In, Out any](w *world, op admin.Operation[In, Out], in In) Out {
	w.Helper()
	out, err := op.Run(w.Context(), admin.New(w.instance().Pipeline, nil), admin.Root, in)
	if err != nil {
		w.Fatal(err)
	}
	return out
}

func named(id string) admin.Named { return admin.Named{Workspace: "acme", ID: id} }

// change replaces some of the settings, and returns when they must hold everywhere.
func (w *world) change(changes settings) {
	w.Helper()
	maps.Copy(w.settings, changes)
	file := "workspaces:\n  - id: acme\n"
	for name, value := range w.settings {
		file += "    " + name + ": " + value + "\n"
	}
	if w.tools {
		file = strings.Replace(file, `protocol: "0.3", skills: [work, chore, refund]`, "protocol: mcp", 1)
	}
	operate(w, admin.Apply, admin.Application{File: file})
	pass(time.Second)
}

// pass moves the fake clock on, and returns when nothing more can happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// waiting returns the IDs of the approvals that wait for a decision.
func (w *world) waiting() (ids []string) {
	w.Helper()
	for _, approval := range operate(w, admin.ListApprovals, admin.Paged{Workspace: "acme"}).Items {
		ids = append(ids, approval.ID)
	}
	return ids
}

type manualTimers struct{ *world }

func (m manualTimers) Start(_ context.Context, kind timers.Kind, id string, _ time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timers[id] = kind
	return nil
}

// runTimer runs the step of the timer whose ID sorts last, which for an approval
// is the one that acts on its decision. It can be run again, as after a crash.
func (w *world) runTimer() {
	w.mu.Lock()
	id := slices.Max(slices.Collect(maps.Keys(w.timers)))
	step := w.gateway.Steps()[w.timers[id]]
	w.mu.Unlock()
	_, _ = step(w.Context(), id) // an error only asks for another run
}

// A request is a call to the gateway.
type request struct {
	path, body string
	key        string // the planner's if empty
	header     map[string]string
}

// rpc returns a call to the standard endpoint.
func rpc(method, params string) request {
	return request{path: "/a2a/a", body: fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)}
}

// message returns a call that begins the task with the given ID, in a session if one is named.
func message(method, task, skill, session string) request {
	r := rpc(method, fmt.Sprintf(`{"metadata":{"skill":%q},"message":{"messageId":%q,"role":"user","parts":[{"kind":"text","text":"Hello"}]}}`,
		skill, task))
	r.header = map[string]string{"X-Session-Id": session}
	return r
}

// An answer is the gateway's whole response.
type answer string

var refusalCode = regexp.MustCompile(`\bA2A_[A-Z_]+`)

// code returns the code of the refusal in the answer, or "".
func (a answer) code() string { return refusalCode.FindString(string(a)) }

// begin makes a call, and returns when it has ended or can only wait.
func (w *world) begin(r request) <-chan answer {
	if w.tools {
		r = inMCP(r)
	}
	call := httptest.NewRequestWithContext(w.Context(), http.MethodPost, r.path, strings.NewReader(r.body))
	call.Header.Set("Authorization", "Bearer "+secretOf(cmp.Or(r.key, "planner")))
	for name, value := range r.header {
		call.Header.Set(name, value)
	}
	ended, handler := make(chan answer, 1), w.gateway.Handler()
	w.calling.Go(func() {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, call)
		ended <- answer(response.Body.String())
	})
	synctest.Wait()
	return ended
}

func (w *world) call(r request) answer { return <-w.begin(r) }

// want makes a call that must end in the code, or in no refusal for "".
func (w *world) want(what string, r request, code string) {
	w.Helper()
	if got := w.call(r); got.code() != code {
		w.Errorf("%s: got %.300s; want %s", what, got, cmp.Or(code, "success"))
	}
}

// A peerCall is a JSON-RPC call as the peer has it.
type peerCall struct {
	*http.Request
	method     string
	id, params rawjson.Value
	isTool     bool
}

func (w *world) servePeer(rw http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body, _ := rawjson.Parse(data)
	if r.URL.Path == guardPath {
		w.serveGuardrail(rw, body.Get("text").Text())
		return
	}
	call := peerCall{r, body.Get("method").Text(), body.Get("id"), body.Get("params"), false}
	if w.tools {
		call = inA2A(call)
	}
	w.mu.Lock()
	script := w.script
	w.methods = append(w.methods, call.method)
	w.mu.Unlock()
	if r.Method != http.MethodGet {
		script(rw, call)
		return
	}
	fmt.Fprintf(rw, `{"name":"A","description":%q,"protocolVersion":"0.3.0","url":%q,"supportsAuthenticatedExtendedCard":true}`, w.text, peerURL)
}

const guardPath = "/guard"

func (w *world) serveGuardrail(rw http.ResponseWriter, text string) {
	time.Sleep(w.judging) // on the fake clock
	action := "allow"
	if strings.Contains(text, address) {
		action = "block"
	}
	fmt.Fprintf(rw, `{"action":%q}`, action)
}

func (w *world) plays(script func(http.ResponseWriter, peerCall)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.script = script
}

// work is what the peer does unless it is told otherwise. A message begins a
// task that has the message's ID, and runs until it is cancelled.
func (w *world) work(rw http.ResponseWriter, call peerCall) {
	id, state := cmp.Or(call.params.Get("message", "messageId").Text(), call.params.Get("id").Text()), "working"
	if call.method == "tasks/cancel" {
		state = "canceled"
	}
	result := w.task(id, call.params.Get("message", "contextId").Text(), state)
	switch call.method {
	case "tasks/list":
		result = `{"tasks":[` + w.task("planner-task", "", state) + "," + w.task("other-task", "", state) + `]}`
	case "tasks/pushNotificationConfig/set":
		result = fmt.Sprintf(`{"taskId":%s,"pushNotificationConfig":{"id":%q,"url":%s}}`,
			call.params.Get("taskId"), w.text, call.params.Get("pushNotificationConfig", "url"))
	}
	call.reply(rw, result)
}

func (w *world) task(id, contextID, state string) string {
	return fmt.Sprintf(`{"kind":"task","id":%q,"contextId":%q,"status":{"state":%q},"artifacts":[{"artifactId":"a","parts":[{"kind":"text","text":%q}]}]}`,
		id, cmp.Or(contextID, id+"-context"), state, w.text)
}

// reply writes a result, as an event if the call is for a stream.
func (c peerCall) reply(rw http.ResponseWriter, result string) {
	form := `{"jsonrpc":"2.0","id":%s,"result":%s}`
	if c.isTool {
		result = toolResult(c.method, result)
	}
	if c.Header.Get("Accept") == "text/event-stream" {
		rw.Header().Set("Content-Type", "text/event-stream")
		form = "data: " + form + "\n\n"
	}
	fmt.Fprintf(rw, form, c.id, result)
	_ = http.NewResponseController(rw).Flush() // the gateway may have hung up
}

// openStream begins a stream that the peer keeps open after its first event.
// Finish has the peer complete the task, and returns the whole answer.
func (w *world) openStream(r request) (ended <-chan answer, finish func() answer) {
	w.Helper()
	resume := make(chan struct{})
	w.plays(func(rw http.ResponseWriter, call peerCall) {
		id := cmp.Or(call.params.Get("message", "messageId").Text(), call.params.Get("id").Text())
		about := fmt.Sprintf(`"taskId":%q,"contextId":%q`, id, cmp.Or(call.params.Get("message", "contextId").Text(), id+"-context"))
		call.reply(rw, `{"kind":"status-update",`+about+`,"status":{"state":"working"},"final":false}`)
		select {
		case <-resume:
			call.reply(rw, fmt.Sprintf(`{"kind":"artifact-update",%s,"artifact":{"artifactId":"a","parts":[{"kind":"text","text":%q}]}}`,
				about, w.text))
			call.reply(rw, `{"kind":"status-update",`+about+`,"status":{"state":"completed"},"final":true}`)
		case <-call.Context().Done():
		}
	})
	ended = w.begin(r)
	w.plays(w.work)
	if len(ended) > 0 {
		w.Fatalf("the stream did not stay open: %s", <-ended)
	}
	return ended, func() answer {
		close(resume)
		return <-ended
	}
}

// watch returns a function that tells of the calls with a method from now on:
// whether the peer has had one, and the code that the last of their hops ended in.
func (w *world) watch(method string) func() (reached bool, code string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	methods, outcomes := len(w.methods), len(w.outcomes)
	return func() (reached bool, code string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, outcome := range w.outcomes[outcomes:] {
			if strings.Replace(outcome.Operation, "tools/call", "message/send", 1) == method {
				code = outcome.ErrorCode
			}
		}
		return slices.Contains(w.methods[methods:], method), code
	}
}

func (w *world) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case w.conns <- far:
		return near, nil
	case <-w.Context().Done():
		return nil, net.ErrClosed
	}
}

type pipeListener struct {
	conns chan net.Conn
	open  context.Context
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (pipeListener) Close() error   { return nil }
func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
