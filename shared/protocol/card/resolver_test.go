package card_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

func TestACardIsFoundWhereverAgentsPutIt(t *testing.T) {
	for _, c := range []struct{ endpoint, cardURL, path string }{
		{"/a2a", origin + "/agents/test_v1.json?tenant=1", "/agents/test_v1.json?tenant=1"},
		{"/v3/serve/7", "", "/v3/serve/7" + wellKnown},
		{"/v3/serve/7/?code=1", "", "/v3/serve/7/.well-known/agent.json"},
		{"/a2a", "", wellKnown},
		{"", "", "/.well-known/agent.json"},
	} {
		r := newRig(t)
		r.agent.Endpoint, r.agent.CardURL = origin+c.endpoint, c.cardURL
		r.answer(wellKnown, http.StatusMethodNotAllowed, "")
		r.answer("/a2a"+wellKnown, http.StatusOK, "<html>")
		r.answer("/a2a/.well-known/agent.json", http.StatusFound, "")
		r.answer(c.path, http.StatusOK, "\ufeff"+card10.String())
		if found, err := r.Public(t.Context(), r.agent, false); err != nil || found.Name != "Tock" {
			t.Errorf("%v: %v after %v", c, err, r.seen())
		}
	}
}

func TestAMissingOrBadCardIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[rawjson.Value]string{
		{}: "no card", rawjson.EmptyObject: "no name", rawjson.MustParse(`{"name":7}`): "wrong type",
		rawjson.MustParse(`{"name":"a","Name":"b"}`):                          "two spellings",
		card10.With(rawjson.String(strings.Repeat("x", 2000)), "description"): "larger than",
	} {
		r := newRig(t)
		r.agent.MaxBytes = 1000
		if !text.IsZero() {
			r.publish(text)
		}
		if _, err := r.Public(t.Context(), r.agent, false); refusal.From(err).Kind != refusal.CardUnavailable ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%.30s: %v; want %q", text, err, cause)
		}
	}
}

func TestTheCacheExpiresRefreshesAndFallsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		expect := func(when string, refresh bool, requests int, stale bool) {
			t.Helper()
			if facts := r.discover(t, card.Options{Refresh: refresh}).Facts; len(r.seen()) != requests || facts.CardStale != stale {
				t.Fatalf("%s: %d requests, %+v", when, len(r.seen()), facts)
			}
		}
		r.publish(card10)
		expect("at first", false, 1, false)
		time.Sleep(defaults.CardCache - time.Second)
		expect("while cached", false, 1, false)
		expect("when forced", true, 2, false)
		time.Sleep(defaults.CardCache)
		r.answer("/a2a/tock"+wellKnown, http.StatusServiceUnavailable, "")
		expect("when the agent is down", false, 3, true)
		expect("just after", false, 3, true)
		time.Sleep(defaults.CardRetry)
		r.publish(card10)
		expect("when it is back", false, 4, false)
		r.agent.Workspace = "other"
		expect("in another workspace", false, 5, false)
	})
}

func TestCallersShareOneFetchThatOutlivesTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		release := make(chan struct{})
		r.handle("/a2a/tock"+wellKnown, func(w http.ResponseWriter, _ *http.Request) {
			<-release
			reply(w, http.StatusOK, card10.String())
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := r.Public(ctx, r.agent, false); !errors.Is(err, refusal.CallerGone) {
			t.Errorf("the first caller: %v", err)
		}
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { r.discover(t, card.Options{}) })
		}
		synctest.Wait()
		close(release)
		if callers.Wait(); len(r.seen()) != 1 {
			t.Errorf("requests: %v", r.seen())
		}
	})
}

func TestTheCacheForgetsTheOldestWhenFull(t *testing.T) {
	r := newRig(t)
	r.publishText(card10.String() + strings.Repeat(" ", defaults.CachedCardBytes/3))
	for _, id := range []string{"a", "b", "c", "c", "b", "a"} {
		r.agent.Agent = id
		r.discover(t, card.Options{})
	}
	if len(r.seen()) != 4 {
		t.Errorf("%d requests; want 4", len(r.seen()))
	}
}

func TestAGuardedCardGetsTheCredentialOnlyOnTheEndpointsOrigin(t *testing.T) {
	r := newRig(t)
	r.agent.Auth.Scheme, r.agent.Credential = peer.HTTP, "secret"
	r.handle("/card", func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		reply(w, http.StatusOK, card10.String())
	})
	for cardURL, ok := range map[string]bool{origin + "/card": true, "http://other.internal/card": false} {
		r.agent.CardURL = cardURL
		if _, err := r.Public(t.Context(), r.agent, false); (err == nil) != ok {
			t.Errorf("%s: %v", cardURL, err)
		}
	}
}

