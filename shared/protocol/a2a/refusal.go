package a2a

import (
	"cmp"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// Refuse returns the JSON-RPC error that tells the caller of r about a
// refusal. The code is in the message as well as the data, because some
// clients show only one of them.
func Refuse(r Request, e *refusal.Error, traceID string) jsonrpc.Reply {
	data := jsonrpc.Details(e, traceID) // the Go 0.3 client can decode only an object
	if r.Version == V10 {               // a list of google.rpc details, whose metadata holds only strings
		var metadata, info rawjson.Object
		for name, value := range data.Members() {
			metadata.Add(name, rawjson.String(cmp.Or(value.Text(), value.String())))
		}
		info.Add("@type", rawjson.String("type.googleapis.com/google.rpc.ErrorInfo")).
			Add("reason", rawjson.String(e.Code)).Add("domain", rawjson.String("hopgate")).Add("metadata", metadata.Value())
		data = rawjson.Array(info.Value())
	}
	return jsonrpc.NewError(r.ID, jsonrpc.Failure(e.RPC, e.Error(), data))
}
