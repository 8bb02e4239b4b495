package integration

import (
	"net/http"
	"testing"
)

const smallCeiling = "ceiling: {tokens: 100, max-fanout: 1}"

func TestTheCeilingBoundsARootHopThatSendsNoEnvelope(t *testing.T) {
	w := conversationWorld(t, team+"delegation: {"+smallCeiling+"}")
	task := w.send(turn{}.body()).taskID()
	root, _ := w.envelopeAtPeer()
	onward := w.onward()
	onward("writer", enveloped(hello, `{"budget":{"tokens":30000}}`)).refused(409, "A2A_TOKEN_BUDGET_EXCEEDED")
	equal(t, "three children", race(3, func(int) *response { return onward("writer", hello) }), "map[200:1 409A2A_FANOUT_EXCEEDED:2]")
	contains(t, "the tree", w.do(http.MethodGet, "/ledger/roots/"+root, "").ok().body, task)

	w.send(turn{task: task}.body()).ok()
	w.onward()("writer", hello).gets("a child of a later turn, which gets no second ceiling", "A2A_FANOUT_EXCEEDED")
}

func TestEachRootHopGetsACeilingOfItsOwn(t *testing.T) {
	w := conversationWorld(t, "delegation: {"+smallCeiling+"}")
	roots := map[string]bool{}
	for _, way := range wordings {
		w.sendIn(way, turn{}).gets(way.name, "")
		root, tokens := w.envelopeAtPeer()
		equal(t, "the tokens at the peer in "+way.name, tokens, 100)
		roots[root] = true
	}
	equal(t, "the roots", len(roots), len(wordings))
}

func TestADeferredMessageGetsTheCeilingToo(t *testing.T) {
	w, ops := approvalWorld(t, "", "delegation: {"+smallCeiling+"}")
	w.send(refundLater).ok()
	w.decide(ops.link(), "approve", "")
	w.eventually("the peer has the message", func() bool { return w.messagesAtPeer() == 1 })
	_, tokens := w.envelopeAtPeer()
	equal(t, "the tokens at the peer", tokens, 100)
}

func TestTheCeilingGivesAnEnvelopeUnlessTheGuardIsOff(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]bool{
		"mode: observe, " + smallCeiling: true,
		"ceiling: {max-fanout: 2}":       true,
		"mode: off, " + smallCeiling:     false,
		"max-depth: 4":                   false,
	} {
		t.Run(settings, func(t *testing.T) {
			w := newWorld(t, "delegation: {"+settings+"}")
			w.send(hello).ok()
			equal(t, "the peer has an envelope", w.peer.last().body.Get("params", "metadata", "delegation").IsSet(), want)
		})
	}
}

func TestTheCeilingsEnvelopeDoesNotSatisfyRequireEnvelope(t *testing.T) {
	w := newWorld(t, "delegation: {require-envelope: true, "+smallCeiling+"}")
	w.send(hello).refused(400, "A2A_ENVELOPE_REQUIRED")
	w.send(enveloped(hello, `{"budget":{"tokens":101}}`)).refused(403, "A2A_LIMIT_NOT_ALLOWED")
	w.send(enveloped(hello, `{}`)).ok()
	w.peer.wantCalls(1)
}