func TestTheInterfaceComesFromTheCardAndStaysOnTheOrigin(t *testing.T) {
	const endpoint = origin + "/a2a/tock"
	offer := func(interfaces ...string) rawjson.Value {
		var list []rawjson.Value
		for _, i := range interfaces {
			f := strings.Fields(i)
			list = append(list,
				rawjson.MustParse(`{"url":`+rawjson.String(f[0]).String()+`,"protocol_binding":`+
					rawjson.String(f[1]).String()+`,"protocolVersion":`+rawjson.String(f[2]).String()+`}`))
		}
		return card10.With(rawjson.Array(list...), "supportedInterfaces")
	}
	both := offer(origin+"/rest HTTP+JSON 1.0", endpoint+" JSONRPC 1.0", endpoint+" JSONRPC 0.3")
	for name, c := range map[string]struct {
		card             rawjson.Value
		caller, protocol a2a.Version
		binding          a2a.Binding
		want             string
	}{
		"no card":          {want: endpoint + " 0.3 JSONRPC"},
		"no card, but set": {binding: a2a.REST, want: endpoint + " 1.0 HTTP+JSON"},
		"0.3":              {card: card03, want: endpoint + " 0.3 JSONRPC"},
		"0.2":              {card: card03.With(rawjson.String("0.2.5"), "protocolVersion"), want: endpoint + " 0.3 JSONRPC"},
		"1.0":              {card: card10.With(rawjson.MustParse(`"`+endpoint+`"`), "url"), caller: a2a.V03, want: endpoint + " 1.0 JSONRPC"},
		"a tenant": {
			card: rawjson.MustParse(`{"supportedInterfaces":[{"url":"` + endpoint + `","protocolBinding":"HTTP+JSON","tenant":"t"}]}`),
			want: endpoint + " 1.0 HTTP+JSON t",
		},
		"both, for 0.3":      {card: both, caller: a2a.V03, want: endpoint + " 0.3 JSONRPC"},
		"both, for 1.0":      {card: both, caller: a2a.V10, want: endpoint + " 1.0 JSONRPC"},
		"both, protocol set": {card: both, caller: a2a.V03, protocol: a2a.V10, want: endpoint + " 1.0 JSONRPC"},
		"both, binding set":  {card: both, binding: a2a.REST, want: origin + "/rest 1.0 HTTP+JSON"},
		"below the endpoint": {card: offer(endpoint + "/rpc JSONRPC 1.0"), want: endpoint + "/rpc 1.0 JSONRPC"},
		"another origin": {
			card: offer("http://other.internal/a2a/tock/x HTTP+JSON 1.0", origin+":81/a2a/tock/x JSONRPC 1.0"), want: endpoint + " 1.0 JSONRPC",
		},
		"another agent's path": {card: offer(endpoint + "/../payments JSONRPC 1.0"), want: endpoint + " 1.0 JSONRPC"},
		"an unknown binding":   {card: offer(endpoint + " AMQP 1.0"), want: refusal.Unsupported.Code},
		"only gRPC":            {card: offer("other.internal:50051 GRPC 1.0"), want: endpoint + " 1.0 GRPC"},
		"gRPC at the origin":   {card: offer(origin + " GRPC 0.3"), want: origin + " 0.3 GRPC"},
		"gRPC comes last":      {card: offer(origin+" GRPC 1.0", endpoint+"/rest HTTP+JSON 1.0"), want: endpoint + "/rest 1.0 HTTP+JSON"},
		"gRPC, but set":        {card: offer(endpoint+" JSONRPC 1.0", origin+" GRPC 1.0"), binding: a2a.GRPC, want: origin + " 1.0 GRPC"},
		"0.3 REST":             {card: offer(endpoint + " HTTP+JSON 0.3"), want: endpoint + " 0.3 HTTP+JSON"},
		"0.3 REST comes last": {
			card: offer(endpoint+" HTTP+JSON 0.3", endpoint+"/rpc JSONRPC 0.3"), caller: a2a.V03, want: endpoint + "/rpc 0.3 JSONRPC",
		},
		"0.3 REST, but set": {
			card:     offer(endpoint+" JSONRPC 0.3", endpoint+"/rest HTTP+JSON 0.3"),
			protocol: a2a.V03, binding: a2a.REST, want: endpoint + "/rest 0.3 HTTP+JSON",
		},
	} {
		r := newRig(t)
		if r.agent.Protocol, r.agent.Binding = c.protocol, c.binding; !c.card.IsZero() {
			r.publish(c.card)
		}
		i, err := r.Interface(t.Context(), r.agent, c.caller)
		got := strings.TrimSpace(strings.Join([]string{i.URL, string(i.Version), string(i.Binding), i.Tenant}, " "))
		if err != nil {
			got = refusal.From(err).Code
		}
		if got != c.want {
			t.Errorf("%s: %s; want %s", name, got, c.want)
		}
	}
}

