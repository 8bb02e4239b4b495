package lease_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/control/lease"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

type fixture struct {
	*testing.T
	store *porttest.Spy
}

func start(t *testing.T) fixture { return fixture{t, &porttest.Spy{Store: porttest.Store(t)}} }

func (f fixture) do(ops []store.Op) {
	for range 2 { // as a retrying SDK might
		if err := f.store.Store.Do(f.Context(), ops...); err != nil {
			f.Error(err)
		}
	}
}

// take asks for a slot, and leaves it held until the test ends.
func (f fixture) take(slot call.Reservation) bool {
	f.do(slot.Ops())
	f.Cleanup(func() { slot.Release(call.Outcome{Time: time.Now()}) })
	return slot.Verdict(f.Context(), f.store) == nil
}

func TestRacersGetExactlyTheLimit(t *testing.T) {
	for name, slot := range map[string]func() call.Reservation{
		"streams":           func() call.Reservation { return lease.Open("acme", 17, time.Now()) },
		"a few plain calls": func() call.Reservation { return new(lease.Sampler).Plain("acme", 17, time.Now()) },
	} {
		f := start(t)
		var held atomic.Int64
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() {
				if f.take(slot()) {
					held.Add(1)
				}
			})
		}
		if wg.Wait(); held.Load() != 17 {
			t.Errorf("%s: %d slots are held; want 17", name, held.Load())
		}
	}
}

func TestASlotLastsUntilItIsReleasedOrItsProcessDies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		want := func(when string, free bool) call.Reservation {
			slot := lease.Open("acme", 1, time.Now())
			if f.take(slot) != free {
				t.Errorf("%s: free is %t", when, !free)
			}
			return slot
		}
		first := want("at first", true)
		time.Sleep(15 * time.Minute)
		if item, _, _ := store.Read(t.Context(), f.store, lease.Space.Key("acme", "open")); len(item.Log) > 8 {
			t.Errorf("renewals have left a log of %d entries", len(item.Log))
		}
		want("while it is renewed", false)
		f.do(first.Release(call.Outcome{Time: time.Now()}))
		want("after its release", true).Release(call.Outcome{Time: time.Now()}) // which is never sent
		want("just after its holder has died", false)
		time.Sleep(30 * time.Second)
		want("once it has lapsed", true)
	})
}

func TestASlotThatIsNeverReleasedLapsesAfterItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, forgotten := start(t), lease.Open("acme", 1, time.Now())
		request, end := context.WithCancel(t.Context())
		f.do(forgotten.Ops())
		_ = forgotten.Verdict(request, f.store)
		end()
		if time.Sleep(30 * time.Second); !f.take(lease.Open("acme", 1, time.Now())) {
			t.Error("the slot is still held")
		}
	})
}

func TestASlotWhoseAnswerWasLostIsReleased(t *testing.T) {
	f, lost := start(t), lease.Open("acme", 1, time.Now())
	f.do(lost.Ops())
	f.do(lost.Release(call.Outcome{Time: time.Now()}))
	if !f.take(lease.Open("acme", 1, time.Now())) {
		t.Error("the slot is still held")
	}
}

// The bounds fail by chance about once in a million runs.
func TestAFloodOfPlainCallsStopsNearTheLimitAndOnlyInItsWorkspace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		var open []call.Reservation
		for range 2000 {
			if slot := new(lease.Sampler).Plain("acme", 500, time.Now()); f.take(slot) { // each on an instance of its own
				open = append(open, slot)
			}
		}
		if len(open) < 190 || len(open) > 1100 {
			t.Errorf("%d calls are in flight; want about 500", len(open))
		}
		var instance lease.Sampler
		if f.take(instance.Plain("acme", 500, time.Now())) || !f.take(instance.Plain("other", 500, time.Now())) {
			t.Error("the flood's workspace should be full, and no other")
		}
		for _, slot := range open {
			f.do(slot.Release(call.Outcome{Time: time.Now()}))
		}
		if time.Sleep(time.Second); !f.take(instance.Plain("acme", 500, time.Now())) {
			t.Error("the workspace is still full once its calls have ended")
		}
	})
}

func TestMostPlainCallsOfABusyProcessAskNothingOfTheStore(t *testing.T) {
	f, now := start(t), time.Now()
	var sampler lease.Sampler
	ops := 0
	for range 1000 {
		slot := sampler.Plain("acme", 500, now)
		ask := slot.Ops()
		if f.do(ask); slot.Verdict(t.Context(), f.store) != nil {
			t.Fatal("a lone call was refused")
		}
		release := slot.Release(call.Outcome{Time: now})
		f.do(release)
		ops += len(ask) + len(release)
	}
	if ops > 250 {
		t.Errorf("1,000 calls took %d operations; want about 128", ops)
	}
}
