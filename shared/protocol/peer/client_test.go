package peer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

func TestAPeerGetsTheGivenHeadersAndItsAuthenticationOnly(t *testing.T) {
	for _, c := range []struct {
		auth                     peer.Auth
		credential               string
		header, value, presented string
		query                    string
	}{
		{presented: "NONE"},
		{auth: peer.Auth{Scheme: peer.None}, credential: "unused", presented: "NONE"},
		{peer.Auth{Scheme: peer.APIKey}, "\ufeffkey\r\n", "X-Api-Key", "key", "API_KEY", ""},
		{peer.Auth{Scheme: peer.APIKey, Header: "x-token"}, "key", "X-Token", "key", "API_KEY", ""},
		{peer.Auth{Scheme: peer.APIKey, Query: "key"}, "a&b=c d", "", "", "API_KEY", "&key=a%26b%3Dc+d"},
		{peer.Auth{Scheme: peer.HTTP}, "token\n", "Authorization", "Bearer token", "HTTP", ""},
		{peer.Auth{Scheme: peer.HTTP}, "bearer token", "Authorization", "Bearer token", "HTTP", ""},
		{peer.Auth{Scheme: peer.HTTP, Username: "u"}, "p:w", "Authorization", "Basic dTpwOnc=", "HTTP", ""},
		{peer.Auth{Scheme: peer.OAuth2}, "token", "Authorization", "Bearer token", "OAUTH2", ""},
		{peer.Auth{Scheme: peer.OpenIDConnect}, "token", "Authorization", "Bearer token", "OPENID_CONNECT", ""},
		{peer.Auth{Mode: peer.Delegated, Scheme: peer.APIKey}, "key", "Authorization", "Bearer user", "DELEGATED_BEARER", ""},
	} {
		want := http.Header{"X-Trace-Id": {"t"}, "Content-Length": {"2"}}
		if c.header != "" {
			want.Set(c.header, c.value)
		}
		client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			if !reflect.DeepEqual(r.Header, want) || r.URL.RawQuery != "tenant=secret"+c.query {
				t.Errorf("%+v: the peer got %v and ?%s", c.auth, r.Header, r.URL.RawQuery)
			}
			_, _ = io.Copy(w, r.Body)
		})
		r := call
		r.Header, r.DelegatedToken = http.Header{"X-Trace-Id": {"t"}}, "user"
		body, err := fetch(t.Context(), client, peer.Target{Auth: c.auth, Credential: c.credential}, r)
		if body != "{}" || err != nil || len(r.Header) != 1 || c.auth.Presented() != c.presented {
			t.Errorf("%+v: got %q, %v, presented as %s, leaving %v", c.auth, body, err, c.auth.Presented(), r.Header)
		}
	}
}

func TestCallsThatCannotBeMadeSafelyAreNotSent(t *testing.T) {
	client := clientOf(t, func(http.ResponseWriter, *http.Request) { t.Error("the peer was called") })
	for _, c := range []struct {
		target peer.Target
		url    string
		kind   *refusal.Kind
		words  string
	}{
		{peer.Target{Credential: "secret"}, agentURL, refusal.PeerAuthFailed, "no scheme"},
		{peer.Target{Auth: peer.Auth{Scheme: "DIGEST"}, Credential: "secret"}, agentURL, refusal.PeerAuthFailed, "not known"},
		{peer.Target{Auth: peer.Auth{Scheme: peer.HTTP}}, agentURL, refusal.PeerAuthFailed, "none is stored"},
		{peer.Target{Auth: peer.Auth{Scheme: peer.APIKey}, Credential: "secret\r\nX: y"}, agentURL, refusal.PeerAuthFailed, "does not suit"},
		{peer.Target{Auth: peer.Auth{Scheme: peer.MutualTLS}, Credential: "secret"}, agentURL, refusal.PeerAuthFailed, "not a certificate"},
		{peer.Target{Auth: peer.Auth{Scheme: peer.HTTP, ClientID: "c"}, Credential: "secret"}, agentURL, refusal.PeerAuthFailed, "no token-url"},
		{peer.Target{Auth: peer.Auth{Scheme: peer.SigV4}}, agentURL, refusal.PeerAuthFailed, "cannot sign"},
		{peer.Target{Auth: peer.Auth{Mode: peer.Delegated}}, agentURL, refusal.DelegatedTokenRequired, ""},
		{peer.Target{}, "ftp://localhost/secret", refusal.EndpointNotHTTPS, ""},
		{peer.Target{}, "https://inside.example/secret", refusal.EgressDenied, "not public"},
		{peer.Target{}, "http://user:secret@localhost", refusal.EgressDenied, "password"},
		{peer.Target{}, "http://localhost/secret%zz", refusal.EgressDenied, "not usable"},
	} {
		_, err := client.Do(t.Context(), c.target, peer.Request{Method: http.MethodPost, URL: c.url})
		wantRefusal(t, err, c.kind, c.words)
	}
}

