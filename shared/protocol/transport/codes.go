package transport

import (
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// 0.3 gives its other bindings no way to carry a JSON-RPC error code, so the
// functions here recover it from what servers do send.

// errorNames are the errors' names in the 0.3 specification.
var errorNames = map[string]int64{
	"JSONParseError":                              a2a.CodeParse,
	"InvalidRequestError":                         a2a.CodeInvalidRequest,
	"MethodNotFoundError":                         a2a.CodeNoMethod,
	"InvalidParamsError":                          a2a.CodeInvalidParams,
	"InternalError":                               a2a.CodeInternal,
	"TaskNotFoundError":                           a2a.CodeNoTask,
	"TaskNotCancelableError":                      a2a.CodeNotCancelable,
	"PushNotificationNotSupportedError":           a2a.CodeNoPush,
	"UnsupportedOperationError":                   a2a.CodeUnsupported,
	"ContentTypeNotSupportedError":                a2a.CodeContentType,
	"InvalidAgentResponseError":                   a2a.CodeInvalidReply,
	"AuthenticatedExtendedCardNotConfiguredError": a2a.CodeNoExtendedCard,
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
		return a2a.CodeNoExtendedCard
	case status == http.StatusNotFound && request.TaskID() != "":
		return a2a.CodeNoTask
	case op == a2a.CancelTask && (status == http.StatusConflict || status == http.StatusPreconditionFailed):
		return a2a.CodeNotCancelable
	case status == http.StatusNotImplemented && op.ConfiguresPush():
		return a2a.CodeNoPush
	case status == http.StatusNotImplemented, status == http.StatusPreconditionFailed:
		return a2a.CodeUnsupported
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return a2a.CodeInvalidParams
	case status == http.StatusUnsupportedMediaType:
		return a2a.CodeContentType
	case status == http.StatusInternalServerError:
		return a2a.CodeInternal
	}
	return 0
}
