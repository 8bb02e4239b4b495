package guardrail_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/guardrail"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A service is a guardrail on loopback.
type service struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string // the path, the authorization and the body of each call
}

func serve(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, body rawjson.Value)) *service {
	s := new(service)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.asked = append(s.asked, fmt.Sprintf("%s %s %s", r.RequestURI, r.Header.Get("Authorization")+r.Header.Get("X-Key"), data))
		s.mu.Unlock()
		answer(w, r, rawjson.MustParse(string(data)))
	}))
	t.Cleanup(s.Close)
	return s
}

func says(t *testing.T, status int, answer string) *service {
	return serve(t, func(w http.ResponseWriter, _ *http.Request, _ rawjson.Value) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	})
}

type signer struct{}

func (signer) Sign(_ context.Context, target peer.Target, req *http.Request, _ string) error {
	req.Header.Set("Authorization", target.Workspace+"/"+target.Auth.Region+"/"+target.Auth.Service)
	return nil
}

func judge(guardrails ...guardrail.Guardrail) guardrail.Judge {
	return guardrail.Judge{
		Client: peer.New(&egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}}, signer{}), Guardrails: guardrails,
		Credential: func(context.Context, guardrail.Guardrail) (string, error) { return "key", nil },
		Direction:  guardrail.Reply, Workspace: "acme", Source: "planner", Target: "billing", Skill: "pay",
	}
}

const said = "the password is swordfish"

func TestAnythingButAPlainAllowStopsTheTextUnlessInShadow(t *testing.T) {
	for _, c := range []struct {
		status                  int
		answer, finding, detail string
	}{
		{200, `{"action":"allow"}`, "ALLOW", ""},
		{200, `{"action":"BLOCK","reason":"too\nrude."}`, "BLOCK", "the guardrail g blocked the agent's reply: too rude"},
		{200, `{"action":"block","reason":"it said: password is sword"}`, "BLOCK", "the guardrail g blocked the agent's reply"},
		{200, `{"action":"maybe"}`, "ERROR", `no action of "allow" or "block"`},
		{200, `{"action":"block","action":"allow"}`, "ERROR", "is not JSON"},
		{200, said, "ERROR", "is not JSON"},
		{200, `{"action":"allow"}` + strings.Repeat(" ", defaults.MaxGuardrailAnswer), "ERROR", "too large"},
		{500, `{"action":"allow"}`, "ERROR", "HTTP 500"},
		{307, "", "ERROR", ""},
	} {
		s := says(t, c.status, c.answer)
		findings, err := judge(guardrail.Guardrail{ID: "g", URL: s.URL}).Check(t.Context(), guardrail.Text{Value: said})
		want := map[string]error{"BLOCK": refusal.GuardrailBlocked, "ERROR": refusal.GuardrailUnavailable}[c.finding]
		if !errors.Is(err, want) || findings["g"] != c.finding || len(s.asked) != 1 ||
			err != nil && (!strings.HasSuffix(refusal.From(err).Detail, c.detail) || strings.Contains(fmt.Sprint(err, errors.Unwrap(err)), "sword")) {
			t.Errorf("%d %.60s: %v after %d calls, %v", c.status, c.answer, findings, len(s.asked), err)
		}
		findings, err = judge(guardrail.Guardrail{ID: "g", URL: s.URL, Shadow: true}).Check(t.Context(), guardrail.Text{Value: said})
		if err != nil || findings["g"] != strings.Replace("SHADOW_"+c.finding, "SHADOW_ALLOW", "ALLOW", 1) {
			t.Errorf("%d %.60s in shadow: %v, %v", c.status, c.answer, findings, err)
		}
	}
}

func TestABlockOutranksASilentGuardrail(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request, _ rawjson.Value) { <-r.Context().Done() })
	j := judge(guardrail.Guardrail{ID: "a", URL: silent.URL, TimeoutSeconds: 1}, guardrail.Guardrail{
		ID: "b", URL: says(t, 200, `{"action":"block"}`).URL,
	})
	if findings, err := j.Check(t.Context(), guardrail.Text{Value: said}); !errors.Is(err, refusal.GuardrailBlocked) ||
		fmt.Sprint(findings) != "map[a:ERROR b:BLOCK]" {
		t.Errorf("got %v, %v", findings, err)
	}
}

