package delegation_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
)

func TestTheTreeIsDrawnWithItsRefusedHopMarked(t *testing.T) {
	g := newGateway(t, "org")
	b := g.start("a", "b:plan", `{"root_task_id":"r","title":"SSN 078-05-1120","budget":{"money_usd":2}}`).ok()
	c := b.then("c", "").ok()
	c.then("a", "").is(refusal.DelegationLoop)
	const part = `{"kind":"text","text":"done"}`
	hash := c.answer(`{"kind":"task","id":"t","status":{"state":"completed"},"artifacts":[{"parts":[` + part + `]}],` +
		`"metadata":{"delegation":{"usage":{"money_usd":0.25},"evidence_pointer":"doc-9"}}}`).Row
	v := g.view("r")
	equal(t, v.Text(), `r
└─ org/a → org/b (plan)  running  $0.25 of $2
   └─ org/b → org/c  completed  $0.25 of $2
      └─ org/c → org/a  ✗ REFUSED A2A_DELEGATION_LOOP
`)
	row := v.Rows[1]
	equal(t, fmt.Sprintln(row.Hash, row.Protocol, row.RequestID, row.Task, row.Evidence, row.Artifact),
		fmt.Sprintf("%s 0.3 request-1 t doc-9 %x\n", hash, sha256.Sum256([]byte(part))))
	equal(t, strings.Contains(string(must(json.Marshal(v))), "078-05"), false)

	must(g.Ledger.View(t.Context(), root("r"), "agent:c", ""))
	_, err := g.Ledger.View(t.Context(), root("r"), "agent:stranger", "")
	refused(t, err, refusal.RootNotFound)
}

func TestCancellingARootReachesRunningAndInFlightHops(t *testing.T) {
	g, ctx := newGateway(t, ""), t.Context()
	b := g.start("a", "b", `{"root_task_id":"r"}`).ok()
	g.settle(must(b.Started(ctx, report(task("078-05-1120", "working", "")))))
	b.then("done", "").ok().answer(task("t1", "completed", ""))
	inFlight := b.then("c", "").ok()
	for identity, want := range map[string]*refusal.Kind{"agent:b": refusal.RootNotOwned, "agent:stranger": refusal.RootNotFound} {
		_, err := g.Cancel(ctx, root("r"), identity)
		refused(t, err, want)
	}
	equal(t, fmt.Sprint(must(g.Cancel(ctx, root("r"), "agent:a"))), fmt.Sprint([]delegation.Task{{Ref: b.Ref(), Agent: "b", ID: "078-05-1120"}}))
	b.then("d", "").is(refusal.WorkCancelled)
	g.start("a", "d", `{"root_task_id":"r"}`).is(refusal.WorkCancelled)
	equal(t, must(inFlight.answer(task("t2", "working", "")).Finish(ctx))[0].ID, "t2")
	left := must(g.settle(must(g.Update(ctx, "acme", b.Ref(), report(task("078-05-1120", "canceled", ""))))).Finish(ctx))
	equal(t, fmt.Sprint(left), fmt.Sprint([]delegation.Task{{Ref: inFlight.Ref(), Agent: "c", ID: "t2"}}))
}

func TestRootsAndSearchesArePagedNewestFirst(t *testing.T) {
	g, ctx := newGateway(t, ""), t.Context()
	for i := range 60 {
		call := g.call("a", "b", nil, message(fmt.Sprintf(`{"root_task_id":"r%d","title":"Market Survey"}`, i)))
		call.ID = audit.NewID(call.Time.Add(time.Duration(i-60) * time.Minute))
		g.admit(call).ok().answer(task("t", "completed", ""))
	}
	roots := must(g.Ledger.Roots(ctx, "acme", ledger.RootFilter{}, "", 500))
	older := must(g.Ledger.Roots(ctx, "acme", ledger.RootFilter{}, roots.Next, 50))
	few := must(g.Ledger.Roots(ctx, "acme", ledger.RootFilter{}, "", 5))
	equal(t, must(g.Ledger.Roots(ctx, "acme", ledger.RootFilter{}, few.Next, 1)).Items[0].Root, "r54")
	equal(t, fmt.Sprintf("%d %s %d %s %q", len(roots.Items), roots.Items[0].Root, len(older.Items), older.Items[0].Root, older.Next),
		`50 r59 10 r9 ""`)
	search := func(reader string, q ledger.Query) ledger.Page[ledger.Work] {
		return must(g.Ledger.Search(ctx, "acme", reader, q))
	}
	first := search("agent:b", ledger.Query{Text: "survey"})
	equal(t, search("agent:b", ledger.Query{Text: "survey", Cursor: first.Next}).Items[0].Root, "r9")
	equal(t, len(search("agent:a", ledger.Query{Text: "r42"}).Items), 1)
	equal(t, len(search("agent:a", ledger.Query{Text: "survey", Since: time.Now().Add(-210 * time.Second)}).Items), 3)
	equal(t, len(search("agent:stranger", ledger.Query{Text: "survey"}).Items), 0)
}

func TestAHopThatTravelsAnotherWayHasTheSameLimits(t *testing.T) {
	g, ctx := newGateway(t, ""), t.Context()
	b := g.start("a", "b", `{"root_task_id":"r","budget":{"tokens":100}}`).ok()
	call := func() sending {
		c := g.call("b", "search", b.header, message(`{"budget":{"tokens":70}}`))
		c.Admission = &delegation.AdmitRequest{Protocol: "mcp"}
		return c
	}
	tool := g.admit(call()).ok()
	admitted := must(tool.Admitted(ctx))
	tool.answer("")
	g.admit(call()).is(refusal.TokensExceeded)

	done := delegation.SettleRequest{
		Root: admitted.Root, Hop: admitted.Hop, Outcome: ledger.Completed, Usage: envelope.Amounts{Tokens: new(int64(30))},
	}
	_, _, err := g.Settle(ctx, delegation.Caller{Workspace: "acme", Agent: "a"}, done)
	refused(t, err, refusal.RootNotFound)
	for _, done.Outcome = range []ledger.Outcome{ledger.Completed, ledger.Failed} {
		response, settlement, err := g.Settle(ctx, delegation.Caller{Workspace: "acme", Agent: "b"}, done)
		g.settle(must(settlement, err))
		equal(t, response.Outcome, ledger.Completed)
	}
	g.admit(call()).ok()
	equal(t, g.view("r").Rows[0].Protocol, "mcp")
}