type signerFunc func(req *http.Request, target peer.Target, body string) error

func (f signerFunc) Sign(_ context.Context, target peer.Target, req *http.Request, body string) error {
	return f(req, target, body)
}

func TestTheSignerSignsOrStopsACall(t *testing.T) {
	guard := guardTo(t, func(w http.ResponseWriter, r *http.Request) { write(w, r.Header.Get("Authorization")) })
	client := peer.New(guard, signerFunc(func(req *http.Request, target peer.Target, body string) error {
		if target.Workspace != "acme" {
			return errors.New("secret")
		}
		req.Header.Set("Authorization", target.Auth.Region+body)
		return nil
	}))
	target := peer.Target{Workspace: "acme", Auth: peer.Auth{Scheme: peer.SigV4, Region: "eu-west-1"}}
	if got, err := fetch(t.Context(), client, target, call); got != "eu-west-1{}" {
		t.Errorf("got %q, %v", got, err)
	}
	target.Workspace = "other"
	_, err := client.Do(t.Context(), target, call)
	wantRefusal(t, err, refusal.PeerAuthFailed, "could not be signed")
}

func TestAFailedConnectionMeansThePeerDidNotGetTheCall(t *testing.T) {
	client := peer.New(&egress.Guard{Rules: devRules, Dial: func(_ context.Context, addr netip.AddrPort) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Addr: net.TCPAddrFromAddrPort(addr), Err: syscall.ECONNREFUSED}
	}}, nil)
	_, err := client.Do(t.Context(), peer.Target{}, call)
	wantRefusal(t, err, refusal.PeerUnreachable, "refused")
}

func TestAnErrorStatusIsAResponse(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "busy", http.StatusServiceUnavailable) })
	res, err := client.Do(t.Context(), peer.Target{}, call)
	if err != nil {
		t.Fatal(err)
	}
	if body, err := res.ReadAll(); res.Status != http.StatusServiceUnavailable || string(body) != "busy\n" {
		t.Errorf("got %d %q, %v", res.Status, body, err)
	}
}

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestAnswersAreHeldToHTTPAndTheSizeLimit(t *testing.T) {
	const ok, limit = "HTTP/1.1 200 OK\r\n", 1000
	full := strings.Repeat("x", limit)
	for name, c := range map[string]struct {
		wire  string
		kind  *refusal.Kind
		words string
	}{
		"at the limit":       {wire: ok + "Content-Length: 1000\r\n\r\n" + full},
		"unframed":           {wire: ok + "\r\n" + full},
		"gzip":               {wire: ok + "Content-Encoding: GZIP\r\n\r\n" + gzipped(full)},
		"declared too large": {ok + "Content-Length: 1001\r\n\r\n", refusal.ResponseTooLarge, "1000 bytes"},
		"too large":          {ok + "\r\n" + full + "x", refusal.ResponseTooLarge, ""},
		"too large inflated": {ok + "Content-Encoding: gzip\r\n\r\n" + gzipped(strings.Repeat(full, 100)), refusal.ResponseTooLarge, ""},
		"not gzip":           {ok + "Content-Encoding: gzip\r\n\r\nsecret secret", refusal.PeerFailed, "not valid gzip"},
		"unknown encoding":   {ok + "Content-Encoding: secret\r\n\r\n", refusal.PeerFailed, "Content-Encoding"},
		"cut short":          {ok + "Content-Length: 10\r\n\r\nsecret", refusal.PeerFailed, "cut short"},
		"no answer":          {"", refusal.PeerFailed, "closed"},
		"not HTTP":           {"secret\r\n\r\n", refusal.PeerFailed, "not HTTP"},
		"redirect":           {"HTTP/1.1 307 Moved\r\nLocation: /secret\r\n\r\n", refusal.PeerRedirect, "307"},
		"upgrade":            {"HTTP/1.1 101 Switch\r\nConnection: upgrade\r\nUpgrade: secret\r\n\r\n", refusal.PeerFailed, "switch"},
	} {
		t.Run(name, func(t *testing.T) {
			client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
				conn, _, _ := http.NewResponseController(w).Hijack()
				defer conn.Close()
				_, _ = io.WriteString(conn, c.wire)
			})
			body, err := fetch(t.Context(), client, peer.Target{}, peer.Request{Method: http.MethodGet, URL: agentURL, MaxBytes: limit})
			if len(body) > limit || c.kind == nil && (err != nil || body != full) {
				t.Errorf("got %d bytes, %v", len(body), err)
			}
			if c.kind != nil {
				wantRefusal(t, err, c.kind, c.words)
			}
		})
	}
}

