package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

const (
	refundsDenied = "policies: [{id: closed, skill: \"refund*\", action: DENY}]\n"
	smallJob      = `{"root_task_id":"job","budget":{"tokens":100,"max_fanout":1}}`
)

func (w *world) killSession(id string) {
	w.Helper()
	must(admin.KillSession.Call(w.Context(), w.admin(), w.named(id)))(w.T)
}

// envelopeAtPeer returns the root and the tokens in the last envelope that the peer was sent.
func (w *world) envelopeAtPeer() (root string, tokens int64) {
	w.Helper()
	envelope := w.peer.last().body.Get("params", "metadata", "delegation")
	tokens, _ = envelope.Get("budget", "tokens").Int()
	return envelope.Get("root_task_id").Text(), tokens
}

// wantInSmallJob checks that the peer's last message left it under smallJob's budget.
func (w *world) wantInSmallJob(what string) {
	w.Helper()
	root, tokens := w.envelopeAtPeer()
	equal(w, what+": the root and tokens at the peer", fmt.Sprint(root, " ", tokens), "job 100")
	w.onward()("writer", enveloped(hello, `{"budget":{"tokens":30000}}`)).gets(what+": a child that asks for more", "A2A_TOKEN_BUDGET_EXCEEDED")
}

func TestALaterTurnIsJudgedUnderItsTasksSkill(t *testing.T) {
	w := conversationWorld(t, "")
	task := w.send(turn{skill: "refund"}.body()).taskID()
	w.reconfigure(refundsDenied)

	unnamed := w.send(turn{task: task}.body()).refused(403, "A2A_POLICY_DENIED", "closed")
	relabelled := w.send(turn{task: task, skill: "summarize"}.body()).refused(403, "A2A_POLICY_DENIED", "closed")
	for _, way := range wordings {
		w.sendIn(way, turn{task: task}).gets("no skill in "+way.name, "A2A_POLICY_DENIED")
		w.sendIn(way, turn{task: task, skill: "summarize"}).gets("another skill in "+way.name, "A2A_POLICY_DENIED")
	}
	w.peer.wantCalls(1)

	trail := w.trail()
	for _, r := range []*response{unnamed, relabelled} {
		denied := trail.of(r)[audit.HopDenied]
		equal(t, "the audited denial", denied.Skill+" "+denied.PolicyDecision+" "+denied.PolicyRule, "refund DENY closed")
	}
}

func TestALaterTurnNeedNotRepeatItsSkillAndIsJudgedUnderAnotherThatItNames(t *testing.T) {
	w := conversationWorld(t, refundsDenied+"require-skill: true")
	task := w.send(hello).taskID()
	unnamed := w.send(turn{task: task}.body()).ok()
	relabelled := w.send(turn{task: task, skill: "translate"}.body()).ok()
	w.send(turn{task: task, skill: "refund"}.body()).refused(403, "A2A_POLICY_DENIED")
	w.peer.wantCalls(3)

	trail := w.trail()
	for _, r := range []*response{unnamed, relabelled} {
		events := trail.of(r)
		equal(t, "the skills of the intent and the result", events[audit.HopIntent].Skill+" "+events[audit.HopResult].Skill, "summarize summarize")
	}
}

func TestALaterTurnNeedsTheApprovalThatItsTasksSkillDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ skill, rule string }{
		"required-skills": {"refund_order", ""},
		"a policy":        {"pay", "policies: [{id: ask, skill: pay, action: REQUIRE_APPROVAL}]"},
	} {
		t.Run(name, func(t *testing.T) {
			w, ops := conversationWorld(t, ""), newInbox(t)
			task, harmless := w.send(turn{skill: c.skill}.body()).taskID(), w.send(hello).taskID()
			w.reconfigure(approvalSettings(ops, "") + c.rule)

			w.asking(ops, "no skill", func() *response { return w.send(turn{task: task}.body()) })("deny").refused(403, "A2A_APPROVAL_DENIED")
			w.peer.wantCalls(2)
			w.asking(ops, "another skill", func() *response { return w.sendIn(rpcStream, turn{task: task, skill: "summarize"}) })("approve").ok()
			w.send(turn{task: harmless}.body()).ok()
			w.peer.wantCalls(4)
		})
	}
}

