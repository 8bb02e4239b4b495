package api

import (
	"cmp"
	"net/http"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// jsonRPC is the JSON-RPC binding: at the path of one operation or, with none,
// at the standard endpoint.
type jsonRPC struct{ op a2a.Operation }

func operation(op a2a.Operation) handler { return jsonRPC{op}.serve }

func (b jsonRPC) serve(s *Server, w http.ResponseWriter, r *http.Request) {
	body, readErr := ReadBody(w, r)
	request, parseErr := a2a.ParseRequest(body, b.op)
	s.serve(w, r, b, request, cmp.Or(readErr, parseErr))
}

func (jsonRPC) reply(reply jsonrpc.Reply) (int, rawjson.Value) { return http.StatusOK, reply.Body }

// refuse answers 200 at the standard endpoint, because stock clients drop the
// body of any other status. Only a failure to authenticate keeps its own.
func (b jsonRPC) refuse(request a2a.Request, refused *refusal.Error, traceID string) (int, rawjson.Value) {
	status := refused.Status
	if b.op == "" && refused.Kind != refusal.Unauthenticated || refused.Kind == refusal.StreamingDisabled {
		status = http.StatusOK
	}
	reply := a2a.Refuse(request, refused, traceID)
	if request.Version == a2a.V10 {
		reply = jsonrpc.NewError(request.ID, translate.WithReason(reply.Error))
	}
	return status, reply.Body
}

func (jsonRPC) failsByStatus() bool { return false }
