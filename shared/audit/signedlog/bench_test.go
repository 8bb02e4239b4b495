//go:build unix

package signedlog_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/port/store"
)

// measure reports the rate of some work by the clock, and by CPU time, which is
// steadier on a busy machine. It does not count the preparation.
func measure(b *testing.B, events int, prepare, work func()) {
	var spent time.Duration
	for b.Loop() {
		b.StopTimer()
		prepare()
		began := logtest.CPUTime(b)
		b.StartTimer()
		work()
		b.StopTimer()
		spent += logtest.CPUTime(b) - began
		b.StartTimer()
	}
	b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(float64(b.N*events)/spent.Seconds(), "events/cpu-s")
}

func BenchmarkSeal(b *testing.B) {
	for _, c := range []struct{ workspaces, size int }{{1, 2}, {100, 2}, {1, 100}, {1, 4000}} {
		b.Run(fmt.Sprintf("batches of %d, %d a round", c.size, c.workspaces), func(b *testing.B) {
			r := newRig(b)
			var items []store.Item
			measure(b, c.workspaces*c.size, func() {
				items, _ = r.traffic(c.workspaces, c.workspaces*c.size)
			}, func() { r.seal(items) })
		})
	}
}

func BenchmarkSweep(b *testing.B) {
	const backlog = 20_000
	r := newRig(b)
	measure(b, backlog, func() { r.traffic(1, backlog) }, func() { r.ok(r.sealer.Sweep(b.Context())) })
}

func BenchmarkRead(b *testing.B) {
	const batches = 50
	for _, size := range []int{2, 100, 1000} {
		r := newRig(b)
		var hop string
		for i := range batches {
			items, last := r.traffic(1, size)
			if r.seal(items); i == 0 {
				hop = last
			}
		}
		export, keys := logtest.Export(b, r.store, acme), logtest.Keys(b, r.store)

		b.Run(fmt.Sprint("export, batches of ", size), func(b *testing.B) {
			measure(b, batches*size, func() {}, func() {
				_, err := r.reader.Export(b.Context(), io.Discard, acme, 0, 0)
				r.ok(err)
			})
		})
		b.Run(fmt.Sprint("verify, batches of ", size), func(b *testing.B) {
			measure(b, batches*size, func() {}, func() {
				_, err := proof.Verify(bytes.NewReader(export), keys, nil)
				r.ok(err)
			})
		})
		b.Run(fmt.Sprint("receipt, batches of ", size), func(b *testing.B) {
			for b.Loop() {
				_, err := r.reader.Receipt(b.Context(), acme, hop)
				r.ok(err)
			}
		})
	}
}

func BenchmarkArchive(b *testing.B) {
	const batches, hops = 100, 100
	size := 0
	for b.Loop() {
		b.StopTimer()
		r, files := newRig(b), &bucket{files: fstest.MapFS{}}
		for range batches {
			items, _ := r.traffic(1, 2*hops)
			r.seal(items)
		}
		b.StartTimer()
		r.ok(r.sealer.Upkeep(b.Context(), signedlog.Rules{Archive: files}))
		size = len(files.files[files.names()[0]].Data)
	}
	b.ReportMetric(float64(size)/batches/hops, "bytes/hop")
}
