package dynamostore_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

var key = store.Space("test").Key("p", "s")

type client func(*http.Request) (*http.Response, error)

func (c client) Do(r *http.Request) (*http.Response, error) { return c(r) }

func open(c client) *dynamostore.Store {
	return dynamostore.New(aws.Config{
		Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1"), HTTPClient: c,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}, "table")
}

func answer(status int, body string) client {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func exception(status int, name, rest string) client {
	return answer(status, `{"__type":"com.amazonaws.dynamodb.v20120810#`+name+`"`+rest+`}`)
}

func canceled(reason string) client {
	return exception(400, "TransactionCanceledException", `,"CancellationReasons":[{"Code":"None"},{"Code":"`+reason+`"}]`)
}

func broken(err error) client {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

func TestACallIsRepeatedOnlyWhenThatIsSafe(t *testing.T) {
	var (
		add      = func(t *testing.T, s store.Store) error { return s.Do(t.Context(), &store.Add{Key: key, Delta: 1}) }
		put      = func(t *testing.T, s store.Store) error { return s.Do(t.Context(), &store.Put{Key: key}) }
		transact = func(t *testing.T, s store.Store) error { return s.Transact(t.Context(), &store.Put{Key: key}) }
	)
	for name, test := range map[string]struct {
		do       func(*testing.T, store.Store) error
		first    client
		repeated bool
	}{
		"a throttled add":                     {add, exception(400, "ThrottlingException", ""), true},
		"an add to a hot partition":           {add, exception(400, "ProvisionedThroughputExceededException", ""), true},
		"an add that met a transaction":       {add, exception(400, "TransactionConflictException", ""), true},
		"an add that was never sent":          {add, broken(&net.OpError{Op: "dial", Err: errors.New("refused")}), true},
		"an add answered 500":                 {add, exception(500, "InternalServerError", ""), false},
		"an add whose answer was lost":        {add, broken(io.ErrUnexpectedEOF), false},
		"an add whose answer was cut":         {add, answer(200, `{"Attri`), false},
		"a put answered 500":                  {put, exception(500, "InternalServerError", ""), true},
		"a put whose answer was lost":         {put, broken(io.ErrUnexpectedEOF), true},
		"a put that is forbidden":             {put, exception(400, "AccessDeniedException", ""), false},
		"a transaction that met another":      {transact, canceled("TransactionConflict"), true},
		"a throttled transaction":             {transact, canceled("ThrottlingError"), true},
		"a transaction with an unmet guard":   {transact, canceled("ConditionalCheckFailed"), false},
		"a transaction that is still landing": {transact, exception(400, "TransactionInProgressException", ""), true},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			err := test.do(t, open(func(r *http.Request) (*http.Response, error) {
				if calls++; calls == 1 {
					return test.first(r)
				}
				return answer(200, "{}")(r)
			}))
			if (calls == 2) != test.repeated || (err == nil) != test.repeated {
				t.Errorf("%d calls ended in %v; want a repeat that succeeds: %t", calls, err, test.repeated)
			}
		})
	}
}

func TestLastingThrottlingFailsWithinTheStoreTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := store.Detach(t.Context())
		defer cancel()
		err := open(exception(400, "ThrottlingException", "")).Do(ctx, &store.Put{Key: key})
		if err == nil || !strings.Contains(err.Error(), "ThrottlingException") || ctx.Err() != nil {
			t.Errorf("Do = %v with the context at %v; want the throttle, in time", err, ctx.Err())
		}
	})
}

func TestSeveralMegabytesReachOnePartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Int64 // when the partition, which takes 1,000 KB a second, has room again
		s := open(func(r *http.Request) (*http.Response, error) {
			now := time.Now().UnixMilli()
			if at := free.Load(); at > now+1000 || !free.CompareAndSwap(at, max(at, now)+r.ContentLength>>10) {
				return exception(400, "ProvisionedThroughputExceededException", "")(r)
			}
			return answer(200, "{}")(r)
		})
		ops := make([]store.Op, 16)
		for i := range ops {
			ops[i] = &store.Put{Key: store.Key{Partition: "p", Sort: fmt.Sprint(i)}, Value: bytes.Repeat([]byte("x"), 256<<10)}
		}
		if err := s.Do(t.Context(), ops...); err != nil {
			t.Error(err)
		}
	})
}

func TestOperationsGoOutTogetherUpToABound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int32
		release := make(chan struct{})
		s := open(func(r *http.Request) (*http.Response, error) {
			sent.Add(1)
			<-release
			return answer(200, "{}")(r)
		})
		ops := make([]store.Op, 3*dynamostore.FanOut)
		for i := range ops {
			ops[i] = &store.Get{Key: store.Key{Partition: fmt.Sprint(i)}}
		}
		done := make(chan error)
		go func() { done <- s.Do(t.Context(), ops...) }()
		synctest.Wait()
		together := sent.Load()
		close(release)
		if err := <-done; err != nil || together != dynamostore.FanOut || int(sent.Load()) != len(ops) {
			t.Errorf("Do = %v after %d calls, %d at once; want %d, %d at once", err, sent.Load(), together, len(ops), dynamostore.FanOut)
		}
	})
}

func TestAnItemFromANewerReleaseIsRefused(t *testing.T) {
	item := fmt.Sprintf(`{"f":{"N":"%d"},"x":{"N":"%d"}}`, store.Format+1, time.Now().Add(time.Hour).Unix())
	s := open(answer(200, `{"Item":`+item+`,"Attributes":`+item+`,"Items":[`+item+`]}`))
	var queried error
	for _, err := range s.Query(t.Context(), store.Range{Partition: "p"}) {
		queried = err
	}
	for _, err := range []error{s.Do(t.Context(), &store.Get{Key: key}), s.Do(t.Context(), &store.Append{Key: key}), queried} {
		if !errors.Is(err, store.ErrFormat) {
			t.Errorf("got %v; want ErrFormat", err)
		}
	}
}

func TestAQueryStaysInsideTheLimitsOnKeys(t *testing.T) {
	longest := strings.Repeat("é", store.MaxSortBytes/2)
	s := open(func(r *http.Request) (*http.Response, error) {
		var query struct{ ExpressionAttributeValues map[string]struct{ S string } }
		_ = json.NewDecoder(r.Body).Decode(&query)
		values := query.ExpressionAttributeValues
		partition, from, to := values[":partition"].S, values[":from"].S, cmp.Or(values[":to"].S, "~")
		switch {
		case partition == "" || len(partition) > 2048 || len(from) > 1024 || len(to) > 1024 || from > to:
			return exception(400, "ValidationException", "")(r)
		case from <= "/"+longest && "/"+longest <= to:
			return answer(200, `{"Items":[{"sk":{"S":"/`+longest+`"}}]}`)(r)
		}
		return answer(200, "{}")(r)
	})
	for name, test := range map[string]struct {
		store.Range
		found bool
	}{
		"from the longest key":  {store.Range{Partition: "p", From: longest}, true},
		"from far past it":      {store.Range{Partition: "p", From: longest + longest}, false},
		"to far past it":        {store.Range{Partition: "p", To: longest + longest}, true},
		"from what is not text": {store.Range{Partition: "p", From: strings.Repeat("a\xff", 500)}, true},
		"in no partition":       {store.Range{}, false},
		"in too long a one":     {store.Range{Partition: strings.Repeat("p", 3000)}, false},
	} {
		found := false
		for _, err := range s.Query(t.Context(), test.Range) {
			if found = true; err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if found != test.found {
			t.Errorf("%s: the longest key was found: %t", name, found)
		}
	}
}
