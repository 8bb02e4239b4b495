package transport

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/rest"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// rest03 carries 0.3's HTTP+JSON binding, whose paths are 1.0's below /v1.
type rest03 struct{}

func (rest03) carry(ctx context.Context, c *Call, request a2a.Request, message rawjson.Value) (Answer, error) {
	route, err := route03(c.HTTP.URL, request, message)
	if err != nil {
		return nil, peer.NotSent(err)
	}
	return c.openREST(ctx, route, func(status int, data []byte) (jsonrpc.Reply, error) {
		body, _ := rawjson.AdoptLoose(data) // rest.ParseReply reports one that cannot be read
		if failure := flatError(request, status, body); !failure.IsZero() {
			return jsonrpc.NewError(request.ID, failure), nil
		}
		if body.IsArray() && succeeded(status) && (request.Op == a2a.ListPush || request.Op == a2a.ListTasks) {
			return jsonrpc.NewResult(request.ID, body), nil
		}
		return rest.ParseReply(status, data, request.ID)
	})
}

func route03(base string, request a2a.Request, message rawjson.Value) (rest.Call, error) {
	address, query, _ := strings.Cut(strings.SplitN(base, "#", 2)[0], "?")
	address = strings.TrimRight(address, "/") + "/v1"
	switch request.Op {
	case a2a.ExtendedCard:
		return rest.Call{Method: http.MethodGet, URL: strings.TrimSuffix(address+"/card?"+query, "?")}, nil
	case a2a.ListTasks:
		if since := message.Get("lastUpdatedTime").Text(); since != "" {
			query += "&lastUpdatedAfter=" + url.QueryEscape(since)
		}
		request.Params = message
	case a2a.Send, a2a.Stream: // the released proto file lacks this field, and the Python SDK refuses it
		message = message.With(rawjson.Value{}, "message", "referenceTaskIds")
	default:
	}
	route, err := rest.NewCall(address+"?"+query, request)
	if route.Method == http.MethodPost {
		route.Body = message
	}
	return route, err
}

// flatError reads the errors that 0.3 servers write with no "error" object around
// them: a message, and beside it a JSON-RPC code, the error's name, or nothing.
func flatError(request a2a.Request, status int, body rawjson.Value) rawjson.Value {
	message := body.Get("message")
	if !message.IsString() || body.Get("error").IsObject() {
		return rawjson.Value{}
	}
	code, _ := body.Get("code").Int()
	if code >= 0 {
		code = namedCode(body.Get("error").Text())
	}
	if code == 0 {
		code = impliedCode(request, status)
	}
	if code == 0 {
		return rawjson.Value{}
	}
	return new(rawjson.Object).Add("code", rawjson.Int(code)).Add("message", message).Add("data", body.Get("data")).Value()
}
