package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
)

func TestNewIDsAndSpellingsDoNotHideALoop(t *testing.T) {
	w := newWorld(t, "")
	for i, way := range []wording{wordings[0], wordings[2], wordings[4], wordings[7]} {
		w.sendIn(way, turn{context: fmt.Sprint("context-", i)}, oneSession).gets(way.name, "")
	}
	w.send(strings.Replace(turn{}.body(), "Go on", `G\u006f on`, 1), oneSession).refused(409, "A2A_LOOP_DETECTED")
}

func TestIdenticalCallsUnderOneChainStopAtTwenty(t *testing.T) {
	t.Parallel()
	for session, want := range map[string]string{
		"s": "map[200:19 403A2A_SESSION_KILLED:5 409A2A_LOOP_DETECTED:1]",
		"":  "map[200:19 409A2A_LOOP_DETECTED:6]",
	} {
		t.Run("session "+session, func(t *testing.T) {
			w := newWorld(t, team)
			w.send(hello, inSession(session)).ok()
			onward := w.onward()
			equal(t, "the answers", race(25, func(int) *response { return onward("writer", hello) }), want)
			w.peer.wantCalls(20)
			equal(t, "another call is let through", onward("writer", say("edit", "Hello")).code() == "", session == "")
			equal(t, "the audited loops", len(w.trail().ofType(audit.LoopDetected)), 1)
		})
	}
}

func TestALoopStopsThoughEachRoundHasANewChain(t *testing.T) {
	t.Parallel()
	t.Run("driven from its root", func(t *testing.T) {
		w := newWorld(t, team)
		for range 4 {
			w.send(hello, oneSession).ok()
			w.onward()("writer", hello).ok()
		}
		w.send(hello, oneSession).refused(409, "A2A_LOOP_DETECTED")
	})
	t.Run("recursion that the guard only observes", func(t *testing.T) {
		w := newWorld(t, team+"delegation: {mode: observe}")
		w.send(hello, oneSession).ok()
		for _, to := range []string{"planner", "researcher", "planner", "researcher"} {
			w.onward()(to, hello).ok()
		}
		equal(t, "a chain is passed on", w.peer.last().Header.Get(forward.Header) != "", true)
		w.onward()("planner", hello).refused(409, "A2A_LOOP_DETECTED", "cycle")
	})
}

func TestRepeatingAnAnswerThatWasNotAskedForIsALoop(t *testing.T) {
	w := newWorld(t, "")
	w.peer.answers(taskIn("input-required"))
	w.send(hello, oneSession).ok()
	w.peer.answers(working)
	for range 5 { // the answer, and four more
		w.send(turn{task: "t"}.body()).ok()
	}
	w.send(turn{task: "t"}.body()).refused(409, "A2A_LOOP_DETECTED")
}

func TestRetriesOfACallThatThePeerMayHaveTakenAreALoop(t *testing.T) {
	w := newWorld(t, "")
	w.peer.turnsAway(9, 500, "", "")
	for range 4 {
		w.send(hello, oneSession).refused(502, "A2A_PEER_ERROR")
	}
	w.send(hello, oneSession).refused(409, "A2A_LOOP_DETECTED")
}

func TestAFloodOfDifferentMessagesMeetsTheDefaultRate(t *testing.T) {
	w := newWorld(t, "")
	needsProcess(t) // the rig cannot make so many hops in a minute
	w.peer.answers(working)
	refused := false
	for batch := 0; !refused && batch < defaults.HopsPerMinute/10; batch++ {
		got := race(20, func(i int) *response { return w.send(plainMessage(fmt.Sprint("Item ", batch, " ", i)), oneSession) })
		refused = strings.Contains(got, "429A2A_SESSION_RATE_LIMITED")
	}
	equal(t, "the flood was refused", refused, true)
	equal(t, "all within the rate were let through", len(w.peer.calls()) >= defaults.HopsPerMinute, true)
}

func TestALoopOfDifferingContentIsRecordedOnceAndShown(t *testing.T) {
	w := newWorld(t, "")
	var responses []*response
	for i := range 12 {
		responses = append(responses, w.send(say("summarize", fmt.Sprint("Draft ", i)), oneSession).ok())
	}
	trail := w.trail()
	equal(t, "the suspicions", len(trail.ofType(audit.LoopSuspected)), 1)
	equal(t, "the fifth hop's pattern", trail.of(responses[4])[audit.LoopSuspected].LoopPattern, "repetition")
	contains(t, "the list", w.cli("sessions", "suspected"), "workflow", "repetition")
	contains(t, "the session", w.cli("sessions", "show", "workflow"), "not killed", "suspected: a repetition")
	contains(t, "the timeline", w.cli("sessions", "timeline", "workflow"), "LOOP_SUSPECTED")
	var pages strings.Builder
	for _, s := range w.signedIn(w.Token()).crawl(w.page("sessions")) {
		pages.WriteString(s.body)
	}
	for _, want := range []string{"Suspected of a loop", "Loop suspected</span> A repetition"} {
		equal(t, "the console shows "+want, strings.Contains(pages.String(), want), true)
	}

	w.cli("sessions", "release", "workflow")
	contains(t, "the list after a release", w.cli("sessions", "suspected"), "No session")
}

func TestMatchingTheSkillKillsWhateverTheContent(t *testing.T) {
	w := newWorld(t, "sessions: {match: skill}")
	for i := range 4 {
		w.send(say("summarize", fmt.Sprint("Draft ", i)), oneSession).ok()
	}
	w.send(say("summarize", "The last draft"), oneSession).refused(409, "A2A_LOOP_DETECTED")
	w.send(hello, oneSession).refused(http.StatusForbidden, "A2A_SESSION_KILLED")
}
