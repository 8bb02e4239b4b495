package dynamostore

import (
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/hopgate/hopgate/shared/port/store"
)

// NewItems returns the live items that a batch of the table's stream puts in a
// space. With Lambda's event source mapping, it is the store's [store.Feed].
// The stream must carry new images.
func NewItems(event events.DynamoDBEvent, space store.Space) ([]store.Item, error) {
	var items []store.Item
	for _, record := range event.Records {
		image := make(attributes, len(record.Change.NewImage))
		for name, value := range record.Change.NewImage {
			image[name] = fromStream(value)
		}
		if !strings.HasPrefix(asText(image[PartitionKey]), space.Prefix()) {
			continue
		}
		item, err := decode(image)
		if err != nil {
			return nil, err
		}
		if !item.Expired(time.Now()) {
			items = append(items, item)
		}
	}
	return items, nil
}

// fromStream converts the kinds of attribute that a Put writes.
func fromStream(value events.DynamoDBAttributeValue) types.AttributeValue {
	switch value.DataType() {
	case events.DataTypeString:
		return text(value.String())
	case events.DataTypeBinary:
		return &types.AttributeValueMemberB{Value: value.Binary()}
	case events.DataTypeNumber:
		return &types.AttributeValueMemberN{Value: value.Number()}
	default:
		return nil
	}
}
