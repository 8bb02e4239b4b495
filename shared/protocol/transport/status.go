package transport

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// httpStatuses gives each gRPC status the HTTP status with the same meaning, which
// peer.StatusRefusal knows. Any other stands for 500: the agent may have acted.
var httpStatuses = map[code.Code]int{
	code.Code_OK:                  http.StatusOK,
	code.Code_CANCELLED:           http.StatusBadGateway, // as gRPC has it
	code.Code_INVALID_ARGUMENT:    http.StatusBadRequest,
	code.Code_DEADLINE_EXCEEDED:   http.StatusGatewayTimeout,
	code.Code_NOT_FOUND:           http.StatusNotFound,
	code.Code_ALREADY_EXISTS:      http.StatusConflict,
	code.Code_PERMISSION_DENIED:   http.StatusForbidden,
	code.Code_RESOURCE_EXHAUSTED:  http.StatusTooManyRequests,
	code.Code_FAILED_PRECONDITION: http.StatusPreconditionFailed,
	code.Code_ABORTED:             http.StatusConflict,
	code.Code_OUT_OF_RANGE:        http.StatusBadRequest,
	code.Code_UNIMPLEMENTED:       http.StatusNotImplemented,
	code.Code_UNAVAILABLE:         http.StatusServiceUnavailable,
	code.Code_UNAUTHENTICATED:     http.StatusUnauthorized,
}

// A grpcStatus is how a gRPC call ended.
type grpcStatus struct {
	code    code.Code
	message string
	details []rawjson.Value // each with its @type
	wait    time.Duration   // before a retry
}

// statusIn reads the status in a response's trailers.
func statusIn(trailer http.Header) *grpcStatus {
	s := &grpcStatus{code: code.Code_UNKNOWN, message: trailer.Get("Grpc-Message")}
	if n, err := strconv.ParseInt(trailer.Get("Grpc-Status"), 10, 32); err == nil {
		s.code = code.Code(n)
	}
	if message, err := url.PathUnescape(s.message); err == nil {
		s.message = message
	}
	if millis, err := strconv.ParseInt(trailer.Get("Grpc-Retry-Pushback-Ms"), 10, 32); err == nil {
		s.wait = time.Duration(millis) * time.Millisecond
	}
	var rich status.Status
	wire, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(trailer.Get("Grpc-Status-Details-Bin"), "="))
	if err != nil || proto.Unmarshal(wire, &rich) != nil {
		return s // the code and the message stand without their details
	}
	for _, detail := range rich.GetDetails() {
		if retry := new(errdetails.RetryInfo); detail.UnmarshalTo(retry) == nil {
			s.wait = retry.GetRetryDelay().AsDuration()
		}
		if text, err := asJSON(detail); err == nil { // a type that is not linked in has no JSON form
			s.details = append(s.details, text)
		}
	}
	return s
}

// http returns the HTTP status that has the same meaning.
func (s *grpcStatus) http() int {
	// gRPC's libraries report a size limit as they do a quota, but no wait will help.
	if s.code == code.Code_RESOURCE_EXHAUSTED && s.says("larger than max", "exceeds maximum size") {
		if s.says("send message", "sent message") { // it is the answer that is too large
			return http.StatusBadGateway
		}
		return http.StatusRequestEntityTooLarge
	}
	return cmp.Or(httpStatuses[s.code], http.StatusInternalServerError)
}

func (s *grpcStatus) says(phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(strings.ToLower(s.message), phrase) {
			return true
		}
	}
	return false
}

// retryAfter returns the wait that the peer asks for, as a Retry-After header, or "".
func (s *grpcStatus) retryAfter() string {
	if s.wait <= 0 {
		return ""
	}
	return strconv.FormatInt(int64((s.wait-1)/time.Second)+1, 10)
}

// reply returns the A2A error that the status carries, in 1.0's form. It fails if
// the status is not the agent's verdict on the call.
func (s *grpcStatus) reply(request a2a.Request) (jsonrpc.Reply, error) {
	details := rawjson.Array(s.details...)
	rpcCode := cmp.Or(translate.CodeOf(translate.ReasonIn(details)), namedCode(s.message))
	switch {
	case rpcCode != 0:
	case s.code == code.Code_UNIMPLEMENTED && s.says("unknown service", "unknown method", "method not found"):
		rpcCode = a2a.CodeNoMethod // from gRPC itself, in the words of its Go, C and Java libraries
	default:
		rpcCode = impliedCode(request, s.http())
	}
	if rpcCode == 0 {
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent answered gRPC status %s with no A2A error", s.code)
	}
	failure := new(rawjson.Object).Add("code", rawjson.Int(rpcCode)).Add("message", rawjson.String(s.message))
	if len(s.details) > 0 {
		failure.Add("data", details)
	}
	return jsonrpc.NewError(request.ID, failure.Value()), nil
}
