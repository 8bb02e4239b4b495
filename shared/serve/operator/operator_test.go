package operator_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const console = "https://gateway.example/prod/console"

var (
	acmeAuditor = operator.Grant{Role: operator.Auditor, Workspace: "acme"}
	acmeAdmin   = operator.Grant{Role: operator.Admin, Workspace: "acme"}
)

// A rig is a deployment and one browser. Each call goes to a new instance.
type rig struct {
	testing.TB
	store   store.Store
	keys    keys.Keys
	root    string
	cookies map[string]*http.Cookie
	idp     *oidctest.Provider
}

func newRig(t testing.TB) *rig {
	return &rig{TB: t, store: porttest.Store(t), keys: porttest.Keys(t), root: "the-root-token", cookies: map[string]*http.Cookie{}}
}

func (r *rig) directory() *operator.Directory {
	return &operator.Directory{
		Store: r.store, Keyring: keyring.New(r.store, r.keys), Egress: &egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}},
		RootToken: func(context.Context) (string, error) { return r.root, nil },
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) want(what string, got, want error) {
	r.Helper()
	if !errors.Is(got, want) {
		r.Errorf("%s: got %v; want %v", what, got, want)
	}
}

func (r *rig) visit(method, target string, serve func(*operator.Sessions, http.ResponseWriter, *http.Request) error) error {
	sessions, err := r.directory().Sessions(console)
	r.must(err)
	w, request := httptest.NewRecorder(), httptest.NewRequestWithContext(r.Context(), method, target, nil)
	for _, cookie := range r.cookies {
		request.AddCookie(cookie)
	}
	err = serve(sessions, w, request)
	for _, cookie := range w.Result().Cookies() {
		if !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode ||
			!strings.HasPrefix(cookie.Name, "__Host-") || cookie.Path != "/" {
			r.Errorf("the cookie %s is not locked down", cookie)
		}
		r.cookies[cookie.Name] = cookie
	}
	return err
}

func (r *rig) signIn(token string) error {
	return r.visit("POST", console, func(s *operator.Sessions, w http.ResponseWriter, req *http.Request) error {
		return s.SignIn(w, req, token)
	})
}

func (r *rig) signedIn() (by operator.Operator, err error) {
	err = r.visit("GET", console, func(s *operator.Sessions, _ http.ResponseWriter, req *http.Request) (err error) {
		by, err = s.Operator(req)
		return err
	})
	return by, err
}

func (r *rig) wantSignedOut(after string) {
	r.Helper()
	_, err := r.signedIn()
	r.want("the session after "+after, err, refusal.OperatorUnauthenticated)
}

func (r *rig) issue(name string) string {
	_, token, err := r.directory().Issue(r.Context(), operator.Root(), operator.Operator{Name: name, Grants: []operator.Grant{acmeAuditor}})
	r.must(err)
	return token
}

func (r *rig) stored(partitions ...string) string {
	var all strings.Builder
	for _, partition := range partitions {
		for item, err := range r.store.Query(r.Context(), store.Range{Partition: partition}) {
			r.must(err)
			all.Write(item.Value)
		}
	}
	return all.String()
}

func TestATokenWorksUntilItExpires(t *testing.T) {
	r := newRig(t)
	soon := time.Now().Add(time.Hour)
	account, token, err := r.directory().Issue(t.Context(), operator.Root(), operator.Operator{
		Name: "ci_bot", Grants: []operator.Grant{acmeAuditor}, Expires: soon,
	})
	r.must(err)
	by, err := r.directory().Authenticate(t.Context(), token)
	if err != nil || by.Name != "ci_bot" || !by.Has("acme", operator.Auditor) || by.Has("acme") || by.Has("other", operator.Auditor) {
		t.Errorf("got %+v, %v; want acme's auditor", by, err)
	}
	if status := account.Status(soon); status != "expired" {
		t.Errorf("at its expiry the token is %s", status)
	}
	if strings.Contains(r.stored(operator.Space.Partition("accounts")), token) {
		t.Error("the token is stored")
	}
	for _, wrong := range []string{"", token + "A", "hgo_", "hgo_ci_bot_", "hgo_root_" + r.root, "hgo_nobody_A", registry.NewSecret()} {
		_, err := r.directory().Authenticate(t.Context(), wrong)
		r.want(wrong, err, refusal.OperatorUnauthenticated)
	}
}

