package integration

import (
	"fmt"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
)

func TestTheFirstMatchingRuleDecides(t *testing.T) {
	w := newWorld(t, `
default-policy: DENY
policies:
  - {id: watch, target: "res*", action: WARN}
  - {id: trial, skill: summarize, action: DENY, shadow: true}
  - {id: no-deletes, skill: "delete_*", action: DENY}
  - {id: planners, source: planner, action: ALLOW}`)
	allowed := w.send(hello).ok()
	denied := w.send(say("DELETE_all", "Go")).refused(403, "A2A_POLICY_DENIED", "no-deletes")
	w.send(hello, w.as("other")).refused(403, "A2A_POLICY_DENIED", "denies by default")
	w.peer.wantCalls(1)

	trail := w.trail()
	summary := func(e audit.Event) string {
		return fmt.Sprint(e.PolicyDecision, " ", e.PolicyRule, e.PolicyWarnings, e.PolicyShadow)
	}
	equal(t, "the allowed hop", summary(trail.of(allowed)[audit.HopResult]), "ALLOW planners[watch] [trial:DENY]")
	equal(t, "the denied hop", summary(trail.of(denied)[audit.HopDenied]), "DENY no-deletes[watch] []")
	equal(t, "the denied hop's intent", trail.of(denied)[audit.HopIntent].Skill, "DELETE_all")
}

func TestASkillIsJudgedInEachOfItsThreePlaces(t *testing.T) {
	w := newWorld(t, `policies: [{id: no, skill: bad, action: DENY}]`)
	for _, c := range []struct{ metadata, message, params, code string }{
		{"bad", "good", "good", "A2A_POLICY_DENIED"},
		{"", "bad", "good", "A2A_POLICY_DENIED"},
		{"", "", " bad ", "A2A_POLICY_DENIED"},
		{"good", "good", "bad", "A2A_POLICY_DENIED"},
		{"good", "good", "", ""},
		{"", "", "", "A2A_SKILL_REQUIRED"},
	} {
		params := fmt.Sprintf(`{"Metadata":{"SKILL":%q},"message":{"parts":[],"metadata":{"skill":%q}},"skill":%q}`, c.metadata, c.message, c.params)
		equal(t, params, w.send(rpc("message/send", params)).code(), c.code)
	}
}

func TestAnAccentMatchesHoweverItIsComposed(t *testing.T) {
	w := newWorld(t, "policies: [{id: no, skill: \"caf\u00e9_*\", action: DENY}]")
	w.send(say("cafe\u0301_order", "Hello")).refused(403, "A2A_POLICY_DENIED")
}

func TestAConditionSeesDataPartsAndFailsClosed(t *testing.T) {
	w := newWorld(t, `policies: [{id: big-refunds, skill: refund, when: "data.exists(d, d.amount > 500)", action: DENY}]`)
	refund := func(data string) *response { return w.send(sendParts("refund", `{"kind":"data","data":`+data+`}`)) }
	refund(`{"amount":500}`).ok()
	refund(`{"amount":500.01}`).refused(403, "A2A_POLICY_DENIED")
	refund(`{"Amount":900}`).refused(403, "A2A_POLICY_DENIED")
	refund(`{"amount":"900"}`).refused(403, "A2A_POLICY_ERROR", "big-refunds")
	refund(`{"total":900}`).refused(403, "A2A_POLICY_ERROR")
	w.peer.wantCalls(1)
}
