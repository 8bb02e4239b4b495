package mcp

import (
	"bytes"
	"errors"
	"iter"
	"maps"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// Accept is what a POST to a server says that it takes.
const Accept = "application/json, " + sse.ContentType

// A Message is one that a server has sent.
type Message struct {
	jsonrpc.Reply
	ID rawjson.Value // absent in a notification
}

// IsResponse reports whether the message answers a request.
func (m Message) IsResponse() bool { return !m.Result.IsZero() || !m.Error.IsZero() }

// Answers reports whether the message is the response to r. An error has no ID if the
// server could not read the request's.
func (m Message) Answers(r Request) bool {
	return m.IsResponse() && r.IsAnswered() &&
		(m.ID == r.ID || m.ID.Fingerprint() == r.ID.Fingerprint() || !m.ID.IsSet() && !m.Error.IsZero())
}

// To returns the response under the caller's own ID.
func (m Message) To(r Request) jsonrpc.Reply {
	if m.ID == r.ID || !r.IsAnswered() {
		return m.Reply
	}
	return jsonrpc.ReplyOf(m.Body.With(r.ID, "id"))
}

// ParseMessage reads a server's message. It keeps data. One that a client could take
// for either a response or a request is refused, since it is governed as only one.
func ParseMessage(data []byte) (Message, error) {
	body, err := rawjson.AdoptLoose(data)
	if err != nil {
		return Message{}, refusal.PeerInvalidReply.New("the server's answer is not JSON: %v", err)
	}
	envelope := rawjson.Pick(body, ofEnvelope)
	m := Message{Reply: jsonrpc.Reply{Body: body}, ID: envelope.Get("id")}
	result, failure, method := envelope.Get("result"), envelope.Get("error"), envelope.Get("method")
	switch {
	case envelope.Twice != "":
		return Message{}, refusal.PeerInvalidReply.New("the server's answer has a duplicate key")
	case method.Text() != "" && result.IsZero() && failure.IsZero():
	case !method.IsSet() && failure.IsObject() && !result.IsSet():
		m.Error = failure
	case !method.IsSet() && result.IsObject() && !failure.IsSet():
		m.Result = result
	default:
		return Message{}, refusal.PeerInvalidReply.New("the server's answer is not a JSON-RPC message")
	}
	return m, nil
}

// IsStream reports whether a response is made of events.
func IsStream(response *peer.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), sse.ContentType)
}

// IsSignal reports whether a status other than 2xx tells a client something of the protocol:
// which revision to speak, or what the server does not offer.
func IsSignal(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound ||
		status == http.StatusMethodNotAllowed || status == http.StatusConflict
}

// ResumeHeader returns the header of the GET that takes up a request's stream again.
func ResumeHeader(request http.Header, at sse.Position) http.Header {
	header := request.Clone()
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return name == "Content-Type" || name == methodHeader || name == nameHeader || strings.HasPrefix(name, paramPrefix)
	})
	header.Set("Accept", sse.ContentType)
	header.Set("Last-Event-Id", at.ID)
	return header
}

// ReadWhole reads a response that is one message.
func ReadWhole(response *peer.Response) (Message, error) {
	data, err := response.ReadAll()
	if err != nil {
		return Message{}, err
	}
	return ParseMessage(data)
}

// ReadStream yields the messages of a response that is a stream, and keeps at up to
// date. A stream that breaks off just ends, since it may be resumed.
func ReadStream(response *peer.Response, at *sse.Position) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for event, err := range sse.ReadResumable(response.Body, response.Weigh, at) {
			cutOff := errors.Is(err, sse.ErrCutOff)
			if err != nil && !cutOff {
				if !errors.Is(err, refusal.PeerFailed) {
					yield(Message{}, err)
				}
				return
			}
			if event.Name != "" && event.Name != "message" || len(bytes.TrimSpace(event.Data)) == 0 { // clients ignore these
				continue
			}
			if m, err := ParseMessage(event.Keep()); cutOff && err != nil || !yield(m, err) {
				return
			}
		}
	}
}
