package integration

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// newServer serves a handler until the test ends.
func newServer(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { retire(server) })
	return server
}

// retire closes a server, and keeps its port from any later test. The gateway
// outlives the test and retries what it owes, so the next server on that port
// would get another workspace's notices and messages.
func retire(server *httptest.Server) {
	server.CloseClientConnections()
	server.Close()
	if port, err := net.Listen("tcp", server.Listener.Addr().String()); err == nil {
		gone := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
		go func() { _ = http.Serve(port, gone) }()
	}
}
