package quota_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

func perMinute(n int64) quota.Caps { return quota.Caps{PerMinute: &n} }

// traffic is counts that notes the most reads and writes that any item has had in one second.
type traffic struct {
	counts
	second        int64
	seen          map[use]int
	reads, writes int
}

type use struct {
	key    store.Key
	second int64
	read   bool
}

func newTraffic() *traffic {
	return &traffic{counts: counts{byKey: map[store.Key]int64{}}, seen: map[use]int{}}
}

func (s *traffic) Do(ctx context.Context, ops ...store.Op) error {
	for _, op := range ops {
		_, read := op.(*store.Get)
		u := use{store.KeyOf(op), s.second, read}
		if s.seen[u]++; read {
			s.reads = max(s.reads, s.seen[u])
		} else {
			s.writes = max(s.writes, s.seen[u])
		}
	}
	if err := store.Check(ops); err != nil {
		return err
	}
	return s.counts.Do(ctx, ops...)
}

func (s *traffic) wantNoHotItem(t *testing.T) {
	t.Helper()
	if s.reads > 3000 || s.writes > 1000 {
		t.Errorf("in one second, an item had %d reads and one had %d writes", s.reads, s.writes)
	}
}

func TestAPerMinuteCapAdmitsExactlyItsCallsWithNoHotItem(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for _, limit := range []int64{1, 600, 1001, 7777, 40_003} {
		s, meters := newTraffic(), make([]quota.Meter, 2000)
		for i := range limit + 100 {
			now := noon.Add(time.Duration(i) * time.Second / 8000)
			s.second = now.Unix()
			err := count(t, s, meters[r.IntN(len(meters))].Charge(now, quota.Agent("acme", "a", perMinute(limit))))
			if (err == nil) != (i < limit) {
				t.Fatalf("call %d under a cap of %d: %v", i+1, limit, err)
			} else if i == limit-1 {
				s.wantNoHotItem(t)
			}
		}
	}
}

func TestAPerMinuteCapIsExactUnderARace(t *testing.T) {
	s, meters := porttest.Store(t), make([]quota.Meter, 8)
	var admitted atomic.Int64
	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			for range 25 {
				if count(t, s, meters[i%8].Charge(noon, quota.Workspace("acme", perMinute(1101)))) == nil {
					admitted.Add(1)
				}
			}
		})
	}
	if wg.Wait(); admitted.Load() != 1101 {
		t.Errorf("%d calls were admitted; want 1101", admitted.Load())
	}
}

func TestRefusedCallsCostLittleAndProlongNothing(t *testing.T) {
	s, meter := newTraffic(), new(quota.Meter)
	try := func(at time.Duration, key string) error {
		s.second = noon.Add(at).Unix()
		return count(t, s, meter.Charge(noon.Add(at), quota.Workspace("acme", perMinute(4)), quota.Key("acme", key, perMinute(2))))
	}
	for at := time.Duration(0); at < time.Minute; at += 5 * time.Millisecond {
		err := try(at, "flood")
		if at < 10*time.Millisecond && err == nil {
			continue
		}
		if refused := refusal.From(err); refused.RetryAfter != time.Minute-at || quota.Blame(refused) != "key.per-minute" {
			t.Fatalf("after %v: %v, for %v", at, err, refused.RetryAfter)
		}
	}
	if s.writes > 4 {
		t.Errorf("the flood wrote an item %d times in a second", s.writes)
	}
	for range 2 {
		if err := try(time.Minute-1, "other"); err != nil {
			t.Errorf("the flood took the workspace's room: %v", err)
		}
	}
	if err := try(time.Minute, "flood"); err != nil {
		t.Errorf("when Retry-After had passed: %v", err)
	}
}

func TestACallThatNeverReachedItsPeerGivesItsMinuteBack(t *testing.T) {
	s, meter, holder := newTraffic(), new(quota.Meter), quota.Key("acme", "k", perMinute(1))
	failing := meter.Charge(noon, holder)
	_ = s.Do(t.Context(), failing.Ops()...)
	if failing.Verdict(t.Context(), s) != nil || count(t, s, meter.Charge(noon, holder)) == nil {
		t.Fatal("the first call did not take the one place")
	}
	_ = s.Do(t.Context(), failing.Release(call.Outcome{Delivery: call.NotTaken})...)
	if err := count(t, s, meter.Charge(noon, holder)); err != nil {
		t.Error(err)
	}
	if err := count(t, s, meter.Charge(noon, quota.Agent("acme", "k", perMinute(1)))); err != nil {
		t.Errorf("an agent shares the count of a key with its name: %v", err)
	}
}

func spend(t *testing.T, s store.Store, meter *quota.Meter, holder quota.Holder, amount money.USD, now time.Time) {
	var bill quota.Bill
	bill.Add(holder, amount/2, now)
	bill.Add(holder, amount-amount/2, now)
	if err := s.Do(t.Context(), bill.Ops()...); err != nil {
		t.Fatal(err)
	}
	meter.Paid(bill)
}

func TestSpendStopsItsOwnProcessAtOnceAndOthersWithinFiveSeconds(t *testing.T) {
	s, near, far := newTraffic(), new(quota.Meter), new(quota.Meter)
	dollars := func(n money.USD) quota.Holder {
		return quota.Key("acme", "k", quota.Caps{MonthlyUSD: new(n * money.Dollar)})
	}
	want := func(what string, meter *quota.Meter, at time.Duration, limit money.USD, refused bool) {
		t.Helper()
		err := count(t, s, meter.Allow(noon.Add(at), dollars(limit)))
		if (err != nil) != refused ||
			refused && (quota.Blame(refusal.From(err)) != "key.monthly-usd" || refusal.From(err).RetryAfter != 36*time.Hour-at) {
			t.Errorf("%s: %v", what, err)
		}
	}
	spend(t, s, near, dollars(2), 2*money.Dollar-1, noon)
	want("with a little left", near, 0, 2, false)
	want("elsewhere", far, 0, 2, false)
	spend(t, s, near, dollars(2), 1, noon)
	want("with nothing left", near, 0, 2, true)
	want("elsewhere, five seconds on", far, 5*time.Second, 2, true)
	want("under a higher cap", far, 5*time.Second, 3, false)
	want("in the next month", far, 36*time.Hour, 2, false)
}

func TestSpendHasNoHotItemAtAHighRate(t *testing.T) {
	const rate = 6000
	r := rand.New(rand.NewPCG(6, 6))
	s, meters := newTraffic(), make([]quota.Meter, rate)
	holder := quota.Workspace("acme", quota.Caps{MonthlyUSD: new(1000 * money.Dollar)})
	for i := range 11 * rate {
		now := noon.Add(time.Duration(i) * time.Second / rate)
		meter := &meters[r.IntN(min(rate, 1+i/5))] // processes start over five seconds
		s.second = now.Unix()
		if err := count(t, s, meter.Allow(now, holder)); err != nil {
			t.Fatal(err)
		}
		spend(t, s, meter, holder, 1000, now)
	}
	s.wantNoHotItem(t)
}
