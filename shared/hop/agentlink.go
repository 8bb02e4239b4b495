package hop

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/transport"
)

// An agentLink is the link to an A2A agent. It takes and gives the caller's version
// of the protocol, whatever the peer speaks, so no control has to care.
type agentLink struct {
	link
	card.Interface
	request a2a.Request // the call, as it was screened and routed

	// Of the request in flight.
	op         a2a.Operation
	httpStatus int
}

func (x *exchange) agentLink(ctx context.Context) (_ *agentLink, err error) {
	l := new(agentLink)
	if l.link, err = x.link(ctx); err != nil {
		return nil, err
	}
	l.request, _ = x.route.request.(a2a.Request)
	l.Interface, err = x.Cards.Interface(ctx, *l.agent, x.call.revision())
	x.peer.protocol = string(l.Version)
	return l, err
}

// open sends a request and returns the peer's answer, unread. If its status is
// not 2xx there is no answer, but a refusal or the peer's own A2A error.
func (l *agentLink) open(ctx context.Context, request a2a.Request) (_ transport.Answer, own jsonrpc.Reply, _ error) {
	l.op, l.httpStatus = request.Op, 0
	out, err := l.prepare(ctx, request.RenameTasks(l.route.aliases))
	if err != nil {
		return nil, own, err
	}
	span := l.call.trace.peerSpan(out.HTTP.Header)
	answer, err := transport.For(l.Binding, l.Version).Open(ctx, out)
	l.peer.sent += out.Sent
	if span.end(err) == nil {
		l.accept(out.Response)
		if l.httpStatus, l.header = l.response.Status, l.call.replyHeader(l.response.Header); l.httpStatus/100 != 2 {
			own, err = l.readFailure(func() (jsonrpc.Reply, error) { return l.readWhole(answer) })
		}
	}
	if request.Op == l.request.Op { // and not a look at a task, on the way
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

func (l *agentLink) prepare(ctx context.Context, request a2a.Request) (_ *transport.Call, err error) {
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
	request.ID = l.request.ID // for the replies, even if the peer has been given another
	translate.RequestHeaders(header, l.call.Header, l.Announced())
	out := l.limits(request.Op.Streams(), request.Op.CarriesMessage())
	out.URL, out.Header, out.Memory = l.URL, header, memory.Reply(ctx)
	if request.Op.Streams() && l.call.screenRules().Holds() {
		out.MaxBytes = l.Peers.Fit(out.MaxBytes)
	}
	return &transport.Call{Client: l.Peers, Target: l.target, Request: request, HTTP: out}, nil
}

// sendOnce sends a request and returns its whole reply.
func (l *agentLink) sendOnce(ctx context.Context, request a2a.Request) (jsonrpc.Reply, error) {
	answer, own, err := l.open(ctx, request)
	if answer == nil {
		return own, err
	}
	return l.readWhole(answer)
}

// getTask asks for a task on a link of its own, since l may have a stream in flight.
func (l *agentLink) getTask(ctx context.Context, id string) (jsonrpc.Reply, error) {
	params := new(rawjson.Object).Add("id", rawjson.String(id)).Value()
	return new(*l).roundTrip(ctx, a2a.NewRequest(a2a.GetTask, l.request.Version, l.request.ID, params))
}

func (l *agentLink) readWhole(answer transport.Answer) (jsonrpc.Reply, error) {
	defer l.response.Body.Close()
	return l.take(answer.Reply())
}

// take records a reply, or one event of a stream, and puts it in the caller's version.
func (l *agentLink) take(reply jsonrpc.Reply, err error) (jsonrpc.Reply, error) {
	if reply, err = l.record(reply, err); err != nil {
		return jsonrpc.Reply{}, err
	}
	return translate.Reply(l.op, reply, l.Version, l.request.Version)
}
