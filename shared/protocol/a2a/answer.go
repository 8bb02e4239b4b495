package a2a

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// ParseReply reads a peer's JSON-RPC answer to a call of op, or one event of its
// stream, which came under the given HTTP status. Peers write the envelope
// loosely and stock clients read it strictly, so it is put right: it gets the
// version, the caller's id, and either a result or an error. It keeps data.
func ParseReply(op Operation, status int, data []byte, id rawjson.Value) (jsonrpc.Reply, error) {
	succeeded := status/100 == 2
	body, err := rawjson.AdoptLoose(data)
	switch empty := op.emptyResult(); {
	case err == nil:
	case len(bytes.TrimSpace(data)) == 0 && !empty.IsZero() && succeeded:
		return jsonrpc.NewResult(id, empty), nil
	default:
		if body = wholeAnswerIn(data); body.IsZero() {
			return jsonrpc.Reply{}, err
		}
	}

	answer := rawjson.Pick(body, ofReply)
	result, failure := answer.Get("result"), answer.Get("error")
	if result.IsSet() && isBlank(failure) {
		failure = rawjson.Value{}
	}
	switch {
	case answer.Twice != "":
		return jsonrpc.Reply{}, errors.New("it has a duplicate key")
	case failure.IsObject(), failure.Text() != "" && !result.IsSet():
		if result = (rawjson.Value{}); succeeded { // under another status, only a code shows that it is the agent's own
			failure = completeError(failure)
		}
	case result.IsSet():
		failure = rawjson.Value{}
	case failure.IsSet() && failure != rawjson.False && !failure.IsString(), !body.IsObject():
		return jsonrpc.Reply{}, errNoAnswer
	case !op.emptyResult().IsZero():
		return jsonrpc.NewResult(id, op.emptyResult()), nil
	case answer.Get("jsonrpc").IsZero() && isBareEvent(body):
		return jsonrpc.NewResult(id, body), nil
	default:
		failure = rawjson.Value{}
	}
	if result.IsZero() && !failure.IsObject() {
		return jsonrpc.Reply{}, errNoAnswer
	}
	for i, want := range [...]rawjson.Value{jsonrpc.Version, id, result, failure} {
		if answer.Get(ofReply[i]) != want {
			body = body.With(want, ofReply[i])
		}
	}
	if result.Len() > rawjson.Large { // so that only the edited copy, if there is one, stays in memory
		return jsonrpc.ReplyOf(body), nil
	}
	return jsonrpc.Reply{Body: body, Result: result, Error: failure}, nil
}

var (
	errNoAnswer = errors.New("it is not a JSON-RPC result or error")
	noTasks     = rawjson.MustParse(`{"tasks":[]}`)
)

// emptyResult returns the result of an operation that has nothing to report, or
// the absent Value if it always has something. Servers that omit empty members
// leave such a result out.
func (op Operation) emptyResult() rawjson.Value {
	switch op {
	case DeletePush, ListPush:
		return rawjson.Null
	case ListTasks:
		return noTasks
	default:
		return rawjson.Value{}
	}
}

// isBlank reports whether an error has neither a code nor a message, as when an
// encoder writes out an unused struct.
func isBlank(failure rawjson.Value) bool {
	code := failure.Get("code")
	return (!code.IsSet() || code.String() == "0") && failure.Get("message").Text() == ""
}

// completeError gives an error the numeric code and the message that clients need.
func completeError(failure rawjson.Value) rawjson.Value {
	if failure.IsString() {
		failure = rawjson.EmptyObject.With(failure, "message")
	}
	given := failure.Get("code")
	if code, ok := given.Int(); !ok {
		failure = failure.With(rawjson.Int(int64(refusal.Internal.RPC)), "code")
	} else if given.IsString() {
		failure = failure.With(rawjson.Int(code), "code")
	}
	if !failure.Get("message").IsSet() {
		failure = failure.With(rawjson.String(""), "message")
	}
	return failure
}

// isBareEvent reports whether body is plainly a result that lacks its envelope.
func isBareEvent(body rawjson.Value) bool {
	e := EventOf(body)
	return e.Kind != "" && (e.Body != body || body.Get("kind").Text() == string(e.Kind))
}

// wholeAnswerIn reads the body of a peer that answers every call with a stream.
// It returns the only event, or the last if that says everything, or else nothing.
func wholeAnswerIn(data []byte) (last rawjson.Value) {
	events := 0
	for event, err := range sse.ReadJSON(bytes.NewReader(data), nil) {
		if err != nil && !errors.Is(err, sse.ErrCutOff) { // an event may lack only its blank line
			return rawjson.Value{}
		} else if IsFiller(event) {
			continue
		}
		if last, err = rawjson.AdoptLoose(bytes.Clone(event.Data)); err != nil {
			return rawjson.Value{}
		}
		events++
	}
	reply := jsonrpc.ReplyOf(last)
	switch kind := EventOf(reply.Result).Kind; {
	case kind == TaskEvent, !reply.Error.IsZero(), events == 1 && kind != StatusEvent && kind != ArtifactEvent:
		return last
	default:
		return rawjson.Value{}
	}
}

// fillers are the words with which servers keep a stream open or mark its end.
var fillers = []string{"ping", "heartbeat", "keepalive", "keep-alive", "done", "[done]", "end", "close"}

// IsFiller reports whether an event of a stream says nothing about the task, and
// so can be dropped.
func IsFiller(event sse.Event) bool {
	isFiller := func(word string) bool {
		return slices.ContainsFunc(fillers, func(filler string) bool { return strings.EqualFold(word, filler) })
	}
	data := bytes.TrimSpace(event.Data)
	body, err := rawjson.AdoptLoose(data)
	if err != nil || !body.IsObject() {
		return len(data) == 0 || body == rawjson.Null || isFiller(strings.Trim(string(data), `"`)) || isFiller(event.Name)
	}
	if body.Get("result").IsZero() && body.Get("error").IsZero() && !isBareEvent(body) &&
		(isFiller(event.Name) || isFiller(body.Get("type").Text())) {
		return true
	}
	for name, value := range body.Members() {
		if name != "jsonrpc" && name != "id" && value.IsSet() && (name != "result" || value != rawjson.EmptyObject) {
			return false
		}
	}
	return true
}
