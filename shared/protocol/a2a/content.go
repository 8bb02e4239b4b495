package a2a

import (
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Request is a [call.Content].
var _ call.Content = Request{}

var kinds = map[Operation]call.Kind{
	Send: call.Send, Stream: call.Stream, GetTask: call.Get, ListTasks: call.List, CancelTask: call.Cancel, Resubscribe: call.Subscribe,
	SetPush: call.Webhook, GetPush: call.Webhook, ListPush: call.Webhook, DeletePush: call.Webhook, ExtendedCard: call.Card,
}

// Kind returns what a call of the operation is for. It is zero for a request
// that named no known operation.
func (op Operation) Kind() call.Kind { return kinds[op] }

// Size returns the bytes that the parameters take.
func (r Request) Size() int { return r.Params.Len() }

// TextLength returns the number of characters in the message's text parts.
func (r Request) TextLength() (n int) {
	for part := range r.Message().Get("parts").Elements() {
		n += utf8.RuneCountInString(part.Get("text").Text())
	}
	return n
}

// Data returns the content of the message's data parts.
func (r Request) Data() (data []rawjson.Value) {
	for part := range r.Message().Get("parts").Elements() {
		if content := part.Get("data"); content.IsSet() {
			data = append(data, content)
		}
	}
	return data
}

// Metadata returns the metadata of the call, and that of its message.
func (r Request) Metadata() (ofCall, ofMessage rawjson.Value) {
	return r.Params.Get("metadata"), r.Message().Get("metadata")
}

// Envelope returns the delegation envelope, if there is one.
func (r Request) Envelope() rawjson.Value { return r.Params.Get("metadata", "delegation") }

// Payload returns the parameters without the message's ID, which stock clients
// make afresh for each try.
func (r Request) Payload() rawjson.Value {
	return r.Params.With(rawjson.Value{}, "message", "messageId")
}

// Identity returns the parameters without how the caller would like to wait, and
// the JSON-RPC id if the message has no ID of its own.
func (r Request) Identity() (content rawjson.Value, id string) {
	if r.Message().Get("messageId").Text() == "" {
		id = r.ID.String()
	}
	return r.Params.With(rawjson.Value{}, "configuration"), id
}
