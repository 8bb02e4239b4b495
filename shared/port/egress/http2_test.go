package egress_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/hopgate/hopgate/shared/port/egress"
)

// overHTTP2 asks a transport for HTTP/2.
type overHTTP2 struct{ *egress.Transport }

func (t overHTTP2) RoundTrip(req *http.Request) (*http.Response, error) {
	req.ProtoMajor = 2
	return t.Transport.RoundTrip(req)
}

func TestHTTP2IsHeldToTheSameRules(t *testing.T) {
	for name, c := range map[string]struct {
		rules        egress.Rules
		url, address string
		want         error
	}{
		"TLS to a public address":        {production, "https://example.com", publicAddress, nil},
		"TLS to a private address":       {production, "https://example.com", "10.1.0.1", egress.ErrAddress},
		"clear text by default":          {production, "http://example.com", publicAddress, egress.ErrNotHTTPS},
		"clear text to a public address": {vpc, "http://example.com", publicAddress, egress.ErrNotHTTPS},
		"clear text outside the range":   {vpc, "http://example.com", "10.2.0.1", egress.ErrAddress},
		"clear text where it is allowed": {vpc, "http://example.com", "10.1.0.1", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var major atomic.Int64
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { major.Store(int64(r.ProtoMajor)) }))
			if server.EnableHTTP2 = true; strings.HasPrefix(c.url, "https") {
				server.StartTLS()
			} else {
				server.Config.Protocols = new(http.Protocols)
				server.Config.Protocols.SetUnencryptedHTTP2(true)
				server.Start()
			}
			defer server.Close()
			n := &network{addresses: []string{c.address}, server: server}
			transport := n.guard(c.rules).Transport(nil)
			defer transport.CloseIdleConnections()
			err := post(overHTTP2{transport}, c.url, nil)
			if !errors.Is(err, c.want) || err == nil && major.Load() != 2 || err != nil && len(n.dialled) > 0 {
				t.Errorf("got %v over HTTP/%d, having dialled %v; want %v", err, major.Load(), n.dialled, c.want)
			}
		})
	}
}

func TestHTTP2NeverFallsBack(t *testing.T) {
	n := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server got the request") })
	err := post(overHTTP2{n.guard(production).Transport(nil)}, "https://example.com", nil)
	if !errors.Is(err, egress.ErrUnreachable) || !strings.Contains(err.Error(), "HTTP/2") {
		t.Errorf("got %v; want to hear that it does not speak HTTP/2", err)
	}
}

// scriptedHTTP2 serves HTTP/2 by hand. It fails the first requests with fail, and answers the rest.
func scriptedHTTP2(conn net.Conn, requests *atomic.Int64, failures int64, fail func(*http2.Framer, uint32) error) {
	defer conn.Close()
	_, err := io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
	framer := http2.NewFramer(conn, conn)
	for err = errors.Join(err, framer.WriteSettings()); err == nil; {
		var frame http2.Frame
		if frame, err = framer.ReadFrame(); err != nil || frame.Header().Type != http2.FrameHeaders {
			continue
		}
		if requests.Add(1) <= failures {
			err = fail(framer, frame.Header().StreamID)
			continue
		}
		var block bytes.Buffer
		_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
		err = framer.WriteHeaders(http2.HeadersFrameParam{
			StreamID: frame.Header().StreamID, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true,
		})
	}
}

func TestAnHTTP2PostIsRepeatedOnlyIfTheServerDidNotBeginOnIt(t *testing.T) {
	reset := func(code http2.ErrCode) func(*http2.Framer, uint32) error {
		return func(f *http2.Framer, stream uint32) error { return f.WriteRSTStream(stream, code) }
	}
	goAway := func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) }
	for name, c := range map[string]struct {
		fail               func(*http2.Framer, uint32) error
		failures, requests int64
		fails, unreachable bool
	}{
		"a closing connection": {fail: goAway, failures: 1, requests: 2},
		"a refused stream":     {fail: reset(http2.ErrCodeRefusedStream), failures: 1, requests: 2},
		"refused for good":     {fail: reset(http2.ErrCodeRefusedStream), failures: 9, requests: 2, fails: true, unreachable: true},
		"a protocol error":     {fail: reset(http2.ErrCodeProtocol), failures: 1, requests: 1, fails: true},
		"an internal error":    {fail: reset(http2.ErrCodeInternal), failures: 1, requests: 1, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			var requests atomic.Int64
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					go scriptedHTTP2(conn, &requests, c.failures, c.fail)
				}
			}()
			guard := &egress.Guard{Rules: dev, Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
			}}
			transport := guard.Transport(nil)
			defer transport.CloseIdleConnections()
			err = post(overHTTP2{transport}, "http://localhost", nil)
			if requests.Load() != c.requests || (err != nil) != c.fails || errors.Is(err, egress.ErrUnreachable) != c.unreachable {
				t.Errorf("got %v after %d requests; want %+v", err, requests.Load(), c)
			}
		})
	}
}
