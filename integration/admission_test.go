package integration

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
)

func (w *world) admit(body string, options ...option) *response {
	w.Helper()
	return w.post("/delegation/admit", body, options...)
}

// admitting is asking for an admission.
func (w *world) admitting(ops *inbox, body string, options ...option) (decide func(decision string) *response) {
	w.Helper()
	return w.asking(ops, body, func() *response { return w.admit(body, options...) })
}

const refundAdmission = `{"delegate":"payments","skill":"refund_order"}`

func TestAnAdmissionIsHeldLikeAMessage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ approval, policies, body, rule string }{
		"required-skills":    {"", "", refundAdmission, "required-skills: refund_*"},
		"no skill":           {"", "", `{"delegate":"payments"}`, "required-skills: refund_*"},
		"required-agents":    {"required-agents: payments", "", `{"delegate":"payments","skill":"pay"}`, "required-agents: payments"},
		"a registered agent": {"required-agents: researcher", "", `{"delegate":"researcher","skill":"pay"}`, "required-agents: researcher"},
		"a policy": {
			"", "policies: [{id: ask, skill: pay, action: REQUIRE_APPROVAL}]", `{"delegate":"payments","skill":"pay"}`, "policy: ask",
		},
		"a timeout of a week": {"timeout-seconds: 604800", "", refundAdmission, "required-skills: refund_*"},
	} {
		t.Run(name, func(t *testing.T) {
			w, ops := approvalWorld(t, c.approval, c.policies)
			r := w.admitting(ops, c.body)("approve").ok()
			equal(t, "the admitted hop", r.get("hop_id").Text(), r.hopID())
			equal(t, "it has a chain", r.get("chain").Text() != "", true)
			w.post("/delegation/settle", `{"root_task_id":"`+r.get("root_task_id").Text()+`","hop_id":"`+r.hopID()+`","outcome":"completed"}`).ok()
			w.admit(`{"delegate":"search","skill":"query"}`).gets("an admission that no rule speaks of", "")
			w.peer.wantCalls(0)

			asked := w.trail().of(r)[audit.ApprovalRequested]
			equal(t, "the audited operation", asked.Operation, "delegation/admit")
			contains(t, "the audited rule", asked.ApprovalRule, c.rule)
		})
	}
}

func TestAHeldAdmissionEndsInDenialTimeoutOrAKill(t *testing.T) {
	t.Parallel()
	t.Run("denial", func(t *testing.T) {
		w, ops := approvalWorld(t, "", "")
		const job = `"delegation":{"root_task_id":"job","budget":{"max_fanout":1}}`
		w.admitting(ops, `{"delegate":"payments","skill":"refund_order",`+job+`}`)("deny").refused(403, "A2A_APPROVAL_DENIED")
		w.admit(`{"delegate":"search","skill":"query",`+job+`}`).gets("a hop in the place that it gave back", "")
	})
	t.Run("timeout", func(t *testing.T) {
		w, _ := approvalWorld(t, "timeout-seconds: 1", "")
		w.admit(refundAdmission).refused(408, "A2A_APPROVAL_TIMEOUT")
	})
	t.Run("kill", func(t *testing.T) {
		w, ops := approvalWorld(t, "", "")
		answer := make(chan *response, 1)
		w.asking(ops, "the admission", func() *response {
			r := w.admit(refundAdmission, inSession("s"))
			answer <- r
			return r
		})
		w.killSession("s")
		(<-answer).refused(403, "A2A_SESSION_KILLED")
	})
}

func TestARetryOfAnAdmissionRejoinsItsApproval(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body    string
		options []option
	}{
		"request_id":      {`{"delegate":"payments","skill":"refund_order","request_id":"7"}`, nil},
		"Idempotency-Key": {refundAdmission, []option{header("Idempotency-Key", "order-7")}},
	} {
		t.Run(name, func(t *testing.T) {
			w, ops := approvalWorld(t, "timeout-seconds: 60", "")
			decide := w.admitting(ops, c.body, c.options...)
			waiting := make(chan *response, 1)
			go func() { waiting <- w.admit(c.body, c.options...) }()
			hop := decide("approve").ok().get("hop_id").Text()
			equal(t, "the waiting retry's hop", (<-waiting).ok().get("hop_id").Text(), hop)
			equal(t, "a later retry's hop", w.admit(c.body, c.options...).ok().get("hop_id").Text(), hop)
			equal(t, "the approvals", len(w.trail().ofType(audit.ApprovalRequested)), 1)
		})
	}
}

func TestAnApprovalAdmitsOnlyTheHopThatWasApproved(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	const numbered = `{"delegate":"payments","skill":"refund_order","request_id":"7"}`
	for _, c := range []struct{ body, key string }{
		{refundAdmission, "planner"},
		{refundAdmission, "planner"}, // with no request_id, nothing says that it is a retry
		{numbered, "planner"},
		{numbered, "other"},
		{strings.Replace(numbered, `"7"`, `"8"`, 1), "planner"},
		{strings.Replace(numbered, "refund_order", "refund_all", 1), "planner"},
		{strings.Replace(numbered, "payments", "treasury", 1), "planner"},
		{strings.Replace(numbered, "}", `,"delegation":{"budget":{"tokens":9}}}`, 1), "planner"},
	} {
		w.admitting(ops, c.body, w.as(c.key))("approve").ok()
	}
}

func TestAnIdempotencyKeyDoesNotGiveAnAdmissionAnotherSkillsAnswer(t *testing.T) {
	w, _ := approvalWorld(t, "timeout-seconds: 5", "")
	key := header("Idempotency-Key", "order-7")
	w.admit(`{"delegate":"payments","skill":"query"}`, key).ok()
	w.admit(refundAdmission, key).refused(409, "A2A_IDEMPOTENCY_MISMATCH")
}

func TestRulesSeeAnAdmissionAsAMessageAndCanSingleItOut(t *testing.T) {
	t.Parallel()
	const denied = "A2A_POLICY_DENIED"
	for operation, want := range map[string]struct{ admission, message string }{
		"message/send":     {denied, denied},
		"message/*":        {denied, denied},
		"delegation/admit": {denied, ""},
		"tasks/*":          {"", ""},
	} {
		t.Run(operation, func(t *testing.T) {
			rules := `policies: [{id: closed, operation: "` + operation + `", action: DENY}]`
			w := newWorld(t, "")
			w.admit(`{"delegate":"researcher","skill":"summarize"}`).ok()
			replay := strings.Join(strings.Fields(w.cli("policy", "test", "--replay", "--config", w.save(w.file(rules)))), " ")
			changes := strings.Contains(replay, "1 ALLOW DENY closed planner researcher summarize delegation/admit")
			equal(t, "the admission changes in "+replay, changes, want.admission == denied)

			w.reconfigure(rules)
			w.admit(`{"delegate":"researcher","skill":"summarize"}`).gets("an admission", want.admission)
			w.send(hello).gets("a message", want.message)
			verdict := w.cli("policy", "try", "researcher", "--source", "planner", "--skill", "summarize", "--operation", "delegation/admit")
			equal(t, "the admission is denied in "+verdict, strings.Contains(verdict, "DENY: closed"), want.admission == denied)
		})
	}
}

func TestTheTesterKnowsThatAnAdmissionNeedsApproval(t *testing.T) {
	w, _ := approvalWorld(t, "", "")
	contains(t, "the verdict",
		w.cli("policy", "try", "payments", "--source", "planner", "--skill", "refund_order", "--operation", "delegation/admit"),
		"REQUIRE_APPROVAL", "required-skills")
}
