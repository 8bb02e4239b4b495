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
func (f fixture) take(slot lease.Slot) bool {
	f.do(slot.Ask(time.Now()))
	f.Cleanup(func() { slot.Release(time.Now()) })
	return slot.Granted(f.Context(), f.store)
}

func TestRacersGetExactlyTheLimit(t *testing.T) {
	for name, slot := range map[string]func() lease.Slot{
		"streams":           func() lease.Slot { return lease.Open("acme", 17) },
		"a few plain calls": func() lease.Slot { return new(lease.Sampler).Plain("acme", 17) },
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
		want := func(when string, free bool) lease.Slot {
			slot := lease.Open("acme", 1)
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
		f.do(first.Release(time.Now()))
		want("after its release", true).Release(time.Now()) // which is never sent
		want("just after its holder has died", false)
		time.Sleep(30 * time.Second)
		want("once it has lapsed", true)
	})
}

func TestASlotThatIsNeverReleasedLapsesAfterItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, forgotten := start(t), lease.Open("acme", 1)
		request, end := context.WithCancel(t.Context())
		f.do(forgotten.Ask(time.Now()))
		forgotten.Granted(request, f.store)
		end()
		if time.Sleep(30 * time.Second); !f.take(lease.Open("acme", 1)) {
			t.Error("the slot is still held")
		}
	})
}

func TestASlotWhoseAnswerWasLostIsReleased(t *testing.T) {
	f, lost := start(t), lease.Open("acme", 1)
	f.do(lost.Ask(time.Now()))
	f.do(lost.Release(time.Now()))
	if !f.take(lease.Open("acme", 1)) {
		t.Error("the slot is still held")
	}
}

// The bounds fail by chance about once in a million runs.
func TestAFloodOfPlainCallsStopsNearTheLimitAndOnlyInItsWorkspace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		var open []lease.Slot
		for range 2000 {
			if slot := new(lease.Sampler).Plain("acme", 500); f.take(slot) { // each on an instance of its own
				open = append(open, slot)
			}
		}
		if len(open) < 190 || len(open) > 1100 {
			t.Errorf("%d calls are in flight; want about 500", len(open))
		}
		var instance lease.Sampler
		if f.take(instance.Plain("acme", 500)) || !f.take(instance.Plain("other", 500)) {
			t.Error("the flood's workspace should be full, and no other")
		}
		for _, slot := range open {
			f.do(slot.Release(time.Now()))
		}
		if time.Sleep(time.Second); !f.take(instance.Plain("acme", 500)) {
			t.Error("the workspace is still full once its calls have ended")
		}
	})
}

func TestMostPlainCallsOfABusyProcessAskNothingOfTheStore(t *testing.T) {
	f, now := start(t), time.Now()
	var sampler lease.Sampler
	ops := 0
	for range 1000 {
		slot := sampler.Plain("acme", 500)
		ask := slot.Ask(now)
		if f.do(ask); !slot.Granted(t.Context(), f.store) {
			t.Fatal("a lone call was refused")
		}
		release := slot.Release(now)
		f.do(release)
		ops += len(ask) + len(release)
	}
	if ops > 250 {
		t.Errorf("1,000 calls took %d operations; want about 128", ops)
	}
}
