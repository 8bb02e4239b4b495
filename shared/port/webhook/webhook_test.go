package webhook_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

var local = egress.Rules{AllowHTTP: true, AllowLoopback: true}

func post(t *testing.T, rules egress.Rules, handler http.HandlerFunc) webhook.Result {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	return webhook.New(&egress.Guard{Rules: rules}).Post(t.Context(), server.URL+"/secret", nil, []byte("{}"))
}

func TestPostReportsHowTheTryEnded(t *testing.T) {
	if got := post(t, local, func(http.ResponseWriter, *http.Request) {}); got != (webhook.Result{Status: 200}) {
		t.Errorf("success: %+v", got)
	}
	got := post(t, local, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "7")
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	if got.Err == nil || got.Status != 307 || got.RetryAfter != 7*time.Second {
		t.Errorf("redirect: %+v", got)
	}
	got = post(t, local, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "secret\r\n\r\n")
	})
	if got.Err == nil || strings.Contains(got.Err.Error(), "secret") {
		t.Errorf("not HTTP: %+v", got)
	}
	got = post(t, egress.Rules{}, func(http.ResponseWriter, *http.Request) { t.Error("the guard let it through") })
	if !errors.Is(got.Err, egress.ErrNotHTTPS) {
		t.Errorf("guarded: %+v", got)
	}
}

func TestPostGivesUpOnASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer theirs.Close()
		guard := &egress.Guard{Rules: local, Dial: func(context.Context, netip.AddrPort) (net.Conn, error) { return ours, nil }}
		began := time.Now()
		got := webhook.New(guard).Post(t.Context(), "http://127.0.0.1/", nil, nil)
		if got.Err == nil || time.Since(began) != defaults.WebhookTimeout {
			t.Errorf("%+v after %v", got, time.Since(began))
		}
	})
}

func TestTheOfficialLibraryVerifiesUnderEitherSecret(t *testing.T) {
	header, body := http.Header{}, []byte(`{"é":1}`)
	webhook.Sign(header, "id", time.Now(), body, webhook.Secret("new"), webhook.Secret("old"))
	for secret, want := range map[string]bool{"new": true, "old": true, "other": false} {
		verifier, err := standard.NewWebhook(webhook.Secret(secret).Text())
		if err != nil {
			t.Fatal(err)
		}
		if err := verifier.Verify(body, header); (err == nil) != want {
			t.Errorf("%s: %v", secret, err)
		}
	}
}

func TestBackoffDoublesToAnHour(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: 4 * time.Second, 1: 4 * time.Second, 3: 16 * time.Second, 11: time.Hour, 999: time.Hour} {
		if most, least := webhook.Backoff(failures, 0), webhook.Backoff(failures, 1); most != want || least != want/2 {
			t.Errorf("after %d failures: %v to %v", failures, least, most)
		}
	}
}

func TestRetryAfterReadsSecondsAndDates(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"": 0, "-1": 0, "soon": 0, "99999999999 years": 0, "90": 90 * time.Second, "99999999999999999999": (1<<32 - 1) * time.Second,
		"Tue, 01 Jan 2030 00:02:00 GMT": 2 * time.Minute, "Mon, 01 Jan 2029 00:00:00 GMT": 0,
	} {
		if got := webhook.RetryAfter(value, now); got != want {
			t.Errorf("%q: %v", value, got)
		}
	}
}

func FuzzRetryAfter(f *testing.F) {
	for _, value := range []string{
		"0", "007", "4294967296", "99999999999999999999x", "+1", "Tuesday, 01-Jan-30 00:02:00 GMT", "Fri, 31 Dec 9999 23:59:59 GMT",
	} {
		f.Add(value)
	}
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, value string) {
		var want time.Duration
		if at, err := http.ParseTime(value); err == nil && at.After(now) {
			want = at.Sub(now)
		} else if strings.Trim(value, "0123456789") == "" {
			for _, digit := range value {
				want = min(10*want+time.Duration(digit-'0'), math.MaxUint32)
			}
			want *= time.Second
		}
		if got := webhook.RetryAfter(value, now); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	})
}
