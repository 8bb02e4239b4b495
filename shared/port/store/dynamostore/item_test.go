package dynamostore_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

// read decodes an item's JSON as the answer to a read, and fed as a record of the stream.
func read(t *testing.T, item []byte) (store.Item, bool, error) {
	return store.Read(t.Context(), open(answer(200, `{"Item":`+string(item)+`}`)), key)
}

func fed(t *testing.T, item []byte) ([]store.Item, error) {
	var event events.DynamoDBEvent
	if json.Unmarshal(fmt.Appendf(nil, `{"Records":[{"dynamodb":{"NewImage":%s}}]}`, item), &event) != nil {
		t.Skip("Lambda's library refuses it first")
	}
	return dynamostore.NewItems(event, "test")
}

func same(a, b store.Item) bool {
	return a.Key == b.Key && bytes.Equal(a.Value, b.Value) && a.Revision == b.Revision && a.Count == b.Count && a.Expires.Equal(b.Expires)
}

func FuzzAnItemReadsBackAndIsFedAsItWasPut(f *testing.F) {
	f.Add("p", "s", []byte(`{"a":"é\u2028"}`), uint32(0))
	f.Add("", "/", []byte{0xff, 0}, uint32(3600))
	f.Add("#\"", "", []byte{}, uint32(1<<31))
	f.Fuzz(func(t *testing.T, partition, sort string, value []byte, lifetime uint32) {
		put := &store.Put{Key: store.Space("test").Key(partition, sort), Value: value}
		if lifetime > 0 {
			put.Expires = time.Unix(time.Now().Unix()+60+int64(lifetime), 0)
		}
		var sent struct{ Item json.RawMessage }
		err := open(func(r *http.Request) (*http.Response, error) {
			_ = json.NewDecoder(r.Body).Decode(&sent)
			return answer(200, "{}")(r)
		}).Do(t.Context(), put)
		if errors.Is(err, store.ErrLimit) {
			t.Skip()
		}
		want := store.Item{Key: put.Key, Value: value, Revision: put.Revision, Expires: put.Expires}
		if got, _, err := read(t, sent.Item); err != nil || !same(got, want) {
			t.Errorf("%s was read as %+v, %v; want %+v", sent.Item, got, err, want)
		}
		if got, err := fed(t, sent.Item); err != nil || len(got) != 1 || !same(got[0], want) {
			t.Errorf("%s was fed as %+v, %v; want %+v", sent.Item, got, err, want)
		}
	})
}

// A table can be edited by hand, so an attribute can be of any type.
func FuzzAReadAndTheStreamAgreeOnAnyAttribute(f *testing.F) {
	f.Add("f", uint8(1), "2")
	f.Add("x", uint8(0), "tomorrow")
	f.Add("x", uint8(1), "1.5e12")
	f.Add("r", uint8(2), "bytes")
	f.Add("v", uint8(3), "")
	f.Fuzz(func(t *testing.T, name string, kind uint8, text string) {
		type attribute = map[string]any
		kinds := []attribute{{"S": text}, {"N": text}, {"B": []byte(text)}, {"L": []attribute{{"S": text}}}, {"NULL": true}}
		item, _ := json.Marshal(map[string]attribute{name: kinds[int(kind)%len(kinds)], "pk": {"S": "test#p"}})
		want, found, refused := read(t, item)
		got, err := fed(t, item)
		if (err == nil) != (refused == nil) || found != (len(got) == 1) || found && !same(got[0], want) {
			t.Errorf("%s was fed as %+v, %v, and read as %+v, %v", item, got, err, want, refused)
		}
	})
}
