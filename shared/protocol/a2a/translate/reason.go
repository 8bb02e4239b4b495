package translate

import (
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// domain marks the error detail whose reason is one of the protocol's.
const domain = "a2a-protocol.org"

var reasons = map[int64]string{
	a2a.CodeInternal:           "INTERNAL_ERROR",
	a2a.CodeInvalidParams:      "INVALID_PARAMS",
	a2a.CodeNoMethod:           "METHOD_NOT_FOUND",
	a2a.CodeNoTask:             "TASK_NOT_FOUND",
	a2a.CodeUnauthenticated:    "UNAUTHENTICATED",
	a2a.CodeForbidden:          "UNAUTHORIZED",
	a2a.CodeParse:              "PARSE_ERROR",
	a2a.CodeInvalidRequest:     "INVALID_REQUEST",
	a2a.CodeNotCancelable:      "TASK_NOT_CANCELABLE",
	a2a.CodeNoPush:             "PUSH_NOTIFICATION_NOT_SUPPORTED",
	a2a.CodeUnsupported:        "UNSUPPORTED_OPERATION",
	a2a.CodeContentType:        "CONTENT_TYPE_NOT_SUPPORTED",
	a2a.CodeInvalidReply:       "INVALID_AGENT_RESPONSE",
	a2a.CodeNoExtendedCard:     "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
	a2a.CodeExtensionRequired:  "EXTENSION_SUPPORT_REQUIRED",
	a2a.CodeVersion:            "VERSION_NOT_SUPPORTED",
	a2a.CodeGenerationMismatch: "TASK_GENERATION_MISMATCH",
	a2a.CodeServer:             "SERVER_ERROR",
}

// Reason returns 1.0's name for a JSON-RPC error code, or "".
func Reason(code int64) string { return reasons[code] }

// CodeOf returns the JSON-RPC error code that 1.0 gives a name, or zero.
func CodeOf(reason string) int64 {
	for code, name := range reasons {
		if name == reason {
			return code
		}
	}
	return 0
}

// ReasonIn returns the protocol's name for an error with these details, or "".
func ReasonIn(details rawjson.Value) string {
	for detail := range details.Elements() {
		if detail.Get("domain").Text() == domain {
			return detail.Get("reason").Text()
		}
	}
	return ""
}

// NamedDetails is [ErrorDetails] with a detail that gives the code's reason. A
// new one goes first, since some clients read no further.
func NamedDetails(code int64, data rawjson.Value) rawjson.Value {
	details := ErrorDetails(data)
	if ReasonIn(details) != "" {
		return details
	}
	var info rawjson.Object
	info.Add("@type", rawjson.String("type.googleapis.com/google.rpc.ErrorInfo")).
		Add("domain", rawjson.String(domain)).Add("reason", rawjson.String(Reason(code)))
	return rawjson.Array(slices.AppendSeq([]rawjson.Value{info.Value()}, details.Elements())...)
}

// WithReason returns a JSON-RPC error for a 1.0 caller. Unlike 0.3, that version
// names each of A2A's own errors in its data as well as by its code.
func WithReason(failure rawjson.Value) rawjson.Value {
	if code, _ := failure.Get("code").Int(); a2a.CodeGenerationMismatch <= code && code <= a2a.CodeNoTask {
		return failure.With(NamedDetails(code, failure.Get("data")), "data")
	}
	return failure
}
