package hop

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/rest"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A link is the way to a hop's peer. It takes and gives the caller's version
// of the protocol, whatever the peer speaks, so no control has to care.
type link struct {
	*exchange
	target peer.Target
	card.Interface
	agent  *card.Agent
	op     a2a.Operation // of the request in flight
	status int           // of its response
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

// open sends a request and returns the peer's response, unread. If its status is
// not 2xx there is no response, but a refusal or the peer's own A2A error.
func (l *link) open(ctx context.Context, request a2a.Request) (_ *peer.Response, own a2a.Reply, _ error) {
	l.op, l.status = request.Op, 0
	out, err := l.encode(ctx, request.RenameTasks(l.route.aliases))
	if err != nil {
		return nil, own, err
	}
	l.peer.sent += len(out.Body)
	span := l.call.trace.peerSpan(out.Header)
	response, err := l.Peers.Do(ctx, l.target, out)
	if span.end(err) == nil {
		response.Status = statusOf(response)
		l.status, l.peer.status, l.header = response.Status, response.Status, l.call.replyHeader(response.Header)
		if response.Status/100 != 2 {
			own, err = l.readFailure(response)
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
	return response, own, nil
}

// readFailure returns what a response's status means and, if the caller is to get
// that in its place, the peer's own A2A error. A verdict on the credential is not
// relayed, since it would read as one on the caller's key. Nor is a request to
// wait, since it would be kept as the answer to every retry.
func (l *link) readFailure(response *peer.Response) (a2a.Reply, error) {
	refused := peer.StatusRefusal(response.Status, response.Header, time.Now())
	if refused.Kind == refusal.PeerAuthFailed {
		response.Body.Close()
		refused.Detail += " (" + l.peer.auth + ")"
		return a2a.Reply{}, refused
	}
	own, _ := l.readWhole(response) // without one, the status speaks for itself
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

func (l *link) encode(ctx context.Context, request a2a.Request) (_ peer.Request, err error) {
	header := l.call.forwardedHeader()
	if request.Op.CarriesMessage() {
		terms, err := l.call.step.Terms(ctx)
		if err != nil {
			return peer.Request{}, err
		}
		request = terms.Attach(request, header)
	}
	if request, err = translate.Request(request, l.Version); err != nil {
		return peer.Request{}, err
	}
	request = translate.WithTenant(request.Answerable(l.call.ID), l.Tenant)
	out := peer.Request{
		Method: http.MethodPost, URL: l.URL, Header: header, Body: request.Body.String(),
		DelegatedToken: l.call.Caller.DelegatedToken, Timeout: l.call.agent.Timeout(), MaxBytes: l.call.caller.ResponseLimits.Body(),
	}
	out.Memory = memory.Reply(ctx)
	translate.RequestHeaders(out.Header, l.call.Header, l.Announced())
	if request.Op.Streams() {
		out.Header["Accept"] = []string{sse.ContentType}
		out.Timeout, out.IdleTimeout, out.MaxBytes = 0, l.call.caller.Streaming.IdleTimeout(), l.call.caller.ResponseLimits.Stream()
	}
	if request.Op.CarriesMessage() {
		if deadline, ok := l.call.step.Deadline(); ok {
			left := max(time.Until(deadline), time.Millisecond)
			out.Timeout = min(left, cmp.Or(out.Timeout, left))
		}
	}
	if l.Binding == a2a.REST {
		route, err := rest.NewCall(l.URL, request)
		out.Method, out.URL, out.Body = route.Method, route.URL, route.Body.String()
		return out, err
	}
	return out, nil
}

// sendOnce sends a request and returns its whole reply.
func (l *link) sendOnce(ctx context.Context, request a2a.Request) (a2a.Reply, error) {
	response, own, err := l.open(ctx, request)
	if response == nil {
		return own, err
	}
	return l.readWhole(response)
}

// getTask asks for a task on a link of its own, since l may have a stream in flight.
func (l *link) getTask(ctx context.Context, id string) (a2a.Reply, error) {
	params := new(rawjson.Object).Add("id", rawjson.String(id)).Value()
	return new(*l).roundTrip(ctx, a2a.NewRequest(a2a.GetTask, l.route.request.Version, l.route.request.ID, params))
}

func (l *link) readWhole(response *peer.Response) (a2a.Reply, error) {
	data, err := response.ReadAll()
	l.peer.received += len(data)
	if err != nil {
		return a2a.Reply{}, err
	}
	return l.decode(response.Status, data)
}

// decode reads a reply, or one event of a stream. Under a status other than 2xx,
// only an A2A error is a reply.
func (l *link) decode(status int, data []byte) (reply a2a.Reply, err error) {
	if l.Binding == a2a.REST {
		reply, err = rest.ParseReply(status, data, l.route.request.ID)
	} else {
		reply, err = a2a.ParseReply(l.op, status, data, l.route.request.ID)
	}
	code, isError := reply.Error.Get("code").Int()
	switch {
	case status/100 != 2 && !isError:
		return a2a.Reply{}, refusal.PeerInvalidReply.New("the agent answered HTTP %d with no A2A error", status)
	case err != nil:
		return a2a.Reply{}, refusal.PeerInvalidReply.New("the agent's answer is not A2A JSON: %v", err)
	case !reply.Error.IsZero():
		l.peer.errorCode = code
		if reply, err = withoutSecret(reply, l.target.Credential); err != nil {
			return a2a.Reply{}, err
		}
	}
	return translate.Reply(l.op, reply, l.Version, l.route.request.Version)
}

// withoutSecret strikes the stored credential from an error that quotes it.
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
