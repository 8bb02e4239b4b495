package push_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/webhook"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

const (
	hookURL  = "http://127.0.0.1/hook-of-caller"
	config03 = `{"id":"c1","url":"` + hookURL + `","token":"caller-token","authentication":{"schemes":["Bearer"],"credentials":"caller-credentials"}}`
)

var errFault = errors.New("injected fault")

// A rig is a service, with a webhook in memory and timers run by hand.
type rig struct {
	*push.Service
	t     testing.TB
	spy   *porttest.Spy
	scope push.Scope

	mu       sync.Mutex
	standing push.Standing
	refused  error
	answer   func(w http.ResponseWriter) // nil for 200
	tries    []try
	started  map[string]bool
	pending  map[string]time.Time
	noTimers bool
}

type try struct {
	path   string
	header http.Header
	body   rawjson.Value
	at     time.Time
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, spy: &porttest.Spy{Store: porttest.Store(t)}, started: map[string]bool{}, pending: map[string]time.Time{}}
	r.scope = push.Scope{Workspace: "acme", Agent: "billing", Caller: "agent:shop", Hop: audit.Hop{HopID: "H", Source: "shop", Target: "billing"}}
	r.screenWith(screen.Log)

	pipes := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &httptest.Server{Listener: pipes, Config: &http.Server{Handler: http.HandlerFunc(r.hook), ReadHeaderTimeout: time.Minute}}
	server.Start()
	guard := &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}, Dial: pipes.dial}
	depot := porttest.Depot(t, r.spy)
	r.Service = &push.Service{
		Store: r.spy, Depot: depot, Timers: r, Screen: screen.New(r.spy, depot.Keyring), Webhooks: webhook.New(guard),
		Egress: guard.Rules, PublicURL: "https://gateway.example",
		Directory: r,
	}
	t.Cleanup(func() { r.Webhooks.Close(); server.Close() })
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}
func (p *pipes) Close() error   { p.once.Do(func() { close(p.closed) }); return nil }
func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p *pipes) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	ours, theirs := net.Pipe()
	p.conns <- theirs
	return ours, nil
}

func (r *rig) screenWith(action screen.Action) {
	r.standing.Screen = must(screen.Compile(screen.Settings{Action: action}))
}

func (r *rig) hook(w http.ResponseWriter, request *http.Request) {
	body := must(io.ReadAll(request.Body))
	r.mu.Lock()
	r.tries = append(r.tries, try{request.URL.Path, request.Header, rawjson.MustParse(string(body)), time.Now()})
	answer := r.answer
	r.mu.Unlock()
	if answer != nil {
		answer(w)
	}
}

func failing(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) }

func (r *rig) Start(_ context.Context, _ timers.Kind, id string, at time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.noTimers {
		return errFault
	}
	if !r.started[id] {
		r.started[id], r.pending[id] = true, at
	}
	return timers.CheckID(id)
}

// step runs the next timer once, on the fake clock, and reports whether there was one.
func (r *rig) step() bool {
	if len(r.pending) == 0 {
		return false
	}
	id := slices.MinFunc(slices.Collect(maps.Keys(r.pending)), func(a, b string) int { return r.pending[a].Compare(r.pending[b]) })
	time.Sleep(time.Until(r.pending[id]))
	if again, err := r.Step(r.t.Context(), id); err == nil && again.IsZero() {
		delete(r.pending, id)
	} else if err == nil {
		r.pending[id] = again
	}
	return true
}

func (r *rig) drain() {
	for runs := 0; r.step(); runs++ {
		if runs > 1000 {
			r.t.Fatal("the timers do not end")
		}
	}
}

func (r *rig) do(ops []store.Op) {
	r.t.Helper()
	if err := r.Store.Do(r.t.Context(), ops...); err != nil {
		r.t.Fatal(err)
	}
}

func request(op a2a.Operation, v a2a.Version, params string) a2a.Request {
	return a2a.NewRequest(op, v, rawjson.Int(1), must(rawjson.Parse([]byte(params))))
}

func message(v a2a.Version, configuration string) a2a.Request {
	return request(a2a.Send, v, `{"message":{"parts":[]},"configuration":`+configuration+`}`)
}

func set03(config string) a2a.Request {
	return request(a2a.SetPush, a2a.V03, `{"taskId":"t1","pushNotificationConfig":`+config+`}`)
}

