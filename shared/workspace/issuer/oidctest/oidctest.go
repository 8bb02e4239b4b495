// Package oidctest is an OpenID Connect provider on loopback, for tests. It
// signs in whoever it is told to, and holds its client to the protocol.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// The one client that the provider knows.
const (
	ClientID     = "console"
	ClientSecret = "the-consoles-client-secret"
)

// Claims are a token's. They override the ones that the provider sets itself.
type Claims = map[string]any

// A Provider is a running provider. Its URL is its issuer.
type Provider struct {
	*httptest.Server
	t testing.TB

	Fetches atomic.Int64 // of its keys

	mu     sync.Mutex
	key    jose.JSONWebKey
	claims Claims
	info   Claims
	codes  map[string]url.Values // the request that each answered
}

// Start returns a provider that ends with the test.
func Start(t testing.TB) *Provider {
	p := &Provider{t: t, codes: map[string]url.Values{}}
	p.Rotate()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"userinfo_endpoint":"%[1]s/userinfo","jwks_uri":"%[1]s/keys","id_token_signing_alg_values_supported":["ES256"]}`, p.URL)
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		p.Fetches.Add(1)
		fmt.Fprint(w, p.JWKS())
	})
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	mux.HandleFunc("GET /userinfo", p.userInfo)
	p.Server = httptest.NewServer(mux)
	t.Cleanup(p.Close)
	return p
}

// Rotate replaces the provider's key.
func (p *Provider) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		p.t.Fatal(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = jose.JSONWebKey{Key: key, KeyID: rand.Text()}
}

// JWKS returns the provider's public key.
func (p *Provider) JWKS() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return rawjson.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{p.key.Public()}}).String()
}

// Token returns a token that is good for an hour.
func (p *Provider) Token(claims Claims) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sign(Claims{}, claims)
}

// SignsIn sets who signs in next.
func (p *Provider) SignsIn(claims Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = claims
}

// Tells sets the answer of the UserInfo endpoint. By default it has only the subject.
func (p *Provider) Tells(info Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.info = info
}

func (p *Provider) userInfo(w http.ResponseWriter, _ *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	info := Claims{"sub": p.claims["sub"]}
	maps.Copy(info, p.info)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, rawjson.Marshal(info))
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked, code := r.URL.Query(), rand.Text()
	p.codes[code] = asked
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode(), http.StatusFound)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret ||
		asked.Get("redirect_uri") != r.FormValue("redirect_uri") ||
		asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	signed := p.sign(Claims{"aud": ClientID, "nonce": asked.Get("nonce")}, p.claims)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token":"unused","token_type":"Bearer","id_token":%q}`, signed)
}

func (p *Provider) sign(own, given Claims) (token string) {
	own["iss"], own["exp"] = p.URL, time.Now().Add(time.Hour).Unix()
	maps.Copy(own, given)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.key}, nil)
	if err == nil {
		token, err = jwt.Signed(signer).Claims(own).Serialize()
	}
	if err != nil {
		p.t.Error(err)
	}
	return token
}
