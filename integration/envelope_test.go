package integration

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func enveloped(body, envelope string) string {
	return rawjson.MustParse(body).With(rawjson.MustParse(envelope), "params", "metadata", "delegation").String()
}

// worksOnEverything plays a peer whose tasks run until they are cancelled.
func (p *peer) worksOnEverything() {
	p.plays(func(w http.ResponseWriter, call peerCall) {
		id, state := rawjson.String(rand.Text()), "working"
		if call.body.Get("method").Text() == "tasks/cancel" {
			id, state = call.body.Get("params", "id"), "canceled"
		}
		call.answer(w, fmt.Sprintf(`{"kind":"task","id":%s,"contextId":"c","status":{"state":%q}}`, id, state))
	})
}

func TestAFullEnvelopeIsCheckedForwardedAndInherited(t *testing.T) {
	w := newWorld(t, team+"delegation: {organisation: shop}")
	w.peer.worksOnEverything()
	envelope := `{"root_task_id":"rt-1","parent_task_id":"task-9","hop":1,"max_hops":2,"delegator":"shop/planner","delegate":"shop/researcher",
"authority_scope":["read:corpus"],"budget":{"tokens":900,"wall_clock_s":600,"money_usd":1.5,"max_retries":1,"max_fanout":4},
"deadline":"` +
		time.Now().Add(time.Hour).UTC().Format(time.RFC3339) + `","return_to":"shop/planner","idempotency_key":"shop:rt-1","evidence_pointer":"notes/4"}`
	w.send(enveloped(hello, strings.Replace(envelope, "shop/planner", "shop/writer", 1))).refused(403, "A2A_DELEGATOR_MISMATCH")
	first := w.send(enveloped(hello, envelope)).ok()
	onward := w.onward()
	contains(t, "a wider authority", onward("writer", enveloped(hello, `{"authority_scope":["write:corpus"]}`)).code(), "AUTHORITY_WIDENED")
	contains(t, "too much money", onward("writer", enveloped(hello, `{"budget":{"money_usd":1.51}}`)).code(), "A2A_")
	onward("writer", hello).ok()
	contains(t, "the inherited envelope", w.peer.last().body, `"root_task_id":"rt-1"`, `"hop":2`, "read:corpus", `"delegator":"shop/researcher"`)
	contains(t, "a third hop", w.onward()("researcher", say("edit", "Hello")).code(), "MAX_HOPS_EXCEEDED")

	contains(t, "the tree", w.cli("ledger", "tree", "rt-1"), "shop/planner → shop/researcher", "REFUSED A2A_MAX_HOPS_EXCEEDED")
	tree := w.do(http.MethodGet, "/ledger/roots/rt-1", "").ok()
	contains(t, "the ledger's rows", tree.body, w.trail().of(first)[audit.HopResult].LedgerRow, first.get("result", "id").Text())
	contains(t, "a search", w.do(http.MethodGet, "/ledger/search?q=NOTES/4", "").ok().body, "rt-1")
	equal(t, "the tree from another workspace", worldOn(t, deployment).apply("").do(http.MethodGet, "/ledger/roots/rt-1", "").status, 404)
}

func TestFiftyChildrenAgainstAFanOutOfTwoAdmitTwo(t *testing.T) {
	w := newWorld(t, team)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"budget":{"max_fanout":2}}`)).ok()
	onward := w.onward()
	equal(t, "the answers", race(50, func(int) *response { return onward("writer", hello) }), "map[200:2 409A2A_FANOUT_EXCEEDED:48]")
	w.peer.wantCalls(3)
}

func TestReportedUsageGivesTheRestOfABudgetBack(t *testing.T) {
	w := newWorld(t, team)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"budget":{"money_usd":0.3}}`)).ok()
	onward, child := w.onward(), enveloped(hello, `{"budget":{"money_usd":0.2}}`)
	id := onward("writer", child).ok().get("result", "id")
	contains(t, "a second child", onward("writer", child).code(), "MONEY_BUDGET_EXCEEDED")

	w.peer.answers(`{"kind":"task","id":` + id.String() + `,"status":{"state":"completed"},"metadata":{"delegation":{"usage":{"money_usd":0.1}}}}`)
	w.post("/a2a/writer/tasks:get", `{"id":`+id.String()+`}`, w.as("researcher")).ok()
	onward("writer", child).ok() // 0.1 + 0.2 is exactly 0.3
}

