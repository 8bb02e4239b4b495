package card_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2acrypto"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

const (
	origin    = "http://peer.internal"
	wellKnown = "/.well-known/agent-card.json"
)

var (
	card03 = rawjson.MustParse(`{"name":"Tock","url":"` + origin +
		`/a2a/tock","protocolVersion":"0.3.0","capabilities":{"streaming":true},"skills":[{"id":"a"},{"id":"b"}]}`)
	card10 = rawjson.MustParse(`{"name":"Tock","supportedInterfaces":[{"url":"` + origin +
		`/a2a/tock","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],"capabilities":{"streaming":true},"skills":[{"id":"a"},{"id":"b"}]}`)
)

// A rig is a resolver, an agent, and a server in memory that answers for every
// host. Nothing touches the network, so it can run on a fake clock.
type rig struct {
	*card.Resolver
	agent card.Agent

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc // by path and query
	requests []string

	accepted chan net.Conn
	down     atomic.Bool // nothing is listening
}

func newRig(t testing.TB) *rig {
	r := &rig{handlers: map[string]http.HandlerFunc{}, accepted: make(chan net.Conn)}
	r.agent = card.Agent{Target: peer.Target{Workspace: "acme", Agent: "tick"}, Endpoint: origin + "/a2a/tock"}
	client := peer.New(&egress.Guard{
		Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true},
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			if r.down.Load() {
				return nil, syscall.ECONNREFUSED
			}
			near, far := net.Pipe()
			r.accepted <- far
			return near, nil
		},
	}, nil)
	r.Resolver = card.NewResolver(client)
	server := &http.Server{Handler: r}
	go server.Serve(r) //nolint:errcheck // it ends when closed
	t.Cleanup(func() {
		client.Close()
		server.Close()
	})
	return r
}

func (r *rig) Addr() net.Addr { return &net.TCPAddr{} }

func (r *rig) Close() error {
	close(r.accepted)
	return nil
}

func (r *rig) Accept() (net.Conn, error) {
	if conn, ok := <-r.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, req.URL.RequestURI())
	handler := r.handlers[req.URL.RequestURI()]
	r.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	handler(w, req)
}

func (r *rig) handle(path string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handlers[path] = handler
}

func (r *rig) answer(path string, status int, body string) {
	r.handle(path, func(w http.ResponseWriter, _ *http.Request) { reply(w, status, body) })
}

func reply(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	io.WriteString(w, body) //nolint:errcheck // the test sees what arrives
}

// publish puts a card under the endpoint, where it is sought first.
func (r *rig) publish(text rawjson.Value) { r.publishText(text.String()) }

func (r *rig) publishText(text string) { r.answer("/a2a/tock"+wellKnown, http.StatusOK, text) }

func (r *rig) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *rig) discover(t testing.TB, options card.Options) card.Found {
	t.Helper()
	return must(r.Discover(t.Context(), r.agent, options))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newKey() (key *ecdsa.PrivateKey, publicPEM string) {
	key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return key, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(key.Public()))}))
}

// signedByGo signs text with the official Go SDK.
func signedByGo(t testing.TB, text rawjson.Value, key *ecdsa.PrivateKey, keySet string) rawjson.Value {
	signer := must(a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: key, KeyID: "k", JWKSURL: keySet}))
	s := must(signer.Sign(t.Context(), []byte(text.String())))
	return text.With(rawjson.MustParse(
		`[{"protected":`+rawjson.String(s.Protected).String()+`,"signature":`+rawjson.String(s.Signature).String()+`}]`),
		"signatures")
}