func TestALaterTurnBelongsToItsTasksSession(t *testing.T) {
	w := conversationWorld(t, team+noLoops)
	task := w.send(hello, inSession("s")).taskID()
	unnamed := w.send(turn{task: task}.body()).ok()
	equal(t, "the session at the peer", w.peer.last().Header.Get("X-Session-Id"), "s")
	relabelled := w.send(turn{task: task}.body(), inSession("elsewhere")).ok()
	equal(t, "the session at the peer, though the turn names another", w.peer.last().Header.Get("X-Session-Id"), "s")
	onward := w.onward()

	w.killSession("s")
	onward("writer", hello).gets("a child of a later turn", "A2A_SESSION_KILLED")
	for _, way := range wordings {
		w.sendIn(way, turn{task: task}).gets("no session in "+way.name, "A2A_SESSION_KILLED")
		w.sendIn(way, turn{task: task}, inSession("elsewhere")).gets("another session in "+way.name, "A2A_SESSION_KILLED")
	}
	equal(t, "the messages at the peer", w.messagesAtPeer(), 3)

	trail := w.trail()
	for _, r := range []*response{unnamed, relabelled} {
		events := trail.of(r)
		equal(t, "the sessions of the intent and the result", events[audit.HopIntent].SessionID+" "+events[audit.HopResult].SessionID, "s s")
	}
}

func TestLaterTurnsCountTowardTheirSessionsRate(t *testing.T) {
	w := conversationWorld(t, "sessions: {hops-per-minute: 2}")
	task := w.send(hello, inSession("s")).taskID()
	w.send(turn{task: task}.body()).ok()
	w.send(turn{task: task}.body(), inSession("elsewhere")).refused(429, "A2A_SESSION_RATE_LIMITED")
}

func TestAKilledSessionCannotContinueAnotherSessionsTask(t *testing.T) {
	w := conversationWorld(t, team)
	const toWriter = "/a2a/writer/message:send"
	task := w.post(toWriter, hello, w.as("researcher"), inSession("alive")).taskID()
	w.send(hello, inSession("dead")).ok()
	onward := w.onward()
	w.killSession("dead")

	w.post(toWriter, turn{task: task}.body(), w.as("researcher"), inSession("dead")).gets("naming it", "A2A_SESSION_KILLED")
	onward("writer", turn{task: task}.body()).gets("carrying its chain", "A2A_SESSION_KILLED")
	w.post(toWriter, turn{task: task}.body(), w.as("researcher")).gets("with neither", "")
	equal(t, "the messages at the peer", w.messagesAtPeer(), 3)
}

func TestATaskJoinsTheFirstSessionAndTreeThatALaterTurnBrings(t *testing.T) {
	w := conversationWorld(t, team+noLoops)
	task := w.send(hello).taskID()
	w.send(turn{task: task, envelope: smallJob}.body(), inSession("first")).ok()
	w.send(turn{task: task, envelope: `{"root_task_id":"second"}`}.body(), inSession("second")).ok()
	w.wantInSmallJob("a turn that brings another tree")
	w.send(turn{task: task}.body()).ok()
	w.wantInSmallJob("a turn that brings none")

	w.killSession("first")
	w.send(turn{task: task}.body()).refused(403, "A2A_SESSION_KILLED")
}

func TestALaterTurnWithNoMetadataKeepsItsTasksBudgetAndFanOut(t *testing.T) {
	w := conversationWorld(t, team)
	task := w.send(enveloped(hello, smallJob)).taskID()
	later := w.send(turn{task: task}.body()).ok()
	onward := w.onward()
	w.wantInSmallJob("the later turn")
	equal(t, "three children", race(3, func(int) *response { return onward("writer", hello) }), "map[200:1 409A2A_FANOUT_EXCEEDED:2]")

	w.send(turn{task: task}.body()).ok()
	w.onward()("writer", hello).gets("a child of the next turn", "A2A_FANOUT_EXCEEDED")
	equal(t, "the audited root", w.trail().of(later)[audit.HopResult].Root, "job")
}