func TestUsageThatIsOnlyPushedGivesTheRestOfABudgetBack(t *testing.T) {
	w, mine := newWorld(t, team), newInbox(t)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"root_task_id":"job","budget":{"tokens":100}}`)).ok()
	onward, child := w.onward(), enveloped(hello, `{"budget":{"tokens":70}}`)
	id := onward("writer", withWebhook(child, "pushNotificationConfig", mine)).ok().get("result", "id")
	callback := w.callback(w.peer.last())
	contains(t, "a second child", onward("writer", child).code(), "TOKEN_BUDGET_EXCEEDED")

	ended := `{"kind":"task","id":` + id.String() + `,"status":{"state":"completed"},"metadata":{"delegation":{"usage":{"tokens":30.0}}}}`
	w.post(callback.path, ended, header("Authorization", ""), header("X-A2A-Notification-Token", callback.token)).ok()
	onward("writer", child).ok()
	contains(t, "the tree", w.do(http.MethodGet, "/ledger/roots/job", "").ok().body, `"usage":{"tokens":30}`)
}

func TestAnEnvelopesClockBoundsThePeerCall(t *testing.T) {
	w := newWorld(t, "")
	w.peer.plays(func(_ http.ResponseWriter, call peerCall) { <-call.Context().Done() })
	r := w.send(enveloped(hello, `{"budget":{"wall_clock_s":3}}`))
	if code := r.code(); code != "A2A_PEER_TIMEOUT" && code != "A2A_WALL_CLOCK_EXCEEDED" { // the second, on a slow store
		t.Errorf("got %s", r.body)
	}
}

func TestCancellingARootStopsItsDescendants(t *testing.T) {
	w := newWorld(t, team)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"root_task_id":"job"}`)).ok()
	onward := w.onward()
	child := onward("writer", hello).ok().get("result", "id")
	equal(t, "cancelling another's root", w.post("/ledger/roots/job/cancel", "", w.as("researcher")).status, 403)

	r := w.post("/ledger/roots/job/cancel", "").ok()
	equal(t, "the hops that remain", r.get("remaining_hops"), rawjson.Array())
	w.peer.wantCalls(4)
	contains(t, "the calls at the peers", w.peer.calls()[2].body.String()+w.peer.calls()[3].body.String(), "tasks/cancel", child.String())
	contains(t, "a new child", onward("writer", hello).code(), "DELEGATION_CANCELLED")
	contains(t, "cancelling again", w.cli("ledger", "cancel", "job"), "0 running tasks")
}

