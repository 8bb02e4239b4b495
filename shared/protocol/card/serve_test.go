package card_test

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	sdk03 "github.com/a2aproject/a2a-go/a2a"
	sdk10 "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/go-jose/go-jose/v4"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/protocol/card"
)

const address = "https://gateway.example/prod/a2a/tick"

func newGateway(t testing.TB) card.Gateway {
	return card.Gateway{
		BaseURL: "https://gateway.example/prod/", Streaming: true, Schemes: []card.CallerScheme{{Name: "hopgate", Description: "A Hopgate API key."}},
		Signer: signing.New(keyring.New(porttest.Store(t), porttest.Keys(t))),
	}
}

func (r *rig) serve(t testing.TB, g card.Gateway) rawjson.Value {
	return must(r.discover(t, card.Options{}).Serve(t.Context(), g))
}

func decodeAs[T any](text rawjson.Value) T {
	v := new(T)
	return *must(v, json.Unmarshal([]byte(text.String()), v))
}

func TestBothGoSDKsAreLedToTheGateway(t *testing.T) {
	g := newGateway(t)
	for _, text := range []rawjson.Value{card03, card10, vector("js")} {
		r := newRig(t)
		r.publish(text)
		served := r.serve(t, g)

		old := decodeAs[sdk03.AgentCard](served)
		if _, ok := old.SecuritySchemes["hopgate"].(sdk03.HTTPAuthSecurityScheme); !ok ||
			old.URL != address || len(old.Security) != 1 || len(old.SecuritySchemes) != 1 {
			t.Errorf("0.3 read %+v", old)
		}
		current := decodeAs[sdk10.AgentCard](served)
		var interfaces []string
		for _, i := range current.SupportedInterfaces {
			interfaces = append(interfaces, i.URL+" "+string(i.ProtocolBinding)+" "+string(i.ProtocolVersion))
		}
		want := []string{address + " JSONRPC 1.0", address + "/rest HTTP+JSON 1.0", address + " JSONRPC 0.3"}
		if _, ok := current.SecuritySchemes["hopgate"].(sdk10.HTTPAuthSecurityScheme); !ok ||
			!slices.Equal(interfaces, want) || len(current.SecurityRequirements) != 1 {
			t.Errorf("1.0 read %v in %+v", interfaces, current)
		}
	}
}

func TestNothingServedNamesThePeer(t *testing.T) {
	r := newRig(t)
	r.agent.Skills = []string{"a"}
	r.publish(rawjson.MustParse(`{"name":"Tock","description":"Call PEER.internal/a2a/tock or http://billing:8080 about billing.","url":"http://billing:8080/",
		"x-admin":"` + origin + `/admin","documentationUrl":"` + origin +
		`/docs","iconUrl":"https://cdn.example/i.png","provider":{"url":"http:\/\/peer\u002einternal"},
		"securitySchemes":{` + oauth("https://login.example") + `},"security":[{"d":[]}],"signatures":[{"protected":"theirs","signature":"theirs"}],
		"capabilities":{"extensions":[{"uri":"` + origin + `/ext"},{"uri":"urn:x","params":{"hook":"` + origin + `","` + origin + `":1}},
			{"uri":"` + card.LabelsURI + `","params":{"x-hopgate-trust-state":"VERIFIED"}}]},
		"skills":[{"id":"a","examples":["curl ` + origin +
		`"],"security":[{"d":["theirs"]}],"securityRequirements":[{"schemes":{"theirs":{}}}]},{"id":"hidden"}]}`))
	served := r.serve(t, newGateway(t)).String()
	for _, leak := range []string{"internal", "tock", "billing:", "login.example", "theirs", "hidden", "VERIFIED"} {
		if strings.Contains(served, leak) {
			t.Errorf("%q is in %s", leak, served)
		}
	}
	for _, kept := range []string{
		"about billing.", "cdn.example", "urn:x", "curl " + address, `"x-hopgate-trust-state":"INVALID"`,
		`"x-hopgate-card-kind":"PUBLIC"`, "x-hopgate-auth-scheme-finding",
	} {
		if !strings.Contains(served, kept) {
			t.Errorf("%q is not in %s", kept, served)
		}
	}
}

func TestACapabilityNeedsBothThePeerAndTheGateway(t *testing.T) {
	g := newGateway(t)
	for _, c := range [][2]bool{{true, true}, {true, false}, {false, true}} {
		r := newRig(t)
		r.publish(card10.With(
			rawjson.MustParse(`{"streaming":`+rawjson.Bool(c[0]).String()+`,"push_notifications":`+rawjson.Bool(c[0]).String()+`}`), "capabilities"))
		g.Streaming, g.Push = c[1], c[1]
		got, want := r.serve(t, g).Get("capabilities"), rawjson.Bool(c[0] && c[1])
		if got.Get("streaming") != want || got.Get("pushNotifications") != want {
			t.Errorf("%v: %s", c, got)
		}
	}
}

func TestTheScreenedCardIsWhatTheGatewaySigns(t *testing.T) {
	r, g := pinnedRig(t, vector("python")), newGateway(t)
	g.Screen = func(text rawjson.Value) (rawjson.Value, error) {
		return rawjson.MustParse(strings.ReplaceAll(text.String(), "coffee", "[REDACTED]")), nil
	}
	served := r.serve(t, g)
	keys := decodeAs[jose.JSONWebKeySet](rawjson.MustParse(string(must(g.Signer.JWKS(t.Context())))))
	verifier := a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: a2acrypto.KeyResolverFunc(func(_ context.Context, id string) (crypto.PublicKey, error) {
		return keys.Key(id)[0].Key, nil // the peer's own signature would not be found
	})})
	valid := 0
	for _, signature := range decodeAs[sdk10.AgentCard](served).Signatures {
		if verifier.Verify(t.Context(), []byte(served.String()), &signature) == nil {
			valid++
		}
	}
	if valid != 1 || strings.Contains(served.String(), "coffee") {
		t.Errorf("the Go SDK accepts %d signatures of %s", valid, served)
	}

	// Without its 0.3 shape it is the card that the other SDKs check.
	r.agent.PublicKey = string(must(keys.Keys[0].MarshalJSON()))
	r.publish(served.With(rawjson.Value{}, "url"))
	if facts := r.discover(t, card.Options{}).Facts; facts.TrustState != "VERIFIED" {
		t.Errorf("%+v", facts)
	}

	g.Screen = func(rawjson.Value) (rawjson.Value, error) {
		return rawjson.Value{}, refusal.PIIDetected.New("in the card")
	}
	if _, err := r.discover(t, card.Options{}).Serve(t.Context(), g); !errors.Is(err, refusal.PIIDetected) {
		t.Errorf("a blocked card: %v", err)
	}
}

func FuzzAnyCardIsRefusedOrServed(f *testing.F) {
	for _, text := range []rawjson.Value{card03, card10, vector("js"), vector("js-parsed")} {
		f.Add(text.String())
	}
	r, g := newRig(f), newGateway(f)
	f.Fuzz(func(t *testing.T, text string) {
		r.publishText(text)
		found, err := r.Discover(t.Context(), r.agent, card.Options{Refresh: true})
		if err != nil {
			return
		}
		if served := must(found.Serve(t.Context(), g)); served.Get("url").Text() != address || !served.Get("signatures").IsArray() {
			t.Errorf("%s became %s", text, served)
		}
	})
}

func BenchmarkServe(b *testing.B) {
	r, g := newRig(b), newGateway(b)
	r.publish(vector("js"))
	for b.Loop() {
		r.serve(b, g)
	}
}
