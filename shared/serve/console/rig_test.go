package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/console"
)

const token = "the-root-operators-token"

// A rig is a console behind HTTPS and a stage, with the root operator signed in.
type rig struct {
	testing.TB
	store   store.Store
	sealer  *signedlog.Sealer
	handler http.Handler
	cookie  *http.Cookie
}

func newRig(t testing.TB, agents int) *rig {
	s, keys := porttest.Store(t), porttest.Keys(t)
	r := &rig{TB: t, store: s, sealer: signedlog.NewSealer(s, keys, search.NewIndexer(s), signedlog.Hooks{})}
	g := gateway.New(gateway.Options{Store: s, Wrapper: keys, Egress: new(egress.Guard), PublicURL: "https://gateway.example/prod"})
	service := admin.New(g.Pipeline, func(context.Context) (string, error) { return token, nil })

	var file strings.Builder
	file.WriteString("workspaces:\n- id: acme\n  policies: [{id: no-deletes, skill: 'delete_*', action: DENY}]\n  agents:\n")
	for i := range agents {
		fmt.Fprintf(&file, "  - {id: agent-%d, endpoint: 'https://agent.example/'}\n", i)
	}
	_, err := service.Apply(t.Context(), admin.Root, admin.Application{File: file.String()})
	r.ok(err)
	r.ok(r.sealer.Init(t.Context()))
	r.handler, err = console.New(service)
	r.ok(err)
	r.signIn()
	r.ok(r.sealer.Sweep(t.Context()))
	return r
}

func (r *rig) signIn() {
	var err error
	r.cookie, err = http.ParseSetCookie(r.post("/sign-in", url.Values{"token": {token}}).Header().Get("Set-Cookie"))
	r.ok(err)
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) request(method, path string, form url.Values) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(r.Context(), method, "/console"+path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if r.cookie != nil {
		request.AddCookie(r.cookie)
	}
	answer := httptest.NewRecorder()
	r.handler.ServeHTTP(answer, request)
	return answer
}

func (r *rig) get(path string) *httptest.ResponseRecorder {
	return r.request(http.MethodGet, path, nil)
}

func (r *rig) post(path string, form url.Values) *httptest.ResponseRecorder {
	return r.request(http.MethodPost, path, form)
}

// fill seals hops from the last 50 minutes. One in 50 is denied, and one in 500 is in the session "long".
func (r *rig) fill(hops int) (oldest audit.Hop) {
	start := time.Now().Add(-50 * time.Minute)
	var batch []store.Item
	for n := range hops {
		at := start.Add(time.Duration(n) * 50 * time.Minute / time.Duration(hops))
		intent := audit.Event{Type: audit.HopIntent, Time: at, Workspace: "acme", Hop: audit.Hop{
			HopID: audit.NewID(at), TraceID: fmt.Sprintf("%032x", n+1), SessionID: fmt.Sprint("case-", n), KeyID: "planner",
			Source: "planner", Target: fmt.Sprint("agent-", n%20), Skill: "refund", Operation: "message/send", Protocol: "0.3",
		}}
		if n%500 == 0 {
			intent.SessionID = "long"
		}
		result := intent
		result.Type, result.Outcome = audit.HopResult, audit.Outcome{Status: 200, LatencyMillis: float64(1 + n%997), PolicyDecision: "ALLOW"}
		if n%50 == 2 {
			result.Type, result.ErrorCode = audit.HopDenied, "A2A_POLICY_DENIED"
		}
		for _, event := range []audit.Event{intent, result} {
			put := audit.Record(event)
			batch = append(batch, store.Item{Key: put.Key, Value: put.Value})
		}
		if n == 0 {
			oldest = intent.Hop
		}
		if n%500 == 499 || n == hops-1 {
			r.ok(r.sealer.Seal(r.Context(), batch))
			batch = nil
		}
	}
	return oldest
}