// begin takes a call as far as the peer.
func (r *rig) begin(call a2a.Request) *push.Exchange {
	x := must(r.Begin(r.t.Context(), r.scope, call))
	r.do(x.Ops)
	return &x
}

func (r *rig) finish(x *push.Exchange, reply jsonrpc.Reply) jsonrpc.Reply {
	r.t.Helper()
	reply, ops, err := x.Reply(r.t.Context(), reply)
	if err != nil {
		r.t.Fatal(err)
	}
	r.do(ops)
	return reply
}

func result(v rawjson.Value) jsonrpc.Reply { return jsonrpc.NewResult(rawjson.Int(1), v) }

// set makes a set call that the peer accepts, and returns what the peer holds.
func (r *rig) set(config string) rawjson.Value {
	x := r.begin(set03(config))
	r.finish(x, result(x.Request.Params))
	return x.Request.Params.Get("pushNotificationConfig")
}

func (r *rig) remove(id string) {
	r.finish(r.begin(request(a2a.DeletePush, a2a.V03, `{"id":"t1","pushNotificationConfigId":"`+id+`"}`)), result(rawjson.Null))
}

func (r *rig) Standing(context.Context, string, string) (push.Standing, error) {
	return r.standing, r.refused
}

func (r *rig) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /push/{token}", func(w http.ResponseWriter, posted *http.Request) {
		ctx := context.WithoutCancel(posted.Context())
		n, err := r.Receive(ctx, posted, posted.PathValue("token"))
		if err == nil {
			err = n.Accept(ctx)
		}
		_, refused := n.Finish(ctx, err)
		push.Respond(w, refused)
	})
	return mux
}

func (r *rig) postWith(url, body string, header ...string) int {
	call, w := httptest.NewRequestWithContext(r.t.Context(), http.MethodPost, url, strings.NewReader(body)), httptest.NewRecorder()
	for pair := range slices.Chunk(header, 2) {
		call.Header.Set(pair[0], pair[1])
	}
	r.handler().ServeHTTP(w, call)
	if strings.Contains(w.Body.String(), "hgpush_") {
		r.t.Errorf("the answer quotes a secret: %s", w.Body)
	}
	return w.Code
}

// post notifies as a peer that holds the configuration would.
func (r *rig) post(held rawjson.Value, body string) int {
	return r.postWith(held.Get("url").Text(), body, "X-A2A-Notification-Token", held.Get("token").Text())
}

func update(task string, text any) string {
	return fmt.Sprintf(`{"kind":"task","id":%q,"contextId":"x","status":{"state":"working","timestamp":"2030-01-01T00:00:00Z",`+
		`"message":{"kind":"message","messageId":"m","role":"agent","taskId":%[1]q,"parts":[{"kind":"text","text":"%v"}]}}}`, task, text)
}

// texts returns the text of each try, in order.
func (r *rig) texts() (texts []string) {
	for _, try := range r.tries {
		for part := range a2a.EventOf(try.body).Body.Get("status", "message", "parts").Elements() {
			texts = append(texts, part.Get("text").Text())
		}
	}
	return texts
}

func (r *rig) events(kind audit.Type) (events []audit.Event) {
	for _, partition := range audit.InboxPartitions() {
		for item, err := range r.Store.Query(r.t.Context(), store.Range{Partition: partition}) {
			var event audit.Event
			if err := errors.Join(err, json.Unmarshal(item.Value, &event)); err != nil || bytes.Contains(item.Value, []byte("hgpush_")) {
				r.t.Fatalf("%s: %v", item.Value, err)
			}
			if event.Type == kind {
				events = append(events, event)
			}
		}
	}
	return events
}

func (r *rig) dead() []push.DeadLetter {
	page, _, err := r.DeadLetters(r.t.Context(), "acme", push.Filter{}, "")
	return must(page, err)
}

func (r *rig) backlogs() []push.Backlog {
	page, _, err := r.Backlogs(r.t.Context(), "acme", push.Filter{}, "")
	return must(page, err)
}

// replay returns a dead letter's state and problem after a replay, or the refusal's code.
func (r *rig) replay(workspace, id string) string {
	fate, err := r.Replay(r.t.Context(), workspace, id, "ops")
	if err != nil {
		return refusal.From(err).Code
	}
	return strings.TrimSpace(string(fate.State) + " " + fate.Problem)
}
