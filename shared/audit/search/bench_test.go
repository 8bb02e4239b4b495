//go:build unix

package search_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/store"
)

// fill seals hops from the last hour. One in 50 is denied, and one in 500 is in the session "long".
func (r *rig) fill(hops, perBatch int) (oldest audit.Event) {
	start := time.Now().Add(-time.Hour)
	var batch []audit.Event
	for n := range hops {
		intent, result := hop(n, start.Add(time.Duration(n)*time.Hour/time.Duration(hops)))
		if n%500 == 1 {
			intent.SessionID, result.SessionID = "long", "long"
		}
		if n%50 == 2 {
			result.Type, result.ErrorCode = audit.HopDenied, "A2A_POLICY_DENIED"
		}
		if n == 0 {
			oldest = intent
		}
		if batch = append(batch, intent, result); len(batch) == 2*perBatch {
			r.seal(batch...)
			batch = batch[:0]
		}
	}
	return oldest
}

// neverDue leaves indexing to upkeep, so that a sealer only seals.
type neverDue struct{ signedlog.Indexer }

func (neverDue) Due(_, _ uint64) bool { return false }

func BenchmarkSealThenIndex(b *testing.B) {
	const hops = 1000
	r := newRig(b)
	sealOnly := signedlog.NewSealer(r.store, r.signer, neverDue{}, signedlog.Hooks{})
	var sealing, indexing time.Duration
	for n := 0; b.Loop(); {
		var items []store.Item
		for range hops {
			n++
			items = append(items, feed(hop(n, time.Now()))...)
		}
		began := logtest.CPUTime(b)
		r.ok(sealOnly.Seal(b.Context(), items))
		sealed := logtest.CPUTime(b)
		r.ok(r.sealer.Upkeep(b.Context(), signedlog.Rules{}))
		sealing, indexing = sealing+sealed-began, indexing+logtest.CPUTime(b)-sealed
	}
	b.ReportMetric(float64(sealing)/float64(2*hops*b.N), "seal-cpu-ns/event")
	b.ReportMetric(float64(indexing)/float64(2*hops*b.N), "index-cpu-ns/event")
}

func BenchmarkQuery(b *testing.B) {
	for _, perBatch := range []int{1000, 4} {
		for _, hops := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%d hops, %d a batch", hops, perBatch), func(b *testing.B) {
				r, ctx := newRig(b), b.Context()
				oldest := r.fill(hops, perBatch)
				run := func(name string, query func() error) {
					b.Run(name, func(b *testing.B) {
						began := logtest.CPUTime(b)
						for b.Loop() {
							r.ok(query())
						}
						b.ReportMetric((logtest.CPUTime(b)-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
					})
				}
				list := func(name string, filter search.HopFilter) {
					run(name, func() error { _, err := r.reader.Hops(ctx, acme, filter, search.Paging{}); return err })
				}
				list("newest", search.HopFilter{})
				list("trace", search.HopFilter{Trace: oldest.TraceID})
				list("long session", search.HopFilter{Session: "long"})
				list("denied", search.HopFilter{Decision: search.Denied})
				list("time", search.HopFilter{Until: oldest.Time.Add(10 * time.Minute)})
				list("common values that never meet", search.HopFilter{Agent: "agent-3", Decision: search.Denied})
				run("hop", func() error { _, err := r.reader.Hop(ctx, acme, oldest.HopID); return err })
				run("timeline", func() error { _, err := r.reader.Timeline(ctx, acme, "long", search.Paging{}); return err })
				run("events", func() error {
					_, err := r.reader.Events(ctx, acme, search.EventFilter{Agent: "agent-3"}, search.Paging{})
					return err
				})
				run("stats", func() error { _, err := r.reader.Stats(ctx, acme, search.Hour); return err })
			})
		}
	}
}

// writeUnits returns what the index writes for each hop at 100 hops a second,
// with 5-second batches and a peer that takes a second.
func (r *rig) writeUnits(hops int, wait func(time.Duration)) float64 {
	m := r.metered()
	var running []audit.Event
	for first := 0; first < hops; first += 500 {
		batch := running
		running = nil
		for n := range 500 {
			intent, result := hop(first+n, time.Now().Add(time.Duration(n-500)*10*time.Millisecond))
			if batch = append(batch, intent); n < 400 {
				batch = append(batch, result)
			} else {
				running = append(running, result)
			}
		}
		r.seal(batch...)
		wait(5 * time.Second)
	}
	return float64(m.units) / float64(hops)
}

func TestTheIndexWritesLittleForEachHop(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		if units := newRig(t).writeUnits(5000, time.Sleep); units > 0.1 {
			t.Errorf("%.3f write units a hop", units)
		}
	})
}

func BenchmarkWriteUnits(b *testing.B) {
	for b.Loop() {
		const hops = 525_000 // enough for a node of every level
		b.ReportMetric(newRig(b).writeUnits(hops, func(time.Duration) {}), "units/hop")
	}
}
