package envelope

import (
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// lenient reads JSON as agents' SDKs write it. Those built on protobuf keep
// metadata's numbers as doubles, and may write 3 as 3.0.
var lenient = sync.OnceValue(func() json.Options {
	return json.JoinOptions(json.MatchCaseInsensitiveNames(true),
		json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, n *int64) (err error) {
			if *n, err = strconv.ParseInt(string(data), 10, 64); err == nil {
				return nil
			}
			r, ok := money.Decimal(string(data))
			if !ok || !r.IsInt() || !r.Num().IsInt64() {
				return err
			}
			*n = r.Num().Int64()
			return nil
		})))
})

// ParseUsage reads what a peer says it used. What cannot be read states nothing.
func ParseUsage(text rawjson.Value) (usage Amounts) {
	if !text.IsObject() || json.Unmarshal([]byte(text.String()), &usage, lenient()) != nil || !usage.Valid() {
		return Amounts{}
	}
	return usage
}
