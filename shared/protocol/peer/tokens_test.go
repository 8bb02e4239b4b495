package peer_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/protocol/peer"

	facts "github.com/hopgate/hopgate/shared/protocol/call"
)

func TestAGatewayTokenNamesItsPartiesAndIsSharedOnlyByThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clientOf(t, func(w http.ResponseWriter, r *http.Request) { write(w, r.Header.Get("Authorization")) })
		target := peer.Target{
			Workspace: "acme", Agent: "payments", Auth: peer.Auth{Scheme: peer.GatewayJWT},
			Caller: &facts.Caller{Key: "k1", Agent: "planner", Identity: "agent:planner", DelegatedToken: "secret"},
			User:   &facts.User{Issuer: "corp", Subject: "jo", Claims: rawjson.MustParse(`{"groups":["finance"]}`), Recorded: "hash"},
		}
		_, err := fetch(t.Context(), client, target, call)
		wantRefusal(t, err, refusal.PeerAuthFailed, "own URL")

		signer := signing.New(keyring.New(porttest.Store(t), porttest.Keys(t)))
		client.Tokens = peer.NewTokens(signer, "https://gateway.test")
		tokenFor := func(target peer.Target) (token, claims string) {
			header, err := fetch(t.Context(), client, target, call)
			token = strings.TrimPrefix(header, "Bearer ")
			payload, verifyErr := signer.Verify(t.Context(), peer.TokenType, token)
			if err != nil || verifyErr != nil {
				t.Fatal(err, verifyErr)
			}
			return token, string(payload)
		}
		start := fmt.Sprintf(`{"iss":"https://gateway.test","aud":"acme/payments","iat":%d,"exp":%d,"workspace":"acme",`,
			time.Now().Unix(), time.Now().Unix()+300)
		first, claims := tokenFor(target)
		if want := start + `"sub":"agent:planner","caller":"planner","key":"k1","user":{"iss":"corp","sub":"jo","claims":{"groups":["finance"]}}}`; claims != want {
			t.Errorf("got  %s\nwant %s", claims, want)
		}
		if _, claims := tokenFor(peer.Target{Workspace: "acme", Agent: "payments", Auth: target.Auth, User: new(facts.User)}); claims != start+
			`"sub":"gateway"}` {
			t.Errorf("the gateway's own token says %s", claims)
		}

		for name, change := range map[string]func(*peer.Target){
			"workspace": func(t *peer.Target) { t.Workspace = "other" },
			"agent":     func(t *peer.Target) { t.Agent = "other" },
			"key":       func(t *peer.Target) { t.Caller.Key = "other" },
			"user":      func(t *peer.Target) { t.User.Subject = "other" },
			"issuer":    func(t *peer.Target) { t.User.Issuer = "other" },
			"claims":    func(t *peer.Target) { t.User.Claims = rawjson.MustParse(`{"groups":["other"]}`) },
		} {
			other := target
			other.Caller, other.User = new(*target.Caller), new(*target.User)
			change(&other)
			if _, claims := tokenFor(other); !strings.Contains(claims, "other") {
				t.Errorf("with another %s the token says %s", name, claims)
			}
		}
		for _, reused := range []bool{true, false} {
			time.Sleep(40 * time.Second)
			if token, _ := tokenFor(target); (token == first) != reused {
				t.Errorf("the token was reused: %t; want %t", !reused, reused)
			}
		}
	})
}

func TestAGatewayTokenTakesNoOtherSetting(t *testing.T) {
	own := peer.Auth{Scheme: peer.GatewayJWT}
	if own.Validate(egress.Rules{}) != nil || own.CheckCredential("") != nil || own.CheckCredential("secret") == nil {
		t.Error("the scheme must stand alone")
	}
	for _, auth := range []peer.Auth{{Scheme: peer.GatewayJWT, Mode: peer.Delegated}, {Scheme: peer.GatewayJWT, Audience: "other/agent"}} {
		if auth.Validate(egress.Rules{}) == nil {
			t.Errorf("%+v is valid", auth)
		}
	}
}
