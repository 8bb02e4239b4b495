package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A Guard makes the connections that its Rules allow. The zero value is for
// production. It must not change once in use.
type Guard struct {
	Rules
	// Resolve looks up a host. Nil means the system's resolver.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial connects to an address that passed the rules. Nil means plain TCP.
	Dial func(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
	// RootCAs are trusted unless a transport names its own. Nil means the system's.
	RootCAs *x509.CertPool
}

// A Transport is a pool of guarded connections. It uses no proxy, adds no
// Accept-Encoding, and never sends a POST that a server may already have.
type Transport struct {
	rules        Rules
	http1, http2 *http.Transport
}

// Transport returns a new pool whose TLS settings start from config, which
// may be nil.
func (g *Guard) Transport(config *tls.Config) *Transport {
	if config = config.Clone(); config == nil {
		config = new(tls.Config)
	}
	if config.RootCAs == nil {
		config.RootCAs = g.RootCAs
	}
	config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	return &Transport{rules: g.Rules, http1: g.pool(config), http2: g.http2Pool(config)}
}

// pool returns a pool that speaks HTTP/1.1 alone, as one with its own dialers
// does. That is intended: one stalled or reset connection then costs one hop.
func (g *Guard) pool(config *tls.Config) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, hostPort string) (net.Conn, error) {
			return g.connect(ctx, hostPort, nil)
		},
		DialTLSContext: func(ctx context.Context, _, hostPort string) (net.Conn, error) {
			return g.connect(ctx, hostPort, config)
		},
		DisableCompression:     true,
		WriteBufferSize:        16 << 10, // one TLS record; a larger request needs a buffer of its own
		MaxIdleConns:           4 * defaults.IdleConnectionsPerHost,
		MaxIdleConnsPerHost:    defaults.IdleConnectionsPerHost,
		IdleConnTimeout:        defaults.IdleConnection,
		MaxResponseHeaderBytes: defaults.MaxReplyHeaderBytes,
	}
}

// RoundTrip sends one request, over HTTP/2 if its ProtoMajor is 2 and otherwise
// over HTTP/1.1. After an error that wraps one of this package's own, the server
// did not get it.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.rules.checkForm(req.URL); err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	if req.ProtoMajor == 2 {
		return t.roundTripHTTP2(req)
	}
	return t.http1.RoundTrip(withoutReplay(req))
}

// withoutReplay respells the headers that net/http takes as leave to repeat a
// POST whose connection broke. The server still gets them.
func withoutReplay(req *http.Request) *http.Request {
	for _, name := range [...]struct{ canonical, lower string }{
		{"Idempotency-Key", "idempotency-key"},
		{"X-Idempotency-Key", "x-idempotency-key"},
	} {
		if values, ok := req.Header[name.canonical]; ok {
			req = req.Clone(req.Context())
			delete(req.Header, name.canonical)
			req.Header[name.lower] = values
		}
	}
	return req
}

// Client returns a client on t that hands redirects back unfollowed. Unlike
// the errors of RoundTrip, those of any http.Client quote the URL.
func (t *Transport) Client() *http.Client {
	return &http.Client{
		Transport:     t,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// CloseIdleConnections closes the connections that no request is using.
func (t *Transport) CloseIdleConnections() {
	t.http1.CloseIdleConnections()
	t.http2.CloseIdleConnections()
}
