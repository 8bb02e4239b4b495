package delegation_test

import (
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
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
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
	g.Guard = delegation.New(g.store, ring, g.signer, http.DefaultClient, func(_ context.Context, _, name string) (string, error) {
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

// call takes its target as "agent" or "agent:skill".
func (g *gateway) call(from, to string, header http.Header, request a2a.Request) delegation.Call {
	agent, skill, _ := strings.Cut(to, ":")
	now := time.Now()
	return delegation.Call{
		Hop: audit.NewID(now), Time: now, Settings: g.settings, Agent: agent, Skill: skill, Target: g.agents[agent],
		Caller: delegation.Caller{Workspace: "acme", Key: "key", Agent: from, KeySettings: g.keys[from]},
		Header: header, Request: request, Session: header.Get("X-Session-Id"),
	}
}

func (g *gateway) admit(call delegation.Call) *hop {
	h := &hop{g: g, header: http.Header{"X-Session-Id": {call.Session}}}
	if h.Step, h.err = g.Begin(g.t.Context(), call); h.err == nil {
		g.do(h.Read())
		h.err = h.Check(g.t.Context(), 0)
	}
	if h.err == nil {
		g.do(h.Ask())
		h.err = h.Verdict()
	}
	if h.err == nil {
		h.request, h.err = h.Forward(g.t.Context(), call.Request, h.header)
	}
	if h.err != nil {
		h.end("", false, refusal.From(h.err))
	}
	return h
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
	r.Observe(a2a.NewResult(rawjson.Int(1), rawjson.MustParse(result)))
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
	return h.g.settle(must(h.Close(h.g.t.Context(), r, reached, refused)))
}

func (h *hop) answer(result string) delegation.Settlement { return h.end(result, true, nil) }

func (g *gateway) settle(s delegation.Settlement) delegation.Settlement {
	g.do(s.Ops)
	g.do(s.Tidy())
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
	return must(g.Ledger.View(g.t.Context(), root(id), ledger.Operator))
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
