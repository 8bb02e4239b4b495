package harness

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestClosingAServerLeavesTheConnectionsToOthers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.Header().Set("From", r.RemoteAddr) }))
	defer server.Close()
	connection := func() string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil) // the URL is well formed
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.Header.Get("From")
	}
	first := connection()
	httptest.NewServer(nil).Close()
	if second := connection(); second != first {
		t.Errorf("the second request came from %s, and the first from %s", second, first)
	}
}
