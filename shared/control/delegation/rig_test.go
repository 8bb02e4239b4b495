package delegation_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A gateway drives a guard as the pipeline does, on a store and keys of its own.
type gateway struct {
	*delegation.Guard
	t        testing.TB
	store    *porttest.Spy
	signer   *signing.Signer
	settings delegation.Settings
	agents   map[string]delegation.AgentSettings
	keys     map[string]delegation.KeySettings
	repeat   bool // every append lands twice
}

func newGateway(t testing.TB, organisation string) *gateway {
	t.Helper()
	s := porttest.Store(t)
	ring := porttest.Depot(t, s).Keyring
	g := &gateway{
		t: t, store: &porttest.Spy{Store: s}, signer: signing.New(ring), settings: delegation.Settings{Organisation: organisation},
		agents: map[string]delegation.AgentSettings{}, keys: map[string]delegation.KeySettings{},
	}
	g.Guard = delegation.New(g.store, ring, g.signer, &jwks.Cache{Client: http.DefaultClient, Store: g.store},
		func(_ context.Context, _, name string) (string, error) {
			if strings.Contains(name, "078-05-1120") {
				return "pii:hashed", nil
			}
			return name, nil
		})
	return g
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (g *gateway) do(ops []store.Op) {
	for _, op := range ops {
		if _, ok := op.(*store.Append); ok && g.repeat {
			must(0, g.store.Do(g.t.Context(), op))
		}
	}
	if len(ops) > 0 {
		must(0, g.store.Do(g.t.Context(), ops...))
	}
}

// A hop is a call, and what its peer was sent.
type hop struct {
	*delegation.Step
	g       *gateway
	err     error
	header  http.Header
	request a2a.Request
}

func message(envelope string) a2a.Request {
	params := rawjson.MustParse(`{"message":{"role":"user","parts":[{"kind":"text","text":"`+strings.Repeat("word ", 200)+`"}]}}`).
		With(rawjson.MustParse(envelope), "metadata", "delegation")
	return a2a.NewRequest(a2a.Send, a2a.V03, rawjson.String("request-1"), params)
}

// A sending is a message, and the longest that it may be held.
type sending struct {
	delegation.Call
	request a2a.Request
	hold    time.Duration
}

// call takes its target as "agent" or "agent:skill".
func (g *gateway) call(from, to string, header http.Header, request a2a.Request) sending {
	agent, skill, _ := strings.Cut(to, ":")
	now := time.Now()
	return sending{request: request, Call: delegation.Call{Settings: g.settings, Key: g.keys[from], Agent: g.agents[agent], Facts: &call.Facts{
		ID: audit.NewID(now), Time: now, Protocol: string(request.Version), RequestID: request.ID, Header: header, Content: request,
		Caller: call.Caller{Workspace: "acme", Key: "key", Agent: from}, Target: agent, Skill: call.Skill{Name: call.Name{Recorded: skill}},
	}}}
}

func (g *gateway) begin(c sending) (*delegation.Step, error) {
	var err error
	if c.Carried, err = g.Open(context.Background(), delegation.NewCaller(c.Caller, c.Key), c.Header, c.Time); err != nil {
		return nil, err
	}
	step, err := g.Locate(context.Background(), c.Call)
	if c.Session.Recorded = cmp.Or(step.Session(), c.Header.Get("X-Session-Id")); err != nil {
		return step, err
	}
	return step, step.Enter(context.Background(), c.request.Envelope(), c.hold)
}

func (g *gateway) admit(c sending) *hop {
	h := &hop{g: g, header: http.Header{}}
	if h.Step, h.err = g.begin(c); h.err == nil {
		g.do(h.Read())
		h.err = h.Check(g.t.Context(), 0)
	}
	if h.err == nil {
		g.do(h.Ops())
		h.err = h.Verdict(g.t.Context(), g.store)
	}
	if h.err == nil {
		h.forward(c.request)
	}
	if h.err != nil {
		h.end("", false, refusal.From(h.err))
	}
	return h
}

func (h *hop) forward(request a2a.Request) {
	var terms delegation.Terms
	terms, h.err = h.Terms(h.g.t.Context())
	h.request = terms.Attach(request, h.header)
}

func (g *gateway) start(from, to, envelope string) *hop {
	return g.admit(g.call(from, to, nil, message(envelope)))
}

// then is a call by the hop's peer, which passes on what it was sent.
func (h *hop) then(to, envelope string) *hop {
	return h.g.admit(h.g.call(h.Agent, to, h.header, message(envelope)))
}

func report(result string) *delegation.Report {
	var r delegation.Report
	r.Observe(a2a.NewsOf(rawjson.MustParse(result)))
	return &r
}

func task(id, state, usage string) string {
	return fmt.Sprintf(`{"kind":"task","id":%q,"status":{"state":%q},"metadata":{"delegation":{"usage":{%s}}}}`, id, state, usage)
}

func (h *hop) end(result string, reached bool, refused *refusal.Error) delegation.Settlement {
	r := new(delegation.Report)
	if result != "" {
		r = report(result)
	}
	o := call.Outcome{Time: time.Now(), Refusal: refused}
	if reached {
		o.Delivery = call.Delivered
	}
	return h.g.settle(must(h.Close(h.g.t.Context(), r, o)))
}

func (h *hop) answer(result string) delegation.Settlement { return h.end(result, true, nil) }

func (g *gateway) settle(s delegation.Settlement) delegation.Settlement {
	g.do(s.Ops)
	must(s.Finish(g.t.Context()))
	return s
}

func (h *hop) is(want *refusal.Kind) *hop {
	h.g.t.Helper()
	if want == nil && h.err != nil || want != nil && !errors.Is(h.err, want) {
		h.g.t.Fatalf("got %v, want %v", h.err, want)
	}
	return h
}

func (h *hop) ok() *hop {
	h.g.t.Helper()
	return h.is(nil)
}

func (h *hop) sent(path ...string) rawjson.Value {
	return h.request.Params.Get("metadata", "delegation").Get(path...)
}

func root(id string) ledger.Root { return ledger.Root{Workspace: "acme", ID: id} }

func (g *gateway) view(id string) *ledger.View {
	return must(g.Ledger.View(g.t.Context(), root(id), ledger.Operator, ""))
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func refused(t testing.TB, err error, want *refusal.Kind) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}
