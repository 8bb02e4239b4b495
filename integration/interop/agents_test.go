//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Every agent, in any language, acts on the text of a message's first part:
//
//	reply  answers with a message of the same parts
//	ask    asks the question, and needs input
//	wait   works until it is cancelled
//
// Anything else completes a task whose artifact is the same parts and then the
// signature, in which an address is split between two events.
const question = "Which city?"

var signature = []string{" Write to jo.d", "oe@example.com today."}

// An agent is one SDK's server speaking one binding.
type agent struct{ name, endpoint string }

// serve starts a Go agent that needs to know its own URL, and returns that URL.
func serve(t *testing.T, handler func(url string) http.Handler) string {
	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = handler("http://" + server.Listener.Addr().String())
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func startAgents(t *testing.T) []agent {
	return []agent{
		{"go-03", serve(t, goAgent03)},
		{"go-10-rpc", serve(t, func(url string) http.Handler { return goAgent10(url, a2a.TransportProtocolJSONRPC) })},
		{"go-10-rest", serve(t, func(url string) http.Handler { return goAgent10(url, a2a.TransportProtocolHTTPJSON) })},
		{"js-03", nodeURL + "/js-03"},
		{"js-10-rpc", nodeURL + "/js-10-rpc"},
		{"js-10-rest", nodeURL + "/js-10-rest"},
		{"py-03", python03URL + "/rpc/"},
		{"py-10-rpc", python10URL + "/rpc/"},
		{"py-10-rest", python10URL + "/rest/"},
	}
}