func TestANameIsNeverPersonalOrReused(t *testing.T) {
	r := newRig(t)
	r.issue("ci")
	_, err := r.directory().Revoke(t.Context(), operator.Root(), "ci")
	r.must(err)
	for _, name := range []string{"CI", "Root", "", "ana@example.com", "sso:00", "card-4111111111111111"} {
		_, _, err := r.directory().Issue(t.Context(), operator.Root(), operator.Operator{Name: name, Grants: []operator.Grant{acmeAuditor}})
		r.want(name, err, refusal.ConfigInvalid)
	}
	_, err = r.directory().Restore(t.Context(), operator.Root(), "ci")
	r.want("restoring a token", err, refusal.ConfigInvalid)
}

func TestATokenCannotOutliveItsMaker(t *testing.T) {
	r, maker := newRig(t), operator.Root()
	maker.Expires = time.Now().Add(time.Hour)
	next := operator.Operator{Name: "next", Grants: maker.Grants, Expires: maker.Expires.Add(time.Second)}
	_, _, err := r.directory().Issue(t.Context(), maker, next)
	r.want("a longer token", err, refusal.OperatorForbidden)
	next.Expires = time.Time{}
	if account, _, err := r.directory().Issue(t.Context(), maker, next); err != nil || !account.Expires.Equal(maker.Expires) {
		t.Errorf("got %v, %v; want the maker's expiry", account.Expires, err)
	}
}

func TestASessionEndsOnEveryInstance(t *testing.T) {
	for cause, end := range map[string]func(*rig){
		"revocation": func(r *rig) {
			_, err := r.directory().Revoke(r.Context(), operator.Root(), "ci")
			r.must(err)
		},
		"sign-out with a copy of the cookie": func(r *rig) {
			kept := r.cookies["__Host-hopgate-session"]
			r.must(r.visit("POST", console, (*operator.Sessions).SignOut))
			r.cookies[kept.Name] = kept
		},
		"a new root token": func(r *rig) {
			r.must(r.signIn(r.root))
			r.root = "another"
		},
		"a restore":    func(r *rig) { r.must(r.directory().EndSessions(r.Context())) },
		"its lifetime": func(*rig) { time.Sleep(defaults.ConsoleSession + time.Second) },
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.must(r.signIn(r.issue("ci")))
			if by, err := r.signedIn(); by.Name != "ci" {
				t.Fatalf("got %+v, %v; want ci", by, err)
			}
			end(r)
			r.wantSignedOut(cause)
		})
	}
}

func TestAnExpiredTokenIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		_, token, err := r.directory().Issue(t.Context(), operator.Root(),
			operator.Operator{Name: "ci", Grants: []operator.Grant{acmeAuditor}, Expires: time.Now().Add(time.Minute)})
		r.must(err)
		r.must(r.signIn(token))
		time.Sleep(time.Minute)
		r.want("the token", r.signIn(token), refusal.OperatorUnauthenticated)
		r.wantSignedOut("its token expired")
	})
}

func TestAnotherSiteCannotActInASession(t *testing.T) {
	r := newRig(t)
	r.must(r.signIn(r.root))
	for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://other.example"} {
		r.must(r.visit("POST", console, func(s *operator.Sessions, w http.ResponseWriter, req *http.Request) error {
			req.Header.Set(header, value)
			_, err := s.Operator(req)
			r.want("a form", err, refusal.CrossOrigin)
			r.want("a sign-in", s.SignIn(w, req, r.root), refusal.CrossOrigin)
			r.want("a sign-out", s.SignOut(w, req), refusal.CrossOrigin)
			return nil
		}))
	}
}

func (r *rig) setProvider(secret string, roles ...operator.Mapping) *rig {
	if r.idp == nil {
		r.idp = oidctest.Start(r)
	}
	r.must(r.directory().SetProvider(r.Context(), operator.Root(), operator.Provider{
		Issuer: r.idp.URL, ClientID: oidctest.ClientID, Roles: roles,
	}, secret))
	return r
}

