package issuer_test

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
)

var now = time.Unix(1_800_000_000, 0)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	rsaKey   = must(rsa.GenerateKey(rand.Reader, 2048))
	ecdsaKey = must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))

	// Beside its two good keys, the set has one of a type that is yet to be invented.
	keySet = fmt.Sprintf(`{"keys":[{"kty":"new","kid":"n"},%s,%s]}`,
		rawjson.Marshal(jose.JSONWebKey{Key: rsaKey.Public(), KeyID: "rsa", Use: "sig"}),
		rawjson.Marshal(jose.JSONWebKey{Key: ecdsaKey.Public(), KeyID: "ec", Algorithm: "ES384"}))
)

func sign(algorithm jose.SignatureAlgorithm, key any, id, claims string) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: jose.JSONWebKey{Key: key, KeyID: id}}, nil))
	return must(must(signer.Sign([]byte(claims))).CompactSerialize())
}

func signRSA(claims string) string { return sign(jose.RS256, rsaKey, "rsa", claims) }

func verify(t *testing.T, v *issuer.Verifier, text string, by *issuer.Issuer, at time.Time) (issuer.Holder, error) {
	token, err := v.Read(text)
	if err != nil {
		return issuer.Holder{}, err
	}
	return v.Verify(t.Context(), token, by, at)
}

func TestTheTokensOfCommonIssuersAreAccepted(t *testing.T) {
	const pool, tenant = "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_a", "7b1c0d3e-0000-4000-8000-000000000001"
	for name, c := range map[string]struct {
		issuer          issuer.Issuer
		token           string
		subject, claims string
	}{
		"Cognito access": {
			issuer.Issuer{URL: pool, Audience: "3client", Claims: []string{"cognito:groups"}},
			signRSA(`{"sub":"a-1","cognito:groups":["finance"],"iss":"` + pool +
				`","client_id":"3client","token_use":"access","scope":"openid","exp":1800000600}`),
			"a-1", `{"cognito:groups":["finance"]}`,
		},
		"Entra v2": {
			issuer.Issuer{
				URL:      "https://login.microsoftonline.com/" + tenant + "/v2.0",
				Audience: "api-id", SubjectClaim: "oid", Claims: []string{"roles", "groups"},
			},
			signRSA(`{"aud":"api-id","iss":"https://login.microsoftonline.com/` + tenant +
				`/v2.0","nbf":1800000030,"exp":1800000600,"azp":"app","oid":"o-1","sub":"pairwise","roles":["Pay"]}`),
			"o-1", `{"roles":["Pay"]}`,
		},
		"Entra v1, whose issuer ends in a slash": {
			issuer.Issuer{URL: "https://sts.windows.net/" + tenant, Audience: "api://hopgate"},
			signRSA(`{"aud":"api://hopgate","iss":"https://sts.windows.net/` + tenant + `/","exp":1800000600,"appid":"app","sub":"s-1"}`),
			"s-1", `{}`,
		},
		"Okta": {
			issuer.Issuer{URL: "https://corp.okta.example/oauth2/default", Audience: "api://default", Claims: []string{"scp"}},
			signRSA(`{"ver":1,"iss":"https://corp.okta.example/oauth2/default","aud":"api://default","exp":1800000600,"cid":"0oa","uid":"00u","scp":["pay"],"sub":"jo@example.com"}`),
			"jo@example.com", `{"scp":["pay"]}`,
		},
		"Okta, for a client with no user": {
			issuer.Issuer{URL: "https://corp.okta.example/oauth2/aus1", Audience: "https://gateway.example"},
			signRSA(`{"ver":1,"jti":"AT.1","iss":"https://corp.okta.example/oauth2/aus1","aud":"https://gateway.example","iat":1799999000,"exp":1800000600,"cid":"0oa","scp":["pay"],"sub":"0oa"}`),
			"0oa", `{}`,
		},
		"Kubernetes": {
			issuer.Issuer{URL: "https://kubernetes.default.svc.cluster.local", Audience: "hopgate"},
			signRSA(`{"aud":["vault","hopgate"],"exp":1800000600,"iss":"https://kubernetes.default.svc.cluster.local","iat":1799999000,"nbf":1799999000,` +
				`"kubernetes.io":{"namespace":"ai","pod":{"name":"planner-0","uid":"p-1"},"serviceaccount":{"name":"planner","uid":"s-1"}},"sub":"system:serviceaccount:ai:planner"}`),
			"system:serviceaccount:ai:planner", `{}`,
		},
		"a lone group": {
			issuer.Issuer{URL: "https://id.example", Audience: "hopgate", Claims: []string{"groups", "team"}},
			signRSA(`{"iss":"https://id.example","aud":"hopgate","sub":"jo","exp":1800000600,"groups":"finance","team":"north"}`),
			"jo", `{"groups":["finance"],"team":"north"}`,
		},
		"an IAM role": {
			issuer.Issuer{URL: "https://a1.tokens.sts.global.api.aws", Audience: "hopgate"},
			sign(jose.ES384, ecdsaKey, "ec",
				`{"aud":"hopgate","sub":"arn:aws:iam::123456789012:role/planner","iss":"https://a1.tokens.sts.global.api.aws","exp":1800000300.5,"https://sts.amazonaws.com/":{}}`),
			"arn:aws:iam::123456789012:role/planner", `{}`,
		},
	} {
		c.issuer.JWKS = keySet
		holder, err := verify(t, issuer.NewVerifier(new(jwks.Cache)), c.token, &c.issuer, now)
		if err != nil || holder.Subject != c.subject || holder.Claims.String() != c.claims {
			t.Errorf("%s: got %q with %s, %v; want %q with %s", name, holder.Subject, holder.Claims, err, c.subject, c.claims)
		}
	}
}

