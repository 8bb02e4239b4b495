package usage_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/control/usage"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

func TestRacingReportsAddUpToTheHighest(t *testing.T) {
	s, r := porttest.Store(t), rand.New(rand.NewPCG(1, 2))
	before := call.Usage{Tokens: 100}
	highest := before
	var returned call.Usage
	var mu sync.Mutex
	var wg sync.WaitGroup
	for range 20 {
		total := call.Usage{Tokens: r.Int64N(1000), Money: money.USD(r.Int64N(1000))}
		highest = highest.Max(total)
		wg.Go(func() {
			rise, err := usage.Count(t.Context(), s, usage.TaskMark("acme", "a", "t"),
				total, before, audit.Event{Time: time.Now(), Workspace: "acme"})
			if err != nil {
				t.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			returned.Tokens, returned.Money = returned.Tokens+rise.Tokens, returned.Money+rise.Money
		})
	}
	wg.Wait()

	var recorded call.Usage
	for _, partition := range audit.InboxPartitions() {
		for item, err := range s.Query(t.Context(), store.Range{Partition: partition}) {
			var event audit.Event
			if err != nil || json.Unmarshal(item.Value, &event) != nil || event.Type != audit.UsageReported {
				t.Fatalf("the inbox holds %s, %v", item.Value, err)
			}
			recorded.Tokens, recorded.Money = recorded.Tokens+event.Tokens, recorded.Money+event.Money
		}
	}
	if want := highest.Beyond(before); returned != want || recorded != want {
		t.Errorf("%+v was returned and %+v recorded; want %+v", returned, recorded, want)
	}
}

func TestAMarkLastsAsLongAsItsTaskIsRead(t *testing.T) {
	s, now := porttest.Store(t), time.Now()
	for i := range 5 {
		mark := usage.TaskMark("acme", "a", "t")
		if err := s.Do(t.Context(), mark); err != nil || i > 0 && !mark.Item.Expires.After(now) {
			t.Fatalf("at read %d the mark expires at %v: %v", i, mark.Item.Expires, err)
		}
		rise, err := usage.Count(t.Context(), s, mark, call.Usage{Tokens: 5}, call.Usage{}, audit.Event{Time: now, Workspace: "acme"})
		if err != nil || rise.IsZero() != (i > 0) {
			t.Fatalf("read %d counted %+v, %v", i, rise, err)
		}
		now = now.Add(defaults.TaskOwnership - time.Hour)
	}
}
