package forward_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/hopgate/hopgate/forward"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An issuer plays the gateway, with no socket.
type issuer struct {
	key     jose.JSONWebKey
	down    bool
	fetches int
}

func newIssuer(id string) *issuer {
	return &issuer{key: jose.JSONWebKey{KeyID: id, Key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}}
}

func (i *issuer) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if i.fetches++; i.down || r.URL.String() != "https://gateway.test/prod/.well-known/jwks.json" {
		w.WriteHeader(http.StatusBadGateway)
	}
	err := json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Public()}})
	return w.Result(), err
}

func (i *issuer) verifier() *forward.Verifier {
	v := must(forward.NewVerifier("https://gateway.test/prod/", "acme", "payments"))
	v.Client.Transport = i
	return v
}

type claims = map[string]any

func sign(key jose.SigningKey, typ jose.ContentType, changes claims) string {
	all := claims{
		"iss": "https://gateway.test/prod", "aud": "acme/payments", "exp": time.Now().Add(5 * time.Minute).Unix(),
		"sub": "agent:planner", "workspace": "acme", "caller": "planner", "key": "k1",
		"user": claims{"iss": "corp", "sub": "jo", "claims": claims{"team": "finance"}},
	}
	maps.Copy(all, changes)
	signer := must(jose.NewSigner(key, new(jose.SignerOptions).WithType(typ)))
	return "Bearer " + must(must(signer.Sign(must(json.Marshal(all)))).CompactSerialize())
}

const callType = "hopgate-call+jwt"

func (i *issuer) token(changes claims) string {
	return sign(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, callType, changes)
}

func answer(v *forward.Verifier, authorization string) (status int, body string) {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/", nil)
	r.Header.Set("Authorization", authorization)
	v.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := forward.CallerOf(r.Context())
		_ = json.NewEncoder(w).Encode(caller)
	})).ServeHTTP(w, r)
	return w.Code, strings.TrimSpace(w.Body.String())
}

func TestOnlyTheGatewaysTokenForThisAgentIsAccepted(t *testing.T) {
	gateway := newIssuer("1")
	v := gateway.verifier()
	const want = `{"sub":"agent:planner","workspace":"acme","caller":"planner","key":"k1","user":{"iss":"corp","sub":"jo","claims":{"team":"finance"}}}`
	if status, body := answer(v, gateway.token(nil)); status != http.StatusOK || body != want {
		t.Errorf("got %d %s", status, body)
	}

	own := jose.SigningKey{Algorithm: jose.ES256, Key: gateway.key}
	publicAsSecret := jose.SigningKey{Algorithm: jose.HS256, Key: jose.JSONWebKey{KeyID: "1", Key: must(gateway.key.Public().MarshalJSON())}}
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","kid":"1","typ":"` + callType + `"}`))
	for name, token := range map[string]string{
		"no token":               "",
		"another scheme":         strings.Replace(gateway.token(nil), "Bearer", "Basic", 1),
		"another agent's":        gateway.token(claims{"aud": "acme/search"}),
		"another workspace's":    gateway.token(claims{"aud": "other/payments"}),
		"another issuer's":       gateway.token(claims{"iss": "https://gateway.test"}),
		"expired":                gateway.token(claims{"exp": time.Now().Add(-time.Minute).Unix()}),
		"endless":                gateway.token(claims{"exp": nil}),
		"a card's signature":     sign(own, "JOSE", nil),
		"an envelope":            sign(own, "hopgate-envelope+jwt", nil),
		"another key":            newIssuer("1").token(nil),
		"an unknown key":         newIssuer("2").token(nil),
		"the public key as HMAC": sign(publicAsSecret, callType, nil),
		"no signature":           "Bearer " + unsigned + "." + strings.Split(gateway.token(nil), ".")[1] + ".",
	} {
		if status, body := answer(v, token); status != http.StatusUnauthorized || strings.Contains(body, "eyJ") {
			t.Errorf("%s: got %d %s", name, status, body)
		}
	}
}

func TestKeysAreCachedRotatedAndWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gateway := newIssuer("1")
		v, first := gateway.verifier(), *gateway
		want := func(what, token string, status, fetches int) {
			t.Helper()
			if got, body := answer(v, token); got != status || gateway.fetches != fetches {
				t.Errorf("%s: got %d %s after %d fetches; want %d after %d", what, got, body, gateway.fetches, status, fetches)
			}
		}
		want("the first token", gateway.token(nil), 200, 1)
		time.Sleep(time.Minute)
		gateway.down = true
		want("a known key while the gateway is down", gateway.token(nil), 200, 1)
		want("an unknown one", newIssuer("2").token(nil), 503, 2)

		time.Sleep(time.Second)
		gateway.down, gateway.key = false, newIssuer("2").key
		want("a new key", gateway.token(nil), 200, 3)
		for range 20 {
			want("a key that is not published", first.token(nil), 401, 3)
		}

		second := *gateway
		gateway.key = newIssuer("3").key
		time.Sleep(5 * time.Minute)
		want("a key that was withdrawn", second.token(nil), 401, 4)
	})
}

func TestATokenIsAskedForEachRequestToTheGatewayAlone(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Seen", r.Header.Get("Authorization")) })
	gateway, other := httptest.NewServer(echo), httptest.NewServer(echo)
	defer gateway.Close()
	defer other.Close()
	tokens, errSpent := []string{"first", "second", "secret\n"}, errors.New("no more")
	web := must(forward.TokenClient(gateway.URL, func(context.Context) (token string, _ error) {
		if len(tokens) == 0 {
			return "", errSpent
		}
		token, tokens = tokens[0], tokens[1:]
		return token, nil
	}))
	get := func(url string) (string, error) {
		response, err := web.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)))
		if err != nil {
			return "", err
		}
		return response.Header.Get("Seen"), response.Body.Close()
	}
	if got := must(get(gateway.URL)) + "," + must(get(other.URL)) + "," + must(get(gateway.URL)); got != "Bearer first,,Bearer second" {
		t.Errorf("the servers saw %s", got)
	}
	if _, err := get(gateway.URL); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a malformed token gave %v", err)
	}
	if _, err := get(gateway.URL); !errors.Is(err, errSpent) {
		t.Errorf("a failure gave %v", err)
	}
}