func TestALargeAnswerIsReadWithLittleCopying(t *testing.T) {
	const size = 16 << 20
	answer := bytes.Repeat([]byte("0123456789abcdef"), size/16)
	for declared, most := range map[bool]uint64{true: size * 11 / 10, false: size * 3 / 2} {
		client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			if declared {
				w.Header().Set("Content-Length", fmt.Sprint(size))
			}
			_, _ = w.Write(answer)
		})
		res, err := client.Do(t.Context(), peer.Target{}, peer.Request{Method: http.MethodGet, URL: agentURL, MaxBytes: size})
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		body, err := res.ReadAll()
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || !bytes.Equal(body, answer) || allocated > most {
			t.Errorf("length declared: %v; read %d bytes into %d, %v", declared, len(body), allocated, err)
		}
	}
}

// drip writes one byte each second, then goes silent until the call ends.
func drip(bytes int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for range bytes {
			select {
			case <-time.After(time.Second):
				write(w, "x")
			case <-r.Context().Done():
			}
		}
		<-r.Context().Done()
	}
}

func TestACallEndsOnTime(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		bytes                       int
		timeout, idle, cancel, want time.Duration
		kind                        *refusal.Kind
	}{
		"no headers":        {timeout: 2500 * ms, want: 2500 * ms, kind: refusal.PeerTimeout},
		"slow body":         {bytes: 9, timeout: 2500 * ms, idle: 1500 * ms, want: 2500 * ms, kind: refusal.PeerTimeout},
		"silent from start": {idle: 1500 * ms, want: 1500 * ms, kind: refusal.PeerTimeout},
		"silent later":      {bytes: 9, idle: 1500 * ms, want: 10500 * ms, kind: refusal.PeerTimeout},
		"cancelled early":   {cancel: 500 * ms, timeout: time.Hour, want: 500 * ms, kind: refusal.CallerGone},
		"cancelled later":   {bytes: 9, cancel: 2500 * ms, idle: time.Hour, want: 2500 * ms, kind: refusal.CallerGone},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if c.cancel > 0 {
					time.AfterFunc(c.cancel, cancel)
				}
				r, start := call, time.Now()
				r.Timeout, r.IdleTimeout = c.timeout, c.idle
				_, err := fetch(ctx, clientOf(t, drip(c.bytes)), peer.Target{}, r)
				wantRefusal(t, err, c.kind, "")
				if took := time.Since(start); took != c.want {
					t.Errorf("ended after %v, want %v", took, c.want)
				}
			})
		})
	}
}

func TestASlowReaderIsNotAnIdlePeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := call
		r.IdleTimeout = 2 * time.Second
		res, err := clientOf(t, drip(3)).Do(t.Context(), peer.Target{}, r)
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			time.Sleep(time.Minute) // on the fake clock
			if _, err := res.Body.Read(make([]byte, 1)); err != nil {
				t.Error(err)
			}
		}
		time.AfterFunc(time.Second, func() { res.Body.Close() })
		_, err = res.Body.Read(make([]byte, 1))
		wantRefusal(t, err, refusal.CallerGone, "")
	})
}

func BenchmarkDo(b *testing.B) {
	for _, size := range []int{1 << 10, 12 << 10, 50 << 10, 1 << 20} {
		body := strings.Repeat("x", size)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Length", fmt.Sprint(size))
			_, _ = io.WriteString(w, body)
		}))
		b.Run(fmt.Sprint("peer/", size), func(b *testing.B) {
			client := peer.New(&egress.Guard{Rules: devRules}, nil)
			target := peer.Target{Auth: peer.Auth{Scheme: peer.HTTP}, Credential: "token"}
			r := peer.Request{Method: http.MethodPost, URL: server.URL, Body: body, Timeout: time.Minute, MaxBytes: 16 << 20}
			b.ReportAllocs()
			for b.Loop() {
				res, err := client.Do(b.Context(), target, r)
				if err == nil {
					_, err = res.ReadAll()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprint("net-http/", size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				res, err := server.Client().Post(server.URL, "text/plain", strings.NewReader(body))
				if err != nil {
					b.Fatal(err)
				}
				_, _ = io.ReadAll(res.Body)
				res.Body.Close()
			}
		})
		server.Close()
	}
}
