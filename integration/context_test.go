package integration

import (
	"fmt"
	"strings"
	"testing"
)

const contextNotOwned = "A2A_CONTEXT_NOT_OWNED"

func TestAContextBelongsToTheCallerThatFirstNamesIt(t *testing.T) {
	w := conversationWorld(t, `
keys:
  - {id: planner, agent: planner, sha256: $HASH_planner}
  - {id: second, agent: planner, sha256: $HASH_second}
  - {id: other, sha256: $HASH_other}
agents:
  - {id: researcher, endpoint: $PEER/researcher, protocol: "0.3"}
  - {id: writer, endpoint: $PEER/writer, protocol: "0.3"}`)
	message := turn{context: "case"}
	w.send(message.body()).ok()
	w.send(message.body(), w.as("other")).refused(403, contextNotOwned)
	w.peer.wantCalls(1)

	w.send(message.body()).gets("its owner again", "")
	w.send(message.body(), w.as("second")).gets("another key that speaks for its owner", "")
	w.post("/a2a/writer/message:send", message.body(), w.as("other")).gets("the same name at another agent", "")
	neighbour := worldOn(t, deployment).apply("")
	neighbour.send(message.body(), neighbour.as("other")).gets("the same name in another workspace", "")
}

func TestAContextIsOwnedHoweverEitherCallerWordsItsMessage(t *testing.T) {
	w := conversationWorld(t, "")
	w.send(turn{context: "case"}.body()).ok()
	for i, way := range wordings {
		w.sendIn(way, turn{context: "case"}, w.as("other")).gets("entering it in "+way.name, contextNotOwned)

		named := turn{context: fmt.Sprint("case-", i)}
		w.sendIn(way, named).gets(way.name, "")
		w.send(named.body(), w.as("other")).gets("a context named in "+way.name, contextNotOwned)
	}
	w.peer.wantCalls(1 + len(wordings))
}

func TestAContextThatThePeerChoseBelongsToTheCallerThatItAnswered(t *testing.T) {
	w := newWorld(t, "")
	for kind, result := range map[string]string{
		"task":    `{"kind":"task","id":"$ID","contextId":"$ID","status":{"state":"completed"}}`,
		"message": `{"kind":"message","messageId":"m","contextId":"$ID","role":"agent","parts":[` + textPart("Done") + `]}`,
	} {
		for i, way := range wordings {
			id := fmt.Sprint(kind, "-", i)
			w.peer.answers(strings.ReplaceAll(result, "$ID", id))
			w.sendIn(way, turn{}).gets(way.name, "")
			w.send(turn{context: id}.body(), w.as("other")).gets("a context given with a "+kind+" in "+way.name, contextNotOwned)
			w.send(turn{context: id}.body()).gets("its owner", "")
		}
	}
}

func TestAContextIsOwnedAsSoonAsAStreamShowsIt(t *testing.T) {
	needsStreaming(t)
	w := newWorld(t, "")
	w.peer.hangsAfter(working)
	w.stream().advance()
	w.peer.asksForInput()
	w.send(turn{context: "c"}.body(), w.as("other")).refused(403, contextNotOwned)
}

func TestOfCallersThatRaceForAContextExactlyOneGetsIt(t *testing.T) {
	const callers = 6
	settings := "keys:"
	for i := range callers {
		settings += fmt.Sprintf("\n  - {id: key-%[1]d, sha256: $HASH_key-%[1]d}", i)
	}
	w := conversationWorld(t, settings)
	got := race(callers, func(i int) *response { return w.send(turn{context: "case"}.body(), w.as(fmt.Sprint("key-", i))) })
	equal(t, "the answers", got, "map[200:1 403"+contextNotOwned+":5]")
	w.peer.wantCalls(1)

	got = race(callers, func(int) *response { return w.send(turn{context: "own"}.body(), w.as("key-0")) })
	equal(t, "the answers to one caller that races itself", got, "map[200:6]")
}

func TestACallerMayNameTheContextOfItsOwnTaskTogetherWithThatTask(t *testing.T) {
	w := newWorld(t, "") // its peer puts every task in the context c
	w.send(hello).ok()
	task := w.send(hello, w.as("other")).taskID()
	w.peer.asksForInput()
	w.send(turn{context: "case"}.body()).ok()

	w.send(turn{task: task, context: "c"}.body(), w.as("other")).gets("with its task", "")
	w.send(turn{context: "c"}.body(), w.as("other")).gets("without its task", contextNotOwned)
	w.send(turn{task: task, context: "case"}.body(), w.as("other")).gets("its task with another's context", contextNotOwned)
	referring := rpc("message/send", `{"message":{"parts":[],"contextId":"c","referenceTaskIds":["`+task+`"]}}`)
	w.send(referring, w.as("other")).gets("referring to its task, as a follow-up to a finished one does", "")
	w.send(turn{context: "c"}.body()).gets("the first caller", "")
}

func TestAMessageThatPolicyRefusesTakesNoContext(t *testing.T) {
	w := conversationWorld(t, "policies: [{id: closed, source: other, action: DENY}]")
	w.send(turn{context: "case"}.body(), w.as("other")).refused(403, "A2A_POLICY_DENIED")
	w.send(turn{context: "case"}.body()).ok()
}

func TestADeferredMessagesContextIsOwnedToo(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	w.peer.asksForInput()
	unnamed := w.send(turn{skill: "refund_order", deferred: true}.body())
	w.decide(ops.link(), "approve", "")
	w.awaitTask(unnamed.taskID(), "input-required")
	w.awaitTask("task-1", "input-required")
	w.send(turn{skill: "refund_order", context: "case", deferred: true}.body()).ok()

	for what, id := range map[string]string{"that the gateway chose": unnamed.get("result", "contextId").Text(), "that still waits": "case"} {
		w.send(turn{skill: "summarize", context: id}.body(), w.as("other")).gets("a context "+what, contextNotOwned)
		w.send(turn{skill: "refund_order", context: id, deferred: true}.body(), w.as("other")).gets("deferring into a context "+what, contextNotOwned)
		w.send(turn{skill: "summarize", context: id}.body()).gets("the owner of a context "+what, "")
	}
}

func TestAnAgentThatSharesItsTasksSharesItsContexts(t *testing.T) {
	w := conversationWorld(t, "agents: [{id: researcher, endpoint: $PEER/a2a, protocol: '0.3', shared-tasks: true}]")
	chosen := w.send(hello).ok().get("result", "contextId").Text()
	w.send(turn{context: "case"}.body()).ok()
	for _, id := range []string{chosen, "case"} {
		w.send(turn{context: id}.body(), w.as("other")).gets(id, "")
	}
}
