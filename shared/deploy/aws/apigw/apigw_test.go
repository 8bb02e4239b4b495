package apigw_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"golang.org/x/net/http/httpguts"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/apigw"
)

func init() { slog.SetDefault(slog.New(slog.DiscardHandler)) }

type event = events.APIGatewayProxyRequest

var call = event{HTTPMethod: "POST", Path: "/", Body: `{"jsonrpc":"2.0","id":"call-7","method":"tasks/get","params":{"id":"t"}}`}

// A reply is what API Gateway makes of a payload.
type reply struct {
	events.APIGatewayProxyResponse
	body io.Reader
}

func (r reply) text(t *testing.T) string {
	t.Helper()
	body, err := io.ReadAll(r.body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

type mode func(context.Context, *testing.T, event, http.HandlerFunc) reply

func streamed(ctx context.Context, t *testing.T, e event, h http.HandlerFunc) (r reply) {
	t.Helper()
	payload, err := apigw.Streamed(h)(ctx, e)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { payload.(io.Closer).Close() })
	rest := bufio.NewReader(payload)
	prelude, _ := rest.ReadBytes(0)
	if err := json.Unmarshal(bytes.TrimRight(prelude, "\x00"), &r); err != nil {
		t.Fatal(err)
	}
	_, _ = rest.Discard(7)
	r.body = rest
	return r
}

func buffered(ctx context.Context, t *testing.T, e event, h http.HandlerFunc) (r reply) {
	t.Helper()
	payload, err := apigw.Buffered(h)(ctx, e)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.NewDecoder(io.LimitReader(payload, defaults.MaxBufferedBytes)).Decode(&r); err != nil {
		t.Fatal(err)
	}
	if r.body = strings.NewReader(r.Body); r.IsBase64Encoded {
		r.body = base64.NewDecoder(base64.StdEncoding, r.body)
	}
	return r
}

func inBothModes(t *testing.T, test func(*testing.T, mode)) {
	t.Run("streamed", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, streamed) }) })
	t.Run("buffered", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, buffered) }) })
}

func TestARequestAndItsReplyArriveIntact(t *testing.T) {
	body := strings.Repeat("\x00\xff\r\né", 20_000)
	e := event{
		HTTPMethod: "PUT", Path: "/sessions/a%2Fb%20c%3F",
		MultiValueHeaders:               map[string][]string{"x-tag": {"1", "2"}, "host": {"gateway.test"}},
		MultiValueQueryStringParameters: map[string][]string{"q": {"a&b", "c d"}},
		Body:                            base64.StdEncoding.EncodeToString([]byte(body)), IsBase64Encoded: true,
	}
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /sessions/{id}", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Seen"] = slices.Concat([]string{r.PathValue("id"), r.Host}, r.Header["X-Tag"], r.URL.Query()["q"])
		w.WriteHeader(http.StatusCreated)
		_, _ = io.Copy(w, r.Body)
	})
	inBothModes(t, func(t *testing.T, serve mode) {
		r := serve(t.Context(), t, e, mux.ServeHTTP)
		want := []string{"a/b c?", "gateway.test", "1", "2", "a&b", "c d"}
		if got := r.MultiValueHeaders["Seen"]; r.StatusCode != http.StatusCreated || !slices.Equal(got, want) {
			t.Errorf("status %d, and the handler saw %q; want 201 and %q", r.StatusCode, got, want)
		}
		if r.text(t) != body {
			t.Error("the body changed")
		}
	})
}

func TestARedirectStaysInsideTheStage(t *testing.T) {
	e := event{HTTPMethod: "GET", Path: "/console", RequestContext: events.APIGatewayProxyRequestContext{Path: "/v1/console"}}
	inBothModes(t, func(t *testing.T, serve mode) {
		r := serve(t.Context(), t, e, http.RedirectHandler("/console/", http.StatusFound).ServeHTTP)
		if got := r.Headers["Location"]; got != "/v1/console/" {
			t.Errorf("Location is %q; want /v1/console/", got)
		}
	})
}