func TestWhatEachKindOfGuardrailIsSent(t *testing.T) {
	const arn = "arn:aws:bedrock:eu-west-1:111122223333:guardrail/abc1"
	const plain = ` {"direction":"reply","source":"planner","target":"billing","skill":"pay","text":"hi"}`
	const apply = ` {"source":"OUTPUT","content":[{"text":{"text":"hi"}}]}`
	for want, g := range map[string]guardrail.Guardrail{
		"/ " + plain:           {},
		"/ Bearer key" + plain: {CredentialEnv: "KEY"},
		"/ key" + plain:        {CredentialSecret: "key", Header: "X-Key"},
		"/guardrail/abc1/version/DRAFT/apply Bearer key" + apply: {
			Bedrock: guardrail.Bedrock{Guardrail: "abc1", Version: "DRAFT", Region: "us-east-1"}, CredentialEnv: "KEY",
		},
		"/guardrail/arn%3Aaws%3Abedrock%3Aeu-west-1%3A111122223333%3Aguardrail%2Fabc1/version/3/apply acme/eu-west-1/bedrock" + apply: {
			Bedrock: guardrail.Bedrock{Guardrail: arn, Version: "3"},
		},
	} {
		s := says(t, 200, `{"action":"`+map[bool]string{true: "allow", false: "NONE"}[g.Bedrock.Version == ""]+`"}`)
		g.URL = s.URL
		if _, err := judge(g).Check(t.Context(), guardrail.Text{Value: "hi"}); err != nil || fmt.Sprint(s.asked) != "["+want+"]" {
			t.Errorf("got %s, %v; want %s", s.asked, err, want)
		}
	}
	if got := (guardrail.Guardrail{Bedrock: guardrail.Bedrock{Guardrail: arn}}).Origin(); got != "https://bedrock-runtime.eu-west-1.amazonaws.com" {
		t.Errorf("Bedrock is at %s", got)
	}
}

func TestBedrocksAnswers(t *testing.T) {
	for answer, want := range map[string]string{
		`{"action":"GUARDRAIL_INTERVENED","assessments":[{"wordPolicy":{"customWords":[{"match":"swordfish"}]},"invocationMetrics":{}}]}`: "reply: wordPolicy",
		`{"action":"NONE","guardrailCoverage":{"textCharacters":{"guarded":5,"total":25}}}`:                                               "only some of the text",
		`{"action":"allow"}`: "no action that is known",
	} {
		g := guardrail.Guardrail{URL: says(t, 200, answer).URL, Bedrock: guardrail.Bedrock{Guardrail: "a", Version: "1", Region: "us-east-1"}}
		if _, err := judge(g).Check(t.Context(), guardrail.Text{Value: said}); err == nil || !strings.HasSuffix(refusal.From(err).Detail, want) {
			t.Errorf("%s: got %v", answer, err)
		}
	}
}

func TestAGuardrailIsReachedOnlyThroughTheEgressGuard(t *testing.T) {
	j := judge(guardrail.Guardrail{ID: "g", URL: "https://guard.example"})
	j.Client = peer.New(&egress.Guard{
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			t.Error("an address that the rules forbid was dialled")
			return nil, net.ErrClosed
		},
	}, nil)
	if _, err := j.Check(t.Context(), guardrail.Text{Value: said}); !errors.Is(err, refusal.GuardrailUnavailable) ||
		!strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v", err)
	}
}

