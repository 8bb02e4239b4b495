package transport

import (
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// The JSON-RPC codes of A2A's errors. 0.3 gives its other bindings no way to carry
// one, so the functions here recover it from what servers do send.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeNoMethod       = -32601
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeNoTask         = -32001
	codeNotCancelable  = -32002
	codeNoPush         = -32003
	codeUnsupported    = -32004
	codeContentType    = -32005
	codeInvalidReply   = -32006
	codeNoExtendedCard = -32007
)

// errorNames are the errors' names in the 0.3 specification.
var errorNames = map[string]int64{
	"JSONParseError":                              codeParse,
	"InvalidRequestError":                         codeInvalidRequest,
	"MethodNotFoundError":                         codeNoMethod,
	"InvalidParamsError":                          codeInvalidParams,
	"InternalError":                               codeInternal,
	"TaskNotFoundError":                           codeNoTask,
	"TaskNotCancelableError":                      codeNotCancelable,
	"PushNotificationNotSupportedError":           codeNoPush,
	"UnsupportedOperationError":                   codeUnsupported,
	"ContentTypeNotSupportedError":                codeContentType,
	"InvalidAgentResponseError":                   codeInvalidReply,
	"AuthenticatedExtendedCardNotConfiguredError": codeNoExtendedCard,
}

// namedCode returns the code of the error whose name begins text, as in
// "TaskNotFoundError: no such task" or "io.a2a.spec.TaskNotFoundError", or else zero.
func namedCode(text string) int64 {
	name, _, _ := strings.Cut(text, ":")
	return errorNames[name[strings.LastIndexByte(name, '.')+1:]]
}

// impliedCode returns the A2A error that a bare status stands for in answer to a
// 1.0 request, or zero if the status is not the agent's verdict on the call.
func impliedCode(request a2a.Request, status int) int64 {
	switch op := request.Op; {
	case status == http.StatusNotFound && op == a2a.ExtendedCard:
		return codeNoExtendedCard
	case status == http.StatusNotFound && request.TaskID() != "":
		return codeNoTask
	case op == a2a.CancelTask && (status == http.StatusConflict || status == http.StatusPreconditionFailed):
		return codeNotCancelable
	case status == http.StatusNotImplemented && op.ConfiguresPush():
		return codeNoPush
	case status == http.StatusNotImplemented, status == http.StatusPreconditionFailed:
		return codeUnsupported
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return codeInvalidParams
	case status == http.StatusUnsupportedMediaType:
		return codeContentType
	case status == http.StatusInternalServerError:
		return codeInternal
	}
	return 0
}
