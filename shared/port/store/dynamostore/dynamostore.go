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
	if _, err := call(ctx, repeatable, s.client.TransactWriteItems, input); err != nil {
		return err
	}
	for _, put := range puts {
		put.Revision = revision
	}
	return nil
}

func newRevision() string { return rand.Text()[:13] } // 65 bits
