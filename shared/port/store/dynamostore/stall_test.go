package dynamostore_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// forever is a stall that never ends, as on a connection that has silently died.
const forever = time.Hour

var (
	succeed   = answer(200, "{}")
	unmet     = exception(400, "ConditionalCheckFailedException", "")
	throttle  = exception(400, "ProvisionedThroughputExceededException", "")
	manyHomes = []string{"a", "b", "c"}
)

// after answers as c does, once the delay has passed.
func after(delay time.Duration, c client) client {
	return func(r *http.Request) (*http.Response, error) {
		select {
		case <-time.After(delay):
			return c(r)
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
}

// A script answers each request with its next client, and then with its last.
type script struct {
	clients []client

	mu   sync.Mutex
	sent []sent
}

// A sent is what tells one attempt at a put or a transaction from another.
type sent struct {
	Item               struct{ PK struct{ S string } }
	TransactItems      []struct{ Put sent }
	ClientRequestToken string
}

func (s *script) open() store.Store {
	return open(func(r *http.Request) (*http.Response, error) {
		var request sent
		_ = json.NewDecoder(r.Body).Decode(&request)
		s.mu.Lock()
		next := s.clients[min(len(s.sent), len(s.clients)-1)]
		s.sent = append(s.sent, request)
		s.mu.Unlock()
		return next(r)
	})
}

// do makes a hop's round trip, and returns how long it took on the test's clock.
func (s *script) do(t *testing.T, op store.Op) (time.Duration, error) {
	ctx, cancel := store.Detach(t.Context())
	defer cancel()
	began := time.Now()
	err := s.open().Do(ctx, op)
	return time.Since(began), err
}

func movable() *store.Put { return &store.Put{Key: store.Key{Partition: "a"}, Partitions: manyHomes} }

func TestAStalledCallIsSentAgainAsSoonAsThatIsSafe(t *testing.T) {
	const promptly, afterStall = defaults.StorePatience, defaults.LongestStall + defaults.StorePatience
	for name, test := range map[string]struct {
		op   store.Op
		took time.Duration
	}{
		"a get":                  {&store.Get{Key: key}, promptly},
		"a put if absent":        {&store.Put{Key: key, If: store.IfAbsent}, promptly},
		"a put by revision":      {&store.Put{Key: key, If: store.Condition{Revision: "r"}}, promptly},
		"a put that can move":    {movable(), promptly},
		"a delete by revision":   {&store.Delete{Key: key, Revision: "r"}, promptly},
		"an append":              {&store.Append{Key: key}, promptly},
		"a compaction":           {&store.Compact{Key: key, Drop: 1}, promptly},
		"a put with no guard":    {&store.Put{Key: key}, afterStall},
		"a delete with no guard": {&store.Delete{Key: key}, afterStall},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := script{clients: []client{after(forever, succeed), succeed}}
				if took, err := s.do(t, test.op); err != nil || took != test.took || len(s.sent) != 2 {
					t.Errorf("Do = %v after %v and %d attempts; want the second to succeed after %v", err, took, len(s.sent), test.took)
				}
			})
		})
	}
}

func TestAnAddWaitsOutAStallAndIsNeverSentAgain(t *testing.T) {
	for _, stall := range []time.Duration{defaults.LongestStall, forever} {
		synctest.Test(t, func(t *testing.T) {
			s := script{clients: []client{after(stall, succeed), succeed}}
			if _, err := s.do(t, &store.Add{Key: key, Delta: 1}); (err == nil) != (stall != forever) || len(s.sent) != 1 {
				t.Errorf("after a stall of %v, Do = %v in %d attempts", stall, err, len(s.sent))
			}
		})
	}
}

func TestACallGetsThroughWhenEveryAttemptStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := script{clients: []client{after(defaults.LongestStall, succeed)}}
		if took, err := s.do(t, &store.Get{Key: key}); err != nil || took != defaults.LongestStall || len(s.sent) != 4 {
			t.Errorf("Do = %v after %v and %d attempts; want the first of four to succeed", err, took, len(s.sent))
		}
	})
}

func TestAConflictIsReportedOnlyIfNoAttemptCanHaveLanded(t *testing.T) {
	for name, test := range map[string]struct {
		first            client
		conflict, failed bool
	}{
		"the stalled attempt landed, and was replaced": {first: after(defaults.LongestStall, succeed)},
		"the stalled attempt met the conflict too":     {first: after(defaults.LongestStall, unmet), conflict: true},
		"the stalled attempt was throttled":            {first: after(defaults.LongestStall, throttle), conflict: true},
		"the stalled attempt ended in 500": {
			first: after(defaults.LongestStall, exception(500, "InternalServerError", "")), failed: true,
		},
		"the stalled attempt never ended": {first: after(forever, succeed), failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, put := script{clients: []client{test.first, unmet}}, &store.Put{Key: key, If: store.IfAbsent}
				if _, err := s.do(t, put); (err != nil) != test.failed || put.Conflict != test.conflict || len(s.sent) != 2 {
					t.Errorf("Do = %v with conflict %t, in %d attempts", err, put.Conflict, len(s.sent))
				}
			})
		})
	}
}

func TestATableThatIsAlwaysSlowIsNotSentEverythingTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := script{clients: []client{after(time.Second, succeed)}}
		table, before := s.open(), 0
		for range 20 {
			before = len(s.sent)
			if err := table.Do(t.Context(), &store.Get{Key: key}); err != nil {
				t.Fatal(err)
			}
		}
		if last := len(s.sent) - before; last != 1 {
			t.Errorf("the twentieth call took %d attempts", last)
		}
	})
}

func TestAPutThatCanMoveLeavesABusyOrStalledPartition(t *testing.T) {
	for name, first := range map[string]client{"busy": throttle, "stalled": after(forever, succeed)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, put := script{clients: []client{first, succeed}}, movable()
				_, err := s.do(t, put)
				if second := s.sent[1].Item.PK.S; err != nil || !slices.Contains(manyHomes[1:], second) || put.Partition != second {
					t.Errorf("Do = %v, having sent %+v; the put names %q", err, s.sent, put.Partition)
				}
			})
		})
	}
}

func TestATransactionMovesOnlyIfItCannotHaveLanded(t *testing.T) {
	for name, test := range map[string]struct {
		first client
		moves bool
	}{
		"throttled":    {canceled("ThrottlingError"), true},
		"stalled":      {after(forever, succeed), false},
		"answered 500": {exception(500, "InternalServerError", ""), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, put := script{clients: []client{test.first, succeed}}, movable()
				err := s.open().Transact(t.Context(), &store.Put{Key: key}, put)
				second := s.sent[1]
				renamed, moved := second.ClientRequestToken != s.sent[0].ClientRequestToken, put.Partition != "a"
				if err != nil || renamed != test.moves || moved != test.moves ||
					second.TransactItems[0].Put.Item.PK.S != key.Partition || second.TransactItems[1].Put.Item.PK.S != put.Partition {
					t.Errorf("Transact = %v, having sent %+v; the put names %q", err, s.sent, put.Partition)
				}
			})
		})
	}
}

func TestATransactionThatMeetsItsOwnStalledAttemptStillReportsAConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := script{
			clients: []client{after(defaults.LongestStall, canceled("ConditionalCheckFailed")), exception(400, "TransactionInProgressException", "")},
		}
		if err := s.open().Transact(t.Context(), &store.Put{Key: key, If: store.IfAbsent}); !errors.Is(err, store.ErrConflict) {
			t.Errorf("Transact = %v", err)
		}
	})
}
