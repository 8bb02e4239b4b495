package translate

import (
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// domain marks the error detail whose reason is one of the protocol's.
const domain = "a2a-protocol.org"

var reasons = map[int64]string{
	-32603: "INTERNAL_ERROR",
	-32602: "INVALID_PARAMS",
	-32601: "METHOD_NOT_FOUND",
	-32001: "TASK_NOT_FOUND",
	-31401: "UNAUTHENTICATED",
	-31403: "UNAUTHORIZED",
	-32700: "PARSE_ERROR",
	-32600: "INVALID_REQUEST",
	-32002: "TASK_NOT_CANCELABLE",
	-32003: "PUSH_NOTIFICATION_NOT_SUPPORTED",
	-32004: "UNSUPPORTED_OPERATION",
	-32005: "CONTENT_TYPE_NOT_SUPPORTED",
	-32006: "INVALID_AGENT_RESPONSE",
	-32007: "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
	-32008: "EXTENSION_SUPPORT_REQUIRED",
	-32009: "VERSION_NOT_SUPPORTED",
	-32010: "TASK_GENERATION_MISMATCH",
	-32000: "SERVER_ERROR",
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
	if code, _ := failure.Get("code").Int(); -32010 <= code && code <= -32001 {
		return failure.With(NamedDetails(code, failure.Get("data")), "data")
	}
	return failure
}