func TestTheExtendedCardIsKeptForOneCredential(t *testing.T) {
	for name, public := range map[string]rawjson.Value{
		"0.3": card03.With(rawjson.True, "supportsAuthenticatedExtendedCard"),
		"1.0": card10.With(rawjson.True, "capabilities", "extendedAgentCard"),
		"REST": rawjson.MustParse(strings.Replace(card10.String(), "JSONRPC", "HTTP+JSON", 1)).With(rawjson.True,
			"capabilities", "extendedAgentCard"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.publish(public)
			if facts := r.discover(t, card.Options{}).Facts; facts.CardKind != "PUBLIC" || facts.ExtendedSkipped != "NO_CREDENTIAL" {
				t.Errorf("without a credential: %+v", facts)
			}

			extended := func(req *http.Request) rawjson.Value {
				return public.With(rawjson.MustParse(`[{"id":"a"},{"id":`+rawjson.String(req.Header.Get("Authorization")).String()+`}]`), "skills")
			}
			r.handle("/a2a/tock", func(w http.ResponseWriter, req *http.Request) {
				reply(w, http.StatusOK, `{"result":`+extended(req).String()+`}`)
			})
			r.handle("/a2a/tock/extendedAgentCard", func(w http.ResponseWriter, req *http.Request) {
				reply(w, http.StatusOK, extended(req).String())
			})
			r.agent.Auth.Mode, r.agent.Skills = peer.Delegated, []string{"Bearer ann"}
			for _, token := range []string{"ann", "bob", "ann", "bob"} {
				want := audit.Card{
					CardKind: "EXTENDED", TrustState: "UNSIGNED", PublicTrustState: "UNSIGNED",
					ExtendedDeclared: true, ExtendedOnlySkills: 1, SkillsHidden: 2,
				}
				if token == "ann" {
					want.SkillsServed, want.SkillsHidden = 1, 1
				}
				if facts := r.discover(t, card.Options{DelegatedToken: token}).Facts; facts != want {
					t.Errorf("%s: %+v", token, facts)
				}
			}
			if len(r.seen()) != 3 {
				t.Errorf("requests: %v", r.seen())
			}

			r.answer("/a2a/tock", http.StatusUnauthorized, "")
			r.answer("/a2a/tock/extendedAgentCard", http.StatusUnauthorized, "")
			if _, err := r.Discover(t.Context(), r.agent,
				card.Options{DelegatedToken: "ann", Refresh: true}); !errors.Is(err, refusal.CardUnavailable) {
				t.Errorf("with a revoked token: %v", err)
			}
		})
	}
}

func TestHealthNeedsAnA2AAnswer(t *testing.T) {
	for _, c := range []struct {
		card    rawjson.Value
		status  int
		answer  string
		problem string
	}{
		{card10, 200, `{"error":{"code":-32001}}`, ""},
		{rawjson.Value{}, 200, `{"error":{"code":-32001}}`, ""},
		{card10, 200, `{"error":{"code":-32601}}`, "does not know A2A 1.0"},
		{card10, 401, "", refusal.PeerAuthFailed.Code},
		{card10, 302, "", refusal.PeerRedirect.Code},
		{card10, 500, `<html>`, "HTTP 500"},
	} {
		r := newRig(t)
		r.publish(c.card)
		r.answer("/a2a/tock", c.status, c.answer)
		h := r.Check(t.Context(), r.agent)
		if h.Healthy != (c.problem == "") || !strings.Contains(h.Problem, c.problem) || (h.CardProblem == "") != (!c.card.IsZero()) {
			t.Errorf("%d %s: %+v", c.status, c.answer, h)
		}
	}
}

func BenchmarkCachedInterface(b *testing.B) {
	r := newRig(b)
	r.publish(card10)
	b.ReportAllocs()
	for b.Loop() {
		must(r.Interface(b.Context(), r.agent, a2a.V10))
	}
}
