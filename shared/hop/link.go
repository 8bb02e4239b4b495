package hop

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A link is the way to a hop's peer, in either protocol: its credential, its limits,
// and the record of what passes over it.
type link struct {
	*exchange
	agent  *card.Agent
	target peer.Target

	response *peer.Response // to the latest request
	counted  int            // of its bytes, those in the hop's record
}

// peerFacts are what a hop's ending says of its peer.
type peerFacts struct {
	protocol, auth string
	status         int
	errorCode      int64
	sent, received int // bytes
}

func (x *exchange) link(ctx context.Context) (link, error) {
	agent, err := x.Peer(ctx, x.call.caller.View, x.call.agent)
	if err != nil {
		return link{}, err
	}
	l := link{exchange: x, target: agent.Target, agent: &agent}
	l.target.RuntimeSession = x.call.runtimeSession
	if x.call.Kind != call.Cleanup { // which the gateway makes in its own name
		l.target.Caller = &x.call.Caller
	}
	if x.call.agent.Delegation.Organisation == "" { // who the user is does not leave the organisation
		l.target.User = &x.call.User
	}
	x.peer.auth = agent.Auth.Presented()
	return l, nil
}

// Peer returns an agent with the credential that opens it.
func (p *Pipeline) Peer(ctx context.Context, view *registry.View, agent registry.Agent) (card.Agent, error) {
	found, err := view.Peer(ctx, agent)
	if reference := agent.Auth.CredentialSecret; reference != "" && err == nil {
		if p.Secret == nil {
			return found, refusal.PeerAuthFailed.New("this deployment cannot read the agent's credential-secret")
		}
		found.Credential, err = p.Secret(ctx, view.Workspace, reference)
	}
	return found, err
}

// limits returns a request that has only its limits and the user's own token. Work
// must also end by the deadline of its tree.
func (l *link) limits(streams, isWork bool) peer.Request {
	c := l.call
	out := peer.Request{DelegatedToken: c.Caller.DelegatedToken, Timeout: c.agent.Timeout(), MaxBytes: c.caller.ResponseLimits.Body()}
	if streams {
		out.Timeout, out.IdleTimeout, out.MaxBytes = 0, c.caller.Streaming.IdleTimeout(), c.caller.ResponseLimits.Stream()
	}
	if isWork {
		out.Timeout = l.byDeadline(out.Timeout)
	}
	return out
}

// byDeadline shortens a timeout, of which zero is none, to the time that the hop's tree has left.
func (l *link) byDeadline(timeout time.Duration) time.Duration {
	if deadline, ok := l.call.step.Deadline(); ok {
		left := max(time.Until(deadline), time.Millisecond)
		return min(left, cmp.Or(timeout, left))
	}
	return timeout
}

// accept makes a response the one that is being read.
func (l *link) accept(response *peer.Response) {
	response.Status = statusOf(response)
	l.response, l.counted, l.peer.status = response, 0, response.Status
}

// readFailure returns what a response's status means and, if the caller is to get
// that in its place, the peer's own JSON-RPC error. A verdict on the credential is not
// relayed, since it would read as one on the caller's key. Nor is a request to
// wait, since it would be kept as the answer to every retry.
func (l *link) readFailure(read func() (jsonrpc.Reply, error)) (jsonrpc.Reply, error) {
	refused := l.response.Refusal(time.Now())
	if refused.Kind == refusal.PeerAuthFailed {
		l.response.Body.Close()
		refused.Detail += " (" + l.peer.auth + ")"
		return jsonrpc.Reply{}, refused
	}
	own, _ := read() // without one, the status speaks for itself
	switch message := own.Error.Get("message").Text(); {
	case strings.HasPrefix(message, refusal.OutcomeLost.Code), strings.HasPrefix(message, refusal.NoFunction.Code):
		// The peer is another Hopgate, whose agent may have acted in spite of the 503.
		return jsonrpc.Reply{}, refusal.PeerFailed.New("the agent's gateway lost track of the call")
	case refused.Retryable && errors.Is(refused, peer.ErrNotTaken):
		return jsonrpc.Reply{}, refused
	case refused.RetryAfter > 0:
		l.header.Set("Retry-After", strconv.Itoa(refused.RetrySeconds()))
	}
	return own, refused
}

// delivery says whether the peer took a request whose sending ended in err. Only
// [agentLink.again] can know better.
func delivery(err error) call.Delivery {
	switch {
	case errors.Is(err, peer.ErrNotSent), errors.Is(err, refusal.EgressDenied), errors.Is(err, refusal.EndpointNotHTTPS):
		return call.NotSent
	case errors.Is(err, refusal.PeerUnreachable), errors.Is(err, peer.ErrNotTaken):
		return call.NotTaken
	}
	return call.Delivered
}

// record notes a reply or an event that has been read, and keeps the credential out of it.
func (l *link) record(reply jsonrpc.Reply, err error) (jsonrpc.Reply, error) {
	if l.countReceived(); err != nil {
		return jsonrpc.Reply{}, err
	}
	l.peer.errorCode = cmp.Or(errorCode(reply), l.peer.errorCode)
	return l.response.Conceal(reply)
}

// errorCode returns the code of a reply's error, which is zero only if it has none.
func errorCode(reply jsonrpc.Reply) int64 {
	if reply.Error.IsZero() {
		return 0
	}
	code, _ := reply.Error.Get("code").Int()
	return cmp.Or(code, int64(refusal.Internal.RPC))
}

func (l *link) countReceived() {
	received := l.response.Received()
	l.peer.received += received - l.counted
	l.counted = received
}
