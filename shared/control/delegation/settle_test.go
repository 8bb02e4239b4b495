package delegation_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/store"
)

func (h *hop) hear(result string) delegation.Settlement {
	return h.g.settle(must(h.g.Update(h.g.t.Context(), "acme", h.Ref(), report(result))))
}

const artifact = `{"kind":"task","id":"t","status":{"state":"completed"},"artifacts":[{"parts":[{"kind":"text","text":"done"}]}]}`

func tokens(n int) string { return fmt.Sprintf(`{"budget":{"tokens":%d}}`, n) }

func TestUsageSettlesThoughTheEndWasHeardOfFirst(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", tokens(100)).ok()
	c := b.then("c", tokens(100)).ok()
	c.answer(task("t", "working", `"tokens":10`))
	c.hear(task("t", "completed", ""))
	b.then("d", tokens(1)).is(refusal.TokensExceeded)
	c.hear(task("t", "completed", `"tokens":30`))
	equal(t, len(c.hear(task("t", "failed", `"tokens":5`)).Ops), 0)
	b.then("d", tokens(71)).is(refusal.TokensExceeded)
	b.then("d", tokens(70)).ok()

	c.hear(artifact)
	equal(t, len(c.hear(artifact).Ops), 0)
	equal(t, len(g.view(b.Hop).Hops[0].Children[0].Artifact), 64)
}

func TestAnOverspendIsNotForgottenByALaterSilence(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", tokens(100)).ok()
	c := b.then("c", tokens(10)).ok()
	c.answer(task("t", "input-required", `"tokens":95`))
	c.hear(task("t", "completed", ""))
	b.then("d", tokens(6)).is(refusal.TokensExceeded)
}

func TestACancellationThatWasAlreadyHeardOfStillReachesDescendants(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{}`).ok()
	b.answer(task("t1", "working", ""))
	b.then("c", "").ok().answer(task("t2", "working", ""))
	b.hear(task("t1", "canceled", ""))
	equal(t, must(b.hear(task("t1", "canceled", "")).Finish(t.Context()))[0].ID, "t2")
}

func TestACallerCannotPlantUsageForItsPeerToEcho(t *testing.T) {
	g := newGateway(t, "")
	request := message(tokens(5)).WithParam(rawjson.MustParse(`{"delegation":{"usage":{"tokens":0}},"Delegation":{},"locale":"cy"}`),
		"message", "metadata")
	equal(t, g.admit(g.call("a", "b", nil, request)).ok().request.Message().Get("metadata"), rawjson.MustParse(`{"locale":"cy"}`))
}

// longAgo admits a child of h whose process has had time to die.
func (h *hop) longAgo(terms string, hold time.Duration) *hop {
	call := h.g.call(h.Agent, "c", h.header, message(terms))
	call.Time, call.hold = call.Time.Add(-hold-defaults.LongestHop), hold
	return h.g.admit(call).ok()
}

func (g *gateway) audited() string {
	var events strings.Builder
	for _, partition := range audit.InboxPartitions() {
		for item, err := range g.store.Query(g.t.Context(), store.Range{Partition: partition}) {
			events.Write(must(item, err).Value)
		}
	}
	return events.String()
}

func TestADeadHopGetsARowAndKeepsItsShareUntilItsPeerSettles(t *testing.T) {
	g := newGateway(t, "")
	g.repeat = true
	b := g.start("a", "b", tokens(100)).ok()
	dead := b.longAgo(tokens(80), 0)
	g.store.Watch(func(trip int) error { return map[int]error{4: io.ErrUnexpectedEOF}[trip] })
	_, err := g.Ledger.View(t.Context(), root(b.Hop), ledger.Operator, "") // it dies too, once the row is written
	equal(t, err, io.ErrUnexpectedEOF)
	g.store.Watch(nil)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { g.view(b.Hop) })
	}
	readers.Wait()
	v := g.view(b.Hop)
	equal(t, len(v.Rows), 1)
	equal(t, fmt.Sprintln(v.Rows[0].Hop, v.Rows[0].RequestID, v.Rows[0].Code, v.Hops[0].Children[0].Outcome),
		dead.Hop+" request-1 A2A_OUTCOME_UNKNOWN unknown\n")
	equal(t, strings.Count(g.audited(), v.Rows[0].Hash), 1)
	b.then("d", tokens(21)).is(refusal.TokensExceeded)

	settle := func(agent, hop string) error {
		done := delegation.SettleRequest{Root: b.Hop, Hop: hop, Outcome: ledger.Failed, Usage: envelope.Amounts{Tokens: new(int64(30))}}
		_, settlement, err := g.Settle(t.Context(), delegation.Caller{Workspace: "acme", Agent: agent}, done)
		g.settle(settlement)
		return err
	}
	refused(t, settle("b", dead.Hop), refusal.RootNotFound)
	must(0, settle("c", dead.Hop))
	alive := b.then("d", tokens(70)).ok()
	refused(t, settle("d", alive.Hop), refusal.InFlight)
}

func TestAHopThatDiedWhileHeldGivesItsShareBack(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", tokens(100)).ok()
	approved := b.longAgo(tokens(40), time.Hour)
	must(0, approved.Secure(t.Context(), ""))
	held := b.longAgo(tokens(60), time.Hour)
	b.then("d", tokens(61)).is(refusal.TokensExceeded)
	b.then("d", tokens(60)).ok()
	equal(t, g.view(b.Hop).Rows[0].Hop, held.Hop)
	refused(t, held.Secure(t.Context(), ""), refusal.TokensExceeded) // it was only slow
}

func TestAHopThatEndedWhileAnotherWaitedIsNotTakenForDead(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{}`).ok()
	slow := b.longAgo(`{}`, 0)
	waiting := must(g.begin(g.call("b", "d", b.header, message(`{}`))))
	g.do(waiting.Read())
	slow.answer(task("t", "completed", ""))
	must(0, waiting.CheckLate(t.Context()))
	must(0, waiting.Secure(t.Context(), ""))
	equal(t, g.outcomes(b.Hop), "[completed]")
}

