package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestASkillOnADelegatedAgentsExtendedCardIsOffered(t *testing.T) {
	t.Parallel()
	w := worldOn(t, deployment)
	card := func(skills string) string {
		return fmt.Sprintf(`{"name":"Researcher","protocolVersion":"0.3.0","url":"%s/a2a","supportsAuthenticatedExtendedCard":true,"skills":[%s]}`,
			w.peer.URL, skills)
	}
	const summarize, refund = `{"id":"summarize","name":"A skill"}`, `{"id":"refund","name":"A skill"}`
	w.peer.serves("/.well-known/agent-card.json", card(summarize))
	w.peer.plays(func(out http.ResponseWriter, call peerCall) {
		if strings.Contains(call.body.Get("method").Text(), "Card") {
			call.answer(out, card(summarize+","+refund))
		} else {
			call.answer(out, completedTask("t", "Done"))
		}
	})
	w.apply(refundsDenied + `agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "0.3", auth: {mode: DELEGATED}}]`)
	user := header("X-Delegated-Authorization", "Bearer the-token-of-some-user")

	contains(t, "the card that the user sees", w.do(http.MethodGet, "/a2a/researcher", "", user).ok().body, `"refund"`)
	w.send(turn{}.body(), user).gets("no skill", "A2A_SKILL_REQUIRED")
	w.send(turn{skill: "chat"}.body(), user).gets("a skill that is not offered", "A2A_SKILL_REQUIRED")
}

func TestALaterTurnIsJudgedUnderEverySkillThatItsTaskHasNamed(t *testing.T) {
	w := cardWorld(t, "", "summarize", "refund")
	both := w.send(rpc("message/send", `{"metadata":{"skill":"summarize"},"message":{"parts":[],"metadata":{"skill":"refund"}}}`)).taskID()
	later := w.send(hello).taskID()
	w.send(turn{task: later, skill: "refund"}.body()).ok()
	w.reconfigure(refundsDenied)

	w.send(turn{task: both}.body()).gets("a task that named it second", "A2A_POLICY_DENIED")
	w.send(turn{task: later}.body()).gets("a task that named it in a later turn", "A2A_POLICY_DENIED")
}

func TestARefusalOffersNoSkillThatWouldBeRefusedToo(t *testing.T) {
	w := cardWorld(t, "", "summarize", "refund")
	task := w.send(turn{}.body()).taskID()
	w.reconfigure(refundsDenied)
	if strings.Contains(w.send(turn{task: task}.body()).body, "it may name summarize") {
		w.send(turn{task: task, skill: "summarize"}.body()).gets("a turn that takes the advice", "")
	}
}

func TestADeferredTaskJoinsASessionUnderBothOfItsIDs(t *testing.T) {
	w, ops := approvalWorld(t, "", noLoops)
	w.peer.asksForInput()
	alias := w.send(turn{skill: "refund_order", deferred: true}.body()).taskID()
	w.decide(ops.link(), "approve", "")
	const atPeer = "task-1"
	w.awaitTask(alias, "input-required")
	w.awaitTask(atPeer, "input-required")
	w.reconfigure(noLoops)

	w.send(turn{task: alias}.body(), inSession("s")).ok()
	w.killSession("s")
	for _, id := range []string{alias, atPeer} {
		w.send(turn{task: id}.body()).gets(id, "A2A_SESSION_KILLED")
	}
}

func TestATaskJoinsASessionThoughThePeerAnswersTheTurnWithAnError(t *testing.T) {
	w := conversationWorld(t, noLoops)
	task := w.send(hello).taskID()
	w.peer.plays(func(out http.ResponseWriter, _ peerCall) { out.WriteHeader(http.StatusGatewayTimeout) })
	w.send(turn{task: task}.body(), inSession("s"))
	w.peer.wantCalls(2)
	w.peer.asksForInput()
	w.killSession("s")
	w.send(turn{task: task}.body()).gets("the next turn", "A2A_SESSION_KILLED")
}

func TestMessagesToATaskThatAwaitsApprovalDoNotKillItsSession(t *testing.T) {
	w, _ := approvalWorld(t, "", "")
	task := w.send(turn{skill: "refund_order", deferred: true}.body(), inSession("s")).taskID()
	for i := range 6 {
		w.send(turn{task: task}.body()).gets(fmt.Sprint("message ", i+1), "A2A_UNSUPPORTED_OPERATION")
	}
	w.send(hello, inSession("s")).gets("other work in the session", "")
}

func TestACallThatNamesTwoTasksIsJudgedUnderBoth(t *testing.T) {
	w := conversationWorld(t, "")
	refund, harmless := w.send(turn{skill: "refund"}.body()).taskID(), w.send(hello).taskID()
	w.reconfigure(refundsDenied)
	r := w.post("/a2a/researcher/tasks:get", rpc("tasks/get", fmt.Sprintf(`{"id":%q,"taskId":%q}`, harmless, refund)))
	equal(t, "it is refused", r.code() != "", true)
	w.peer.wantCalls(2)
}

func TestAMessageThatNamesOnlyAContextIsInThatContextsSession(t *testing.T) {
	w := newWorld(t, "")
	inContext := rpc("message/send", `{"message":{"parts":[],"contextId":"talk"}}`)
	w.send(inContext, inSession("s")).ok()
	w.cli("sessions", "kill", "s")
	w.send(inContext).refused(403, "A2A_SESSION_KILLED")
	w.send(inContext, inSession("fresh")).ok()
}