func TestALaterTurnKeepsItsPlaceInItsTreeWhateverItSays(t *testing.T) {
	t.Parallel()
	for name, envelope := range map[string]string{
		"no envelope":  "",
		"an empty one": `{}`,
		"wider limits": `{"root_task_id":"job","budget":{"tokens":90000,"max_fanout":9}}`,
		"another root": `{"root_task_id":"elsewhere","budget":{"tokens":90000}}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := conversationWorld(t, team+"delegation: {require-envelope: true}")
			task := w.send(enveloped(hello, smallJob)).taskID()
			for _, way := range wordings {
				if w.sendIn(way, turn{task: task, envelope: envelope}).gets(way.name, "").code() == "" {
					w.wantInSmallJob(way.name)
				}
			}
		})
	}
}

func TestALaterTurnCannotReviveWorkThatHasEnded(t *testing.T) {
	t.Parallel()
	t.Run("a cancelled root", func(t *testing.T) {
		w := conversationWorld(t, team)
		task := w.send(enveloped(hello, smallJob)).taskID()
		w.post("/ledger/roots/job/cancel", "").ok()
		w.send(turn{task: task}.body()).refused(409, "A2A_DELEGATION_CANCELLED")
		equal(t, "the messages at the peer", w.messagesAtPeer(), 1)
	})
	t.Run("a completed task", func(t *testing.T) {
		w := newWorld(t, team)
		task := w.send(enveloped(hello, smallJob)).taskID()
		w.peer.asksForInput() // the protocol forbids it, but some agents take a finished task up again
		if w.send(turn{task: task}.body()).code() == "" {
			equal(t, "the status of a child that asks for more",
				w.onward()("writer", enveloped(hello, `{"budget":{"tokens":30000}}`)).status, http.StatusConflict)
		}
		equal(t, "the writer was called", w.peer.last().URL.Path == "/writer", false)
	})
}

func TestALaterTurnThatDropsItsChainKeepsItsDepth(t *testing.T) {
	w := conversationWorld(t, team+"  - {id: editor, endpoint: $PEER/editor, protocol: '0.3'}\ndelegation: {max-depth: 2}")
	w.send(hello).ok()
	task := w.onward()("writer", hello).taskID()
	later := w.post("/a2a/writer/message:send", turn{task: task}.body(), w.as("researcher")).ok()
	w.onward()("editor", hello).refused(409, "A2A_DELEGATION_TOO_DEEP")
	equal(t, "the audited depth", w.trail().of(later)[audit.HopResult].Depth, 2)
}

func TestAKeyThatIsNeverARootCanContinueItsTaskWithoutTheChain(t *testing.T) {
	w := conversationWorld(t, team)
	w.post("/a2a/writer/message:send", enveloped(hello, smallJob)).ok()
	task := w.onward()("researcher", hello).taskID()
	w.send(turn{task: task}.body(), w.as("writer")).ok()
	root, _ := w.envelopeAtPeer()
	equal(t, "the root at the peer", root, "job")
	w.send(hello, w.as("writer")).refused(403, "A2A_CHAIN_REQUIRED")
}

// wantInheritance checks later turns of a task that began under the skill
// refund_order, in the session s and in smallJob. The task has each of the IDs.
func (w *world) wantInheritance(settings string, caller option, ids ...string) {
	w.Helper()
	for _, id := range ids {
		w.send(turn{task: id}.body(), caller).ok()
		equal(w, id+": the session at the peer", w.peer.last().Header.Get("X-Session-Id"), "s")
		w.wantInSmallJob(id)
	}
	w.reconfigure(settings + refundsDenied)
	for _, id := range ids {
		w.send(turn{task: id, skill: "summarize"}.body(), caller).gets(id+" under a denied skill", "A2A_POLICY_DENIED")
	}
	w.reconfigure(settings)
	w.killSession("s")
	for _, id := range ids {
		w.send(turn{task: id}.body(), caller).gets(id+" in a killed session", "A2A_SESSION_KILLED")
	}
}

func TestALaterTurnOfADeferredTaskInheritsUnderEitherOfItsIDs(t *testing.T) {
	w, ops := approvalWorld(t, "", team+noLoops)
	w.peer.asksForInput()
	alias := w.send(turn{skill: "refund_order", envelope: smallJob, deferred: true}.body(), inSession("s")).taskID()
	w.decide(ops.link(), "approve", "")
	const atPeer = "task-1"
	w.awaitTask(alias, "input-required")
	w.awaitTask(atPeer, "input-required")

	w.asking(ops, "a turn under the alias", func() *response { return w.send(turn{task: alias}.body()) })("deny").refused(403, "A2A_APPROVAL_DENIED")
	w.reconfigure(team + noLoops)
	w.wantInheritance(team+noLoops, w.as("planner"), alias, atPeer)
}

func TestAnotherCallersTurnOfASharedTaskInheritsToo(t *testing.T) {
	settings := strings.NewReplacer(
		"$PEER/researcher,", "$PEER/researcher, shared-tasks: true,",
		"keys:\n", "keys:\n  - {id: other, agent: other, sha256: $HASH_other}\n",
	).Replace(team) + noLoops
	w := conversationWorld(t, settings)
	task := w.send(turn{skill: "refund_order", envelope: smallJob}.body(), inSession("s")).taskID()
	w.wantInheritance(settings, w.as("other"), task)
}
