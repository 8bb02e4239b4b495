package integration

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/audit"
)

func TestAChainComesBackInBaggage(t *testing.T) {
	w := newWorld(t, team)
	w.send(hello, inSession("s")).ok()
	sent := w.peer.last().Header
	baggage := sent.Get("Baggage")
	equal(t, "the peer's baggage", baggage, "hopgate-chain="+sent.Get(forward.Header))
	w.send(say("other", "Hello"), inSession("elsewhere")).ok()
	another := w.peer.last().Header.Get(forward.Header)

	call := func(from, to string, options ...option) *response {
		return w.post("/a2a/"+to+"/message:send", hello, append(options, w.as(from))...)
	}
	sessions := map[*response]string{
		call("researcher", "writer", header("Baggage", "user=7, hopgate-chain=9.stale, "+baggage+";ttl=1")).ok(): "s",
		call("researcher", "writer", header("Baggage", baggage), header(forward.Header, another)).ok():           "elsewhere",
		call("planner", "writer", header("Baggage", baggage), inSession("its own")).ok():                         "its own",
	}
	call("researcher", "planner", header("Baggage", baggage)).refused(409, "A2A_DELEGATION_LOOP")
	call("researcher", "writer", header("Baggage", baggage), header(forward.Header, "1.AAAA")).refused(403, "A2A_CHAIN_INVALID")
	call("writer", "planner", header("Baggage", baggage)).refused(403, "A2A_CHAIN_REQUIRED")

	trail := w.trail()
	for r, session := range sessions {
		equal(t, "the session", trail.of(r)[audit.HopResult].SessionID, session)
	}
}

func TestACallersBaggageGoesOnlyWhereItIsAskedForAndNeverWithItsChain(t *testing.T) {
	w := newWorld(t, team+`
  - {id: open, endpoint: $PEER/open, protocol: "0.3", forward-headers: [baggage]}
  - {id: partner, endpoint: $PEER/partner, protocol: "0.3", forward-headers: [baggage], delegation: {organisation: org-b}}
`)
	w.send(hello).ok()
	baggage := header("Baggage", "user=7,"+w.peer.last().Header.Get("Baggage")+",team=a;p")
	for agent, want := range map[string]string{
		"writer": "hopgate-chain=CHAIN", "open": "hopgate-chain=CHAIN,user=7,team=a;p", "partner": "user=7,team=a;p",
	} {
		w.post("/a2a/"+agent+"/message:send", hello, w.as("researcher"), baggage).ok()
		sent := w.peer.last().Header
		equal(t, "the baggage of "+agent, strings.Join(sent.Values("Baggage"), "\n"), strings.Replace(want, "CHAIN", sent.Get(forward.Header), 1))
	}
}

func TestOnePieceOfWorkHasOneTraceID(t *testing.T) {
	const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	w := newWorld(t, team)
	first := w.send(hello).ok()
	trace, fromResearcher := first.header.Get("X-Trace-Id"), w.onward()
	second := fromResearcher("writer", hello, header("traceparent", traceparent)).ok()
	equal(t, "the peer's trace", w.peer.last().Header.Get("X-Trace-Id"), trace)
	third := w.onward()("planner", hello).refused(409, "A2A_DELEGATION_LOOP")
	named := fromResearcher("writer", say("other", "Hello"), header("X-Trace-Id", "its-own")).ok()

	equal(t, "the trace that is returned", second.header.Get("X-Trace-Id")+third.header.Get("X-Trace-Id"), trace+trace)
	trail := w.trail()
	equal(t, "the second hop's trace", trail.of(second)[audit.HopResult].TraceID, trace)
	equal(t, "the refusal's trace", trail.of(third)[audit.HopDenied].TraceID, trace)
	equal(t, "the trace that a caller names", trail.of(named)[audit.HopResult].TraceID, "its-own")
}
