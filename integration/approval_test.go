package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestAHeldHopIsReleasedByItsLinkAndRunsOnce(t *testing.T) {
	w, ops := approvalWorld(t, "", "caps: {daily: 3}")
	first := w.hold(refund, inSession("s"))
	notice := ops.next().body
	link := notice.Get("url").Text()
	contains(t, "the notice", notice.Get("text").Text(), "planner asks researcher for refund_order", w.URL()+"/approve/")

	page := w.visit(http.MethodGet, link+"?decision=approve", nil)
	contains(t, "the page", page.body, "planner", "researcher", "Refund [EMAIL_ADDRESS] &lt;script&gt;", "refund_*", "Time left", "<form")
	equal(t, "the page shows PII", strings.Contains(page.body, "jo.doe"), false)
	w.visit(http.MethodHead, link, nil)
	equal(t, "a form with no decision", w.decide(link, "yes", "").status, 400)
	w.peer.wantCalls(0)

	retry := w.hold(refund, inSession("s"))
	contains(t, "the page after approving", w.decide(link, "approve", "Checked with 415-555-2671").body, "Approved", "<b>ops</b> approved")
	r := (<-first).ok()
	equal(t, "the waiting retry's answer", (<-retry).body, r.body)
	for range 6 { // more than a loop, and more than the cap has left
		equal(t, "a later retry's answer", w.send(refund, inSession("s")).body, r.body)
	}
	w.peer.wantCalls(1)
	contains(t, "the peer's message", w.peer.last().body, "jo.doe@example.com")
	equal(t, "a reused link", w.decide(link, "deny", "").status, 409)

	trail := w.trail()
	equal(t, "the requests", len(trail.ofType(audit.ApprovalRequested)), 1)
	approved := trail.of(r)[audit.ApprovalApproved]
	equal(t, "the approval", approved.Approver+": "+approved.ApprovalReason, "ops: Checked with [PHONE_NUMBER]")
	_, token, _ := strings.Cut(link, "/approve/")
	equal(t, "the caller saw the link", strings.Contains(fmt.Sprint(r.header, r.body), token), false)
	w.wantNowhere(token, "jo.doe", "415-555")
}

func TestARetryThatRejoinsItsApprovalNeedsNoRoomUnderTheCap(t *testing.T) {
	t.Parallel()
	t.Run("hold", func(t *testing.T) {
		w, ops := approvalWorld(t, "", "caps: {daily: 1}")
		first, link := w.hold(refund), ops.link()
		retry := w.hold(refund)
		w.decide(link, "approve", "")
		answer := (<-first).ok().body
		equal(t, "the waiting retry's answer", (<-retry).body, answer)
		equal(t, "a later retry's answer", w.send(refund).body, answer)
		w.send(hello).refused(429, "A2A_CALL_CAP_EXCEEDED")
	})
	t.Run("task", func(t *testing.T) {
		w, _ := approvalWorld(t, "", "caps: {daily: 1}")
		id := w.send(refundLater).ok().get("result", "id")
		equal(t, "the retry's task", w.send(refundLater).ok().get("result", "id"), id)
	})
	t.Run("unless it dispatches", func(t *testing.T) {
		t.Parallel()
		ops := newInbox(t) // and a process of its own, since Lambda cannot see a caller leave
		w := worldOn(t, startProcess(t, t.TempDir())).apply(approvalSettings(ops, "") + "caps: {daily: 1}")
		ctx, leave := context.WithCancel(t.Context())
		var first sync.WaitGroup
		first.Go(func() {
			if raw, err := w.open(http.MethodPost, "/a2a/researcher", refund, func(r *http.Request) { *r = *r.WithContext(ctx) }); err == nil {
				raw.Body.Close()
			}
		})
		link := ops.link()
		leave()
		first.Wait()
		w.eventually("another call has the room", func() bool { return w.send(hello).status == http.StatusOK })
		w.decide(link, "approve", "")
		w.send(refund).refused(429, "A2A_CALL_CAP_EXCEEDED")
		w.peer.wantCalls(1)
	})
}

func TestAnotherMessageNeedsAnotherApproval(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	for _, c := range []struct{ body, key string }{
		{refund, "planner"}, {refund, "other"},
		{strings.Replace(refund, "call-1", "call-2", 1), "planner"}, {strings.Replace(refund, "Refund", "Refund twice", 1), "planner"},
	} {
		held := w.hold(c.body, w.as(c.key))
		w.decide(ops.link(), "approve", "")
		(<-held).ok()
	}
	w.peer.wantCalls(4)
}

