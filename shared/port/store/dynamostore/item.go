package dynamostore

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/hopgate/hopgate/shared/port/store"
)

// The attributes that a table's definition names. Both keys are strings.
const (
	PartitionKey = "pk"
	SortKey      = "sk"
	TTL          = "x"
)

// The other attributes. Names are billed with every write, so they are short,
// and none is a reserved word, so expressions use them as they are.
const (
	attrValue    = "v"
	attrRevision = "r"
	attrLog      = "l"
	attrCount    = "n"
	attrFormat   = "f"
)

// sortPrefix starts every sort key, because DynamoDB has no empty keys.
const sortPrefix = "/"

type attributes = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

// data keeps text as text, which travels without base64 and reads plainly in
// the console and in exports.
func data(b []byte) types.AttributeValue {
	if utf8.Valid(b) {
		return text(string(b))
	}
	return &types.AttributeValueMemberB{Value: b}
}

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func list(members ...types.AttributeValue) types.AttributeValue {
	return &types.AttributeValueMemberL{Value: append([]types.AttributeValue{}, members...)}
}

func encodeKey(key store.Key) attributes {
	return attributes{PartitionKey: text(key.Partition), SortKey: text(sortPrefix + key.Sort)}
}

func encode(put *store.Put, revision string) attributes {
	item := encodeKey(put.Key)
	item[attrFormat], item[attrRevision] = number(store.Format), text(revision)
	if len(put.Value) > 0 {
		item[attrValue] = data(put.Value)
	}
	if !put.Expires.IsZero() {
		item[TTL] = number(put.Expires.Unix())
	}
	return item
}

func decode(from attributes) (store.Item, error) {
	if format := asNumber(from[attrFormat]); format > store.Format {
		return store.Item{}, fmt.Errorf("%w (format %d)", store.ErrFormat, format)
	}
	item := store.Item{
		Key:      store.Key{Partition: asText(from[PartitionKey]), Sort: strings.TrimPrefix(asText(from[SortKey]), sortPrefix)},
		Value:    asData(from[attrValue]),
		Revision: asText(from[attrRevision]),
		Count:    asNumber(from[attrCount]),
	}
	if expires, ok := from[TTL]; ok {
		item.Expires = time.Unix(asNumber(expires), 0)
	}
	if log, ok := from[attrLog].(*types.AttributeValueMemberL); ok {
		for _, entry := range log.Value {
			item.Log = append(item.Log, asData(entry))
		}
	}
	return item, nil
}

func asText(v types.AttributeValue) string {
	if v, ok := v.(*types.AttributeValueMemberS); ok {
		return v.Value
	}
	return ""
}

func asData(v types.AttributeValue) []byte {
	switch v := v.(type) {
	case *types.AttributeValueMemberS:
		return []byte(v.Value)
	case *types.AttributeValueMemberB:
		return v.Value
	}
	return nil
}

func asNumber(v types.AttributeValue) (n int64) {
	if v, ok := v.(*types.AttributeValueMemberN); ok {
		n, _ = strconv.ParseInt(v.Value, 10, 64) // only number writes these
	}
	return n
}
