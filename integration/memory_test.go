package integration

import (
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
)

func TestTheLongestStreamPassesInConstantMemory(t *testing.T) {
	t.Parallel()
	process := startProcess(t, t.TempDir())
	w := worldOn(t, process).apply("pii: {action: LOG}")
	event := chunk(strings.Repeat("the quick brown fox jumps over. ", 1000))
	events := defaults.MaxStreamBytes / (len(event) + 64) // with its envelope
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.emit(rw, working)
		for range events {
			call.emit(rw, event)
		}
		call.emit(rw, chunk("Ask jo.doe@example.com"), finished)
	})

	// The first quarter brings the heap to its working size.
	s, early, late := w.stream(), 0, 0
	for i := 0; s.advance(); i++ {
		switch {
		case i%64 != 0:
		case i < events/4:
			early = max(early, residentMiB(t, process.PID()))
		default:
			late = max(late, residentMiB(t, process.PID()))
		}
	}
	t.Logf("resident: %d MiB in the first quarter, and at most %d MiB after it", early, late)
	if late > early+16 {
		t.Errorf("the last 48 MiB of the stream took the gateway from %d MiB to %d MiB", early, late)
	}
	equal(t, "the last event", s.get("result").String(), finished)
	summary := w.trail().of(s.response)[audit.StreamSummary]
	equal(t, "the stream's size in MiB, rounded up", summary.ResponseBytes>>20+1, 64)
	equal(t, "the events released", summary.ReleasedEvents, events+3)
	contains(t, "the findings at the stream's end", w.export(), "EMAIL_ADDRESS")
}

func residentMiB(t *testing.T, pid int) int {
	output, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		t.Fatal(err)
	}
	kib, err := strconv.Atoi(strings.TrimSpace(string(output)))
	if err != nil {
		t.Fatal(err)
	}
	return kib >> 10
}
