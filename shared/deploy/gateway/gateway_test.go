package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// These cases need to see or break the store, which the black-box suite cannot.

const (
	secret = "the-planners-secret-key"
	hello  = `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"metadata":{"skill":"chat"},"message":{"parts":[{"kind":"text","text":"Hello"}]}}}`
)

type fixture struct {
	*testing.T
	store     *porttest.Spy
	keys      keys.Keys
	peer      *httptest.Server
	peerCalls atomic.Int64
	event     string // what the peer streams, if it is asked to
}

func start(t *testing.T) *fixture {
	f := &fixture{T: t, store: &porttest.Spy{Store: porttest.Store(t)}, keys: porttest.Keys(t)}
	f.peer = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet { // for its card
			http.NotFound(w, r)
			return
		}
		if r.Header.Get("Accept") == "text/event-stream" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"id\":1,\"result\":%s}\n\n", f.event)
			return
		}
		fmt.Fprintf(w, `{"id":1,"result":{"kind":"task","id":"task-%d"}}`, f.peerCalls.Add(1))
	}))
	t.Cleanup(f.peer.Close)
	f.apply("")
	return f
}

// instance starts another process on the same store.
func (f *fixture) instance() *gateway.Gateway {
	return gateway.New(gateway.Options{
		Store: f.store, Wrapper: f.keys, Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}},
		Observe: func(context.Context, *audit.Event, error) {},
	})
}

func (f *fixture) apply(settings string) {
	file := fmt.Sprintf(`workspaces: [{id: acme, keys: [{id: planner, sha256: %s}], %s
  agents: [{id: a, endpoint: %q, protocol: "0.3", auth: {scheme: HTTP, credential-env: C}}]}]`, registry.HashOf(secret), settings, f.peer.URL)
	if _, err := admin.New(f.instance().Pipeline, nil).Apply(f.Context(), admin.Root,
		admin.Application{File: file, Env: map[string]string{"C": "c"}}); err != nil {
		f.Fatal(err)
	}
}

// failAt breaks the nth round trip from now, and every one after it.
func (f *fixture) failAt(n int) {
	f.store.Watch(func(trip int) error {
		if trip >= n {
			return errors.New("the store is down")
		}
		return nil
	})
}

func (f *fixture) post(g *gateway.Gateway, operation, body, session string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodPost, "/a2a/a/"+operation, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+secret)
	request.Header.Set("X-Session-Id", session)
	g.Handler().ServeHTTP(response, request)
	return response
}

func (f *fixture) want(g *gateway.Gateway, session string, status int, text string) {
	f.Helper()
	if response := f.post(g, "message:send", hello, session); response.Code != status || !strings.Contains(response.Body.String(), text) {
		f.Errorf("got %d %s; want %d %s", response.Code, response.Body, status, text)
	}
}

// outliveCache waits out the time for which a process trusts its configuration.
func outliveCache() { <-time.After(defaults.ConfigFreshness) }

func TestAWarmHopMakesTwoRoundTripsAndAnIdleOneThree(t *testing.T) {
	inWorld(t, func(w *world) {
		w.change(settings{"caps": "{daily: 100, monthly: 100}", "pii": "{action: REDACT}"})
		spy := &porttest.Spy{Store: w.store}
		w.store = spy
		w.gateway = w.instance()
		w.want("a cold hop", message("message/send", "cold", "work", ""), "")
		trips := func(name, session string) int {
			spy.Watch(nil)
			w.want(name, message("message/send", name, name, session), "")
			return spy.Trips()
		}
		for i, session := range slices.Repeat([]string{"", "s"}, 3) {
			if pass(defaults.ConfigFreshness * 3 / 5); trips(fmt.Sprint("warm-", i), session) != 2 {
				w.Errorf("hop %d made %d round trips; want 2", i, spy.Trips())
			}
		}
		if pass(defaults.ConfigFreshness); trips("idle", "s") != 3 {
			w.Errorf("an idle instance's hop made %d round trips; want 3", spy.Trips())
		}
	})
}

func TestARepeatedTokenMakesTheRoundTripsThatASecretDoes(t *testing.T) {
	provider := oidctest.Start(t)
	provider.Close() // its keys are pinned, since the fake clock allows no socket
	tripsWith := func(subjects map[string]string) (trips []int) {
		inWorld(t, func(w *world) {
			w.change(settings{
				"issuers": fmt.Sprintf("[{id: corp, url: %q, audience: hopgate, jwks: %q, users: true}]", provider.URL, provider.JWKS()),
				"keys": fmt.Sprintf("[{id: planner, sha256: %s}, {id: services, issuer: corp, subject: 'svc-*'}]",
					registry.HashOf(secretOf("planner"))),
				"limits": "{max-plain-calls: 10}", // under a larger limit, chance decides which hop tidies the leases
			})
			spy, header := &porttest.Spy{Store: w.store}, map[string]string{}
			w.store = spy
			w.gateway = w.instance()
			for name, subject := range subjects {
				header[name] = "Bearer " + provider.Token(oidctest.Claims{"aud": "hopgate", "sub": subject})
			}
			const apart = defaults.ConfigFreshness * 3 / 5
			for i := range int(defaults.TokenCache/apart) + 2 { // until the signatures have been checked again
				hop := message("message/send", fmt.Sprint("hop-", i), "work", "")
				hop.header = header
				spy.Watch(nil)
				w.want("a hop", hop, "")
				trips = append(trips, spy.Trips())
				pass(apart)
			}
		})
		return trips[1:] // the first hop is cold
	}
	secret, token := tripsWith(nil), tripsWith(map[string]string{"Authorization": "svc-planner", "X-Hopgate-User": "ana"})
	if !slices.Equal(token, secret) {
		t.Errorf("hops with tokens made the round trips %v, and those with a secret %v", token, secret)
	}
}

