package mcp

import (
	"net/http"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// JSON-RPC codes that mean something of their own in MCP.
const (
	rpcServer        = -32000
	rpcInvalidParams = -32602
	rpcNoCapability  = -32021
)

// Refuse returns the HTTP status and the body that tell the caller of r about a
// refusal. Stock clients drop the body of a status other than 200, so only what the
// transport itself must act on gets one. A refused tool call is a result, which the
// model can read. The signal is the server's own status, if it gave one that [IsSignal].
func (r Request) Refuse(e *refusal.Error, traceID string, signal int) (status int, body rawjson.Value) {
	if e.Kind == refusal.TaskNotFound && r.TaskID() != "" && r.IsStateless() && !r.hasTasks() { // which a server would say first
		data := jsonrpc.Details(e, traceID).With(rawjson.EmptyObject, "requiredCapabilities", "extensions", tasksExtension)
		return http.StatusBadRequest, jsonrpc.NewError(r.ID, jsonrpc.Failure(rpcNoCapability, e.Error(), data)).Body
	}
	code := e.RPC
	if e.Kind == refusal.TaskNotFound {
		code = rpcInvalidParams
	} else if rpcServer-20 < code && code < rpcServer { // A2A's codes
		code = rpcServer
	}

	switch status = http.StatusOK; e.Kind {
	case refusal.MethodNotFound:
		if r.IsStateless() {
			status = http.StatusNotFound
		}
	case refusal.StreamingDisabled:
		if r.Method == OpenStream {
			status = http.StatusMethodNotAllowed
		}
	case refusal.Unauthenticated, refusal.SessionEnded, refusal.HeaderMismatch,
		refusal.InvalidJSON, refusal.InvalidRequest, refusal.BatchNotSupported, refusal.RequestTooLarge:
		status = e.Status
	case refusal.InvalidParams:
	default:
		if signal != 0 && e.Kind == refusal.PeerRejected {
			status = signal
			break
		}
		if r.Method == CallTool && r.IsAnswered() && !r.asTask { // which must be answered with a task
			return status, jsonrpc.NewResult(r.ID, r.toolError(e, traceID)).Body
		}
	}
	id := r.ID
	if !r.IsAnswered() {
		if id = rawjson.Null; status == http.StatusOK {
			status = e.Status
		}
	}
	return status, jsonrpc.NewError(id, jsonrpc.Failure(code, e.Error(), jsonrpc.Details(e, traceID))).Body
}

// InPlace returns the error that a server is to get in place of a client's answer that has
// been refused for its content. Without one the server would wait, and its client with it.
func (r Request) InPlace(e *refusal.Error) (_ Request, ok bool) {
	if r.Method != Response || e == nil ||
		e.Kind != refusal.PIIDetected && e.Kind != refusal.PIIEnforcementFailed && e.Kind != refusal.GuardrailBlocked {
		return r, false
	}
	failure := jsonrpc.Failure(e.RPC, e.Code+": the gateway has withheld the client's answer. "+e.Advice, rawjson.Value{})
	return r.WithBody(jsonrpc.NewError(r.ID, failure).Body), true
}

// Cancellation returns the notification that tells a server why to stop work on the request.
func (r Request) Cancellation(e *refusal.Error) Request {
	params := rawjson.EmptyObject.With(r.ID, "requestId").With(rawjson.String(e.Code), "reason")
	return NewRequest(Cancelled, r.Revision, rawjson.Value{}, params)
}

func (r Request) toolError(e *refusal.Error, traceID string) rawjson.Value {
	var result, text rawjson.Object
	if r.IsStateless() {
		result.Add("resultType", rawjson.String("complete"))
	}
	text.Add("type", rawjson.String("text")).Add("text", rawjson.String(e.Error()))
	return result.Add("content", rawjson.Array(text.Value())).Add("isError", rawjson.True).
		Add("_meta", rawjson.EmptyObject.With(jsonrpc.Details(e, traceID), "hopgate/refusal")).Value()
}

// Progress returns a notification for a client that has asked for them, or nothing.
// Its figure rises with each step, and stays below any that a server would give next.
func (r Request) Progress(step int, text string) rawjson.Value {
	token := r.Meta.Get("progressToken")
	if !token.IsSet() {
		return rawjson.Value{}
	}
	var params rawjson.Object
	params.Add("progressToken", token).Add("progress", rawjson.Marshal(float64(step)/1e6)).Add("message", rawjson.String(text))
	return jsonrpc.NewRequest(rawjson.Value{}, "notifications/progress", params.Value())
}
