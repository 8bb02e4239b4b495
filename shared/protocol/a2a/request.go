package a2a

import (
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A Request is one call.
type Request struct {
	Op      Operation
	Version Version
	Body    rawjson.Value // the whole JSON-RPC envelope

	// Members of Body, found once.
	ID     rawjson.Value
	Params rawjson.Value
}

// NewRequest wraps params in an envelope.
func NewRequest(op Operation, v Version, id, params rawjson.Value) Request {
	return Request{Op: op, Version: v, Body: jsonrpc.NewRequest(id, op.Method(v), params), ID: id, Params: params}
}

// WithBody returns the request with an edited envelope.
func (r Request) WithBody(body rawjson.Value) Request {
	r.Body, r.ID, r.Params = body, body.Get("id"), body.Get("params")
	return r
}

// WithParam returns the request with the parameter at path set, or removed if
// value is absent.
func (r Request) WithParam(value rawjson.Value, path ...string) Request {
	r.Params = r.Params.With(value, path...)
	r.Body = r.Body.With(r.Params, "params")
	return r
}

// ParseRequest reads a JSON-RPC call. The method's name tells its version. It keeps data.
//
// If the path names an operation the method must agree, and a task or push
// call may send its parameters bare. With an error, the Request holds whatever
// could be learnt, so that the refusal can suit the caller.
func ParseRequest(data []byte, path Operation) (Request, error) {
	r := Request{Op: path, Version: V03}
	body, err := jsonrpc.ParseOne(data)
	if err != nil {
		return r, err
	}

	call := rawjson.Pick(body, ofCall)
	method, id, params := call.Get("method"), call.Get("id"), call.Get("params")
	if method.IsZero() && params.IsZero() && path != "" && !path.CarriesMessage() {
		r = NewRequest(path, V03, rawjson.Int(1), body)
		return r, r.Validate()
	}
	if r.Body, r.Params = body, params; id.IsString() || id.IsNumber() {
		r.ID = id
	}
	op, version, known := lookUpMethod(method.Text())
	if known {
		r.Version = version
		if path == "" {
			r.Op = op
		}
	}
	named := call.Get("jsonrpc")
	switch {
	case named.IsSet() && named.Text() != "2.0":
		return r, refusal.InvalidRequest.New(`jsonrpc must be "2.0"`)
	case !method.IsString():
		return r, refusal.InvalidRequest.New("method must be a string")
	case path != "" && op != path:
		return r, refusal.MethodMismatch.New("this path takes the method %s", path)
	case !known:
		return r, refusal.MethodNotFound.New("the method is not one of A2A 0.3 or 1.0")
	case r.ID.IsZero() && id.IsSet():
		return r, refusal.InvalidRequest.New("id must be a string or a number")
	}
	if err := jsonrpc.Unambiguous(&call, "the request"); err != nil {
		return r, err
	}
	switch err := r.Validate(); {
	case err != nil && !named.IsSet():
		return r, refusal.InvalidRequest.New("jsonrpc is missing, and %s", refusal.From(err).Detail)
	case err != nil:
		return r, err
	}

	// Official servers answer a call that lacks either of these.
	if !named.IsSet() {
		r.Body = r.Body.With(jsonrpc.Version, "jsonrpc")
	}
	if r.ID.IsZero() {
		r.Body, r.ID = r.Body.With(rawjson.Null, "id"), rawjson.Null
	}
	return r, nil
}

// Answerable returns the request with the given JSON-RPC id if it has none,
// since a peer may take such a call for a notification, and not answer.
func (r Request) Answerable(id string) Request {
	if r.ID.IsSet() {
		return r
	}
	return r.WithBody(r.Body.With(rawjson.String(id), "id"))
}
