package quota_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

var noon = time.Date(2100, time.March, 30, 12, 0, 0, 0, time.UTC)

func count(t *testing.T, s store.Store, charge call.Reservation) error {
	if err := s.Do(t.Context(), charge.Ops()...); err != nil {
		t.Error(err)
	}
	verdict := charge.Verdict(t.Context(), s)
	var outcome call.Outcome
	if verdict == nil {
		outcome.Delivery = call.Delivered
	}
	if err := s.Do(t.Context(), charge.Release(outcome)...); err != nil {
		t.Error(err)
	}
	return verdict
}

func TestEachCapEndsWithItsPeriod(t *testing.T) {
	s, meter := porttest.Store(t), new(quota.Meter)
	workspace, key := quota.Caps{Monthly: new(int64(5))}, quota.Caps{Daily: new(int64(2))}
	for i, step := range []struct {
		days      int
		key, want string
		wait      time.Duration
	}{
		{0, "a", "", 0}, {0, "a", "", 0}, {0, "a", "key's daily cap of 2", 12 * time.Hour},
		{0, "b", "", 0}, {0, "b", "", 0},
		{1, "a", "", 0}, {1, "b", "workspace's monthly cap of 5", 12 * time.Hour},
		{2, "a", "", 0},
	} {
		err := count(t, s, meter.Charge(noon.AddDate(0, 0, step.days), quota.Workspace("acme", workspace), quota.Key("acme", step.key, key)))
		if (err == nil) != (step.want == "") ||
			err != nil && (!strings.Contains(err.Error(), step.want) || refusal.From(err).RetryAfter != step.wait) {
			t.Errorf("call %d: %v; want %q", i, err, step.want)
		}
	}
}

func TestASmallCapIsExactAcrossInstances(t *testing.T) {
	s, meters := porttest.Store(t), make([]quota.Meter, 8)
	var admitted atomic.Int64
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			if count(t, s, meters[i%8].Charge(noon, quota.Workspace("acme", quota.Caps{Daily: new(int64(50))}))) == nil {
				admitted.Add(1)
			}
		})
	}
	wg.Wait()
	if admitted.Load() != 50 {
		t.Errorf("%d calls were admitted; want 50", admitted.Load())
	}
}

// counts is a store quick enough for a cap that is large enough to be sharded.
type counts struct {
	store.Store
	byKey map[store.Key]int64
}

func (c counts) Do(_ context.Context, ops ...store.Op) error {
	for _, op := range ops {
		switch op := op.(type) {
		case *store.Add:
			c.byKey[op.Key] += op.Delta
			op.Total = c.byKey[op.Key]
		case *store.Get:
			op.Item.Count = c.byKey[op.Key]
		}
	}
	return nil
}

func TestALargeCapIsShardedAndOvershootsByAtMostOneCallAnInstance(t *testing.T) {
	const limit, instances = 50_000, 20
	r := rand.New(rand.NewPCG(3, 3))
	s, meters := counts{byKey: map[store.Key]int64{}}, make([]quota.Meter, instances)
	admitted := 0
	for i := range limit + 10_000 {
		now := noon.Add(time.Duration(i) * time.Second / 8000)
		meter := &meters[min(r.IntN(instances), r.IntN(instances))]
		if count(t, s, meter.Charge(now, quota.Workspace("acme", quota.Caps{Daily: new(int64(limit))}))) == nil {
			admitted++
		}
	}
	if admitted < limit || admitted > limit+instances || len(s.byKey) != 8 {
		t.Errorf("%d calls were admitted over %d shards; want %d to %d over 8", admitted, len(s.byKey), limit, limit+instances)
	}
}