func TestAHoldEndsInDenialTimeoutOrTheDefault(t *testing.T) {
	t.Run("denial", func(t *testing.T) {
		w, ops := approvalWorld(t, "", "")
		held := w.hold(refund)
		contains(t, "the page", w.decide(ops.link(), "deny", "Too much").body, "Denied", "Too much")
		(<-held).refused(403, "A2A_APPROVAL_DENIED", "Too much")
		w.send(refund).refused(403, "A2A_APPROVAL_DENIED")
		w.peer.wantCalls(0)
	})
	t.Run("timeout", func(t *testing.T) {
		w, ops := approvalWorld(t, "timeout-seconds: 8", "")
		held, link := w.hold(refund), ops.link()
		r := (<-held).refused(408, "A2A_APPROVAL_TIMEOUT")
		late := w.decide(link, "approve", "")
		contains(t, "an expired link", fmt.Sprint(late.status, late.body), "409", "Expired")
		w.send(refund).refused(408, "A2A_APPROVAL_TIMEOUT")
		w.peer.wantCalls(0)
		equal(t, "the event's rule", w.trail().of(r)[audit.ApprovalTimeout].ApprovalRule, "required-skills: refund_*")
	})
	t.Run("default allow", func(t *testing.T) {
		w, _ := approvalWorld(t, "timeout-seconds: 1, default-action: allow", "")
		w.send(refund).ok()
	})
	t.Run("session kill", func(t *testing.T) {
		w, ops := approvalWorld(t, "", "")
		held, link := w.hold(refund, inSession("s")), ops.link()
		w.cli("sessions", "kill", "s")
		(<-held).refused(403, "A2A_SESSION_KILLED")
		equal(t, "approving afterwards", w.decide(link, "approve", "").status, 409)
		w.peer.wantCalls(0)
	})
}

func TestAStreamIsHeldToo(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		if call.body.Get("method").Text() == "tasks/get" {
			call.answer(rw, completedTask("t", "Paid"))
		} else {
			call.emit(rw, working, chunk("Paid"), finished)
		}
	})
	body := strings.Replace(refund, "message/send", "message/stream", 1)
	var approver sync.WaitGroup
	defer approver.Wait()
	approver.Go(func() { w.decide(ops.link(), "approve", "") })
	equal(t, "the stream's text", w.streamAt("/a2a/researcher", body).rest(), "Paid")
	retry := w.streamAt("/a2a/researcher", body)
	retry.rest()
	equal(t, "the retry's task", retry.get("result", "id").String()+retry.get("result", "status", "state").String(), `"t""completed"`)

	approver.Go(func() { w.decide(ops.link(), "deny", "") })
	w.streamAt("/a2a/researcher", body, w.as("other")).endsIn("A2A_APPROVAL_DENIED")
	equal(t, "the messages at the peer", w.messagesAtPeer(), 1)
}

func TestAPolicyConditionCanAskForApprovalAndSkillsCanBeRequired(t *testing.T) {
	w, _ := approvalWorld(t, "", `require-skill: true
policies: [{id: large, skill: pay, when: "data.exists(d, d.amount > 500)", action: REQUIRE_APPROVAL}]`)
	w.send(say("", "Pay")).refused(400, "A2A_SKILL_REQUIRED")
	w.send(sendParts("pay", `{"kind":"data","data":{"amount":5}}`)).ok()
	held := w.hold(sendParts("pay", `{"kind":"data","data":{"amount":900}}`))

	var id string
	w.eventually("the approval is listed", func() bool {
		for listed := range rawjson.MustParse(strings.TrimSpace(w.cli("approvals", "list", "--json"))).Elements() {
			id = listed.Get("id").Text()
		}
		return id != ""
	})
	contains(t, "the approval", w.cli("approvals", "show", id), "policy: large", `"amount": 900`)
	neighbour := worldOn(t, deployment).apply("")
	_, err := w.tryCLI("approvals", "approve", id, "-w", neighbour.workspace)
	contains(t, "approving from another workspace", err, "no such approval")
	w.cli("approvals", "approve", id)
	(<-held).ok()
	contains(t, "the list", w.cli("approvals", "list"), "No call is waiting")
}

