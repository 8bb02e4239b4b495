package rest

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// id stands in for the JSON-RPC id that a REST call lacks. It is a string
// because the Go SDKs' servers and clients expect one.
var id = rawjson.String("rest")

// ParseRequest reads a caller's REST call. The path is still escaped, and
// starts below the interface's URL. With an error, the Request holds whatever
// could be learnt.
func ParseRequest(method, path, rawQuery string, body []byte) (a2a.Request, error) {
	r := a2a.Request{Version: a2a.V10, ID: id}
	segments := strings.SplitN(strings.Trim(path, "/"), "/", 5)
	for _, route := range routes {
		if route.method != method {
			continue
		}
		ids, ok := route.match(segments)
		if !ok {
			continue
		}
		r.Op = route.op
		params, err := route.params(ids, rawQuery, body)
		if err != nil {
			return r, err
		}
		r = a2a.NewRequest(route.op, a2a.V10, id, params)
		return r, r.Validate()
	}
	return r, refusal.RouteNotFound.New("A2A's HTTP+JSON binding has no such method and path")
}

// A pathID is a parameter that the path gives.
type pathID struct{ name, value string }

func (r route) match(segments []string) (ids []pathID, ok bool) {
	patterns := strings.Split(r.path, "/")
	if len(patterns) != len(segments) {
		return nil, false
	}
	for i, pattern := range patterns {
		name, verb, isVariable := variable(pattern)
		escaped, hasVerb := strings.CutSuffix(segments[i], verb)
		value, err := url.PathUnescape(escaped)
		switch {
		case err != nil, !hasVerb, value == "", !utf8.ValidString(value), !isVariable && value != pattern:
			return nil, false
		case isVariable:
			ids = append(ids, pathID{name, value})
		}
	}
	return ids, true
}

// params gathers the call's parameters from its body or query, and its path.
func (r route) params(ids []pathID, rawQuery string, body []byte) (params rawjson.Value, err error) {
	if r.method == http.MethodPost {
		params, err = fromBody(body)
	} else {
		params, err = r.fromQuery(rawQuery)
	}
	if err != nil {
		return rawjson.Value{}, err
	}
	for _, id := range ids {
		for name, value := range params.Members() {
			if rawjson.SameName(name, id.name) && value.IsSet() && value.String() != `""` && value.Text() != id.value {
				return rawjson.Value{}, refusal.InvalidParams.New("the body's %s differs from the path's", id.name)
			}
		}
		params = params.With(rawjson.String(id.value), id.name)
	}
	return params, nil
}

func fromBody(body []byte) (rawjson.Value, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return rawjson.EmptyObject, nil
	}
	params, err := jsonrpc.Parse(body)
	if err == nil && params.IsSet() && !params.IsObject() {
		err = refusal.InvalidRequest.New("the body must be a JSON object")
	}
	return params, err
}

func (r route) fromQuery(rawQuery string) (rawjson.Value, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return rawjson.Value{}, refusal.InvalidParams.New("the query is not properly URL-encoded")
	}
	var params rawjson.Object
	for _, p := range r.query {
		var given []string
		for name, values := range query {
			if rawjson.SameName(name, p.name) {
				given = append(given, values...)
			}
		}
		if len(given) > 1 {
			return rawjson.Value{}, refusal.InvalidParams.New("the query gives %s more than once", p.name)
		}
		if len(given) == 0 || given[0] == "" {
			continue
		}
		value, ok := p.read(given[0])
		if !ok {
			return rawjson.Value{}, refusal.InvalidParams.New("the query's %s has the wrong type", p.name)
		}
		params.Add(p.name, value)
	}
	return params.Value(), nil
}

// Response returns the status and body that give a caller a 1.0 reply. For an
// event of a stream, the body is the frame's data.
func Response(reply jsonrpc.Reply) (status int, body rawjson.Value) {
	switch {
	case !reply.Error.IsZero():
		status = kindOfCode(reply.Error).status
		return status, errorBody(status, reply.Error)
	case !reply.Result.IsSet():
		return http.StatusOK, rawjson.EmptyObject
	}
	return http.StatusOK, reply.Result
}

// Refuse returns the status and body that tell a caller about a refusal.
func Refuse(e *refusal.Error, traceID string) (status int, body rawjson.Value) {
	return e.Status, errorBody(e.Status, a2a.Refuse(a2a.Request{Version: a2a.V10}, e, traceID).Error)
}
