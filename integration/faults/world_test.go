package faults

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A deployment is the gateway under test. It asks [world.next] about each of its calls.
type deployment interface {
	// post returns as much of the response as left the gateway. The target is a path or a URL.
	post(ctx context.Context, target string, header http.Header, body string) response
	// apply is spared every fault if it is immune.
	apply(a admin.Application, immune bool) error
	// stop returns once nothing more can land, with what outlives every process.
	stop() (store.Store, keys.Signer)
}

type response struct {
	status int
	header http.Header
	body   string
}

// outside stands for the URL of the peers and webhooks, in settings and requests.
const outside = "$OUTSIDE"

// A world is one run of a scenario: a deployment, and all that talks to it.
type world struct {
	*testing.T
	deployment
	plan       plan
	outsideURL string
	patience   time.Duration // of a caller, with one try
	horizon    time.Duration // how long anyone goes on trying

	running    context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
	links      chan string // that the approver was sent

	mu      sync.Mutex
	calls   []call
	counts  map[string]int // of calls, by name
	failing int            // calls that an outage has yet to fail
	healed  bool
	record
}

func newWorld(t *testing.T, p plan) *world {
	w := &world{T: t, plan: p, links: make(chan string, 16), counts: map[string]int{}, record: newRecord()}
	w.running, w.cancel = context.WithCancel(t.Context())
	return w
}

// run plays a scenario and returns its calls. However that ends, it checks the chain.
func (w *world) run(s scenario) []call {
	defer func() {
		w.heal()
		w.cancel()
		w.checkChain(w.stop())
	}()
	w.configure(s.settings)
	s.play(w)
	calls := w.heal()
	w.checkTasks()
	if w.plan.call.nth > 0 && !slices.Contains(calls, w.plan.call) {
		w.Skip("this run did not make the call")
	}
	return calls
}

func secretOf(key string) string { return "the-secret-key-of-" + key }

// application gives the workspace its settings. Its agents live under the given path.
func (w *world) application(path, settings string, keys ...string) admin.Application {
	file := "workspaces:\n- id: acme\n  " + settings + "\n  keys:\n"
	for _, key := range append(keys, "planner", "researcher") {
		file += fmt.Sprintf("  - {id: %s, agent: %[1]s, sha256: %s}\n", key, registry.HashOf(secretOf(key)))
	}
	file += "  agents:\n"
	for _, agent := range []string{"researcher", "writer"} {
		file += fmt.Sprintf("  - {id: %s, endpoint: %q, protocol: '0.3', auth: {scheme: HTTP, credential-env: C}}\n", agent, outside+path)
	}
	file += fmt.Sprintf("  - {id: tools, endpoint: %q, protocol: mcp, pin-tools: true, auth: {scheme: HTTP, credential-env: C}}\n", outside+path)
	return admin.Application{File: strings.ReplaceAll(file, outside, w.outsideURL), Env: map[string]string{"C": "credential" + path}}
}

func (w *world) configure(settings string) {
	w.must(w.apply(w.application("/agent", settings), true))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// pause lets the clock run, and reports whether the world still does.
func (w *world) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-w.running.Done():
		return false
	}
}

// await looks often, for up to d, at something that takes no call to see.
func (w *world) await(d time.Duration, holds func() bool) {
	for end := time.Now().Add(d); !holds() && time.Now().Before(end); {
		w.pause(50 * time.Millisecond)
	}
}

// persist tries something, with backoff, until it is done or the horizon is reached.
func (w *world) persist(try func() (done bool)) bool {
	for began := time.Now(); !try(); {
		waited := time.Since(began)
		if waited >= w.horizon || !w.pause(min(max(waited, time.Second/2), w.horizon-waited)) {
			return false
		}
	}
	return true
}

// insist is persist for the scenario's own goroutine. What a dead process held
// can stay held for as long as the longest hop, so a run that cannot wait that
// long ends here, with only its invariants checked.
func (w *world) insist(try func() (done bool)) bool {
	done := w.persist(try)
	if !done && w.plan.strands() && w.horizon <= defaults.LongestHop {
		w.Skipf("still waiting after %v", w.horizon)
	}
	return done
}

// strands reports whether the fault can leave a claim that nobody releases.
func (f fault) strands() bool { return f.kills || f.fails > 1 || f.lands == late }