// callback goes to the provider, and returns where it sends the browser back to.
func (r *rig) callback(next string) (back *url.URL) {
	r.must(r.visit("GET", console, func(s *operator.Sessions, w http.ResponseWriter, req *http.Request) error {
		location, err := s.Begin(w, req, next)
		r.must(err)
		response, err := http.DefaultTransport.RoundTrip(httptest.NewRequest(http.MethodGet, location, nil))
		r.must(err)
		defer response.Body.Close()
		back, err = response.Location()
		return err
	}))
	return back
}

func (r *rig) finish(callback *url.URL) (location string, err error) {
	err = r.visit("GET", callback.String(), func(s *operator.Sessions, w http.ResponseWriter, req *http.Request) (err error) {
		location, err = s.Finish(w, req)
		return err
	})
	return location, err
}

func (r *rig) signInAs(claims oidctest.Claims) error {
	r.idp.SignsIn(claims)
	_, err := r.finish(r.callback("/"))
	return err
}

var (
	auditors = operator.Mapping{Value: "auditors", Grant: acmeAuditor}
	ana      = oidctest.Claims{"sub": "ana@example.com", "email": "ana@example.com", "email_verified": true, "groups": []string{"staff", "auditors"}}
)

func TestAPersonIsAuditedUnderAPseudonymThatMapsBack(t *testing.T) {
	r := newRig(t).setProvider(oidctest.ClientSecret, auditors, operator.Mapping{Claim: "email", Value: "ana@example.com", Grant: acmeAdmin})
	r.must(r.signInAs(ana))
	by, err := r.signedIn()
	r.must(err)
	events := r.stored(audit.InboxPartitions()...)
	if !strings.Contains(events, `"operator":"`+by.Name) {
		t.Errorf("the sign-in of %s is not in %s", by.Name, events)
	}
	if kept := events + r.stored(operator.Space.Partition("accounts")); strings.Contains(kept, "ana@") {
		t.Errorf("the address is in %s", kept)
	}
	if strings.Contains(events+r.stored(operator.Space.Partition("provider")), oidctest.ClientSecret) {
		t.Error("the client secret is stored in the clear")
	}
	if account, err := r.directory().Account(t.Context(), by.Name); account.Person != "ana@example.com" {
		t.Errorf("got %+v, %v; want Ana's account", account, err)
	}
}

func TestClaimsMapToRoles(t *testing.T) {
	r := newRig(t).setProvider(oidctest.ClientSecret, auditors,
		operator.Mapping{Claim: "email", Value: "ana@example.com", Grant: acmeAdmin},
		operator.Mapping{Claim: "email", Value: "kim@example.com", Grant: acmeAdmin},
		operator.Mapping{Claim: "realm_access.roles", Value: "ops", Grant: acmeAdmin})
	for _, c := range []struct {
		claims oidctest.Claims
		want   []operator.Grant
	}{
		{oidctest.Claims{"cognito:groups": []string{"auditors"}}, []operator.Grant{acmeAuditor}},
		{oidctest.Claims{"groups": "auditors", "realm_access": oidctest.Claims{"roles": []string{"ops"}}}, []operator.Grant{acmeAdmin, acmeAuditor}},
		{oidctest.Claims{"email": "Ana@example.com", "email_verified": "true"}, []operator.Grant{acmeAdmin}},
		{oidctest.Claims{"email": "ana@example.com"}, nil},
		{oidctest.Claims{"email": "\u212aim@example.com", "email_verified": true}, nil}, // the Kelvin sign
		{oidctest.Claims{"Groups": "auditors", "groups": []string{"Auditors", "auditors-2"}}, nil},
	} {
		clear(r.cookies)
		c.claims["sub"] = "1"
		if err := r.signInAs(c.claims); c.want == nil {
			r.want("a person without a role", err, refusal.OperatorForbidden)
		}
		if by, _ := r.signedIn(); !slices.Equal(by.Grants, c.want) {
			t.Errorf("%v gives %v; want %v", c.claims, by.Grants, c.want)
		}
	}
}

