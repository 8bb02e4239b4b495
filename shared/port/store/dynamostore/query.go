package dynamostore

import (
	"context"
	"iter"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/hopgate/hopgate/shared/port/store"
)

// maxPage is more items than fit in the megabyte that ends a page anyway.
const maxPage = 1 << 20

// Query implements [store.Store].
func (s *Store) Query(ctx context.Context, r store.Range) iter.Seq2[store.Item, error] {
	return func(yield func(store.Item, error) bool) {
		r.From, r.To = bound(r.From), bound(r.To)
		if r.To != "" && r.From > r.To || r.Partition == "" || len(r.Partition) > store.MaxPartitionBytes {
			return // nothing can be there, which DynamoDB calls an error
		}
		input, yielded, skipped := s.queryInput(r), 0, 0
		for {
			if r.Limit > 0 {
				// Expired items count against a page, so pages grow with their number.
				input.Limit = aws.Int32(int32(min(r.Limit-yielded+skipped, maxPage)))
			}
			page, err := call(ctx, s, promptly, s.client.Query, input)
			if err != nil {
				yield(store.Item{}, err)
				return
			}
			for _, found := range page.Items {
				item, err := decode(found)
				if item.Expired(time.Now()) {
					skipped++
					continue
				}
				if yielded++; !yield(item, err) || err != nil || yielded == r.Limit {
					return
				}
			}
			if input.ExclusiveStartKey = page.LastEvaluatedKey; len(page.LastEvaluatedKey) == 0 {
				return
			}
		}
	}
}

// bound fits the end of a range, which can be a caller's cursor, into DynamoDB's
// limit on a sort key. No stored key is long enough to tell the difference.
func bound(sort string) string {
	sort = strings.ToValidUTF8(sort, string(utf8.RuneError)) // as the SDK would send it
	for i := range sort {
		if i > store.MaxSortBytes {
			return sort[:i]
		}
	}
	return sort
}

func (s *Store) queryInput(r store.Range) *dynamodb.QueryInput {
	condition := "pk = :partition AND sk >= :from"
	values := attributes{":partition": text(r.Partition), ":from": text(sortPrefix + r.From)}
	if r.To != "" {
		condition, values[":to"] = "pk = :partition AND sk BETWEEN :from AND :to", text(sortPrefix+r.To)
	}
	return &dynamodb.QueryInput{
		TableName: s.table, KeyConditionExpression: &condition, ExpressionAttributeValues: values,
		ConsistentRead: aws.Bool(true), ScanIndexForward: aws.Bool(!r.Descending),
	}
}
