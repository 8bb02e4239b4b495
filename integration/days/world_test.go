package days

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/timers/storetimers"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const (
	publicURL = "https://gateway.test"
	outside   = "http://127.0.0.1:1" // never dialled, since a world connects in memory
	secret    = "the-planners-secret"
)

// A world is a gateway and all that it calls: an agent at /agent, and webhooks at other paths.
type world struct {
	*testing.T
	handler http.Handler
	admin   *admin.Service

	agentDown, webhookDown atomic.Bool // it answers 503

	mu    sync.Mutex
	posts []post
}

type post struct {
	path string
	at   time.Time
	id   string // its webhook-id
	body rawjson.Value
}

// inWorld runs a test in a workspace with the given settings.
func inWorld(t *testing.T, settings string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w, store := &world{T: t}, porttest.Store(t)
		timers := storetimers.New(store)
		g := gateway.New(gateway.Options{
			Store: store, Wrapper: porttest.Keys(t), Timers: timers, PublicURL: publicURL,
			Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}, Dial: w.dial},
		})
		w.handler, w.admin = g.Handler(), admin.New(g.Pipeline, nil)
		var running sync.WaitGroup
		running.Go(func() { _ = timers.Run(t.Context(), g.Steps()) }) // it ends with the test
		t.Cleanup(running.Wait)
		operate(w, admin.Apply, admin.Application{File: fmt.Sprintf(
			`workspaces: [{id: acme, keys: [{id: planner, sha256: %s}], agents: [{id: payments, endpoint: "%s/agent", protocol: "0.3"}], %s}]`,
			registry.HashOf(secret), outside, settings)})
		test(w)
	})
}

func operate[In, Out any](w *world, op admin.Operation[In, Out], in In) Out {
	w.Helper()
	out, err := op.Run(w.Context(), w.admin, admin.Root, in)
	if err != nil {
		w.Fatal(err)
	}
	return out
}

// pass moves the clock on, and returns when nothing more can happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// dial serves one request in memory. A goroutine that waited on a socket would stop the clock.
func (w *world) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	near, far := net.Pipe()
	context.AfterFunc(w.Context(), func() { near.Close() })
	go func() {
		defer far.Close()
		if r, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
			recorder := httptest.NewRecorder()
			recorder.Header().Set("Connection", "close")
			w.serve(recorder, r)
			response := recorder.Result()
			defer response.Body.Close()
			_ = response.Write(far) // the gateway reports an answer that it did not get
		}
	}()
	return near, nil
}

func (w *world) serve(rw http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body, _ := rawjson.Parse(data)
	w.mu.Lock()
	w.posts = append(w.posts, post{r.URL.Path, time.Now(), r.Header.Get("Webhook-Id"), body})
	w.mu.Unlock()
	switch {
	case r.Method == http.MethodGet: // for a card
		http.NotFound(rw, r)
	case r.URL.Path == "/agent" && w.agentDown.Load(), r.URL.Path == "/webhook" && w.webhookDown.Load():
		rw.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/agent":
		fmt.Fprintf(rw, `{"jsonrpc":"2.0","id":%s,"result":{"kind":"task","id":"t","contextId":"c","status":{"state":"working"}}}`, body.Get("id"))
	}
}

func (w *world) postsTo(path string) []post {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.posts), func(p post) bool { return p.path != path })
}

// do makes a request of the gateway, and returns the answer's status and body.
func (w *world) do(ctx context.Context, method, address, body, header, value string) string {
	request, response := httptest.NewRequestWithContext(ctx, method, address, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set(header, value)
	w.handler.ServeHTTP(response, request)
	return fmt.Sprint(response.Code, " ", response.Body)
}

// send sends the agent a message with the given configuration.
func (w *world) send(ctx context.Context, configuration string) string {
	return w.do(ctx, http.MethodPost, "/a2a/payments/message:send",
		`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"configuration":`+configuration+
			`,"message":{"messageId":"m","role":"user","parts":[{"kind":"text","text":"Refund order 7"}]}}}`, "Authorization", "Bearer "+secret)
}

func (w *world) contains(what string, got any, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if text := fmt.Sprint(got); !strings.Contains(text, want) {
			_, shown, _ := strings.Cut(text, "</style>")
			w.Errorf("%s = %.1500s; want it to contain %q", what, cmp.Or(shown, text), want)
		}
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if got != want {
		w.Errorf("%s = %v; want %v", what, got, want)
	}
}
