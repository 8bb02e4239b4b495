package forward_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/forward"
)

type recorder map[string]string

func (r recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r[request.URL.String()] = request.Header.Get(forward.Header)
	return &http.Response{Body: http.NoBody}, nil
}

func TestTheChainGoesToTheGatewayAloneFromADetachedContext(t *testing.T) {
	var executor context.Context
	incoming := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
	incoming.Header.Set(forward.Header, "chain")
	forward.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		executor = context.WithoutCancel(r.Context()) //nolint:fatcontext // as the SDKs do
	})).ServeHTTP(httptest.NewRecorder(), incoming)

	sent := recorder{}
	transport, err := forward.Transport("https://Gateway.test:443/", sent)
	if err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]string{
		"https://gateway.test/a2a/b": "chain", "http://gateway.test/": "", "https://gateway.test.other.test/": "",
	} {
		request := httptest.NewRequestWithContext(executor, http.MethodPost, url, nil)
		response, err := transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if sent[url] != want || request.Header.Get(forward.Header) != "" {
			t.Errorf("%s got the chain %q, want %q on a copy of the request", url, sent[url], want)
		}
	}
	if _, err := forward.Transport("gateway.test", nil); err == nil {
		t.Error("a URL with no scheme was accepted")
	}
}

func TestAClientKeepsItsKeyAndChainFromWhereTheGatewayRedirectsIt(t *testing.T) {
	seen := make(chan string, 2)
	note := func(_ http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization") + "|" + r.Header.Get(forward.Header)
	}
	elsewhere := httptest.NewServer(http.HandlerFunc(note))
	defer elsewhere.Close()
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note(w, r)
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	}))
	defer gateway.Close()

	client, err := forward.Client(gateway.URL, "key")
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(forward.WithChain(t.Context(), "chain"), http.MethodGet, gateway.URL, nil)
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if first, second := <-seen, <-seen; first != "Bearer key|chain" || second != "|" {
		t.Errorf("the gateway got %q, and the other server %q", first, second)
	}
	for _, key := range []string{"", "secret\n"} {
		if _, err := forward.Client(gateway.URL, key); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("the key %q gave the error %v", key, err)
		}
	}
}

func TestUsageHoldsTheFiguresThatWereGiven(t *testing.T) {
	tenth := 0.1
	for want, usage := range map[string]map[string]any{
		`{"delegation":{"usage":{"tokens":0}}}`:                    forward.Usage(forward.Tokens(0)),
		`{"delegation":{"usage":{"money_usd":0.3,"tokens":1200}}}`: forward.Usage(forward.Tokens(1200), forward.MoneyUSD(tenth+0.2)),
	} {
		if got, _ := json.Marshal(usage); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
