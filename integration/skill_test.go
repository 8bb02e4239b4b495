package integration

import (
	"fmt"
	"strings"
	"testing"
)

// cardWorld is conversationWorld with a card that offers the skills. The card is
// there before the workspace, so that no instance has found it missing.
func cardWorld(t *testing.T, settings string, skills ...string) *world {
	t.Parallel()
	w := worldOn(t, deployment)
	var offered []string
	for _, id := range skills {
		offered = append(offered, fmt.Sprintf(`{"id":%q,"name":"A skill"}`, id))
	}
	w.peer.serves("/.well-known/agent-card.json", fmt.Sprintf(
		`{"name":"Researcher","protocolVersion":"0.3.0","url":"%s/a2a","skills":[%s]}`, w.peer.URL, strings.Join(offered, ",")))
	w.peer.asksForInput()
	return w.apply(settings)
}

// showing declares the researcher with a skills setting.
func showing(skills string) string {
	return "agents: [{id: researcher, endpoint: $PEER/a2a, protocol: '0.3', skills: [" + skills + "]}]\n"
}

// wantCodes sends a message and asks for an admission under each skill.
func (w *world) wantCodes(bySkill map[string]string) {
	w.Helper()
	for skill, code := range bySkill {
		w.send(turn{skill: skill}.body()).gets(fmt.Sprintf("a message for %q", skill), code)
		w.admit(fmt.Sprintf(`{"delegate":"researcher","skill":%q}`, skill)).gets(fmt.Sprintf("an admission for %q", skill), code)
	}
}

func TestAMessageThatCouldBeAskingForADeniedSkillIsRefused(t *testing.T) {
	w := cardWorld(t, refundsDenied, "summarize", "refund")
	w.send(turn{}.body()).refused(400, "A2A_SKILL_REQUIRED", "summarize")
	for _, way := range wordings {
		w.sendIn(way, turn{}).gets("no skill in "+way.name, "A2A_SKILL_REQUIRED")
		w.sendIn(way, turn{skill: "chat"}).gets("a skill that is not offered in "+way.name, "A2A_SKILL_REQUIRED")
		w.sendIn(way, turn{skill: "refund"}).gets("the denied skill in "+way.name, "A2A_POLICY_DENIED")
	}
	w.send(turn{deferred: true}.body()).gets("a message that does not wait", "A2A_SKILL_REQUIRED")
	w.peer.wantCalls(0)
	for _, way := range wordings {
		w.sendIn(way, turn{skill: "summarize"}).gets("an allowed skill in "+way.name, "")
	}
}

func TestAnAgentOffersTheSkillsOfItsCardAndOfItsSetting(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings string
		card     []string
	}{
		"on the card":           {refundsDenied, []string{"summarize", "refund"}},
		"in other letters":      {refundsDenied, []string{"Summarize", "REFUND"}},
		"hidden by the setting": {refundsDenied + showing("summarize"), []string{"summarize", "refund"}},
		"only in the setting":   {refundsDenied + showing("summarize, refund"), []string{"summarize"}},
		"a card with no skills": {refundsDenied + showing("summarize, refund"), nil},
		"denied by a condition": {`policies: [{id: closed, when: "skill in ['refund', 'REFUND']", action: DENY}]`, []string{"summarize", "refund"}},
	} {
		t.Run(name, func(t *testing.T) {
			cardWorld(t, c.settings, c.card...).wantCodes(map[string]string{
				"": "A2A_SKILL_REQUIRED", " ": "A2A_SKILL_REQUIRED", "chat": "A2A_SKILL_REQUIRED",
				"refund": "A2A_POLICY_DENIED", "REFUND": "A2A_POLICY_DENIED",
				"summarize": "", "SUMMARIZE": "",
			})
		})
	}
}

func TestTheRefusalListsTheSkillsThatAreAllowedAndShown(t *testing.T) {
	w := cardWorld(t, refundsDenied+showing("summarize, translate, refund_order"), "summarize", "refund_order", "refund_quietly", "backstage")
	r := w.send(turn{}.body()).refused(400, "A2A_SKILL_REQUIRED", "summarize", "translate")
	for _, skill := range []string{"refund_order", "refund_quietly", "backstage"} {
		equal(t, "the refusal names "+skill, strings.Contains(r.body, skill), false)
	}
	w.send(turn{skill: "backstage"}.body()).gets("a hidden skill, which is offered all the same", "")
}

func TestARuleThatDeniesNoOfferedSkillLeavesStockClientsAlone(t *testing.T) {
	t.Parallel()
	t.Run("the agent lacks the skill", func(t *testing.T) {
		ops := newInbox(t)
		w := cardWorld(t, approvalSettings(ops, "timeout-seconds: 1")+refundsDenied, "summarize", "translate")
		w.wantCodes(map[string]string{"": "", "chat": "", "refund": "A2A_POLICY_DENIED"})
	})
	for name, rules := range map[string]string{
		"another agent":  "policies: [{id: closed, target: payments, skill: refund, action: DENY}]",
		"another caller": "policies: [{id: closed, source: other, skill: refund, action: DENY}]",
		"a warning":      "policies: [{id: watch, skill: refund, action: WARN}]",
		"a shadow":       "policies: [{id: trial, skill: refund, action: DENY, shadow: true}]",
		"an exemption":   "policies: [{id: planners, source: planner, action: ALLOW}, {id: closed, skill: refund, action: DENY}]",
	} {
		t.Run(name, func(t *testing.T) {
			cardWorld(t, rules, "summarize", "refund").wantCodes(map[string]string{"": "", "chat": ""})
		})
		t.Run(name+", with skills unknown", func(t *testing.T) { newWorld(t, rules).wantCodes(map[string]string{"": ""}) })
	}
}