func TestEachApproverHasALinkOfTheirOwnAndAQuorumNeedsThemAll(t *testing.T) {
	t.Parallel()
	w, one, two := worldOn(t, deployment), newInbox(t), newInbox(t)
	w.env["SECOND_HOOK"] = two.URL + "/secret-path"
	two.failures.Store(1)
	w.apply(`approval: {required-agents: researcher, quorum: 2, approvers: [{id: first, webhook: "` +
		one.URL + `"}, {id: second, webhook-env: SECOND_HOOK}]}`)
	id := w.send(refundLater).ok().get("result", "id").Text()
	first, second := one.link(), two.link() // the second notice is a retry

	for _, altered := range []string{first[:len(first)-2], first + "A", strings.Replace(first, "/approve/A", "/approve/B", 1)} {
		equal(t, "an altered link", w.decide(altered, "approve", "").status, 404)
	}
	contains(t, "after one approval", w.decide(first, "approve", "").body, "1 of 2")
	equal(t, "the same approver again", w.decide(first, "deny", "").status, 409)
	_, err := w.tryCLI("approvals", "approve", strings.TrimPrefix(id, "approval-"), "-w", w.workspace)
	contains(t, "an operator who is no approver", err, "only the workspace's approvers")
	w.awaitTask(id, "submitted")
	w.decide(second, "approve", "")
	w.awaitTask(id, "completed")
	equal(t, "further notices to the first", len(one.posts), 0)
	w.wantNowhere("secret-path")
}

func TestRacingDecisionsGiveOneOutcomeAndAtMostOneDispatch(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 20", "")
	dispatched := 0
	for round := range 4 {
		session, body := fmt.Sprint("s", round), strings.Replace(refund, "Refund", fmt.Sprint("Refund ", round), 1)
		tries := []<-chan *response{w.hold(body, inSession(session)), w.hold(body, inSession(session))}
		link := ops.link()
		var racers sync.WaitGroup
		if round == 3 {
			racers.Go(func() { w.cli("sessions", "kill", session) })
		}
		decided := race(4, func(i int) *response { return w.decide(link, []string{"approve", "deny"}[(i+round)%2], "") })
		racers.Wait()
		if decided != "map[200:2 409:2]" && (round != 3 || decided != "map[409:4]") {
			t.Errorf("round %d: the decisions got %s", round, decided)
		}
		a, b := <-tries[0], <-tries[1]
		if a.code() == "" || b.code() == "" {
			dispatched++
		}
		if round < 3 {
			equal(t, "the tries agree", a.get("result").String()+a.code(), b.get("result").String()+b.code())
		}
	}
	w.peer.wantCalls(dispatched)
}

func TestAHeldMessageIsSentUnderTheRulesThatHoldWhenItIsApproved(t *testing.T) {
	w, ops := approvalWorld(t, "", "pii: {action: LOG}")
	held := w.hold(refund)
	link := ops.link()
	w.apply(approvalSettings(ops, "") + "pii: {action: REDACT}")
	w.eventually("the new rules hold", func() bool {
		w.send(say("summarize", "jo.doe@example.com")).ok()
		return !strings.Contains(w.peer.last().body.String(), "jo.doe")
	})
	w.decide(link, "approve", "")
	(<-held).ok()
	contains(t, "the peer's message", w.peer.last().body, "Refund [EMAIL_ADDRESS]")
}

func TestRetriesOfAKeyedMessageShareOneApproval(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	try := func(id string) <-chan *response {
		return w.hold(strings.Replace(refund, `"role"`, `"messageId":"`+id+`","role"`, 1), header("Idempotency-Key", "order-7"))
	}
	first := try("m1")
	link := ops.link()
	retry := try("m2")
	w.decide(link, "approve", "")
	equal(t, "the retry's task", (<-retry).ok().get("result"), (<-first).ok().get("result"))
	equal(t, "the approvals", len(w.trail().ofType(audit.ApprovalRequested)), 1)
	w.peer.wantCalls(1)
}

func TestAnApprovedCallThatFailsAtItsPeerDoesNotInviteRetriesForever(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	w.peer.plays(func(rw http.ResponseWriter, _ peerCall) { rw.WriteHeader(http.StatusInternalServerError) })
	held := w.hold(refund)
	w.decide(ops.link(), "approve", "")
	(<-held).refused(502, "A2A_PEER_ERROR")
	w.send(refund).refused(502, "A2A_OUTCOME_UNKNOWN", "A2A_PEER_ERROR")
	w.peer.wantCalls(1)
}
