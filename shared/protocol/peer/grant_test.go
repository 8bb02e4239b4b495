package peer_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A provider is an OpenID provider that numbers its tokens and takes a second
// over each, and an agent that echoes the token it is shown.
type provider struct {
	expiry       string // a member of each token response
	issued       atomic.Int32
	down, revoke atomic.Bool
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch id, secret, _ := r.BasicAuth(); {
	case r.URL.Path == "/a2a":
		if p.revoke.Swap(false) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		write(w, r.Header.Get("Authorization"))
	case p.down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/realm/.well-known/openid-configuration":
		write(w, `{"issuer":"http://localhost/realm","token_endpoint":"http://localhost/token"}`)
	case id != "gateway", !strings.HasPrefix(secret, "secret"), r.FormValue("grant_type") != "client_credentials",
		r.FormValue("scope") != "read write", r.FormValue("audience") != "agents":
		w.WriteHeader(http.StatusBadRequest)
	default:
		time.Sleep(time.Second) // on the fake clock
		write(w, fmt.Sprintf(`{%s"token_type":"bearer","access_token":"t%d"}`, p.expiry, p.issued.Add(1)))
	}
}

func granted() peer.Target {
	return peer.Target{Workspace: "acme", Agent: "payments", Credential: "secret\n", Auth: peer.Auth{
		Scheme: peer.OAuth2, TokenURL: "http://localhost/token", ClientID: "gateway", Scopes: []string{"read", "write"}, Audience: "agents",
	}}
}

func wantToken(t *testing.T, client *peer.Client, target peer.Target, want string) {
	t.Helper()
	if got, err := fetch(t.Context(), client, target, call); got != "Bearer "+want {
		t.Errorf("the agent was shown %q (%v), want %s", got, err, want)
	}
}

func TestConcurrentCallsShareOneGrantThatOutlivesItsFirstCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clientOf(t, new(provider).ServeHTTP)
		ctx, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		wg.Go(func() {
			_, err := client.Do(ctx, granted(), call)
			wantRefusal(t, err, refusal.CallerGone, "")
		})
		synctest.Wait()
		for range 20 {
			wg.Go(func() { wantToken(t, client, granted(), "t1") })
		}
		synctest.Wait()
		cancel()
		wg.Wait()
	})
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	for expiry, renewal := range map[string]time.Duration{
		`"expires_in":3600,`: 59 * time.Minute, `"expires_in":"30",`: 15 * time.Second, ``: 4 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			client := clientOf(t, (&provider{expiry: expiry}).ServeHTTP)
			wantToken(t, client, granted(), "t1")
			time.Sleep(renewal - 2*time.Second)
			wantToken(t, client, granted(), "t1")
			time.Sleep(2 * time.Second)
			wantToken(t, client, granted(), "t2")
		})
	}
}

func TestAValidTokenOutlastsAnOutageButNotItsExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{expiry: `"expires_in":600,`}
		client := clientOf(t, p.ServeHTTP)
		wantToken(t, client, granted(), "t1")
		p.down.Store(true)
		time.Sleep(570 * time.Second)
		wantToken(t, client, granted(), "t1")
		time.Sleep(30 * time.Second)
		_, err := client.Do(t.Context(), granted(), call)
		wantRefusal(t, err, refusal.PeerUnreachable, "503")
		p.down.Store(false)
		wantToken(t, client, granted(), "t2")
	})
}

func TestARefusedTokenIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(provider)
		client := clientOf(t, p.ServeHTTP)
		p.revoke.Store(true)
		wantToken(t, client, granted(), "t1")
		wantToken(t, client, granted(), "t2")
		wantToken(t, client, granted(), "t2")
	})
}

func TestTokensAreNotSharedAcrossWorkspacesAgentsOrSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clientOf(t, new(provider).ServeHTTP)
		for i, change := range []func(*peer.Target){
			func(*peer.Target) {},
			func(t *peer.Target) { t.Workspace = "other" },
			func(t *peer.Target) { t.Agent = "other" },
			func(t *peer.Target) { t.Credential = "secret2" },
			func(t *peer.Target) { t.Auth.TokenURL, t.Auth.Issuer = "", "http://localhost/realm/" },
		} {
			target := granted()
			change(&target)
			wantToken(t, client, target, fmt.Sprint("t", i+1))
		}
		wantToken(t, client, granted(), "t1")
	})
}

func TestAFailedGrantSaysWhyAndQuotesNothing(t *testing.T) {
	for _, c := range []struct {
		discover    bool
		status      int
		body, words string
	}{
		{false, 401, `{"error":"invalid_client","error_description":"secret"}`, "HTTP 401 (invalid_client)"},
		{false, 400, `{"error":"secret"}`, "HTTP 400"},
		{false, 307, ``, "HTTP 307"},
		{false, 200, `<html>secret`, "could not be read"},
		{false, 200, `{"access_token":"secret\nX: y"}`, "not a bearer token"},
		{false, 200, `{"access_token":"secret","token_type":"DPoP"}`, "not a bearer token"},
		{false, 200, `{"access_token":"` + strings.Repeat("x", defaults.MaxGrantBytes) + `"}`, "could not be read"},
		{false, 200, `{"access_token":" "}`, "not a bearer token"},
		{false, 0, ``, "token issuer did not finish"},
		{false, 429, `secret`, "HTTP 429"},
		{true, 502, `secret`, "HTTP 502"},
		{true, 404, `secret`, "discovery answered HTTP 404"},
		{true, 200, `secret`, "no token endpoint"},
		{true, 200, `{"issuer":"http://localhost/secret","token_endpoint":"http://localhost/token"}`, "another issuer"},
		{true, 200, `{"issuer":"http://localhost","token_endpoint":"https://inside.example/secret"}`, "not public"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/a2a" {
					t.Error("the agent was called")
				}
				if c.status == 0 {
					drip(0)(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				w.Header().Set("Location", "/a2a")
				w.WriteHeader(c.status)
				write(w, c.body)
			})
			target := granted()
			if c.discover {
				target.Auth.TokenURL, target.Auth.Issuer = "", "http://localhost"
			}
			_, err := client.Do(t.Context(), target, call)
			kind := refusal.PeerAuthFailed
			if c.status == 0 || c.status >= 429 { // an outage
				kind = refusal.PeerUnreachable
			}
			if wantRefusal(t, err, kind, c.words); !errors.Is(err, peer.ErrNotSent) {
				t.Errorf("%v does not say that the call was not sent", err)
			}
		})
	}
}

func FuzzAnIssuersAnswerGivesATokenOrARefusal(f *testing.F) {
	f.Add(true, `{"access_token":"a","token_type":"bearer","expires_in":"-1"}`)
	f.Add(true, `{"access_token":" ","expires_in":9999999999999}`)
	f.Add(true, `{"error":"invalid_scope","error_description":"secret"}`)
	f.Add(false, `access_token=Bearer+a%20&expires_in=1`)
	header := regexp.MustCompile(`^Bearer [!-~]([ -~]*[!-~])?$`)
	f.Fuzz(func(t *testing.T, isJSON bool, answer string) {
		client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/a2a" {
				write(w, r.Header.Get("Authorization"))
				return
			}
			w.Header().Set("Content-Type", map[bool]string{true: "application/json", false: "text/plain"}[isJSON])
			write(w, answer)
		})
		if shown, err := fetch(t.Context(), client, granted(), call); err != nil {
			wantRefusal(t, err, refusal.PeerAuthFailed, "no access token was granted")
		} else if !header.MatchString(shown) {
			t.Errorf("after %q the agent was shown %q", answer, shown)
		}
	})
}