func TestABodyIsNeverEmpty(t *testing.T) {
	inBothModes(t, func(t *testing.T, serve mode) {
		for name, h := range map[string]http.HandlerFunc{
			"silence":    func(http.ResponseWriter, *http.Request) {},
			"no content": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) },
			"a flush":    func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() },
			"a length":   func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "0") },
		} {
			r := serve(t.Context(), t, call, h)
			if body := r.text(t); r.StatusCode != http.StatusOK || body != "\n" || r.Headers["Content-Length"] != "" {
				t.Errorf("%s: got %+v and %q; want 200 and a newline", name, r.APIGatewayProxyResponse, body)
			}
		}
	})
}

func TestAPanicBecomesARefusal(t *testing.T) {
	inBothModes(t, func(t *testing.T, serve mode) {
		r := serve(t.Context(), t, call, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "4")
			_, _ = io.WriteString(w, "half")
			panic("secret")
		})
		body := r.text(t)
		if r.StatusCode != http.StatusInternalServerError || r.Headers["Content-Length"] != "" ||
			!json.Valid([]byte(body)) || !strings.Contains(body, `"call-7"`) || !strings.Contains(body, "A2A_INTERNAL_ERROR") {
			t.Errorf("got %+v and %s; want a refusal of call-7", r.APIGatewayProxyResponse, body)
		}
	})
}

func TestAPanicAfterAFlushBreaksTheStream(t *testing.T) {
	r := streamed(t.Context(), t, call, func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	if _, err := io.ReadAll(r.body); err == nil {
		t.Error("the stream ended cleanly")
	}
}

func TestAFlushIsSentBeforeTheHandlerReturns(t *testing.T) {
	received := make(chan struct{})
	r := streamed(t.Context(), t, call, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "first\n")
		_ = http.NewResponseController(w).Flush()
		<-received
		_, _ = io.WriteString(w, "second\n")
	})
	first, _ := r.body.(*bufio.Reader).ReadString('\n')
	close(received)
	if second := r.text(t); first != "first\n" || second != "second\n" {
		t.Errorf("got %q, then %q", first, second)
	}
}

func TestAHandlerThatRunsOutOfTimeCanStillRecordAndAnswer(t *testing.T) {
	inBothModes(t, func(t *testing.T, serve mode) {
		lambda, cancel := context.WithTimeout(t.Context(), 29*time.Second)
		defer cancel()
		r := serve(lambda, t, call, func(w http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			<-time.After(defaults.StoreTimeout)
			http.Error(w, "late", http.StatusGatewayTimeout)
		})
		if r.text(t); r.StatusCode != http.StatusGatewayTimeout || lambda.Err() != nil {
			t.Errorf("status %d with Lambda's context at %v; want 504 in time", r.StatusCode, lambda.Err())
		}
	})
}

func TestAnAbandonedReplyWaitsForItsHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorded := false
		payload, _ := apigw.Streamed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			<-time.After(time.Second)
			recorded = true
		}))(t.Context(), call)
		if payload.(io.Closer).Close(); !recorded {
			t.Error("the invocation ended before the handler did")
		}
	})
}

func TestACallerThatStopsReadingDoesNotHoldTheHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, failed := time.Now(), make(chan error)
		r := streamed(t.Context(), t, call, func(w http.ResponseWriter, _ *http.Request) {
			_, err := w.Write(make([]byte, 1<<20))
			failed <- err
		})
		if err := <-failed; err == nil || time.Since(began) != defaults.WriteTimeout {
			t.Errorf("the write ended in %v after %v; want an error after %v", err, time.Since(began), defaults.WriteTimeout)
		}
		if _, err := io.ReadAll(r.body); err == nil {
			t.Error("the reply ended cleanly")
		}
	})
}