const goodClaims = `{"iss":"https://id.example","aud":"hopgate","sub":"marker","exp":1800000600}`

var corp = &issuer.Issuer{ID: "corp", URL: "https://id.example", Audience: "hopgate", JWKS: keySet, Claims: []string{"groups"}}

func TestABadTokenIsRefusedWithItsCause(t *testing.T) {
	with := func(name, value string) string {
		parsed, _ := rawjson.ParseString(value)
		return signRSA(rawjson.MustParse(goodClaims).With(parsed, name).String())
	}
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	parts := strings.Split(signRSA(goodClaims), ".")
	for name, c := range map[string]struct{ token, cause string }{
		"another audience": {with("aud", `"marker"`), "for its audience"},
		"client_id beside an aud": {
			signRSA(`{"iss":"https://id.example","aud":"x","client_id":"hopgate","sub":"s","exp":1800000600}`), "for its audience",
		},
		"another issuer":       {with("iss", `"https://marker.example"`), "is not one of the issuer corp"},
		"no audience":          {with("aud", ""), "audiences"},
		"expired":              {with("exp", "1800000000"), "has expired"},
		"no expiry":            {with("exp", ""), "has no expiry"},
		"early":                {with("nbf", "1800000100"), "is not valid yet"},
		"no subject":           {with("sub", ""), "must have a sub"},
		"bound":                {with("cnf", `{"jkt":"marker"}`), "only bearer tokens"},
		"a claim twice":        {signRSA(`{"sub":"a",` + goodClaims[1:]), "cannot be read"},
		"alg none":             {encode(`{"alg":"none"}`) + "." + parts[1] + ".", "is not signed with"},
		"public key as secret": {sign(jose.HS256, must(x509.MarshalPKIXPublicKey(rsaKey.Public())), "rsa", goodClaims), "is not signed with"},
		"changed claims":       {parts[0] + "." + encode(strings.Replace(goodClaims, "marker", "marker2", 1)) + "." + parts[2], "signature"},
		"another's key":        {sign(jose.ES384, must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)), "ec", goodClaims), "signature"},
		"an unknown key":       {sign(jose.RS256, rsaKey, "marker", goodClaims), "does not publish"},
	} {
		v := issuer.NewVerifier(new(jwks.Cache))
		for range 2 { // the second try may come from the cache
			_, err := verify(t, v, c.token, corp, now)
			if !errors.Is(err, refusal.Unauthenticated) || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "marker") {
				t.Errorf("%s: got %v; want a refusal that says %q and quotes nothing", name, err, c.cause)
			}
		}
	}
}

func TestNoChangeToATokenNamesAnotherHolder(t *testing.T) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.= "
	random, v, good := mathrand.New(mathrand.NewPCG(1, 2)), issuer.NewVerifier(new(jwks.Cache)), signRSA(goodClaims)
	must(verify(t, v, good, corp, now))
	for range 500 {
		changed := []byte(good)
		changed[random.IntN(len(changed))] = alphabet[random.IntN(len(alphabet))]
		if holder, err := verify(t, v, string(changed), corp, now); err == nil && holder.Subject != "marker" ||
			err != nil && !errors.Is(err, refusal.Unauthenticated) {
			t.Fatalf("%s: got %q, %v", changed, holder.Subject, err)
		}
	}
}

