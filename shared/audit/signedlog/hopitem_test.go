package signedlog_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// hop returns the two writes of a quick hop, which share a key.
func (r *rig) hop(began time.Time) (intent, outcome *store.Put) {
	intent = audit.RecordIntent(r.event(acme, began))
	return intent, audit.RecordOutcome(intent, r.event(acme, began.Add(time.Millisecond)))
}

func TestAQuickHopTakesOneDeleteHoweverTheFeedCutsIt(t *testing.T) {
	for _, together := range []bool{true, false} {
		r, trips := newRig(t), 0
		r.sealer = r.faultySealer(func(_, partition string) fate {
			if slices.Contains(audit.InboxPartitions(), partition) {
				trips++
			}
			return succeeds
		})
		intent, outcome := r.hop(time.Now())
		items := r.put(intent)
		if !together {
			r.seal(items)
			items = nil
		}
		r.seal(append(items, r.put(outcome)...))
		if r.checkSettled(); trips != 1 {
			t.Errorf("the inbox was written to %d times", trips)
		}
	}
}

func TestAnOutcomeThatLandsWhileItsIntentIsSweptIsKept(t *testing.T) {
	r := newRig(t)
	intent, outcome := r.hop(time.Now())
	r.put(intent)
	r.ok(r.faultySealer(func(_, partition string) fate {
		if partition == intent.Partition { // the delete is on its way
			r.put(outcome)
		}
		return succeeds
	}).Sweep(t.Context()))
	if pending, err := r.reader.Pending(t.Context(), acme, time.Now().Add(time.Second)); !pending || err != nil {
		t.Errorf("Pending = %t, %v, with the outcome unsealed", pending, err)
	}
	r.ok(r.sealer.Sweep(t.Context()))
	r.checkSettled()
}

// Each write can be repeated, late and in any shard. The feed can drop, repeat
// and reorder what it is given, and the sealers can fail at any call.
func TestHopsAreSealedOnceWhateverTheOrderOfWritesAndSeals(t *testing.T) {
	for seed := range uint64(25) {
		r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
		var writes [][]*store.Put // batchesWhere that each hop has yet to make
		for range 6 {
			intent, outcome := r.hop(time.Now().Add(-time.Duration(random.IntN(20)) * time.Second))
			moved := func(put *store.Put) *store.Put {
				put = new(*put)
				put.Partition = put.Partitions[random.IntN(len(put.Partitions))]
				return put
			}
			writes = append(writes, []*store.Put{intent, outcome, new(*intent), moved(intent), new(*outcome), moved(outcome)}[:2+random.IntN(5)])
		}
		var fed []store.Item
		faulty := r.faultySealer(func(string, string) fate { return fate(max(0, random.IntN(20)-16)) })
		for len(writes) > 0 {
			switch i := random.IntN(len(writes)); random.IntN(5) {
			case 0:
				_ = faulty.Sweep(t.Context())
			case 1:
				_ = faulty.Seal(t.Context(), slices.DeleteFunc(slices.Clone(fed), func(store.Item) bool { return random.IntN(2) == 0 }))
			default:
				if items := r.put(writes[i][0]); !writes[i][0].Conflict {
					fed = append(fed, items...)
				}
				if writes[i] = writes[i][1:]; len(writes[i]) == 0 {
					writes = slices.Delete(writes, i, i+1)
				}
			}
		}
		r.ok(r.sealer.Sweep(t.Context()))
		r.checkSettled()
	}
}

func TestACrashBetweenAnItemsTwoEntriesLosesNeither(t *testing.T) {
	crashAtEachStep(t, func(r *rig, doomed *signedlog.Sealer) {
		began := time.Now()
		intent := audit.RecordIntent(r.event(acme, began))
		puts := []*store.Put{audit.RecordOutcome(intent, r.event(acme, began.Add(time.Second)))}
		for range 4 { // enough between them that they fall under different checkpoints
			event := r.event(acme, began.Add(time.Second/2))
			event.Changed = slices.Repeat([]string{"a-setting"}, 25_000)
			puts = append(puts, audit.Record(event))
		}
		_ = doomed.Seal(r.Context(), r.put(puts...))
		r.ok(r.sealer.Sweep(r.Context()))
		r.checkSettled()
	})
}

func TestASlowHopsIntentIsNoLagUntilASweepHasMissedIt(t *testing.T) {
	for waited, want := range map[time.Duration]time.Duration{defaults.ScheduledSweep / 2: 0, defaults.ScheduledSweep + time.Hour: time.Hour} {
		r := newRig(t)
		r.put(audit.RecordIntent(r.event(acme, time.Now().Add(-waited))))
		if lag, err := r.reader.Lag(t.Context()); lag == 0 || lag.Truncate(defaults.ScheduledSweep/2) != want || err != nil {
			t.Errorf("after %v, Lag = %v, %v", waited, lag, err)
		}
	}
}
