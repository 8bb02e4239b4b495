package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	pb03 "github.com/a2aproject/a2a-go/a2apb"
	pb10 "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

const grpcType = "application/grpc"

// A grpcService is the gRPC binding of one version. It speaks gRPC's framing over
// the guarded HTTP/2 client, so that there is no second client to guard.
type grpcService struct {
	file    protoreflect.FileDescriptor
	renamed map[a2a.Operation]protoreflect.Name // the methods that are not named as in 1.0
}

var (
	grpc10 = grpcService{file: pb10.File_a2av1_proto}
	grpc03 = grpcService{file: pb03.File_a2a_proto, renamed: map[a2a.Operation]protoreflect.Name{
		a2a.Resubscribe: "TaskSubscription", a2a.ListPush: "ListTaskPushNotificationConfig", a2a.ExtendedCard: "GetAgentCard",
	}}
)

func (s grpcService) method(op a2a.Operation) protoreflect.MethodDescriptor {
	name, ok := s.renamed[op]
	if !ok {
		name = protoreflect.Name(op.Method(a2a.V10))
	}
	return s.file.Services().Get(0).Methods().ByName(name)
}

func (s grpcService) Open(ctx context.Context, c *Call) (Answer, error) {
	return s.carry(ctx, c, c.Request, c.Request.Params)
}

func (s grpcService) carry(ctx context.Context, c *Call, request a2a.Request, message rawjson.Value) (Answer, error) {
	if auth := c.Target.Auth; auth.Scheme == peer.APIKey && auth.Query != "" && auth.Mode != peer.Delegated {
		return nil, peer.NotSent(refusal.PeerAuthFailed.New("gRPC has no query to put the agent's key in; name a header for it"))
	}
	method := s.method(request.Op)
	wire, err := toProtobuf(method.Input(), message, c.maxValues())
	if err != nil {
		return nil, peer.NotSent(err)
	}
	c.HTTP.HTTP2 = true
	asMetadata(c.HTTP.Header, c.HTTP.Timeout)
	address, _, _ := strings.Cut(strings.SplitN(c.HTTP.URL, "#", 2)[0], "?")
	address = fmt.Sprintf("%s/%s/%s", strings.TrimRight(address, "/"), method.Parent().FullName(), method.Name())
	if err := c.send(ctx, http.MethodPost, address, frame(wire)); err != nil {
		return nil, err
	}
	answer := &grpcAnswer{
		request: request, output: method.Output(), response: c.Response,
		frames: newFrames(c.Response, c.HTTP.MaxBytes), maxValues: c.maxValues(),
	}
	if err := answer.await(); err != nil {
		c.Response.Body.Close()
		return nil, err
	}
	return answer, nil
}

// asMetadata makes a call's headers those of a gRPC request.
func asMetadata(header http.Header, timeout time.Duration) {
	for name, values := range header {
		if strings.HasPrefix(name, "Grpc-") || name == "Accept" {
			delete(header, name)
		}
		for i, value := range values {
			if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) { // metadata is printable ASCII
				values[i] = url.PathEscape(value)
			}
		}
	}
	header.Set("Content-Type", grpcType)
	header.Set("Te", "trailers")
	header.Set("Grpc-Accept-Encoding", "identity")
	if timeout > 0 { // rounded up by a second or more, so that the gateway's own timer is the one that reports it
		header.Set("Grpc-Timeout", fmt.Sprintf("%dS", timeout/time.Second+2))
	}
}

// A grpcAnswer is the messages of a response, and the status that follows them.
type grpcAnswer struct {
	request   a2a.Request
	output    protoreflect.MessageDescriptor
	response  *peer.Response
	frames    *frames
	maxValues int

	first  []byte      // the first message; nil if there was none
	status *grpcStatus // nil until the response has ended
}

// await reads as far as it takes to learn whether the peer took the call: to the
// end, or to the first message of a stream. It gives the response its status.
func (a *grpcAnswer) await() (err error) {
	response := a.response
	switch {
	case response.Header.Get("Grpc-Status") != "": // a status alone comes with the headers
		a.status = statusIn(response.Header)
	case !succeeded(response.Status): // from a proxy, or a server that is not gRPC's
		return nil
	case !strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), grpcType):
		return refusal.PeerInvalidReply.New("the agent's answer is not gRPC")
	default:
		if a.first, err = a.next(); err != nil || a.first != nil && a.request.Op.Streams() {
			return err
		}
	}
	if a.first != nil {
		if second, err := a.next(); err != nil {
			return err
		} else if second != nil {
			return refusal.PeerInvalidReply.New("the agent answered one call with several messages")
		}
	}
	for name, values := range response.Trailer() { // where some servers list the extensions that they used
		response.Header[name] = append(response.Header[name], values...)
	}
	response.GRPCStatus = a.status.code.String()
	if response.Status = a.status.http(); a.first != nil && !succeeded(response.Status) {
		response.Status = http.StatusInternalServerError // it has acted, whatever it says now
	}
	if wait := a.status.retryAfter(); wait != "" {
		response.Header.Set("Retry-After", wait)
	}
	return nil
}

// next returns the next message, or nil once the response has ended with a status.
func (a *grpcAnswer) next() ([]byte, error) {
	if a.status != nil {
		return nil, nil
	}
	message, err := a.frames.next()
	if !errors.Is(err, io.EOF) {
		return message, err
	}
	if a.response.Trailer().Get("Grpc-Status") == "" {
		return nil, refusal.PeerFailed.New("the agent's answer ended with no gRPC status")
	}
	a.status = statusIn(a.response.Trailer())
	return nil, nil
}

func (a *grpcAnswer) Reply() (jsonrpc.Reply, error) {
	switch {
	case a.status == nil:
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent answered HTTP %d with no gRPC status", a.response.Status)
	case !succeeded(a.status.http()):
		return a.status.reply(a.request)
	case a.first == nil:
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent answered with no message")
	}
	return a.decode(a.first)
}

func (a *grpcAnswer) Events() iter.Seq2[jsonrpc.Reply, error] {
	return func(yield func(jsonrpc.Reply, error) bool) {
		message, err := a.first, error(nil)
		for a.first = nil; message != nil; message, err = a.next() {
			if !yield(a.decode(message)) {
				return
			}
		}
		switch {
		case errors.Is(err, refusal.PeerFailed):
			yield(jsonrpc.Reply{}, brokenOff())
		case err != nil:
			yield(jsonrpc.Reply{}, err)
		case !succeeded(a.status.http()):
			if reply, err := a.status.reply(a.request); err == nil {
				yield(reply, nil)
			} else {
				yield(jsonrpc.Reply{}, brokenOff())
			}
		}
	}
}

// emptyPage has the members that a page of tasks must have, and that ProtoJSON omits when empty.
var emptyPage = rawjson.MustParse(`{"tasks":[],"nextPageToken":"","pageSize":0,"totalSize":0}`)

func (a *grpcAnswer) decode(message []byte) (jsonrpc.Reply, error) {
	result, err := fromProtobuf(a.output, message, a.maxValues)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	if a.request.Op == a2a.ListTasks {
		for name, empty := range emptyPage.Members() {
			if result.Get(name).IsZero() {
				result = result.With(empty, name)
			}
		}
	}
	return jsonrpc.NewResult(a.request.ID, result), nil
}
