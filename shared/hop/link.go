package hop

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/rest"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A link is the way to a hop's peer. It takes and gives the caller's version
// of the protocol, whatever the peer speaks, so no control has to care.
type link struct {
	*Hop
	target peer.Target
	card.Interface
	op a2a.Operation // of the request in flight
}

func (h *Hop) link(ctx context.Context) (*link, error) {
	agent, err := h.Peer(ctx, h.caller.View, h.agent)
	if err != nil {
		return nil, err
	}
	l := &link{Hop: h, target: agent.Target}
	l.Interface, err = h.Cards.Interface(ctx, agent, h.request.Version)
	h.event.PeerProtocol, h.event.AuthPresented = string(l.Version), agent.Auth.Presented()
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

// open sends a request and returns the peer's response, unread.
func (l *link) open(ctx context.Context, request a2a.Request) (*peer.Response, error) {
	l.op = request.Op
	call, err := l.encode(ctx, request.RenameTasks(l.aliases))
	if err != nil {
		return nil, err
	}
	l.event.RequestBytes += len(call.Body)
	span := l.peerSpan(call.Header)
	response, err := l.Peers.Do(ctx, l.target, call)
	if request.Op == l.request.Op { // and not a look at a task, on the way
		l.reached = !errors.Is(err, peer.ErrNotSent) && !errors.Is(err, refusal.EgressDenied) && !errors.Is(err, refusal.EndpointNotHTTPS)
	}
	if span.end(err) != nil {
		return nil, err
	}
	l.event.PeerStatus = response.Status
	if status := response.Status; status == http.StatusUnauthorized || status == http.StatusForbidden {
		response.Body.Close() // relayed, this would read as a verdict on the caller's key
		return nil, refusal.PeerAuthFailed.New("the agent answered HTTP %d to the credential presented (%s)", status, l.event.AuthPresented)
	}
	l.peerHeader = response.Header
	return response, nil
}

func (l *link) encode(ctx context.Context, request a2a.Request) (_ peer.Request, err error) {
	header := l.forwardedHeader()
	if request.Op.CarriesMessage() {
		request, err = l.step.Forward(ctx, request, header)
	}
	if err == nil {
		request, err = translate.Request(request, l.Version)
	}
	if err != nil {
		return peer.Request{}, err
	}
	request = translate.WithTenant(request, l.Tenant)
	call := peer.Request{
		Method: http.MethodPost, URL: l.URL, Header: header, Body: request.Body.String(),
		DelegatedToken: l.call.delegatedToken(), Timeout: l.agent.Timeout(), MaxBytes: l.caller.ResponseLimits.Body(),
	}
	translate.RequestHeaders(call.Header, l.call.Header, l.Version)
	if request.Op.Streams() {
		call.Header["Accept"] = []string{sse.ContentType}
		call.Timeout, call.IdleTimeout, call.MaxBytes = 0, l.caller.Streaming.IdleTimeout(), l.caller.ResponseLimits.Stream()
	}
	if request.Op.CarriesMessage() {
		if deadline, ok := l.step.Deadline(); ok {
			left := max(time.Until(deadline), time.Millisecond)
			call.Timeout = min(left, cmp.Or(call.Timeout, left))
		}
	}
	if l.Binding == a2a.REST {
		route, err := rest.NewCall(l.URL, request)
		call.Method, call.URL, call.Body = route.Method, route.URL, route.Body.String()
		return call, err
	}
	return call, nil
}

// roundTrip sends a request and returns its whole reply.
func (l *link) roundTrip(ctx context.Context, request a2a.Request) (a2a.Reply, error) {
	response, err := l.open(ctx, request)
	if err != nil {
		return a2a.Reply{}, err
	}
	return l.readWhole(response)
}

// getTask asks for a task on a link of its own, since l may have a stream in flight.
func (l *link) getTask(ctx context.Context, id string) (a2a.Reply, error) {
	params := new(rawjson.Object).Add("id", rawjson.String(id)).Value()
	return new(*l).roundTrip(ctx, a2a.NewRequest(a2a.GetTask, l.request.Version, l.request.ID, params))
}

func (l *link) readWhole(response *peer.Response) (a2a.Reply, error) {
	data, err := response.ReadAll()
	l.event.ResponseBytes += len(data)
	if err != nil {
		return a2a.Reply{}, err
	}
	return l.decode(response.Status, data)
}

// decode reads a reply, or one event of a stream. A peer's own A2A error is a
// reply under any status.
func (l *link) decode(status int, data []byte) (reply a2a.Reply, err error) {
	if l.Binding == a2a.REST {
		reply, err = rest.ParseReply(status, data, l.request.ID)
	} else {
		reply, err = a2a.ParseReply(data, l.request.ID)
	}
	code, isError := reply.Error.Get("code").Int()
	switch {
	case status/100 != 2 && !isError:
		return a2a.Reply{}, refusal.PeerFailed.New("the agent answered HTTP %d", status)
	case err != nil:
		return a2a.Reply{}, refusal.PeerInvalidReply.New("the agent's answer is not A2A JSON: %v", err)
	case !reply.Error.IsZero():
		l.event.PeerErrorCode = code
		if reply, err = withoutSecret(reply, l.target.Credential); err != nil {
			return a2a.Reply{}, err
		}
	}
	return translate.Reply(l.op, reply, l.Version, l.request.Version)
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