func TestAPhraseIsWholeInSomePieceOfALongText(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, body rawjson.Value) {
		text := body.Get("text").Text()
		if len(text) > 1000 || strings.Contains(text, "\ufffd") {
			t.Errorf("a piece of %d bytes: %q", len(text), text)
		}
		fmt.Fprintf(w, `{"action":%q}`, map[bool]string{true: "block", false: "allow"}[strings.Contains(text, said)])
	})
	j := judge(guardrail.Guardrail{URL: s.URL, MaxTextBytes: 1000})
	for at := 0; at <= 700; at += 7 {
		if _, err := j.Check(t.Context(),
			guardrail.Text{Value: strings.Repeat("€", at) + said + strings.Repeat("€", 700-at)}); !errors.Is(err, refusal.GuardrailBlocked) {
			t.Fatalf("at %d: %v", at, err)
		}
	}
	s = says(t, 200, `{"action":"allow"}`)
	j = judge(guardrail.Guardrail{URL: s.URL})
	for text, want := range map[guardrail.Text]error{
		{Value: " \n"}: nil, {Unread: io.EOF}: refusal.GuardrailBlocked,
		{Value: strings.Repeat("a", defaults.MaxGuardrailText+1)}: refusal.GuardrailBlocked,
	} {
		if _, err := j.Check(t.Context(), text); !errors.Is(err, want) || len(s.asked) > 0 {
			t.Errorf("%.20q: %v after %d calls", text.Value, err, len(s.asked))
		}
	}
}

func TestAPhraseIsWholeInSomeWindowHoweverAStreamDivides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		w, found := guardrail.NewWindow(guardrail.Set{{WindowBytes: 1 + random.IntN(200)}}), false
		for rest := strings.Repeat("a", random.IntN(900)) + said; rest != ""; {
			n := min(1+random.IntN(30), len(rest))
			w.Add("answer", rest[:n])
			w.Add("another", "b")
			w.Add("", "c")
			if rest = rest[n:]; w.Full() || rest == "" {
				found = found || strings.Contains(w.Take().Value, said)
			}
		}
		if !found || !w.Empty() {
			t.Fatalf("found: %t, empty: %t", found, w.Empty())
		}
	}
}

func TestBadSettingsNameTheirField(t *testing.T) {
	const url = "https://guard.example"
	bedrock := func(id, version, region string) guardrail.Guardrail {
		return guardrail.Guardrail{Bedrock: guardrail.Bedrock{Guardrail: id, Version: version, Region: region}}
	}
	for _, c := range []struct {
		path string
		guardrail.Guardrail
	}{
		{"url", guardrail.Guardrail{}},
		{"url", guardrail.Guardrail{URL: "http://guard.example"}},
		{"agents", guardrail.Guardrail{URL: url, Agents: []string{}}},
		{"header", guardrail.Guardrail{URL: url, Header: "X-Key"}},
		{"header", guardrail.Guardrail{URL: url, Header: "Host", CredentialEnv: "KEY"}},
		{"timeout-seconds", guardrail.Guardrail{URL: url, TimeoutSeconds: 60}},
		{"max-text-bytes", guardrail.Guardrail{URL: url, MaxTextBytes: 10}},
		{"window-bytes", guardrail.Guardrail{URL: url, Stream: guardrail.Hold, WindowBytes: 5}},
		{"bedrock.guardrail", bedrock("a/../b", "1", "us-east-1")},
		{"bedrock.version", bedrock("a", "", "us-east-1")},
		{"bedrock.region", bedrock("a", "1", "other.example/")},
		{"bedrock.region", bedrock("arn:aws:bedrock:eu-west-1:111122223333:guardrail/a", "1", "us-east-1")},
	} {
		if problem, ok := errors.AsType[*field.Error](c.Validate(egress.Rules{})); !ok || problem.Path != c.path {
			t.Errorf("%+v: got %v; want an error in %s", c.Guardrail, problem, c.path)
		}
	}
}

func FuzzOnlyAnAnswerThatSaysAllowLetsTextThrough(f *testing.F) {
	f.Add(`{"action":"allow"}`)
	f.Add(`{"action":"block","reason":"it said: password is sword"}`)
	var answer atomic.Pointer[string]
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, *answer.Load()) }))
	f.Cleanup(s.Close)
	j := judge(guardrail.Guardrail{ID: "g", URL: s.URL})
	f.Fuzz(func(t *testing.T, text string) {
		answer.Store(&text)
		_, err := j.Check(t.Context(), guardrail.Text{Value: said})
		read, _ := rawjson.ParseString(text)
		if err == nil && !strings.EqualFold(read.Get("action").Text(), "allow") || strings.Contains(fmt.Sprint(err), said) {
			t.Errorf("%q gave %v", text, err)
		}
	})
}
