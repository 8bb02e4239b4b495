package integration

import (
	"net/http"
	"testing"
)

func TestAWebPageMayCallOnlyTheRoutesThatTakeAKey(t *testing.T) {
	w := newWorld(t, "")
	page := header("Origin", "https://app.example")
	preflight := func(path string) *response {
		return w.do(http.MethodOptions, path, "", page, func(r *http.Request) { r.Header.Del("Authorization") },
			header("Access-Control-Request-Method", "POST"), header("Access-Control-Request-Headers", "a2a-version,authorization,content-type"))
	}
	for _, path := range []string{
		"/a2a", endpoint, endpoint + "/", endpoint + "/message:stream", endpoint + "/rest/tasks/t", endpoint + "/.well-known/agent-card.json",
		"/delegation/admit", "/ledger/roots/r", "/.well-known/jwks.json",
	} {
		r := preflight(path)
		equal(t, "the status at "+path, r.status, http.StatusOK)
		contains(t, "the preflight at "+path, r.header, "Access-Control-Allow-Origin:[*]", "a2a-version,authorization,content-type", "POST, DELETE")
		equal(t, "cookies are allowed", r.header.Get("Access-Control-Allow-Credentials"), "")
	}
	for _, r := range []*response{w.send(hello, page).ok(), w.send(hello, page, w.as("nobody")), w.stream(page).response} {
		contains(t, "an answer's headers", r.header, "Access-Control-Allow-Origin:[*]", "X-Hopgate-Hop-Id, X-Trace-Id, Retry-After")
	}
	for _, path := range []string{"/admin/v1/workspaces", "/console", "/console/sign-in", "/approve/token", "/push/token", "/a2a-other"} {
		for _, r := range []*response{preflight(path), w.do(http.MethodGet, path, "", page)} {
			equal(t, "the origins allowed at "+path, r.header.Get("Access-Control-Allow-Origin"), "")
		}
	}
}
