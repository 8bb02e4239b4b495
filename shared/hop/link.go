package hop

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/protocol/transport"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A link is the way to a hop's peer. It takes and gives the caller's version
// of the protocol, whatever the peer speaks, so no control has to care.
type link struct {
	*exchange
	target peer.Target
	card.Interface
	agent *card.Agent

	// Of the request in flight.
	op       a2a.Operation
	status   int
	response *peer.Response
	counted  int // of the response's bytes, those in the hop's record
}

// peerFacts are what a hop's ending says of its peer.
type peerFacts struct {
	protocol, auth string
	status         int
	errorCode      int64
	sent, received int // bytes
}

func (x *exchange) link(ctx context.Context) (*link, error) {
	agent, err := x.Peer(ctx, x.call.caller.View, x.call.agent)
	if err != nil {
		return nil, err
	}
	l := &link{exchange: x, target: agent.Target, agent: &agent}
	l.target.RuntimeSession = x.call.runtimeSession
	if x.call.Kind != call.Cleanup { // which the gateway makes in its own name
		l.target.Caller = &x.call.Caller
	}
	if x.call.agent.Delegation.Organisation == "" { // who the user is does not leave the organisation
		l.target.User = &x.call.User
	}
	l.Interface, err = x.Cards.Interface(ctx, agent, x.call.revision())
	x.peer.protocol, x.peer.auth = string(l.Version), agent.Auth.Presented()
	return l, err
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

// open sends a request and returns the peer's answer, unread. If its status is
// not 2xx there is no answer, but a refusal or the peer's own A2A error.
func (l *link) open(ctx context.Context, request a2a.Request) (_ transport.Answer, own a2a.Reply, _ error) {
	l.op, l.status, l.response, l.counted = request.Op, 0, nil, 0
	out, err := l.prepare(ctx, request.RenameTasks(l.route.aliases))
	if err != nil {
		return nil, own, err
	}
	span := l.call.trace.peerSpan(out.HTTP.Header)
	answer, err := transport.For(l.Binding, l.Version).Open(ctx, out)
	l.peer.sent += out.Sent
	if span.end(err) == nil {
		response := out.Response
		response.Status = statusOf(response)
		l.response, l.status, l.peer.status, l.header = response, response.Status, response.Status, l.call.replyHeader(response.Header)
		if response.Status/100 != 2 {
			own, err = l.readFailure(answer)
		}
	}
	if request.Op == l.route.request.Op { // and not a look at a task, on the way
		l.delivery = max(l.delivery, delivery(err))
	}
	switch {
	case !own.Error.IsZero():
		return nil, own, nil
	case err != nil:
		return nil, own, err
	}
	return answer, own, nil
}

// readFailure returns what a response's status means and, if the caller is to get
// that in its place, the peer's own A2A error. A verdict on the credential is not
// relayed, since it would read as one on the caller's key. Nor is a request to
// wait, since it would be kept as the answer to every retry.
func (l *link) readFailure(answer transport.Answer) (a2a.Reply, error) {
	refused := l.response.Refusal(time.Now())
	if refused.Kind == refusal.PeerAuthFailed {
		l.response.Body.Close()
		refused.Detail += " (" + l.peer.auth + ")"
		return a2a.Reply{}, refused
	}
	own, _ := l.readWhole(answer) // without one, the status speaks for itself
	switch message := own.Error.Get("message").Text(); {
	case strings.HasPrefix(message, refusal.OutcomeLost.Code), strings.HasPrefix(message, refusal.NoFunction.Code):
		// The peer is another Hopgate, whose agent may have acted in spite of the 503.
		return a2a.Reply{}, refusal.PeerFailed.New("the agent's gateway lost track of the call")
	case refused.Retryable && errors.Is(refused, peer.ErrNotTaken):
		return a2a.Reply{}, refused
	case refused.RetryAfter > 0:
		l.header.Set("Retry-After", strconv.Itoa(refused.RetrySeconds()))
	}
	return own, refused
}

// delivery says whether the peer took a request whose sending ended in err. Only
// [link.again] can know better.
func delivery(err error) call.Delivery {
	switch {
	case errors.Is(err, peer.ErrNotSent), errors.Is(err, refusal.EgressDenied), errors.Is(err, refusal.EndpointNotHTTPS):
		return call.NotSent
	case errors.Is(err, refusal.PeerUnreachable), errors.Is(err, peer.ErrNotTaken):
		return call.NotTaken
	}
	return call.Delivered
}

func (l *link) prepare(ctx context.Context, request a2a.Request) (_ *transport.Call, err error) {
	header := l.call.forwardedHeader()
	if request.Op.CarriesMessage() {
		terms, err := l.call.step.Terms(ctx)
		if err != nil {
			return nil, err
		}
		request = terms.Attach(request, header)
	}
	if request, err = translate.Request(request, l.Version); err != nil {
		return nil, err
	}
	request = translate.WithTenant(request.Answerable(l.call.ID), l.Tenant)
	request.ID = l.route.request.ID // for the replies, even if the peer has been given another
	out := peer.Request{
		URL: l.URL, Header: header,
		DelegatedToken: l.call.Caller.DelegatedToken, Timeout: l.call.agent.Timeout(), MaxBytes: l.call.caller.ResponseLimits.Body(),
	}
	out.Memory = memory.Reply(ctx)
	translate.RequestHeaders(out.Header, l.call.Header, l.Announced())
	if request.Op.Streams() {
		out.Timeout, out.IdleTimeout, out.MaxBytes = 0, l.call.caller.Streaming.IdleTimeout(), l.call.caller.ResponseLimits.Stream()
		if l.call.screenRules().Holds() {
			out.MaxBytes = l.Peers.Fit(out.MaxBytes)
		}
	}
	if request.Op.CarriesMessage() {
		if deadline, ok := l.call.step.Deadline(); ok {
			left := max(time.Until(deadline), time.Millisecond)
			out.Timeout = min(left, cmp.Or(out.Timeout, left))
		}
	}
	return &transport.Call{Client: l.Peers, Target: l.target, Request: request, HTTP: out}, nil
}

// sendOnce sends a request and returns its whole reply.
func (l *link) sendOnce(ctx context.Context, request a2a.Request) (a2a.Reply, error) {
	answer, own, err := l.open(ctx, request)
	if answer == nil {
		return own, err
	}
	return l.readWhole(answer)
}

// getTask asks for a task on a link of its own, since l may have a stream in flight.
func (l *link) getTask(ctx context.Context, id string) (a2a.Reply, error) {
	params := new(rawjson.Object).Add("id", rawjson.String(id)).Value()
	return new(*l).roundTrip(ctx, a2a.NewRequest(a2a.GetTask, l.route.request.Version, l.route.request.ID, params))
}

func (l *link) readWhole(answer transport.Answer) (a2a.Reply, error) {
	defer l.response.Body.Close()
	return l.take(answer.Reply())
}

// take records a reply, or one event of a stream, and puts it in the caller's version.
func (l *link) take(reply a2a.Reply, err error) (a2a.Reply, error) {
	l.countReceived()
	if err != nil {
		return a2a.Reply{}, err
	}
	if !reply.Error.IsZero() {
		l.peer.errorCode = errorCode(reply)
		if reply, err = withoutSecret(reply, cmp.Or(l.response.GatewayToken, l.target.Credential)); err != nil {
			return a2a.Reply{}, err
		}
	}
	return translate.Reply(l.op, reply, l.Version, l.route.request.Version)
}

// errorCode returns the code of a reply's error, which is zero only if it has none.
func errorCode(reply a2a.Reply) int64 {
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

// withoutSecret strikes the credential from an error that quotes it.
func withoutSecret(reply a2a.Reply, credential string) (a2a.Reply, error) {
	quoted := rawjson.String(strings.TrimSpace(credential))
	secret := quoted.String()[1 : quoted.Len()-1]
	if !holdsSecret(reply.Error.String(), secret) {
		return reply, nil
	}
	body, err := rawjson.Adopt([]byte(strings.ReplaceAll(reply.Body.String(), secret, "[credential]")))
	if err != nil { // it was not inside a string
		return a2a.Reply{}, refusal.PeerInvalidReply.New("the agent answered with an error that quotes its credential")
	}
	return a2a.ReplyOf(body), nil
}
