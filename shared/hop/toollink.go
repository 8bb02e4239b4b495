package hop

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A toolLink is the link to an MCP server.
type toolLink struct {
	link
	request mcp.Request // the call, as it was screened
	ends    time.Time   // when the server's time is up; zero for never
}

func (x *exchange) toolLink(ctx context.Context) (_ *toolLink, err error) {
	l := new(toolLink)
	l.request, _ = x.route.request.(mcp.Request)
	l.link, err = x.link(ctx)
	x.peer.protocol = x.call.Protocol
	return l, err
}

// roundTrip sends a request and returns its response, if it is one that has any.
func (l *toolLink) roundTrip(ctx context.Context, request mcp.Request) (jsonrpc.Reply, error) {
	out, err := l.prepare(ctx, request)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	s := &toolStream{toolLink: l}
	defer s.stopWatching()
	if request.Method.Kind() != call.Send {
		return s.ask(ctx, request, out)
	}

	// Work is watched even if it is silent, as it is for a caller that asks for no progress.
	l.call.sent = true
	watched := s.watch(ctx)
	reply, err := s.ask(watched, request, out)
	if revoked, ok := errors.AsType[*refusal.Error](context.Cause(watched)); ok && err != nil {
		err = revoked
	}
	if err != nil {
		l.cancelWork(ctx, refusal.From(err))
	}
	return reply, err
}

// cancelWork tells a server to stop a call that the gateway has ended. In a session, a
// server does not take a closed connection for that.
func (l *toolLink) cancelWork(ctx context.Context, why *refusal.Error) {
	if l.call.returned.session == "" || l.delivery != call.Delivered ||
		l.peer.status >= http.StatusMultipleChoices || why.Kind == refusal.CallerGone {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaults.ToolCancelTimeout)
	defer cancel()
	if out, err := l.prepare(ctx, l.request.Cancellation(why)); err == nil {
		if response, err := l.Peers.Do(ctx, l.target, out); err == nil { // the call has ended either way
			response.Finish()
		}
	}
}

// ask is roundTrip for a request that has been prepared.
func (s *toolStream) ask(ctx context.Context, request mcp.Request, out peer.Request) (jsonrpc.Reply, error) {
	l := s.toolLink
	own, err := l.open(ctx, request, out)
	if request.Method == l.request.Method { // and not a look at a task, on the way
		l.delivery = max(l.delivery, delivery(err))
	}
	switch {
	case !own.Error.IsZero() && (request.IsAnswered() || l.status != 0): // only a status tells of any other's failure
		return own, nil
	case err != nil && l.status == http.StatusMethodNotAllowed && request.HTTPMethod() != http.MethodPost: // a server need not offer these
		return jsonrpc.Reply{}, nil
	case err != nil:
		return jsonrpc.Reply{}, err
	case !request.IsAnswered() && request.Method != mcp.OpenStream:
		l.response.Finish()
		return jsonrpc.Reply{}, nil
	case mcp.IsStream(l.response):
		return s.follow(ctx, request, out)
	}
	message, err := mcp.ReadWhole(l.response)
	if err == nil && !message.Answers(request) {
		err = refusal.PeerInvalidReply.New("the server's answer is not the response to the request")
	}
	return l.record(message.To(request), err)
}

func (l *toolLink) prepare(ctx context.Context, request mcp.Request) (peer.Request, error) {
	c, isWork := l.call, request.Method.Kind() == call.Send
	out := l.limits(false, isWork)
	if c.Kind == call.Listen {
		out.MaxBytes = c.caller.ResponseLimits.Stream()
	}
	out.Header = c.forwardedHeader()
	if isWork {
		terms, err := c.step.Terms(ctx)
		if err != nil {
			return out, err
		}
		request = terms.AttachToTool(request, out.Header)
	}
	request = c.returned.restore(request.RenameTasks(l.route.aliases), out.Header)
	if request.Method == l.request.Method {
		request.Mirror(out.Header, c.arrival.Header, c.mcp())
	} else {
		maps.Copy(out.Header, request.Header())
	}

	out.Method, out.URL, out.Body, out.Memory = request.HTTPMethod(), c.agent.Endpoint, request.Body.String(), memory.Reply(ctx)
	if out.Header["Accept"] = []string{mcp.Accept}; out.Body != "" {
		out.Header["Content-Type"] = []string{"application/json"}
	}
	l.ends = time.Now().Add(out.Timeout)
	return out, nil
}

// open sends a request, and leaves its response unread. If the status is not 2xx it
// returns what that means and, if the caller is to get that instead, the server's own error.
func (l *toolLink) open(ctx context.Context, request mcp.Request, out peer.Request) (own jsonrpc.Reply, _ error) {
	span := l.call.trace.peerSpan(out.Header)
	response, err := l.Peers.Do(ctx, l.target, out)
	if l.peer.sent += len(out.Body); span.end(err) != nil {
		return own, err
	}
	switch l.accept(response); {
	case response.Status/100 == 2:
		return own, l.giveSession(ctx)
	case response.Status == http.StatusNotFound && l.call.returned.session != "":
		response.Body.Close()
		return own, refusal.SessionEnded.New("the server has ended the session").Because(peer.ErrNotTaken)
	case mcp.IsSignal(response.Status):
		l.status = response.Status
	}
	l.header = http.Header{}
	return l.readFailure(func() (jsonrpc.Reply, error) {
		message, err := mcp.ReadWhole(response)
		if message.Error.IsZero() {
			return jsonrpc.Reply{}, err
		}
		return l.record(message.To(request), err)
	})
}

// getTask asks for a task of the tasks extension, and takes in its news.
func (l *toolLink) getTask(ctx context.Context, id string) (jsonrpc.Reply, error) {
	request := mcp.NewRequest(mcp.GetTask, l.request.Revision, l.request.ID, rawjson.EmptyObject.With(rawjson.String(id), "taskId"))
	reply, err := l.roundTrip(ctx, request)
	l.hear(request.News(reply))
	return reply, err
}
