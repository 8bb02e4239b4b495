package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// An option changes a request before it is sent.
type option func(*http.Request)

func header(name, value string) option { return func(r *http.Request) { r.Header.Set(name, value) } }

func inSession(id string) option { return header("X-Session-Id", id) }

// as sends the request with another of the workspace's keys.
func (w *world) as(key string) option { return header("Authorization", "Bearer "+w.secrets[key]) }

// rpc returns a JSON-RPC call.
func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":"call-1","method":%q,"params":%s}`, method, params)
}

// sendParts returns a 0.3 message/send with the given parts.
func sendParts(skill, parts string) string {
	return rpc("message/send", fmt.Sprintf(`{"metadata":{"skill":%q},"message":{"role":"user","parts":[%s]}}`, skill, parts))
}

func textPart(text string) string {
	return `{"kind":"text","text":` + rawjson.String(text).String() + `}`
}

func say(skill, text string) string { return sendParts(skill, textPart(text)) }

// hello is a message that no control objects to.
var hello = say("summarize", "Hello")

// A response is the gateway's whole answer.
type response struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// open sends a request as the planner, and leaves the body to the caller.
func (w *world) open(method, path, body string, options ...option) (*http.Response, error) {
	request, err := http.NewRequestWithContext(w.Context(), method, w.URL()+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	for _, change := range append([]option{w.as("planner")}, options...) {
		change(request)
	}
	return http.DefaultClient.Do(request)
}

func (w *world) do(method, path, body string, options ...option) *response {
	w.Helper()
	raw, err := w.open(method, path, body, options...)
	if err != nil {
		w.Errorf("%s %s: %v", method, path, err)
		return &response{t: w}
	}
	defer raw.Body.Close()
	data, err := io.ReadAll(raw.Body)
	if err != nil {
		w.Errorf("%s %s: %v", method, path, err)
	}
	return &response{w, raw.StatusCode, raw.Header, string(data)}
}

func (w *world) post(path, body string, options ...option) *response {
	w.Helper()
	return w.do(http.MethodPost, path, body, options...)
}

// send posts to the researcher's message:send.
func (w *world) send(body string, options ...option) *response {
	w.Helper()
	return w.post("/a2a/researcher/message:send", body, options...)
}

func (r *response) get(path ...string) rawjson.Value {
	body, _ := rawjson.Parse([]byte(r.body))
	return body.Get(path...)
}

func (r *response) hopID() string { return r.header.Get("X-Hopgate-Hop-Id") }

// code returns the refusal's code, or "" if the gateway did not refuse.
func (r *response) code() string {
	if code, _, _ := strings.Cut(r.get("error", "message").Text(), ":"); strings.HasPrefix(code, "A2A_") {
		return code
	}
	return ""
}

func (r *response) ok() *response {
	r.t.Helper()
	if r.status != http.StatusOK || !r.get("error").IsZero() {
		r.t.Errorf("got %d %.500s; want success", r.status, r.body)
	}
	return r
}

func (r *response) refused(status int, code string, details ...string) *response {
	r.t.Helper()
	if r.status != status || r.code() != code {
		r.t.Errorf("got %d %.500s; want %d %s", r.status, r.body, status, code)
	}
	contains(r.t, "the refusal", r.body, details...)
	return r
}
