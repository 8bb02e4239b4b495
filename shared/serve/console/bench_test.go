//go:build unix

package console_test

import (
	"net/http"
	"syscall"
	"testing"
	"time"
)

// cpuTime is steadier than the clock on a busy machine.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (r *rig) measure(b *testing.B, name, method, path string) {
	b.Run(name, func(b *testing.B) {
		began := cpuTime(b)
		for b.Loop() {
			if got := r.request(method, "/w/acme/"+path, nil); got.Code != http.StatusOK {
				b.Fatalf("got %d: %s", got.Code, got.Body)
			}
		}
		b.ReportMetric((cpuTime(b)-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
	})
}

func BenchmarkPagesWith100000Hops(b *testing.B) {
	r := newRig(b, 100)
	oldest := r.fill(100_000)
	for _, page := range [][2]string{
		{"overview", "overview"}, {"overview of a week", "overview?window=week"},
		{"hops", "hops"}, {"hops by session", "hops?session=long"}, {"hops by trace", "hops?trace=" + oldest.TraceID},
		{"hops denied", "hops?decision=denied"}, {"hops that match nothing", "hops?decision=denied&agent=agent-3"},
		{"hop", "hops/" + oldest.HopID}, {"sessions", "sessions"}, {"timeline", "sessions/show?id=long"},
		{"agents", "agents"}, {"agent", "agents/agent-3"}, {"edit", "agents/agent-3/edit"}, {"policies", "policies"},
		{"audit", "audit"}, {"audit by agent", "audit?agent=agent-3"}, {"export", "audit/export"},
	} {
		r.measure(b, page[0], http.MethodGet, page[1])
	}
	r.measure(b, "verifying the whole chain", http.MethodPost, "audit/verify")
}
