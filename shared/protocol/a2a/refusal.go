package a2a

import (
	"strconv"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// Refuse returns the JSON-RPC error that tells the caller of r about a
// refusal. The code is in the message as well as the data, because some
// clients show only one of them. The wait is in the data as well as the
// Retry-After header, which a stock client does not show and an open stream cannot set.
func Refuse(r Request, e *refusal.Error, traceID string) Reply {
	var data rawjson.Object
	data.Add("code", rawjson.String(e.Code)).Add("advice", rawjson.String(e.Advice))
	if traceID != "" {
		data.Add("traceId", rawjson.String(traceID))
	}

	var detail rawjson.Value
	if r.Version == V10 { // a list of google.rpc details, whose metadata holds only strings
		data.Add("retryable", rawjson.String(strconv.FormatBool(e.Retryable)))
		if e.RetryAfter > 0 {
			data.Add("retryAfterSeconds", rawjson.String(strconv.Itoa(e.RetrySeconds())))
		}
		var info rawjson.Object
		info.Add("@type", rawjson.String("type.googleapis.com/google.rpc.ErrorInfo")).
			Add("reason", rawjson.String(e.Code)).Add("domain", rawjson.String("hopgate")).Add("metadata", data.Value())
		detail = rawjson.Array(info.Value())
	} else { // the Go 0.3 client can decode only an object
		data.Add("retryable", rawjson.Bool(e.Retryable))
		if e.RetryAfter > 0 {
			data.Add("retryAfterSeconds", rawjson.Int(int64(e.RetrySeconds())))
		}
		detail = data.Value()
	}

	var failure rawjson.Object
	failure.Add("code", rawjson.Int(int64(e.RPC))).Add("message", rawjson.String(e.Error())).Add("data", detail)
	return NewError(r.ID, failure.Value())
}
