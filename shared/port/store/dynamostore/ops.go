package dynamostore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/hopgate/hopgate/shared/port/store"
)

// live holds unless the item has expired: DynamoDB can take days to delete one.
const live = "(attribute_not_exists(x) OR x > :now)"

func (s *Store) get(ctx context.Context, op *store.Get) error {
	op.Item, op.Found = store.Item{}, false
	out, err := call(ctx, s, promptly, s.client.GetItem, &dynamodb.GetItemInput{
		TableName: s.table, Key: encodeKey(op.Key), ConsistentRead: aws.Bool(true),
	})
	if err != nil || len(out.Item) == 0 {
		return err
	}
	item, err := decode(out.Item)
	if err == nil && !item.Expired(time.Now()) {
		op.Item, op.Found = item, true
	}
	return err
}

func (s *Store) put(ctx context.Context, op *store.Put) error {
	revision := newRevision()
	condition, values := guard(op.If, revision)
	r := request[*dynamodb.PutItemInput, *dynamodb.PutItemOutput]{
		policy: policy{repeat: promptly, bulk: true}, api: s.client.PutItem,
		input: &dynamodb.PutItemInput{
			TableName: s.table, Item: encode(op, revision), ConditionExpression: condition, ExpressionAttributeValues: values,
		},
	}
	switch {
	case len(op.Partitions) > 1:
		r.vary = func(last *dynamodb.PutItemInput, _ bool) *dynamodb.PutItemInput {
			next := *last
			next.Item = moved(last.Item, op.Partitions)
			return &next
		}
	case condition == nil:
		r.repeat = afterStall
	}
	landed, err := r.send(ctx, &s.pace)
	if op.Conflict = errors.Is(err, store.ErrConflict); op.Conflict {
		return nil
	} else if err != nil {
		return err
	}
	op.Partition, op.Revision = asText(landed.input.Item[PartitionKey]), revision
	return nil
}

// moved returns a copy of an item in another of the partitions, if there is one.
// It picks at random, so that the load of a busy partition is spread over the rest.
func moved(item attributes, partitions []string) attributes {
	if len(partitions) < 2 {
		return item
	}
	at := slices.Index(partitions, asText(item[PartitionKey]))
	item = maps.Clone(item)
	item[PartitionKey] = text(partitions[(at+1+rand.N(len(partitions)-1))%len(partitions)])
	return item
}

// guard returns the condition for writing a revision. It also holds once that
// revision is there, so repeating a write that landed is no conflict.
func guard(c store.Condition, revision string) (*string, attributes) {
	if c == (store.Condition{}) {
		return nil, nil
	}
	values := attributes{":new": text(revision), ":now": number(time.Now().Unix())}
	if c.Absent {
		return aws.String("r = :new OR attribute_not_exists(pk) OR x <= :now"), values
	}
	values[":old"] = text(c.Revision)
	return aws.String("r = :new OR (r = :old AND " + live + ")"), values
}

func (s *Store) delete(ctx context.Context, op *store.Delete) error {
	input, repeat := &dynamodb.DeleteItemInput{TableName: s.table, Key: encodeKey(op.Key)}, afterStall
	if op.Revision != "" {
		input.ConditionExpression = aws.String("r = :old OR attribute_not_exists(pk)")
		input.ExpressionAttributeValues, repeat = attributes{":old": text(op.Revision)}, promptly
	}
	_, err := call(ctx, s, repeat, s.client.DeleteItem, input)
	if errors.Is(err, store.ErrConflict) || errors.Is(err, errOvertaken) {
		return nil // that revision is gone either way
	}
	return err
}

func (s *Store) append(ctx context.Context, op *store.Append) (err error) {
	op.Item, err = s.grow(ctx, promptly, op.Key, op.Expires,
		"l = list_append(if_not_exists(l, :none), :entry)", attributes{":none": list(), ":entry": list(data(op.Entry))})
	return err
}

func (s *Store) add(ctx context.Context, op *store.Add) error {
	item, err := s.grow(ctx, never, op.Key, op.Expires,
		"n = if_not_exists(n, :zero) + :delta", attributes{":zero": number(0), ":delta": number(op.Delta)})
	op.Total = item.Count
	return err
}

// grow makes one assignment in an item, creating it if need be, and returns the item.
func (s *Store) grow(
	ctx context.Context, repeat repetition, key store.Key, expires time.Time, assignment string, values attributes,
) (store.Item, error) {
	update := "SET f = if_not_exists(f, :format), " + assignment
	values[":format"] = number(store.Format)
	if expires.IsZero() {
		update += " REMOVE x"
	} else {
		update += ", x = :expires"
		values[":expires"] = number(expires.Unix())
	}
	out, err := call(ctx, s, repeat, s.client.UpdateItem, &dynamodb.UpdateItemInput{
		TableName: s.table, Key: encodeKey(key), UpdateExpression: &update, ExpressionAttributeValues: values,
		ReturnValues: types.ReturnValueAllNew,
	})
	if err != nil {
		return store.Item{}, err
	}
	return decode(out.Attributes)
}

// compact is safe to repeat, because it changes the revision that guards it.
func (s *Store) compact(ctx context.Context, op *store.Compact) error {
	values := attributes{":value": data(op.Value), ":new": text(newRevision()), ":now": number(time.Now().Unix())}
	unchanged := "attribute_not_exists(r)"
	if op.Revision != "" {
		unchanged, values[":old"] = "r = :old", text(op.Revision)
	}
	dropped := make([]string, op.Drop)
	for i := range dropped {
		dropped[i] = fmt.Sprintf("l[%d]", op.Drop-1-i)
	}
	_, err := call(ctx, s, promptly, s.client.UpdateItem, &dynamodb.UpdateItemInput{
		TableName: s.table, Key: encodeKey(op.Key), ExpressionAttributeValues: values,
		UpdateExpression:    aws.String("SET v = :value, r = :new REMOVE " + strings.Join(dropped, ", ")),
		ConditionExpression: aws.String(fmt.Sprintf("%s AND attribute_exists(%s) AND %s", unchanged, dropped[0], live)),
	})
	if op.Conflict = errors.Is(err, store.ErrConflict); op.Conflict {
		return nil
	}
	return err
}
