package rest

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A Call is a request to a REST peer.
type Call struct {
	Method string
	URL    string
	Body   rawjson.Value // absent unless the method is POST
}

// NewCall returns a 1.0 request as a call to the interface at base. The
// request's tenant, if any, becomes the first segment below it.
func NewCall(base string, r a2a.Request) (Call, error) {
	route := routes[slices.IndexFunc(routes, func(route route) bool { return route.op == r.Op })]
	path, err := route.fill(r.Params)
	if err != nil {
		return Call{}, err
	}
	if tenant := r.Params.Get("tenant").Text(); tenant != "" {
		path = "/" + escape(tenant) + path
	}
	base, _, _ = strings.Cut(base, "#")
	base, query, _ := strings.Cut(base, "?")
	call := Call{Method: route.method, URL: strings.TrimRight(base, "/") + path}
	if query = strings.Trim(query+"&"+route.toQuery(r.Params), "&"); query != "" {
		call.URL += "?" + query
	}
	if route.method == http.MethodPost {
		call.Body = r.Params
	}
	return call, nil
}

// fill returns the route's path with its parameters in place.
func (r route) fill(params rawjson.Value) (string, error) {
	var path strings.Builder
	for segment := range strings.SplitSeq(r.path, "/") {
		if name, verb, ok := variable(segment); ok {
			value := params.Get(name).Text()
			if value == "" {
				return "", refusal.InvalidParams.New("params.%s is missing", name)
			}
			if readsAsRoute(value) {
				return "", refusal.InvalidParams.New("params.%s would read as another call in the agent's HTTP+JSON binding", name)
			}
			segment = escape(value) + verb
		}
		path.WriteString("/" + segment)
	}
	return path.String(), nil
}

// readsAsRoute reports whether an ID would make another call, on another task,
// at a server that unescapes before it routes, as the Go and Python SDKs' do.
func readsAsRoute(id string) bool {
	return strings.HasSuffix(id, ":subscribe") || strings.HasSuffix(id, ":cancel") || strings.Contains(id, "/pushNotificationConfigs")
}

func (r route) toQuery(params rawjson.Value) string {
	query := url.Values{}
	for _, p := range r.query {
		if value := params.Get(p.name); value.IsString() {
			query.Set(p.name, value.Text())
		} else if value.IsSet() {
			query.Set(p.name, value.String())
		}
	}
	return query.Encode()
}

// ParseReply reads a REST peer's answer as the reply to the call with the given
// id. An event of a stream is read with status 200. It keeps data.
func ParseReply(status int, data []byte, id rawjson.Value) (jsonrpc.Reply, error) {
	succeeded := status/100 == 2
	if succeeded && len(bytes.TrimSpace(data)) == 0 {
		return jsonrpc.NewResult(id, rawjson.EmptyObject), nil
	}
	body, err := rawjson.AdoptLoose(data)
	failure := body.Get("error")
	switch {
	case failure.IsObject():
		return jsonrpc.NewError(id, rpcError(status, failure)), nil
	case !succeeded:
		return jsonrpc.Reply{}, refusal.PeerFailed.New("the agent answered with HTTP status %d", status)
	case failure.Text() != "":
		return jsonrpc.NewError(id, rpcError(http.StatusInternalServerError, rawjson.EmptyObject.With(failure, "message"))), nil
	case err != nil:
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent's reply cannot be read: %v", err)
	case !body.IsObject() && body != rawjson.Null:
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent's reply is not a JSON object")
	}
	return jsonrpc.NewResult(id, body), nil
}