func TestAHeldHopKeepsOnePlaceInItsTree(t *testing.T) {
	w, ops := approvalWorld(t, "", team)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"root_task_id":"job","budget":{"max_fanout":1}}`)).ok()
	onward := w.onward()
	onward("writer", refundLater).ok()
	contains(t, "a sibling of the waiting hop", onward("writer", hello).code(), "FANOUT_EXCEEDED")
	onward("writer", refundLater).ok() // a retry is no sibling
	w.decide(ops.link(), "deny", "")
	w.eventually("the denial is in the ledger", func() bool { return strings.Contains(w.cli("ledger", "tree", "job"), "A2A_APPROVAL_DENIED") })

	again := strings.Replace(refund, "Refund", "Refund less", 1)
	held := make(chan *response)
	go func() { held <- onward("writer", again) }()
	w.decide(ops.link(), "approve", "")
	first := (<-held).ok()
	equal(t, "a retry's answer", onward("writer", again).body, first.body)
	w.peer.wantCalls(2)
}

func TestAHopThatTravelsAnotherWayGetsTheSameLimits(t *testing.T) {
	w := newWorld(t, team)
	w.peer.worksOnEverything()
	w.send(enveloped(hello, `{"root_task_id":"job","budget":{"tokens":100}}`), inSession("s")).ok()
	chain := header("X-Hopgate-Chain", w.peer.last().Header.Get("X-Hopgate-Chain"))
	admit := func(tokens int) *response {
		body := fmt.Sprintf(`{"delegate":"search-tool","protocol":"mcp","delegation":{"budget":{"tokens":%d}}}`, tokens)
		return w.post("/delegation/admit", body, w.as("researcher"), chain)
	}
	hop := admit(80).ok().get("hop_id")
	contains(t, "a second admission", admit(80).code(), "TOKEN_BUDGET_EXCEEDED")
	settlement := `{"root_task_id":"job","hop_id":` + hop.String() + `,"outcome":"completed","usage":{"tokens":20}}`
	equal(t, "settling another's hop", w.post("/delegation/settle", settlement).status/100, 4)
	w.post("/delegation/settle", settlement, w.as("researcher")).ok()
	admit(79).ok()
	w.post("/delegation/admit", `{"delegate":"search-tool","unknown":1}`).refused(400, "A2A_INVALID_PARAMS")
	w.cli("sessions", "kill", "s")
	admit(1).refused(403, "A2A_SESSION_KILLED")
}

func TestAnEnvelopeWithEveryMemberCrossesToAnotherOrganisation(t *testing.T) {
	w := newWorld(t, `
delegation: {organisation: shop}
agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", delegation: {organisation: lab}}]`)
	stated := rawjson.MustParse(`{"root_task_id":"survey-12","parent_task_id":"plan-3","hop":1,"max_hops":3,"delegator":"shop/planner","delegate":"lab/researcher",` +
		`"authority_scope":["read:catalogue","write:notes"],"budget":{"tokens":70000,"money_usd":3,"wall_clock_s":1200,"max_retries":2,"max_fanout":2},` +
		`"deadline":"` + time.Now().Add(10*time.Minute).UTC().Format(time.RFC3339) + `","return_to":"shop/planner",` +
		`"idempotency_key":"shop:survey-12:hop-1","evidence_pointer":"board-5-post-81"}`)
	w.send(enveloped(hello, stated.String())).ok()
	forwarded := w.peer.last().body.Get("params", "metadata", "delegation")
	for name, value := range stated.Members() {
		if name != "idempotency_key" { // the partner gets one of the gateway's own
			equal(t, "the forwarded "+name, forwarded.Get(name), value)
		}
	}
	equal(t, "the parts of the signed envelope", len(strings.Split(w.peer.last().Header.Get("X-Hopgate-Envelope"), ".")), 3)
}

func TestATaskThatIsFirstHeardOfInANotificationStillSettles(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		if call.body.Get("method").Text() == "tasks/get" {
			call.answer(rw, completedTask("t", "Done"))
			return
		}
		w.callback(call).notify("Early").ok()
		call.answer(rw, working)
	})
	w.send(enveloped(withWebhook(hello, "pushNotificationConfig", mine), `{"root_task_id":"job"}`)).ok()
	w.awaitTask("t", "completed")
	contains(t, "the tree", w.cli("ledger", "tree", "job"), "completed")
}

func TestAMessageToAnApprovedTaskUsesThatTasksPlace(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	w.peer.servesTask()
	const envelope = `{"root_task_id":"job","budget":{"max_fanout":1}}`
	id := w.send(enveloped(refundLater, envelope)).ok().get("result", "id")
	w.decide(ops.link(), "approve", "")
	w.eventually("the dispatch is in the ledger", func() bool {
		return strings.Contains(w.do(http.MethodGet, "/ledger/roots/job", "").body, `"t"`)
	})
	later := w.hold(enveloped(rpc("message/send", `{"message":{"parts":[],"taskId":`+id.String()+`}}`), envelope))
	w.decide(ops.link(), "approve", "")
	(<-later).ok()
}
