package rest

import (
	"cmp"
	"net/http"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
)

// An errorKind is one of the protocol's errors, as this binding knows it.
type errorKind struct {
	code   int64
	status int
	name   string // the gRPC status, where the HTTP status does not imply it
}

const precondition = "FAILED_PRECONDITION"

// errorKinds lists first the kind that each bare HTTP status stands for.
var errorKinds = []errorKind{
	{a2a.CodeInternal, 500, ""},
	{a2a.CodeInvalidParams, 400, ""},
	{a2a.CodeNoMethod, 501, ""},
	{a2a.CodeNoTask, 404, ""},
	{a2a.CodeUnauthenticated, 401, ""},
	{a2a.CodeForbidden, 403, ""},
	{a2a.CodeParse, 400, ""},
	{a2a.CodeInvalidRequest, 400, ""},
	{a2a.CodeNotCancelable, 400, precondition},
	{a2a.CodeNoPush, 400, precondition},
	{a2a.CodeUnsupported, 400, precondition},
	{a2a.CodeContentType, 400, ""},
	{a2a.CodeInvalidReply, 500, ""},
	{a2a.CodeNoExtendedCard, 400, precondition},
	{a2a.CodeExtensionRequired, 400, precondition},
	{a2a.CodeVersion, 400, precondition},
	{a2a.CodeGenerationMismatch, 409, ""},
}

var serverError = errorKind{a2a.CodeServer, 500, ""}

var statusNames = map[int]string{
	400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND",
	408: "DEADLINE_EXCEEDED", 409: "ABORTED", 413: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED",
	431: "INVALID_ARGUMENT", 499: "CANCELLED", 500: "INTERNAL", 501: "UNIMPLEMENTED",
	502: "UNAVAILABLE", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
}

func findKind(match func(errorKind) bool) errorKind {
	for _, kind := range errorKinds {
		if match(kind) {
			return kind
		}
	}
	return serverError
}

func kindOfCode(failure rawjson.Value) errorKind {
	code, _ := failure.Get("code").Int()
	return findKind(func(kind errorKind) bool { return kind.code == code })
}

// errorBody turns a JSON-RPC error into a REST one. Several errors share a
// status, so clients tell them apart by a detail that names the reason.
func errorBody(status int, failure rawjson.Value) rawjson.Value {
	kind := kindOfCode(failure)
	details := translate.NamedDetails(kind.code, failure.Get("data"))
	name := cmp.Or(statusNames[status], "UNKNOWN")
	if status == kind.status {
		name = cmp.Or(kind.name, name)
	}
	var body rawjson.Object
	body.Add("code", rawjson.Int(int64(status))).Add("status", rawjson.String(name)).
		Add("message", rawjson.String(failure.Get("message").Text())).Add("details", details)
	return rawjson.EmptyObject.With(body.Value(), "error")
}

// rpcError turns a REST error into a JSON-RPC one.
func rpcError(status int, failure rawjson.Value) rawjson.Value {
	if code, ok := failure.Get("code").Int(); ok && status == http.StatusOK { // inside a stream
		status = int(code)
	}
	details := failure.Get("details")
	named := translate.ReasonIn(details)
	kind := findKind(func(kind errorKind) bool {
		return translate.Reason(kind.code) == named ||
			named == "" && kind.status == status && status != http.StatusConflict // which has other causes
	})
	var out rawjson.Object
	out.Add("code", rawjson.Int(kind.code)).Add("message", rawjson.String(failure.Get("message").Text()))
	if details.IsSet() {
		out.Add("data", translate.ErrorDetails(details))
	}
	return out.Value()
}
