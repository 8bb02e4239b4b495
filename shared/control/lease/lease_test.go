package lease_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/lease"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

type fixture struct {
	*testing.T
	store *meter
}

// A meter counts what reaches the store.
type meter struct {
	store.Store

	mu                   sync.Mutex
	reads, writes, bytes int // bytes is of the largest item
	byPartition          map[string]int
}

func (m *meter) Do(ctx context.Context, ops ...store.Op) error {
	err := m.Store.Do(ctx, ops...)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, op := range ops {
		if _, reads := op.(*store.Get); reads {
			m.reads++
			continue
		}
		m.writes++
		m.byPartition[store.KeyOf(op).Partition]++
		if op, ok := op.(*store.Append); ok {
			m.bytes = max(m.bytes, len(op.Item.Value)+17*len(op.Item.Log))
		}
	}
	return err
}

func start(t *testing.T) fixture {
	return fixture{t, &meter{Store: porttest.Store(t), byPartition: map[string]int{}}}
}

// instance returns a process that has seen nothing, as a new Lambda has.
func instance() *lease.Limiter { return new(lease.Limiter) }

func (f fixture) do(ops []store.Op) {
	if err := errors.Join(f.store.Store.Do(f.Context(), ops...), f.store.Do(f.Context(), ops...)); err != nil { // twice, as a retrying SDK might
		f.Error(err)
	}
}

// take asks for a slot, and leaves it held until the test ends.
func (f fixture) take(slot call.Reservation) bool {
	f.do(slot.Ops())
	f.Cleanup(func() { slot.Release(call.Outcome{Time: time.Now()}) })
	err := slot.Verdict(f.Context(), f.store)
	if err != nil {
		f.release(slot)
		if refusal.From(err).Status != http.StatusTooManyRequests {
			f.Error(err)
		}
	}
	return err == nil
}

func (f fixture) release(slot call.Reservation) { f.do(slot.Release(call.Outcome{Time: time.Now()})) }

// race has n calls ask at once, and returns those that got a slot.
func (f fixture) race(n int, ask func() call.Reservation) (held []call.Reservation) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if slot := ask(); f.take(slot) {
				mu.Lock()
				defer mu.Unlock()
				held = append(held, slot)
			}
		})
	}
	wg.Wait()
	return held
}

type ask func(*lease.Limiter, string, int, time.Time) call.Reservation

var classes = map[string]ask{"open": (*lease.Limiter).Open, "plain": (*lease.Limiter).Plain}

// eachClass runs a test on a fake clock, so that no lease lapses however slow the machine is.
func eachClass(t *testing.T, test func(fixture, ask)) {
	for name, class := range classes {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(start(t), class) }) })
	}
}

func TestManyInstancesGetExactlyASmallLimit(t *testing.T) {
	eachClass(t, func(f fixture, class ask) {
		if n := len(f.race(200, func() call.Reservation { return class(instance(), "acme", 17, time.Now()) })); n != 17 {
			f.Errorf("%d slots are held; want 17", n)
		}
	})
}

func TestOneProcessGetsExactlyAnyLimit(t *testing.T) {
	eachClass(t, func(f fixture, class ask) {
		process := instance()
		ask := func() call.Reservation { return class(process, "acme", 500, time.Now()) }
		held := f.race(500, ask)
		if more := len(f.race(200, ask)); len(held) != 500 || more != 0 {
			f.Fatalf("%d calls got in, and then %d more; want 500 and none", len(held), more)
		}
		if f.release(held[0]); !f.take(ask()) {
			f.Error("the slot of a call that has ended is not free")
		}
	})
}

func TestManyInstancesLoseNoCallAtTheLimit(t *testing.T) {
	eachClass(t, func(f fixture, class ask) {
		for _, limit := range []int{1, 32, 33, 101, 500} {
			workspace, refused := fmt.Sprint("w", limit), atomic.Int64{}
			var callers sync.WaitGroup
			for range limit {
				callers.Go(func() {
					for range 5 {
						slot := class(instance(), workspace, limit, time.Now())
						if !f.take(slot) {
							refused.Add(1)
							continue
						}
						time.Sleep(time.Second)
						f.release(slot)
					}
				})
			}
			if callers.Wait(); refused.Load() > 0 {
				f.Errorf("%d callers had %d calls refused", limit, refused.Load())
			}
		}
	})
}

func TestTenThousandOpenCallsEachCostTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, open := start(t), 0
		for range 100 {
			open += len(f.race(100, func() call.Reservation { return instance().Open("acme", 10_000, time.Now()) }))
		}
		synctest.Wait()
		if open != 10_000 {
			t.Errorf("%d calls are open", open)
		}
		busiest := slices.Max(slices.Collect(maps.Values(f.store.byPartition)))
		if m := f.store; m.writes > 13_000 || m.reads > 20_000 || m.bytes > 940 || busiest > 100 {
			t.Errorf("they took %d writes, %d of them to one partition, and %d reads, and an item has %d bytes", m.writes, busiest, m.reads, m.bytes)
		}
	})
}

func TestARestartedProcessHoldsNoneOfItsOldLeases(t *testing.T) {
	eachClass(t, func(f fixture, class ask) {
		for range 2 {
			time.Sleep(time.Millisecond)
			process := &lease.Limiter{Started: time.Now()}
			if !f.take(class(process, "acme", 1, time.Now())) || f.take(class(process, "acme", 1, time.Now())) {
				f.Error("want room for one call, and no more")
			}
		}
	})
}

func TestAFullItemOfTheFirstReleaseRefusesNothing(t *testing.T) {
	eachClass(t, func(f fixture, class ask) {
		held := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("an-entry"), uint32(time.Now().Unix())), 1)
		for name := range classes {
			f.do([]store.Op{&store.Append{Key: lease.Space.Key("acme", name), Entry: held}})
		}
		if !f.take(class(instance(), "acme", 1, time.Now())) {
			f.Error("the call was refused")
		}
	})
}

func TestASlotLastsUntilItIsReleasedOrItsProcessDies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		want := func(when string, free bool) call.Reservation {
			slot := instance().Open("acme", 1, time.Now())
			if f.take(slot) != free {
				t.Errorf("%s: free is %t", when, !free)
			}
			return slot
		}
		first := want("at first", true)
		time.Sleep(15 * time.Minute)
		if synctest.Wait(); f.store.bytes > 20*17 {
			t.Errorf("renewals have left an item of %d bytes", f.store.bytes)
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
		f, process := start(t), instance()
		forgotten := process.Open("acme", 1, time.Now())
		request, end := context.WithCancel(t.Context())
		f.do(forgotten.Ops())
		_ = forgotten.Verdict(request, f.store)
		end()
		if time.Sleep(30 * time.Second); !f.take(process.Open("acme", 1, time.Now())) {
			t.Error("the slot is still held")
		}
	})
}

func TestASlotWhoseAnswerWasLostIsReleased(t *testing.T) {
	f, lost := start(t), instance().Open("acme", 1, time.Now())
	f.do(lost.Ops())
	f.do(lost.Release(call.Outcome{Time: time.Now()}))
	if !f.take(instance().Open("acme", 1, time.Now())) {
		t.Error("the slot is still held")
	}
}

// The bounds for plain calls fail by chance about once in a million runs.
func TestAFloodOverManyInstancesStopsAndOnlyInItsWorkspace(t *testing.T) {
	for name, most := range map[string]int{"open": 550, "plain": 1080} {
		synctest.Test(t, func(t *testing.T) {
			f, class := start(t), classes[name]
			var held []call.Reservation
			for range 65 {
				held = append(held, f.race(20, func() call.Reservation { return class(instance(), "acme", 500, time.Now()) })...)
			}
			if len(held) < 500 || len(held) > most {
				t.Errorf("%d %s calls are in flight; want 500 to %d", len(held), name, most)
			}
			process := instance()
			if f.take(class(process, "acme", 500, time.Now())) || !f.take(class(process, "other", 500, time.Now())) {
				t.Error("the flood's workspace should be full, and no other")
			}
			var ending sync.WaitGroup
			for _, slot := range held {
				ending.Go(func() { f.release(slot) })
			}
			ending.Wait()
			if !f.take(class(process, "acme", 500, time.Now())) {
				t.Error("the workspace is still full once its calls have ended")
			}
		})
	}
}

func TestMostPlainCallsOfABusyProcessAskNothingOfTheStore(t *testing.T) {
	f, process, now := start(t), instance(), time.Now()
	for range 1000 {
		slot := process.Plain("acme", 500, now)
		if !f.take(slot) {
			t.Fatal("a lone call was refused")
		}
		f.release(slot)
	}
	if ops := f.store.reads + f.store.writes; ops > 650 {
		t.Errorf("1,000 calls took %d operations; want about 450", ops)
	}
}