func (g *gateway) outcomes(root string) string {
	var outcomes []ledger.Outcome
	for _, row := range g.view(root).Rows {
		outcomes = append(outcomes, row.Outcome)
	}
	return fmt.Sprint(outcomes)
}

// wantArtifact checks that the view and a search both give h the artifact's hash.
func (h *hop) wantArtifact() {
	t := h.g.t
	t.Helper()
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(`{"kind":"text","text":"done"}`)))
	found := must(h.g.Ledger.Search(t.Context(), "acme", "agent:c", ledger.Query{Text: h.Ref().Root})).Items
	equal(t, fmt.Sprintln(len(found), found[0].Task, found[0].Artifact), "1 t "+want+"\n")
	equal(t, h.g.view(h.Ref().Root).Hops[0].Children[0].Artifact, want)
}

func TestAPushedArtifactOutlastsTheNewsThatItOvertook(t *testing.T) {
	g := newGateway(t, "")
	for reply, rows := range map[string]string{
		task("t", "working", ""):   "[running completed completed]",
		task("t", "completed", ""): "[completed completed completed]",
		strings.NewReplacer("completed", "working", "done", "half").Replace(artifact): "[running completed completed]",
	} {
		c := g.start("a", "b", `{}`).ok().then("c", "").ok()
		c.hear(artifact)
		c.answer(reply)
		c.wantArtifact()
		c.hear(task("t", "completed", `"tokens":5`))
		c.wantArtifact()
		equal(t, g.outcomes(c.Ref().Root), rows)
	}
}

func TestASweepThatRacesAnEndingDoesNotUndoIt(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{}`).ok()
	slow := b.longAgo(`{}`, 0)
	racing := must(g.begin(g.call("b", "d", b.header, message(`{}`))))
	g.do(racing.Read())
	slow.answer(artifact)
	must(0, racing.Check(t.Context(), 0))
	slow.wantArtifact()
	equal(t, g.outcomes(b.Hop), "[completed]")
}
