package card_test

import (
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

const (
	bearer = `"a":{"type":"http","scheme":"Bearer"}`
	basic  = `"b":{"httpAuthSecurityScheme":{"scheme":"basic"}}`
	apiKey = `"c":{"type":"apiKey","in":"header","name":"X-Key"}`
)

func oauth(tokenURL string) string {
	return `"d":{"type":"oauth2","flows":{"clientCredentials":{"tokenUrl":"` + tokenURL + `"}}}`
}

func authRig(t *testing.T, schemes string, auth peer.Auth) *rig {
	r := newRig(t)
	r.agent.Auth, r.agent.Credential = auth, "secret"
	r.publish(card10.With(rawjson.MustParse(`{`+schemes+`}`), "securitySchemes"))
	return r
}

func TestTheSchemeIsTakenFromTheCard(t *testing.T) {
	var refused peer.Auth
	for _, c := range []struct {
		schemes     string
		given, want peer.Auth
	}{
		{schemes: basic + "," + bearer, want: peer.Auth{Scheme: peer.HTTP}},
		{schemes: apiKey, want: peer.Auth{Scheme: peer.APIKey, Header: "X-Key"}},
		{
			schemes: `"k":{"scheme":{"$case":"apiKeySecurityScheme","value":{"location":"query","name":"k"}}}`,
			want:    peer.Auth{Scheme: peer.APIKey, Query: "k"},
		},
		{schemes: `"m":{"mtlsSecurityScheme":{}}`, want: peer.Auth{Scheme: peer.MutualTLS}},
		{basic, peer.Auth{Username: "u"}, peer.Auth{Scheme: peer.HTTP, Username: "u"}},
		{apiKey, peer.Auth{Scheme: peer.HTTP}, peer.Auth{Scheme: peer.HTTP}},
		{oauth(origin + "/token"), peer.Auth{ClientID: "c"}, peer.Auth{Scheme: peer.OAuth2, ClientID: "c", TokenURL: origin + "/token"}},
		{oauth("https://other.example/token"), peer.Auth{ClientID: "c"}, refused},
		{schemes: ""},
		{schemes: bearer + "," + apiKey},
		{schemes: basic},
		{schemes: `"k":{"type":"apiKey","in":"cookie","name":"k"}`},
		{schemes: `"k":{"type":"apiKey","in":"header","name":"Host"}`},
	} {
		r := authRig(t, c.schemes, c.given)
		got, err := r.Auth(t.Context(), r.agent)
		if !reflect.DeepEqual(got, c.want) || errors.Is(err, refusal.PeerAuthFailed) != (c.want.Scheme == "") {
			t.Errorf("%s: %+v, %v", c.schemes, got, err)
		}
	}
}

func TestAGuardedCardIsAskedForWhenNoSchemeIsSet(t *testing.T) {
	for name, c := range map[string]struct {
		cardURL, credential, schemes string
		given                        peer.Auth
		shown                        string
		want                         peer.Scheme
	}{
		"a token":              {origin, "secret", bearer, peer.Auth{}, "Bearer secret", peer.HTTP},
		"a silent card":        {origin, "secret", "", peer.Auth{}, "Bearer secret", peer.HTTP},
		"a card with a choice": {origin, "secret", bearer + "," + apiKey, peer.Auth{}, "Bearer secret", peer.HTTP},
		"a card that differs":  {origin, "secret", apiKey, peer.Auth{}, "Bearer secret", peer.APIKey},
		"a named header":       {origin, "secret", "", peer.Auth{Header: "X-Key"}, "secret", peer.APIKey},
		"a username":           {origin, "secret", "", peer.Auth{Username: "u"}, "Basic dTpzZWNyZXQ=", peer.HTTP},
		"another origin":       {"http://other.internal", "secret", bearer, peer.Auth{}, "", ""},
		"a client secret":      {origin, "secret", bearer, peer.Auth{ClientID: "c"}, "", ""},
		"a private key":        {origin, "-----BEGIN PRIVATE KEY-----", bearer, peer.Auth{}, "", ""},
	} {
		r, shown := newRig(t), make(chan string, 1)
		r.agent.CardURL, r.agent.Auth, r.agent.Credential = c.cardURL+"/card", c.given, c.credential
		r.handle("/card", func(w http.ResponseWriter, req *http.Request) {
			if secret := req.Header.Get("Authorization") + req.Header.Get("X-Key"); secret != "" {
				shown <- secret
				reply(w, http.StatusOK, card10.With(rawjson.MustParse(`{`+c.schemes+`}`), "securitySchemes").String())
				return
			}
			w.WriteHeader(http.StatusUnauthorized)
		})
		auth, err := r.Auth(t.Context(), r.agent)
		close(shown)
		if got := <-shown; got != c.shown || auth.Scheme != c.want {
			t.Errorf("%s: the agent was shown %q, and the scheme is %q: %v", name, got, auth.Scheme, err)
		}
	}
}

func TestMismatchesAreFound(t *testing.T) {
	for _, c := range []struct {
		schemes string
		auth    peer.Auth
		want    string
	}{
		{"", peer.Auth{Scheme: peer.APIKey}, ""},
		{apiKey + "," + bearer, peer.Auth{Scheme: peer.APIKey, Header: "x-key"}, ""},
		{oauth("x"), peer.Auth{Mode: peer.Delegated}, ""},
		{apiKey, peer.Auth{}, ""},
		{apiKey, peer.Auth{Scheme: peer.APIKey}, "header X-Key"},
		{basic, peer.Auth{Scheme: peer.HTTP}, "HTTP basic"},
		{apiKey, peer.Auth{Mode: peer.Delegated}, "presents DELEGATED_BEARER, and the card declares API_KEY"},
		{bearer, peer.Auth{Scheme: peer.MutualTLS}, "presents MUTUAL_TLS"},
		{bearer + "," + apiKey, peer.Auth{}, "declares API_KEY and HTTP"},
	} {
		r := authRig(t, c.schemes, peer.Auth{})
		found := must(r.Public(t.Context(), r.agent, false))
		r.agent.Auth = c.auth
		if got := found.Finding(r.agent); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s with %+v: %q; want %q", c.schemes, c.auth, got, c.want)
		}
	}
}
