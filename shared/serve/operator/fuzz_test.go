package operator_test

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
)

func FuzzOnlyTheSecretsThatWereIssuedOpenAnything(f *testing.F) {
	f.Add(uint(0), uint(0), "")
	f.Add(uint(4), uint(2), "root")
	f.Add(uint(9), uint(1), `";`)
	r := newRig(f).setProvider(oidctest.ClientSecret, auditors)
	token := r.issue("ci")
	r.must(r.signIn(token))
	state := r.callback("/").Query().Get("state")
	session, attempt := r.cookies["__Host-hopgate-session"].Value, r.cookies["__Host-hopgate-sign-in"].Value
	directory := r.directory()
	sessions, err := directory.Sessions(console)
	r.must(err)

	f.Fuzz(func(t *testing.T, at, cut uint, insert string) {
		edited := func(secret string) string {
			rest := secret[at%uint(len(secret)):]
			return strings.TrimSuffix(secret, rest) + insert + rest[min(cut, uint(len(rest))):]
		}
		if _, err := directory.Authenticate(t.Context(), edited(token)); (err == nil) != (edited(token) == token || edited(token) == r.root) {
			t.Errorf("the token %q: %v", edited(token), err)
		}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, console+"?"+url.Values{"state": {state}, "error": {"x"}}.Encode(), nil)
		request.Header["Cookie"] = []string{"__Host-hopgate-session=" + edited(session), "__Host-hopgate-sign-in=" + edited(attempt)}
		if _, err := sessions.Operator(request); err == nil && !strings.Contains(edited(session), session) ||
			err != nil && !errors.Is(err, refusal.OperatorUnauthenticated) {
			t.Errorf("the session %q: %v", edited(session), err)
		}
		_, err := sessions.Finish(httptest.NewRecorder(), request)
		if opened := strings.Contains(err.Error(), "the provider refused"); opened != carries(request, attempt) {
			t.Errorf("the attempt %q: %v", edited(attempt), err)
		}
	})
}

// carries compares bytes, since base64 has several spellings of its last character.
func carries(r *http.Request, attempt string) bool {
	cookie, err := r.Cookie("__Host-hopgate-sign-in")
	if err != nil {
		return false
	}
	got, err := base64.RawURLEncoding.DecodeString(cookie.Value)
	return err == nil && base64.RawURLEncoding.EncodeToString(got) == attempt
}

func FuzzClaimsGiveTheRolesThatAPlainReadingDoes(f *testing.F) {
	for _, claims := range []string{
		`{"groups":["staff","auditors"]}`, `{"cognito:groups":"auditors","realm":{"roles":["ops"]}}`,
		`{"realm.roles":"none","realm":{"roles":"ops"}}`, `{"Groups":"auditors","realm":[{"roles":[["ops"]]}]}`,
	} {
		f.Add(claims)
	}
	shared := newRig(f).setProvider(oidctest.ClientSecret, auditors, operator.Mapping{Claim: "realm.roles", Value: "ops", Grant: acmeAdmin})
	holds := func(claim any, value string) bool {
		list, _ := claim.([]any)
		return slices.Contains(append(list, claim), any(value))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var typed oidctest.Claims
		if json.Unmarshal([]byte(text), &typed) != nil {
			return
		}
		claims := oidctest.Claims{"sub": "1"}
		for name, value := range typed {
			if len(name) > 3 && name != "nonce" { // the token's own claims stay as the provider sets them
				claims[name] = value
			}
		}
		roles, whole := claims["realm.roles"]
		if realm, ok := claims["realm"].(oidctest.Claims); ok && !whole {
			roles = realm["roles"]
		}
		var want []operator.Grant
		if holds(roles, "ops") {
			want = append(want, acmeAdmin)
		}
		if holds(claims["groups"], "auditors") || holds(claims["cognito:groups"], "auditors") {
			want = append(want, acmeAuditor)
		}
		r := *shared
		r.TB, r.cookies = t, map[string]*http.Cookie{}
		if err := r.signInAs(claims); errors.Is(err, refusal.SignInFailed) {
			return // the library's own checks of the token
		}
		if by, _ := r.signedIn(); !slices.Equal(by.Grants, want) {
			t.Errorf("got %v; want %v", by.Grants, want)
		}
	})
}