func TestUserInfoCountsOnlyForItsOwnSubjectAndAddress(t *testing.T) {
	r := newRig(t).setProvider(oidctest.ClientSecret, auditors, operator.Mapping{Claim: "email", Value: "ana@example.com", Grant: acmeAdmin})
	for _, c := range []struct {
		info oidctest.Claims
		want []operator.Grant
	}{
		{oidctest.Claims{"groups": []string{"auditors"}}, []operator.Grant{acmeAuditor}},
		{oidctest.Claims{"email": "ana@example.com", "email_verified": true}, []operator.Grant{acmeAdmin}},
		{oidctest.Claims{"email": "kim@example.com", "email_verified": true}, nil},
		{oidctest.Claims{"sub": "2", "groups": []string{"auditors"}}, nil},
	} {
		clear(r.cookies)
		r.idp.Tells(c.info)
		err := r.signInAs(oidctest.Claims{"sub": "1", "email": "ana@example.com"})
		if by, _ := r.signedIn(); !slices.Equal(by.Grants, c.want) {
			t.Errorf("%v gives %v, %v; want %v", c.info, by.Grants, err, c.want)
		}
	}
}

func TestAWrongIDTokenSignsNobodyIn(t *testing.T) {
	r := newRig(t).setProvider(oidctest.ClientSecret, auditors)
	for name, value := range map[string]any{"nonce": "old", "aud": "other", "azp": "other", "iss": "https://other.example", "exp": 1, "sub": ""} {
		claims := oidctest.Claims{"sub": "1", "groups": "auditors"}
		claims[name] = value
		r.want("a wrong "+name, r.signInAs(claims), refusal.SignInFailed)
		r.wantSignedOut("a wrong " + name)
	}
}

func TestACallbackWorksOnceAndOnlyInItsOwnBrowser(t *testing.T) {
	r := newRig(t).setProvider(oidctest.ClientSecret, auditors)
	r.idp.SignsIn(ana)
	other, own := r.callback("/"), r.callback("/hops?session=s")
	_, err := r.finish(other)
	r.want("another sign-in's callback", err, refusal.SignInFailed)
	if location, err := r.finish(own); err != nil || location != console+"/hops?session=s" {
		t.Errorf("got %q, %v", location, err)
	}
	_, err = r.finish(own)
	r.want("a repeated callback", err, refusal.SignInFailed)
	if location, err := r.finish(r.callback("https://other.example/")); err != nil || location != console {
		t.Errorf("got %q, %v; want to stay in the console", location, err)
	}
}

func TestAPersonsSessionEndsWithTheirAccess(t *testing.T) {
	r := newRig(t).setProvider(oidctest.ClientSecret, auditors)
	r.must(r.signInAs(ana))
	by, _ := r.signedIn()
	_, err := r.directory().Revoke(t.Context(), operator.Root(), by.Name)
	r.must(err)
	r.wantSignedOut("revocation")
	r.want("signing in again", r.signInAs(ana), refusal.OperatorForbidden)
	_, err = r.directory().Restore(t.Context(), operator.Root(), by.Name)
	r.must(err)
	r.wantSignedOut("restoring, with the old cookie")

	r.must(r.signInAs(ana))
	r.setProvider("", auditors).wantSignedOut("new settings")
	r.must(r.signInAs(ana)) // with the stored secret
	_, err = r.directory().RemoveProvider(t.Context(), operator.Root())
	r.must(err)
	r.wantSignedOut("the provider's removal")
}

func TestTheProviderIsHeldToTheEgressRules(t *testing.T) {
	r, idp := newRig(t), oidctest.Start(t)
	settings := operator.Provider{Issuer: idp.URL + "/", ClientID: oidctest.ClientID, Roles: []operator.Mapping{auditors}}
	if err := r.directory().SetProvider(t.Context(), operator.Root(), settings, ""); err == nil || !strings.Contains(err.Error(), "calls itself") {
		t.Errorf("an issuer with a stray slash: %v", err)
	}
	strict := r.directory()
	strict.Egress, settings.Issuer = new(egress.Guard), idp.URL
	r.want("a provider on loopback", strict.SetProvider(t.Context(), operator.Root(), settings, ""), refusal.ConfigInvalid)
}
