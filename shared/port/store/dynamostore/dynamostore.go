// Package dynamostore is the DynamoDB back end of the store port.
package dynamostore

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/port/store"
)

// FanOut is the most calls that one Do has in flight. The HTTP client should
// keep as many connections.
const FanOut = 32

// Store implements [store.Store] on one table.
type Store struct {
	client *dynamodb.Client
	table  *string
	pace   pace
}

// New returns the store in the named table.
func New(config aws.Config, table string) *Store {
	client := dynamodb.NewFromConfig(config, func(o *dynamodb.Options) {
		// The SDK repeats any call, which would double an Add; see retry.go.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
	})
	return &Store{client: client, table: &table}
}

// Do implements [store.Store]. It uses single-item calls, because batches
// take no conditions and transactions cost double.
func (s *Store) Do(ctx context.Context, ops ...store.Op) error {
	if err := store.Check(ops); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(FanOut)
	for _, op := range ops {
		group.Go(func() error { return s.apply(ctx, op) })
	}
	return group.Wait()
}

func (s *Store) apply(ctx context.Context, op store.Op) error {
	switch op := op.(type) {
	case *store.Get:
		return s.get(ctx, op)
	case *store.Put:
		return s.put(ctx, op)
	case *store.Delete:
		return s.delete(ctx, op)
	case *store.Append:
		return s.append(ctx, op)
	case *store.Compact:
		return s.compact(ctx, op)
	case *store.Add:
		return s.add(ctx, op)
	}
	return fmt.Errorf("%w: %T is not an operation", store.ErrLimit, op)
}

// Transact implements [store.Store].
func (s *Store) Transact(ctx context.Context, puts ...*store.Put) error {
	if err := store.CheckTransaction(puts); err != nil || len(puts) == 0 {
		return err
	}
	revision := newRevision()
	input := &dynamodb.TransactWriteItemsInput{ClientRequestToken: aws.String(rand.Text())}
	for _, put := range puts {
		condition, values := guard(put.If, revision)
		input.TransactItems = append(input.TransactItems, types.TransactWriteItem{Put: &types.Put{
			TableName: s.table, Item: encode(put, revision), ConditionExpression: condition, ExpressionAttributeValues: values,
		}})
	}
	landed, err := request[*dynamodb.TransactWriteItemsInput, *dynamodb.TransactWriteItemsOutput]{
		policy: policy{repeat: promptly}, api: s.client.TransactWriteItems, input: input,
		vary: func(last *dynamodb.TransactWriteItemsInput, unsure bool) *dynamodb.TransactWriteItemsInput {
			if unsure { // only the same token, with the same items, keeps it from landing twice
				return last
			}
			return movedTransaction(last, puts)
		},
	}.send(ctx, &s.pace)
	if err != nil {
		return err
	}
	for i, put := range puts {
		put.Partition, put.Revision = asText(landed.input.TransactItems[i].Put.Item[PartitionKey]), revision
	}
	return nil
}

// movedTransaction returns a new transaction, in which each put that can be in another partition is.
func movedTransaction(last *dynamodb.TransactWriteItemsInput, puts []*store.Put) *dynamodb.TransactWriteItemsInput {
	next := &dynamodb.TransactWriteItemsInput{ClientRequestToken: aws.String(rand.Text())}
	for i, item := range last.TransactItems {
		put := *item.Put
		put.Item = moved(put.Item, puts[i].Partitions)
		next.TransactItems = append(next.TransactItems, types.TransactWriteItem{Put: &put})
	}
	return next
}

func newRevision() string { return rand.Text()[:13] } // 65 bits
