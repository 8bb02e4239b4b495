// Package peer makes authenticated HTTP calls to agents.
//
// Every error of a call is a *refusal.Error in the package's own words. The
// errors of net/http and OAuth quote URLs, addresses and bodies, so none is
// passed on, even as a cause.
package peer

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Target is an agent and the means to authenticate to it.
type Target struct {
	Workspace, Agent string
	Auth             Auth
	Credential       string
	RuntimeSession   string // empty unless the agent is on AgentCore

	// Caller and User are whom a GATEWAY_JWT token names. With no Caller, it names the gateway.
	Caller *call.Caller
	User   *call.User
}

// A Request is one call. Only Header and the authentication are sent with it.
type Request struct {
	Method, URL string
	Header      http.Header // not changed
	Body        string
	HTTP2       bool // in place of HTTP/1.1, for gRPC

	// DelegatedToken is sent to a target in Delegated mode, and to no other.
	DelegatedToken string

	Timeout     time.Duration // for the whole exchange; zero for none
	IdleTimeout time.Duration // for the headers, then for each read; zero for none
	MaxBytes    int64         // of the decompressed body; zero for no limit
	Memory      *memory.Claim // that the body waits for; nil for none
}

// A Signer adds an AWS Signature Version 4 to a request that is otherwise
// complete. It decides what the target's workspace may sign for. An error that
// is a *refusal.Error reaches the caller.
type Signer interface {
	Sign(ctx context.Context, target Target, req *http.Request, body string) error
}

// A Client calls peers. It is safe for concurrent use.
type Client struct {
	// Tokens serves GATEWAY_JWT targets, which are refused without it. Set it before the first call.
	Tokens *Tokens
	// Largest, unless it is zero, is the most bytes of a whole answer, or of one
	// event, that there is memory for. Set it before the first call.
	Largest int64

	guard      *egress.Guard
	signer     Signer
	shared     *egress.Transport
	transports *lru.Cache[identity, *egress.Transport]
	grants     *lru.Cache[grantKey, *grant]
}

// New returns a client that connects through guard. With a nil signer it
// refuses SigV4 targets.
func New(guard *egress.Guard, signer Signer) *Client {
	// The constructors fail only on a size below one.
	transports, _ := lru.NewWithEvict(defaults.CachedCredentials, func(_ identity, t *egress.Transport) {
		t.CloseIdleConnections()
	})
	grants, _ := lru.New[grantKey, *grant](defaults.CachedCredentials)
	return &Client{guard: guard, signer: signer, shared: guard.Transport(nil), transports: transports, grants: grants}
}

// Fit lowers a limit on bytes that are held at once to what there is memory for.
func (c *Client) Fit(limit int64) int64 { return min(limit, cmp.Or(c.Largest, limit)) }

// Close closes the connections that no call is using.
func (c *Client) Close() {
	c.shared.CloseIdleConnections()
	c.transports.Purge()
	c.grants.Purge()
}

// Do sends the request once. Any status but a redirect is a response, whose
// body the caller must close or read with [Response.ReadAll].
func (c *Client) Do(ctx context.Context, target Target, r Request) (*Response, error) {
	target.Credential = clean(target.Credential)
	x := begin(ctx, r, c.Fit(math.MaxInt64))
	if err := c.send(x, target, r); err != nil {
		x.Close()
		return nil, err
	}
	return &x.Response, nil
}

func (c *Client) send(x *exchange, target Target, r Request) error {
	req, err := http.NewRequestWithContext(x.ctx, r.Method, r.URL, strings.NewReader(r.Body))
	if err != nil {
		return NotSent(refusal.EgressDenied.New("%v", egress.ErrURL))
	}
	if r.HTTP2 {
		req.ProtoMajor, req.ProtoMinor = 2, 0
	}
	req.Header["User-Agent"] = noUserAgent
	maps.Copy(req.Header, r.Header)
	if target.RuntimeSession != "" { // before authentication, so that a signature covers it
		req.Header.Set(RuntimeSessionHeader, target.RuntimeSession)
	}

	transport, err := c.transportFor(target)
	if err != nil {
		return NotSent(err)
	}
	granted, err := c.authenticate(req, target, r)
	if err != nil {
		return NotSent(err)
	}
	x.secret = secretOf(target, req.Header.Get("Authorization"))
	x.startWaiting()
	res, err := transport.RoundTrip(req) //nolint:bodyclose // x takes the body over
	x.stopWaiting()
	if err != nil {
		refused := failure(x.ctx, err, theAgent)
		if r.HTTP2 && refused.Kind == refusal.PeerFailed {
			refused.Detail += "; if the agent keeps another port for gRPC, the endpoint must name that one"
		}
		return refused
	}
	if res.StatusCode == http.StatusUnauthorized {
		granted.drop()
	}
	return x.accept(res)
}

// noUserAgent stops net/http from supplying one.
var noUserAgent = []string{""}
