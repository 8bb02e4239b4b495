package integration

import (
	"fmt"
	"testing"
)

// warmInstances has the instances that take messages cache the present configuration.
func (w *world) warmInstances() {
	w.Helper()
	equal(w, "the answers", race(4, func(int) *response { return w.send(hello) }), "map[200:4]")
}

func TestAnIdleInstanceDoesNotKillASessionUnderAnOldLimit(t *testing.T) {
	w := newWorld(t, "sessions: {repetitions: 2}")
	w.warmInstances()
	w.send(hello, inSession("s")).ok()
	w.reconfigure("sessions: {repetitions: 50}")
	for range 4 {
		w.send(hello, inSession("s")).ok()
	}
}

func TestAnIdleInstanceDoesNotLetAHopPassUnderAnOldRate(t *testing.T) {
	w := newWorld(t, "sessions: {hops-per-minute: 60}")
	w.warmInstances()
	w.send(hello, inSession("s")).ok()
	w.reconfigure("sessions: {hops-per-minute: 1}")
	got := race(4, func(i int) *response { return w.send(say(fmt.Sprint("skill-", i), "Hello"), inSession("s")) })
	equal(t, "the answers", got, "map[429A2A_SESSION_RATE_LIMITED:4]")
}

func TestAPolicyChangeEndsTheOpenStreamsThatItDenies(t *testing.T) {
	needsStreaming(t)
	const patience = "streaming: {idle-timeout-seconds: 60}\n" // so that a stream which runs on fails the test
	w := newWorld(t, patience)
	w.peer.hangsAfter(working)
	started := w.stream()
	started.advance()
	resumed := w.resubscribe() // it names no skill, but its task has one
	resumed.advance()
	w.apply(patience + "policies: [{id: closed, skill: summarize, action: DENY}]")
	started.endsIn("A2A_POLICY_DENIED")
	resumed.endsIn("A2A_POLICY_DENIED")
}