func TestWhereSkillsAreUnknownANamedOneIsBelievedAndAMissingOneCouldBeAny(t *testing.T) {
	t.Parallel()
	want := map[string]string{"": "A2A_SKILL_REQUIRED", "chat": "", "refund": "A2A_POLICY_DENIED"}
	t.Run("no card", func(t *testing.T) { newWorld(t, refundsDenied).wantCodes(want) })
	t.Run("a card with no skills", func(t *testing.T) { cardWorld(t, refundsDenied).wantCodes(want) })
	t.Run("a condition", func(t *testing.T) {
		newWorld(t, `policies: [{id: closed, when: "skill == 'refund'", action: DENY}]`).wantCodes(want)
	})
	t.Run("a delegate that is not registered", func(t *testing.T) {
		w := newWorld(t, refundsDenied)
		w.admit(`{"delegate":"search"}`).refused(400, "A2A_SKILL_REQUIRED")
		w.admit(`{"delegate":"search","skill":"query"}`).ok()
	})
}

func TestAMessageThatCouldBeAskingForASkillThatNeedsApprovalIsHeld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rules, skill string
		card         []string
	}{
		"no skill":       {"", "", []string{"summarize", "refund_order"}},
		"one not listed": {"", "chat", []string{"summarize", "refund_order"}},
		"a policy":       {"policies: [{id: ask, skill: pay, action: REQUIRE_APPROVAL}]", "chat", []string{"summarize", "pay"}},
		"skills unknown": {"", "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			ops := newInbox(t)
			w := cardWorld(t, approvalSettings(ops, "")+c.rules, c.card...)
			w.asking(ops, "a message", func() *response { return w.send(turn{skill: c.skill}.body()) })("deny").refused(403, "A2A_APPROVAL_DENIED")
			w.peer.wantCalls(0)
			w.asking(ops, "a stream", func() *response { return w.sendIn(restStream, turn{skill: c.skill}) })("approve").ok()
			w.send(hello).ok()
			deferred := w.send(turn{skill: c.skill, deferred: true}.body()).ok()
			equal(t, "a message that does not wait", deferred.get("result", "status", "state").Text(), "submitted")
			w.peer.wantCalls(2)
		})
	}
}

func TestADeniedSkillOutweighsOneThatNeedsApproval(t *testing.T) {
	rules := approvalSettings(newInbox(t), "timeout-seconds: 1") + "policies: [{id: closed, skill: wipe, action: DENY}]"
	cardWorld(t, rules, "refund_order", "wipe").wantCodes(map[string]string{"": "A2A_SKILL_REQUIRED"})
}

func TestEveryPlaceThatNamesASkillIsJudged(t *testing.T) {
	ops := newInbox(t)
	w := cardWorld(t, approvalSettings(ops, "timeout-seconds: 1")+"policies: [{id: closed, skill: wipe, action: DENY}]",
		"summarize", "translate", "wipe", "refund_order")
	for _, c := range []struct{ metadata, message, params, code string }{
		{"wipe", "summarize", "summarize", "A2A_POLICY_DENIED"},
		{"summarize", "wipe", "", "A2A_POLICY_DENIED"},
		{"summarize", "", " WIPE ", "A2A_POLICY_DENIED"},
		{"", "summarize", "wipe", "A2A_POLICY_DENIED"},
		{"summarize", "refund_order", "", "A2A_APPROVAL_TIMEOUT"},
		{"summarize", "translate", "SUMMARIZE", ""},
		{"", "", "summarize", ""},
	} {
		params := fmt.Sprintf(`{"metadata":{"skill":%q},"message":{"parts":[],"Metadata":{"SKILL":%q}},"skill":%q}`, c.metadata, c.message, c.params)
		w.send(rpc("message/send", params)).gets(params, c.code)
	}
	w.peer.wantCalls(2)
}

func TestATaskBegunWithNoSkillIsStillJudgedByThoseOffered(t *testing.T) {
	w := cardWorld(t, "", "summarize", "refund")
	tasks := []string{w.send(turn{}.body()).taskID(), w.send(turn{skill: "chat"}.body()).taskID()}
	w.reconfigure(refundsDenied)
	for _, task := range tasks {
		w.send(turn{task: task}.body()).gets("a later turn of "+task, "A2A_SKILL_REQUIRED")
	}
	w.peer.wantCalls(2)
}

func TestARuleAboutASkillIsAppliedWithoutAWarning(t *testing.T) {
	w := newWorld(t, "")
	file := w.save(w.file(approvalSettings(newInbox(t), "") + refundsDenied))
	for _, command := range []string{"validate", "plan", "apply"} {
		output := must(w.tryCLI(command, file))(t)
		equal(t, command+" warns in "+output, strings.Contains(output, "warning"), false)
	}
}
