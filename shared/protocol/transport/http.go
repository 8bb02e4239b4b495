package transport

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/rest"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

const jsonType = "application/json"

// jsonRPC is the JSON-RPC binding of either version.
type jsonRPC struct{}

func (jsonRPC) Open(ctx context.Context, c *Call) (Answer, error) {
	return c.openJSON(ctx, rest.Call{Method: http.MethodPost, URL: c.HTTP.URL, Body: c.Request.Body},
		func(status int, data []byte) (jsonrpc.Reply, error) {
			return a2a.ParseReply(c.Request.Op, status, data, c.Request.ID)
		})
}

// rest10 is 1.0's HTTP+JSON binding.
type rest10 struct{}

func (rest10) Open(ctx context.Context, c *Call) (Answer, error) {
	route, err := rest.NewCall(c.HTTP.URL, c.Request)
	if err != nil {
		return nil, peer.NotSent(err)
	}
	return c.openREST(ctx, route, func(status int, data []byte) (jsonrpc.Reply, error) {
		return rest.ParseReply(status, data, c.Request.ID)
	})
}

// A parser reads a whole body, or one event of a stream. It keeps data.
type parser func(status int, data []byte) (jsonrpc.Reply, error)

// openREST allows for servers that take a subscription only by GET, as the proto
// files have it. The protocol's prose says POST.
func (c *Call) openREST(ctx context.Context, route rest.Call, parse parser) (Answer, error) {
	answer, err := c.openJSON(ctx, route, parse)
	if err != nil || c.Request.Op != a2a.Resubscribe || c.Response.Status != http.StatusMethodNotAllowed {
		return answer, err
	}
	c.Response.Body.Close()
	return c.openJSON(ctx, rest.Call{Method: http.MethodGet, URL: route.URL}, parse)
}

func (c *Call) openJSON(ctx context.Context, route rest.Call, parse parser) (Answer, error) {
	accept := jsonType
	if c.Request.Op.Streams() {
		accept = sse.ContentType
	}
	c.HTTP.Header["Content-Type"], c.HTTP.Header["Accept"] = []string{jsonType}, []string{accept}
	if err := c.send(ctx, route.Method, route.URL, route.Body.String()); err != nil {
		return nil, err
	}
	return jsonAnswer{c.Response, parse}, nil
}

// A jsonAnswer is JSON, or server-sent events that each hold JSON.
type jsonAnswer struct {
	response *peer.Response
	parse    parser
}

func (a jsonAnswer) Reply() (jsonrpc.Reply, error) {
	data, err := a.response.ReadAll()
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	return a.decode(data)
}

func (a jsonAnswer) decode(data []byte) (jsonrpc.Reply, error) {
	status := a.response.Status
	reply, err := a.parse(status, data)
	switch _, isError := reply.Error.Get("code").Int(); {
	case !succeeded(status) && !isError:
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent answered HTTP %d with no A2A error", status)
	case err != nil:
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent's answer is not A2A JSON: %v", err)
	}
	return reply, nil
}

// Events yields the peer's events, whatever content type it gives them. A peer
// that answers with one whole reply gives a stream of one.
func (a jsonAnswer) Events() iter.Seq2[jsonrpc.Reply, error] {
	return func(yield func(jsonrpc.Reply, error) bool) {
		isStream := strings.HasPrefix(strings.ToLower(a.response.Header.Get("Content-Type")), sse.ContentType)
		for event, err := range sse.ReadJSON(a.response.Body, a.response.Weigh) {
			reply, unreadable := a.decode(event.Keep())
			if !isStream && len(event.Data) == 0 && errors.Is(err, sse.ErrCutOff) { // such as a page of HTML
				break
			}
			if len(event.Data) > 0 && isIdle(reply) && a2a.IsFiller(event) {
				continue
			}
			isStream = true
			switch {
			case err == nil, errors.Is(err, sse.ErrCutOff) && unreadable == nil: // only its blank line is missing
				err = unreadable
			case errors.Is(err, sse.ErrCutOff), errors.Is(err, refusal.PeerFailed):
				err = brokenOff()
			}
			if !yield(reply, err) {
				return
			}
		}
		if !isStream {
			yield(jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent's answer is neither a stream nor A2A JSON"))
		}
	}
}

// isIdle reports whether a reply is neither an error nor any event of a task.
func isIdle(reply jsonrpc.Reply) bool {
	return reply.Error.IsZero() && a2a.EventOf(reply.Result).Kind == ""
}

func brokenOff() error { return refusal.UpstreamTruncated.New("the agent's stream broke off") }
