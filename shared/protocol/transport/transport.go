// Package transport carries an A2A call to a peer in whichever binding the peer
// speaks. Calls go in and replies come out as JSON-RPC envelopes of the peer's
// version, so nothing above this package knows one binding from another.
//
// Every binding goes through [peer.Client], and so has its authentication, its
// limits and its egress guard. Every error is a *refusal.Error.
package transport

import (
	"context"
	"iter"
	"net/http"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A Transport is one binding of one version of the protocol.
type Transport interface {
	// Open sends the call, and returns once the peer has said whether it takes
	// it. The call is not repeated if the peer may have acted on it. After a nil
	// error, the caller must close c.Response.Body.
	Open(ctx context.Context, c *Call) (Answer, error)
}

// An Answer is a peer's response, to be read once, by one of its methods. The
// peer's own A2A error is a reply.
type Answer interface {
	// Reply reads the whole answer. Under a status other than 2xx it fails unless
	// the answer is an A2A error.
	Reply() (jsonrpc.Reply, error)
	// Events reads the answer to a call that streams, under a 2xx status.
	Events() iter.Seq2[jsonrpc.Reply, error]
}

// For returns the transport to an interface.
func For(binding a2a.Binding, version a2a.Version) Transport {
	switch {
	case binding == a2a.GRPC && version == a2a.V03:
		return overProto03{grpc03}
	case binding == a2a.GRPC:
		return grpc10
	case binding == a2a.REST && version == a2a.V03:
		return overProto03{rest03{}}
	case binding == a2a.REST:
		return rest10{}
	}
	return jsonRPC{}
}

// A Call is one request to a peer, and what became of it.
type Call struct {
	Client  *peer.Client
	Target  peer.Target
	Request a2a.Request // in the peer's version; replies carry its ID, whatever its Body has

	// HTTP has the interface's URL, the headers, the limits and any delegated token.
	// The transport supplies the rest, and may change the headers.
	HTTP peer.Request

	// Open sets these. Over gRPC, the response has the HTTP status that the call's
	// gRPC status stands for, and the peer's metadata as its header.
	Sent     int // bytes
	Response *peer.Response
}

func (c *Call) send(ctx context.Context, method, url, body string) (err error) {
	out := c.HTTP
	out.Method, out.URL, out.Body = method, url, body
	c.Sent += len(body)
	c.Response, err = c.Client.Do(ctx, c.Target, out)
	return err
}

func succeeded(status int) bool {
	return status >= http.StatusOK && status < http.StatusMultipleChoices
}
