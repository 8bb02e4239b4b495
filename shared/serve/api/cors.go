package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/port/signing"
)

// openRoots are the paths at and below which any web page may call. They take a
// key or nothing, and never a cookie, so a page can do only what its own key
// allows. The operators' and approvers' routes must stay out of this list.
var openRoots = []string{"/a2a", "/mcp", "/delegation", "/ledger", signing.JWKSPath, resourcePath}

func isOpen(path string) bool {
	return slices.ContainsFunc(openRoots, func(root string) bool {
		below, ok := strings.CutPrefix(path, root)
		return ok && (below == "" || below[0] == '/')
	})
}

// Preflights returns the routes that API Gateway needs besides [Routes], so that
// a browser's preflight reaches a function. Any function can answer one.
func Preflights() (routes []Route) {
	for _, route := range Routes {
		if route.Method != "" && isOpen(route.Path) && !slices.ContainsFunc(routes, func(r Route) bool { return r.Path == route.Path }) {
			routes = append(routes, Route{Method: http.MethodOptions, Path: route.Path, Function: Card})
		}
	}
	return routes
}

var (
	anyOrigin = []string{"*"}
	exposed   = []string{
		hop.HopHeader + ", " + hop.TraceHeader + ", Retry-After, WWW-Authenticate, A2A-Extensions, X-A2A-Extensions, Mcp-Session-Id",
	}
)

// allowPages lets a web page read the answer if the path is open, and reports whether it is.
func allowPages(w http.ResponseWriter, r *http.Request) bool {
	if !isOpen(r.URL.EscapedPath()) {
		return false
	}
	w.Header()["Access-Control-Allow-Origin"], w.Header()["Access-Control-Expose-Headers"] = anyOrigin, exposed
	return true
}

// withCORS answers preflights, which carry no key and are not hops.
func withCORS(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !allowPages(w, r) || r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		header := w.Header()
		header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		header.Set("Access-Control-Max-Age", "7200")
		header.Set("Vary", "Access-Control-Request-Headers")
		// A wildcard would not cover Authorization, and agents' forward-headers can be anything.
		header.Set("Access-Control-Allow-Headers",
			cmp.Or(strings.Join(r.Header.Values("Access-Control-Request-Headers"), ", "), "Authorization, Content-Type"))
		w.WriteHeader(http.StatusOK) // as on AWS, where a reply cannot be empty
	})
}
