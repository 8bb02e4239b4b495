package harness

import "net/http"

// Closing an httptest.Server closes the idle connections of http.DefaultTransport,
// which can fail a request that a parallel test is making on one. So every program
// that uses the harness gets a default transport without the method for that.
func init() { http.DefaultTransport = struct{ http.RoundTripper }{http.DefaultTransport} }