func TestAStoreFailureFailsClosed(t *testing.T) {
	f := start(t)
	g := f.instance()
	f.want(g, "", 200, "task-1")
	f.failAt(1)
	if f.want(g, "", 503, "A2A_STORE_UNAVAILABLE"); f.peerCalls.Load() != 1 {
		t.Error("the peer was called without a durable intent")
	}
	f.failAt(2)
	f.want(g, "", 503, "A2A_OUTCOME_NOT_RECORDED")
	f.failAt(1)
	f.want(f.instance(), "", 503, "A2A_STORE_UNAVAILABLE")
}

// A doubter applies the next round trip and then reports that it failed.
type doubter struct {
	store.Store
	doubt atomic.Bool
}

func (d *doubter) Do(ctx context.Context, ops ...store.Op) error {
	if err := d.Store.Do(ctx, ops...); err != nil || !d.doubt.Swap(false) {
		return err
	}
	return errors.New("the answer was lost")
}

func TestRetryingWhileTheStoreFailsIsNoLoop(t *testing.T) {
	f := start(t)
	unsure := &doubter{Store: f.store.Store}
	f.store.Store = unsure
	g := f.instance()
	f.want(g, "", 200, "task")
	for range 2 * defaults.LoopRepetitions {
		unsure.doubt.Store(true)
		f.want(g, "s", 503, "A2A_STORE_UNAVAILABLE")
	}
	for range defaults.LoopRepetitions - 1 {
		f.want(g, "s", 200, "task")
	}
	f.want(g, "s", 409, "A2A_LOOP_DETECTED")
}

func TestADataKeyThatCannotBeLoadedIsTheStoresFault(t *testing.T) {
	f := start(t)
	for trip := 1; f.peerCalls.Load() == 0; trip++ {
		f.failAt(trip)
		if got := f.post(f.instance(), "message:send", hello, ""); got.Code != http.StatusServiceUnavailable {
			t.Errorf("when a cold hop's trip %d fails: %d %s", trip, got.Code, got.Body)
		}
	}
}

func TestAStreamsWholeAnswerWaitsForItsOutcome(t *testing.T) {
	for answer, outcomeTrip := range map[string]int{
		`{"kind":"message","messageId":"m","parts":[{"kind":"text","text":"Done"}]}`: 2,
		`{"kind":"task","id":"Done","status":{"state":"completed"}}`:                 3, // after its owner
	} {
		f := start(t)
		g := f.instance()
		f.want(g, "", 200, "task-1")
		f.event = answer
		f.failAt(outcomeTrip)
		got := f.post(g, "message:stream", strings.Replace(hello, "/send", "/stream", 1), "").Body.String()
		if strings.Contains(got, "Done") || !strings.Contains(got, "A2A_OUTCOME_NOT_RECORDED") {
			t.Errorf("with no outcome recorded, the caller got %s", got)
		}
	}
}

func TestAnotherInstancesChangeHoldsOnceTheCacheIsStale(t *testing.T) {
	t.Parallel()
	f := start(t)
	const limits = "caps: {daily: 3}, sessions: {repetitions: 4},"
	f.apply(limits + "default-policy: DENY,")
	g := f.instance()
	f.want(g, "s", 403, "A2A_POLICY_DENIED")

	// Each of these hops runs its controls twice, and must be counted once.
	for i := range 3 {
		f.apply(limits + fmt.Sprintf("limits: {max-message-length: %d},", 10+i))
		outliveCache()
		f.want(g, "s", 200, "task")
	}
	f.apply(limits + "default-policy: DENY,")
	outliveCache()
	f.want(g, "", 403, "A2A_POLICY_DENIED")
}

func TestALoopIsRefusedAtTheSameHopOverManyInstances(t *testing.T) {
	f := start(t)
	for range 4 {
		f.want(f.instance(), "s", 200, "task")
	}
	f.want(f.instance(), "s", 409, "A2A_LOOP_DETECTED")
	f.want(f.instance(), "s", 403, "A2A_SESSION_KILLED")
}
