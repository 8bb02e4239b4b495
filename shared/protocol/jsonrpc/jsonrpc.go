// Package jsonrpc holds the JSON-RPC envelopes that A2A and MCP share. Each is
// kept as text, so that what was checked is what is passed on.
package jsonrpc

import (
	"errors"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A Reply is a peer's answer to a call, or one event of its stream.
type Reply struct {
	Body rawjson.Value // the whole envelope

	// Members of Body, found once. Error is absent or an object, and Result is absent
	// if there is an Error. A request or notification from an MCP server has neither.
	Result rawjson.Value
	Error  rawjson.Value
}

// Version is the value of every envelope's jsonrpc member.
var Version = rawjson.String("2.0")

// NewResult wraps a result in an envelope.
func NewResult(id, result rawjson.Value) Reply {
	body := envelope(id, "result", result)
	if result.Len() > rawjson.Large { // so that only the envelope's copy stays in memory
		return ReplyOf(body)
	}
	return Reply{Body: body, Result: result}
}

// NewError wraps an error object in an envelope.
func NewError(id, failure rawjson.Value) Reply {
	return Reply{Body: envelope(id, "error", failure), Error: failure}
}

func envelope(id rawjson.Value, name string, value rawjson.Value) rawjson.Value {
	if id.IsZero() {
		id = rawjson.Null
	}
	var out rawjson.Object
	out.Grow(len(`{"jsonrpc":"2.0","id":,"":}`) + id.Len() + len(name) + value.Len())
	return out.Add("jsonrpc", Version).Add("id", id).Add(name, value).Value()
}

// NewRequest returns the envelope of a call or, with no id, of a notification.
func NewRequest(id rawjson.Value, method string, params rawjson.Value) rawjson.Value {
	var out rawjson.Object
	out.Grow(params.Len() + 128)
	return out.Add("jsonrpc", Version).Add("id", id).Add("method", rawjson.String(method)).Add("params", params).Value()
}

// ReplyOf returns the reply whose envelope is body.
func ReplyOf(body rawjson.Value) Reply {
	members := rawjson.Pick(body, ofReply)
	if failure := members.Get("error"); failure.IsObject() {
		return Reply{Body: body, Error: failure}
	}
	return Reply{Body: body, Result: members.Get("result")}
}

var ofReply = []string{"result", "error"}

// Parse is [rawjson.Adopt] for a request's body, with refusals for errors.
func Parse(data []byte) (rawjson.Value, error) {
	body, err := rawjson.Adopt(data)
	if err == nil {
		return body, nil
	}
	kind := refusal.InvalidJSON
	if errors.Is(err, rawjson.ErrTooDeep) {
		kind = refusal.NestingTooDeep
	}
	return rawjson.Value{}, kind.New("the body cannot be read: %v", err)
}

// ParseOne is Parse for a body that must be a single envelope.
func ParseOne(data []byte) (rawjson.Value, error) {
	switch body, err := Parse(data); {
	case err != nil:
		return rawjson.Value{}, err
	case body.IsArray():
		return rawjson.Value{}, refusal.BatchNotSupported.New("the body is a JSON-RPC batch")
	case !body.IsObject():
		return rawjson.Value{}, refusal.InvalidRequest.New("the body must be a JSON object")
	default:
		return body, nil
	}
}

// Unambiguous refuses an object of which peers could read a member in two ways.
func Unambiguous(m *rawjson.Picked, path string) error {
	if m.Twice == "" {
		return nil
	}
	return refusal.InvalidJSON.New("%s has a duplicate key: %q under two spellings", path, m.Twice)
}

// Details returns what a client's code needs to know of a refusal. The wait is here
// as well as in Retry-After, which a stock client does not show and an open stream cannot set.
func Details(e *refusal.Error, traceID string) rawjson.Value {
	var data rawjson.Object
	data.Add("code", rawjson.String(e.Code)).Add("advice", rawjson.String(e.Advice))
	if traceID != "" {
		data.Add("traceId", rawjson.String(traceID))
	}
	if data.Add("retryable", rawjson.Bool(e.Retryable)); e.RetryAfter > 0 {
		data.Add("retryAfterSeconds", rawjson.Int(int64(e.RetrySeconds())))
	}
	return data.Value()
}

// Failure returns an error object.
func Failure(code int, message string, data rawjson.Value) rawjson.Value {
	return new(rawjson.Object).Add("code", rawjson.Int(int64(code))).Add("message", rawjson.String(message)).Add("data", data).Value()
}
