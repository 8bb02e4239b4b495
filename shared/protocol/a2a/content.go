package a2a

import (
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Request is a [call.Request].
var _ call.Request = Request{}

// Heading says what the call is.
func (r Request) Heading() call.Heading {
	return call.Heading{Kind: r.Op.Kind(), Operation: string(r.Op), Protocol: string(r.Version), ID: r.ID, Body: r.Body}
}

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

// Fingerprint covers the message's parts and the caller's own metadata. Of an
// envelope it covers only the members that describe the work.
func (r Request) Fingerprint() uint64 {
	params := rawjson.Pick(r.Params, ofParams)
	message := params.Get("message")
	var parts uint64
	for part := range message.Get("parts").Elements() {
		parts = rawjson.JoinFingerprints(parts, partFingerprint(part))
	}
	metadata := params.Get("metadata")
	envelope := metadata.Get("delegation")
	for _, more := range [...]uint64{
		call.MetadataFingerprint(metadata), call.MetadataFingerprint(message.Get("metadata")),
		envelope.Get("title").Fingerprint(), envelope.Get("evidence_pointer").Fingerprint(),
	} {
		parts = rawjson.JoinFingerprints(parts, more)
	}
	return parts
}

// partFingerprint takes a part's members under any spelling of their names. It
// leaves out those that one client writes and another omits.
func partFingerprint(part rawjson.Value) (sum uint64) {
	for name, value := range part.Members() {
		switch name = rawjson.FoldName(name); {
		case name == "kind", !value.IsSet():
		case name == "metadata":
			sum += call.MetadataFingerprint(value)
		case name == "file":
			sum += fileFingerprint(value)
		default:
			sum += rawjson.MemberFingerprint(name, value.Fingerprint())
		}
	}
	return sum
}

func fileFingerprint(file rawjson.Value) (sum uint64) {
	for name, value := range file.Members() {
		if value.IsSet() {
			sum += rawjson.MemberFingerprint(rawjson.FoldName(name), value.Fingerprint())
		}
	}
	return sum
}