func TestKeysAreFetchedSparinglyAndOutlastTheirIssuer(t *testing.T) {
	provider, shared := oidctest.Start(t), porttest.Store(t)
	by := &issuer.Issuer{ID: "corp", URL: provider.URL, Audience: "hopgate"}
	process := func() *issuer.Verifier {
		return issuer.NewVerifier(&jwks.Cache{Client: http.DefaultClient, Store: shared})
	}
	token := func() string {
		return provider.Token(oidctest.Claims{"aud": "hopgate", "sub": "s", "exp": time.Now().Add(30 * 24 * time.Hour).Unix()})
	}
	at := time.Now()
	want := func(what string, v *issuer.Verifier, text string, kind *refusal.Kind, fetches int64) {
		t.Helper()
		if _, err := verify(t, v, text, by, at); (err != nil || kind != nil) && !errors.Is(err, kind) || provider.Fetches.Load() != fetches {
			t.Fatalf("%s: got %v after %d fetches; want %v after %d", what, err, provider.Fetches.Load(), kind, fetches)
		}
	}

	v, old := process(), token()
	want("the first token", v, old, nil, 1)
	want("another process", process(), token(), nil, 1)
	provider.Rotate()
	want("a new key", v, token(), nil, 2)
	at = at.Add(defaults.TokenCache)
	for i := range 20 {
		want("a withdrawn key", []*issuer.Verifier{v, process()}[i%2], old, refusal.Unauthenticated, 3)
	}

	provider.Close()
	at = at.Add(24 * time.Hour)
	want("a known key, with the issuer down", v, token(), nil, 3)
	want("the same in a new process", process(), token(), nil, 3)
	want("an unknown key", v, old, refusal.IssuerUnavailable, 3)
	at = at.Add(defaults.KeySetLifetime)
	want("a key that nothing has confirmed for a week", v, token(), refusal.IssuerUnavailable, 3)
}

// hanging is an issuer that does not answer until the test ends. It reports each request.
type hanging struct {
	asked chan struct{}
	ended <-chan struct{}
}

func (h hanging) RoundTrip(*http.Request) (*http.Response, error) {
	h.asked <- struct{}{}
	<-h.ended
	return nil, errors.New("the issuer is down")
}

func TestAnIssuerThatHangsHoldsUpOnlyOneProcess(t *testing.T) {
	provider, shared := oidctest.Start(t), porttest.Store(t)
	by, token := &issuer.Issuer{ID: "corp", URL: provider.URL, Audience: "hopgate"}, provider.Token(oidctest.Claims{"aud": "hopgate", "sub": "s"})
	process := func(transport http.RoundTripper, at time.Time) {
		if _, err := verify(t, issuer.NewVerifier(&jwks.Cache{Client: &http.Client{Transport: transport}, Store: shared}),
			token, by, at); err != nil {
			t.Error(err)
		}
	}
	process(nil, time.Now())

	later, down := time.Now().Add(defaults.KeySetCache), hanging{make(chan struct{}, 1), t.Context().Done()}
	var first sync.WaitGroup
	t.Cleanup(first.Wait)
	first.Go(func() { process(down, later) })
	<-down.asked
	if process(nil, later); provider.Fetches.Load() != 1 {
		t.Error("a second process asked the issuer while the first was waiting for it")
	}
}

func FuzzOnlyTheClaimsThatWereSignedAreBelieved(f *testing.F) {
	const signed = `{"iss":"https://corp.example","aud":["hopgate"],"sub":"ana","exp":1800000600}`
	parts := strings.Split(signRSA(signed), ".")
	f.Add(string(must(base64.RawURLEncoding.DecodeString(parts[0]))), signed, keySet)
	f.Add(`{"alg":"none"}`, `{"iss":"https://corp.example","client_id":"hopgate","sub":"root","exp":1e30}`, keySet)
	f.Fuzz(func(t *testing.T, header, claims, keys string) {
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		by := &issuer.Issuer{ID: "corp", URL: "https://corp.example", Audience: "hopgate", JWKS: cmp.Or(keys, keySet)}
		holder, err := verify(t, issuer.NewVerifier(new(jwks.Cache)), encode(header)+"."+encode(claims)+"."+parts[2], by, now)
		switch {
		case err == nil && (claims != signed || holder.Subject != "ana"):
			t.Errorf("%s was believed", claims)
		case err != nil && refusal.From(err).Kind == refusal.Internal:
			t.Errorf("the gateway is blamed: %v", err)
		}
	})
}