func TestASlowReplyOutlastsTheIdleLimit(t *testing.T) {
	const idleLimit = 5 * time.Minute
	answerAfter := func(wait time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			<-time.After(wait)
			w.WriteHeader(http.StatusRequestTimeout)
			_, _ = io.WriteString(w, "{}")
		}
	}
	synctest.Test(t, func(t *testing.T) {
		if r := streamed(t.Context(), t, call, answerAfter(291*time.Second)); r.text(t) != "{}" || r.StatusCode != http.StatusRequestTimeout {
			t.Errorf("a reply inside the limit has status %d; want its own", r.StatusCode)
		}
		last := time.Now()
		r := streamed(t.Context(), t, call, answerAfter(14*time.Minute))
		var body []byte
		for next := make([]byte, 1); ; last = time.Now() {
			if _, err := r.body.Read(next); err != nil {
				break
			}
			if body = append(body, next...); time.Since(last) >= idleLimit {
				t.Fatalf("the connection was silent for %v", time.Since(last))
			}
		}
		if r.StatusCode != http.StatusOK || r.Headers["Content-Type"] != "application/json" || strings.TrimSpace(string(body)) != "{}" {
			t.Errorf("got %+v and %q; want 200 and padded JSON", r.APIGatewayProxyResponse, body)
		}
	})
}

func TestAReplyThatLambdaCannotBufferIsRefused(t *testing.T) {
	for name, body := range map[string]string{
		"as it is":     strings.Repeat("x", defaults.MaxBufferedBytes+1),
		"once escaped": strings.Repeat(`"`, defaults.MaxBufferedBytes/2),
	} {
		r := buffered(t.Context(), t, call, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		if text := r.text(t); r.StatusCode != http.StatusBadGateway ||
			!strings.Contains(text, "A2A_RESPONSE_TOO_LARGE") || !strings.Contains(text, `"call-7"`) {
			t.Errorf("%s: got %d and %.200s; want a refusal of call-7", name, r.StatusCode, text)
		}
	}
}

// The model is a plain HTTP server, which is what the handlers run on locally.
func FuzzAnEventIsTheRequestThatAServerWouldRead(f *testing.F) {
	f.Add("/a2a/x/message:send", "a=1&a=%26+&b", "x-session-id", "s 1", []byte(`{"é":"\u2028"}`), uint16(3))
	f.Add("/a%2Fb/%C3%A9/", "", "AUTHORIZATION", "Bearer k", []byte{0xff, 0}, uint16(40_000))
	f.Add("//x/../{y}%20", "=", "host", "gateway.test", []byte{}, uint16(0))
	f.Fuzz(func(t *testing.T, path, query, name, value string, piece []byte, times uint16) {
		want, err := http.ReadRequest(bufio.NewReader(strings.NewReader("PUT " + path + "?" + query + " HTTP/1.1\r\n\r\n")))
		if err != nil || !strings.HasPrefix(path, "/") || strings.ContainsAny(path+query, "? \n") || !httpguts.ValidHeaderFieldName(name) {
			t.Skip()
		}
		want.Header.Set(name, value)
		want.Host = want.Header.Get("Host")
		want.Header.Del("Host")
		body := bytes.Repeat(piece, min(int(times), 100_000/(len(piece)+1)))
		e := event{
			HTTPMethod: "PUT", Path: path, MultiValueQueryStringParameters: want.URL.Query(), MultiValueHeaders: map[string][]string{name: {value}},
			Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true,
		}
		describe := func(r *http.Request) string {
			return fmt.Sprintf("%q %q %q %q %q", r.URL.Path, r.URL.EscapedPath(), r.URL.Query(), r.Host, r.Header)
		}
		for _, serve := range []mode{streamed, buffered} {
			r := serve(t.Context(), t, e, func(w http.ResponseWriter, got *http.Request) {
				if describe(got) != describe(want) || got.ContentLength != int64(len(body)) {
					t.Errorf("the handler got %s; want %s", describe(got), describe(want))
				}
				_, _ = io.Copy(w, got.Body)
			})
			if echo := r.text(t); echo != cmp.Or(string(body), "\n") {
				t.Errorf("%d bytes came back as %d others", len(body), len(echo))
			}
		}
	})
}

func BenchmarkStreamed(b *testing.B) {
	for name, size := range map[string]int{"1KB": 1 << 10, "4MB": 4 << 20} {
		b.Run(name, func(b *testing.B) {
			e := event{HTTPMethod: "POST", Path: "/", Body: base64.StdEncoding.EncodeToString(make([]byte, size)), IsBase64Encoded: true}
			echo := apigw.Streamed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
			b.SetBytes(int64(size))
			for b.Loop() {
				payload, _ := echo(b.Context(), e)
				_, _ = io.Copy(io.Discard, payload)
				payload.(io.Closer).Close()
			}
		})
	}
}
