package egress

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

const noHTTP2 = "it does not speak HTTP/2"

// http2Pool returns a pool that speaks HTTP/2 alone. Its dialers are the same, so
// it speaks it in clear text only where the rules allow plain HTTP.
func (g *Guard) http2Pool(config *tls.Config) *http.Transport {
	config = config.Clone()
	config.NextProtos = []string{"h2"}
	pool := g.pool(config)
	pool.Protocols = new(http.Protocols)
	pool.Protocols.SetHTTP2(true)
	pool.Protocols.SetUnencryptedHTTP2(true)
	pool.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: defaults.HTTP2StreamWindow, WriteByteTimeout: defaults.ConnectTimeout}
	return pool
}

// roundTripHTTP2 sends a request, and sends it once more if the server says that
// it did not begin on it, as one does that is closing a connection. Given GetBody,
// net/http would also repeat a request after a PROTOCOL_ERROR, which says no such thing.
func (t *Transport) roundTripHTTP2(req *http.Request) (*http.Response, error) {
	once := *req
	once.GetBody = nil
	res, err := t.http2.RoundTrip(&once)
	if notBegun(err) && req.GetBody != nil {
		again := once
		if again.Body, err = req.GetBody(); err == nil {
			res, err = t.http2.RoundTrip(&again)
		}
	}
	if notBegun(err) {
		return nil, fmt.Errorf("%w: it takes no new calls", ErrUnreachable)
	}
	return res, err
}

// notBegun goes by the text of net/http's errors, which have no exported type.
func notBegun(err error) bool {
	if err == nil {
		return false
	}
	reason, declined := strings.CutPrefix(err.Error(), "http2: Transport: cannot retry err")
	return declined && (strings.Contains(reason, "REFUSED_STREAM") || strings.Contains(reason, "graceful shutdown GOAWAY"))
}
