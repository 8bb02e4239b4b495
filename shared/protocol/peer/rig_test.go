package peer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// Whatever must stay out of errors holds the word "secret".
const agentURL = "http://localhost/a2a?tenant=secret"

var (
	devRules = egress.Rules{AllowHTTP: true, AllowLoopback: true}
	call     = peer.Request{Method: http.MethodPost, URL: agentURL, Body: "{}"}
)

// pipes is a listener in memory, so that tests can run on a fake clock.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (p pipes) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.conns <- far:
		return near, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) Close() error { close(p.closed); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// guardTo returns a guard whose every connection leads to handler. Names other
// than localhost resolve to a private address.
func guardTo(t testing.TB, handler http.HandlerFunc) *egress.Guard {
	listener := pipes{make(chan net.Conn), make(chan struct{})}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { server.Close() })
	return &egress.Guard{
		Rules: devRules,
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("10.9.8.7")}, nil
		},
		Dial: listener.dial,
	}
}

func clientOf(t testing.TB, handler http.HandlerFunc) *peer.Client {
	client := peer.New(guardTo(t, handler), nil)
	t.Cleanup(client.Close)
	return client
}

func fetch(ctx context.Context, client *peer.Client, target peer.Target, r peer.Request) (string, error) {
	res, err := client.Do(ctx, target, r)
	if err != nil {
		return "", err
	}
	body, err := res.ReadAll()
	return string(body), err
}

func write(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// wantRefusal checks the kind of err, and that nothing in its chain leaks.
func wantRefusal(t *testing.T, err error, kind *refusal.Kind, words string) {
	t.Helper()
	if _, ok := errors.AsType[*refusal.Error](err); !ok || !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v; want %s with %q", err, kind.Code, words)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if text := fmt.Sprint(err); strings.Contains(text, "secret") || strings.Contains(text, "10.9.8.7") || strings.Contains(text, "127.0.0.1") {
			t.Errorf("the error leaks: %s", text)
		}
	}
}
