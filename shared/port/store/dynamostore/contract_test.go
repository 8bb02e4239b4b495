//go:build aws

package dynamostore_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
	"github.com/hopgate/hopgate/shared/port/store/storetest"
)

func createTable(t *testing.T) (name, stream string) {
	name = rand.Text()
	var created struct {
		TableDescription struct{ LatestStreamArn string }
	}
	err := moto.For(t).Call(t.Context(), moto.DynamoDB, "CreateTable", moto.Args{
		"TableName":   name,
		"BillingMode": "PAY_PER_REQUEST",
		"KeySchema": []moto.Args{
			{"AttributeName": dynamostore.PartitionKey, "KeyType": "HASH"},
			{"AttributeName": dynamostore.SortKey, "KeyType": "RANGE"},
		},
		"AttributeDefinitions": []moto.Args{
			{"AttributeName": dynamostore.PartitionKey, "AttributeType": "S"},
			{"AttributeName": dynamostore.SortKey, "AttributeType": "S"},
		},
		"StreamSpecification": moto.Args{"StreamEnabled": true, "StreamViewType": "NEW_IMAGE"},
	}, &created)
	if err != nil {
		t.Fatal(err)
	}
	return name, created.TableDescription.LatestStreamArn
}

// feed does for a test what an event source mapping does on AWS.
func feed(server *moto.Server, arn string) store.Feed {
	return func(ctx context.Context, space store.Space, consume func(context.Context, []store.Item) error) error {
		stream, err := server.Stream(ctx, arn)
		for err == nil {
			var records []moto.Record
			if records, err = stream.Next(ctx, 100); err != nil {
				break
			}
			var event events.DynamoDBEvent
			payload, _ := json.Marshal(moto.Args{"Records": records})
			if err := json.Unmarshal(payload, &event); err != nil {
				return err
			}
			var items []store.Item
			if items, err = dynamostore.NewItems(event, space); len(items) > 0 {
				err = consume(ctx, items)
			}
		}
		return err
	}
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, store.Feed) {
		table, stream := createTable(t)
		return dynamostore.New(moto.For(t).Config(), table), feed(moto.For(t), stream)
	})
}

// losing returns a store whose first call lands but loses its answer, after
// which meanwhile runs, and another that works.
func losing(t *testing.T, meanwhile func(store.Store)) (lossy, sound store.Store) {
	table, _ := createTable(t)
	config := moto.For(t).Config()
	sound = dynamostore.New(config, table)
	lost := false
	config.HTTPClient = client(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultClient.Do(r)
		if lost || err != nil {
			return response, err
		}
		lost = true
		response.Body.Close()
		meanwhile(sound)
		return nil, io.ErrUnexpectedEOF
	})
	return dynamostore.New(config, table), sound
}

func TestARepeatedWriteDoesNotConflictWithItself(t *testing.T) {
	t.Run("put", func(t *testing.T) {
		lossy, sound := losing(t, func(store.Store) {})
		put := &store.Put{Key: key, If: store.IfAbsent}
		err := lossy.Do(t.Context(), put)
		if item, _, _ := store.Read(t.Context(), sound, key); err != nil || put.Conflict || item.Revision != put.Revision {
			t.Errorf("Do = %v, leaving %+v and storing %+v; want that revision stored", err, put, item)
		}
	})
	t.Run("transaction", func(t *testing.T) {
		lossy, _ := losing(t, func(store.Store) {})
		if err := lossy.Transact(t.Context(), &store.Put{Key: key, If: store.IfAbsent}); err != nil {
			t.Error(err)
		}
	})
	t.Run("compaction", func(t *testing.T) {
		lossy, sound := losing(t, func(store.Store) {})
		for _, entry := range []string{"1", "2", "3"} {
			if err := sound.Do(t.Context(), &store.Append{Key: key, Entry: []byte(entry)}); err != nil {
				t.Fatal(err)
			}
		}
		compact := &store.Compact{Key: key, Drop: 1}
		err := lossy.Do(t.Context(), compact)
		if item, _, _ := store.Read(t.Context(), sound, key); compact.Conflict || len(item.Log) != 2 {
			t.Errorf("Do = %v, leaving %+v and the log %q; want one entry dropped", err, compact, item.Log)
		}
	})
}

func TestAPutThatLandedAndWasReplacedIsNotCalledAConflict(t *testing.T) {
	lossy, _ := losing(t, func(s store.Store) { _ = s.Do(t.Context(), &store.Put{Key: key}) })
	put := &store.Put{Key: key, If: store.IfAbsent}
	if err := lossy.Do(t.Context(), put); err == nil || errors.Is(err, store.ErrConflict) || put.Conflict {
		t.Errorf("Do = %v with conflict %t; want an error that promises nothing", err, put.Conflict)
	}
}

func TestALogCannotOutgrowItsItem(t *testing.T) {
	table, _ := createTable(t)
	s := dynamostore.New(moto.For(t).Config(), table)
	op := &store.Append{Key: key, Entry: make([]byte, 250<<10), Expires: time.Now().Add(time.Hour)}
	if err := s.Do(t.Context(), op); err != nil {
		t.Fatal(err)
	}
	if err := s.Do(t.Context(), op); !errors.Is(err, store.ErrLimit) {
		t.Errorf("Do = %v; want ErrLimit", err)
	}
}

func TestEquippingATableTwiceGivesItsOneStream(t *testing.T) {
	table, want := createTable(t)
	for range 2 {
		if got, err := dynamostore.New(moto.For(t).Config(), table).Equip(t.Context()); err != nil || got != want {
			t.Errorf("Equip = %q, %v; want %q", got, err, want)
		}
	}
}
