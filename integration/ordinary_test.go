package integration

// These are ordinary workloads, each in one session and with nothing but keys and
// agents configured. None may be refused. loop_test.go has those that must be.

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// crewOf declares a key and an agent for the planner and for each name.
func crewOf(names ...string) string {
	keys, agents := "keys:\n", "agents:\n"
	for _, name := range append([]string{"planner"}, names...) {
		keys += fmt.Sprintf("  - {id: %s, agent: %[1]s, sha256: $HASH_%[1]s}\n", name)
		agents += fmt.Sprintf("  - {id: %s, endpoint: $PEER/%[1]s, protocol: '0.3'}\n", name)
	}
	return keys + agents
}

var oneSession = inSession("workflow")

// tell sends an agent a text, as a stock client would: with no skill, to the standard endpoint.
func (w *world) tell(agent, text string, options ...option) *response {
	w.Helper()
	return w.post("/a2a/"+agent, plainMessage(text), append([]option{oneSession}, options...)...)
}

func plainMessage(text string) string {
	return rpc("message/send", `{"message":{"role":"user","parts":[`+textPart(text)+`]}}`)
}

// withID sets one of a message's IDs.
func withID(body, name, id string) string {
	return rawjson.MustParse(body).With(rawjson.String(id), "params", "message", name).String()
}

// serving returns what makes a call one by the agent that the peer played in the given call.
func (w *world) serving(call peerCall) []option {
	return []option{w.as(strings.TrimPrefix(call.URL.Path, "/")), header(forward.Header, call.Header.Get(forward.Header))}
}

func taskIn(state string) string { return strings.Replace(working, "working", state, 1) }

func TestOrdinaryChat(t *testing.T) {
	w := newWorld(t, "")
	for i := range 30 {
		w.send(withID(plainMessage(fmt.Sprint("Question ", i)), "contextId", "chat"), oneSession).ok()
	}
	w.peer.wantCalls(30)
}

func TestOrdinaryAnswersToATaskThatAsksForInput(t *testing.T) {
	t.Parallel()
	yes, asking := withID(plainMessage("Yes"), "taskId", "t"), taskIn("input-required")
	// Each way is one in which a caller can learn that its task has asked again.
	for way, answer := range map[string]func(w *world, hook callback){
		"the reply": func(w *world, _ callback) {
			w.peer.answers(asking)
			w.send(yes, oneSession).ok()
		},
		"a stream": func(w *world, _ callback) {
			needsStreaming(w.T)
			w.peer.streams(working, strings.Replace(finished, "completed", "input-required", 1))
			s := w.streamAt("/a2a/researcher", strings.Replace(yes, "message/send", "message/stream", 1), oneSession)
			s.rest()
			s.ok()
		},
		"polling": func(w *world, _ callback) {
			w.peer.answers(asking)
			w.post("/a2a/researcher/tasks:get", `{"id":"t"}`).ok()
			w.peer.answers(working)
			w.send(yes, oneSession).ok()
		},
		"a notification": func(w *world, hook callback) {
			equal(w, "the notification's status",
				hook.post(hook.path, asking, header("Authorization", ""), header("X-A2A-Notification-Token", hook.token)).status/100, 2)
			w.send(yes, oneSession).ok()
		},
	} {
		t.Run(way, func(t *testing.T) {
			w := newWorld(t, "")
			w.peer.answers(working)
			w.send(withWebhook(hello, "pushNotificationConfig", newInbox(t)), oneSession).ok()
			hook := w.callback(w.peer.last())
			for range 8 {
				answer(w, hook)
			}
			equal(t, "the messages at the peer", w.messagesAtPeer(), 9)
		})
	}
}

func TestOrdinaryFormThatIsBegunTheSameWayEachTime(t *testing.T) {
	w := newWorld(t, "")
	for i := range 6 {
		w.peer.answers(taskIn("input-required"))
		w.send(plainMessage("New expense"), oneSession).ok()
		w.peer.answers(completedTask("t", "Filed"))
		w.send(withID(plainMessage(fmt.Sprint("Receipt ", i)), "taskId", "t"), oneSession).ok()
	}
}

func TestOrdinaryWriterAndReviewer(t *testing.T) {
	w := newWorld(t, crewOf("writer", "reviewer"))
	for round := range 8 {
		w.tell("writer", fmt.Sprint("Revise by the notes of round ", round)).ok()
		w.tell("reviewer", fmt.Sprint("Review draft ", round)).ok()
	}
}

func TestOrdinaryThreeStagesOverFiveDocuments(t *testing.T) {
	stages := []string{"extract", "translate", "summarize"}
	w := newWorld(t, crewOf(stages...))
	for document := range 5 {
		for _, stage := range stages {
			w.tell(stage, fmt.Sprint("Document ", document)).ok()
		}
	}
}

func TestOrdinaryTwentyJobsAtOnceToAWorkerThatLooksUpOneThing(t *testing.T) {
	w := newWorld(t, crewOf("worker", "library"))
	equal(t, "the answers", race(20, func(i int) *response { return w.tell("worker", fmt.Sprint("Job ", i)) }), "map[200:20]")
	for _, job := range w.peer.calls() {
		w.tell("library", "Send the style guide", w.serving(job)...).ok()
	}
	w.peer.wantCalls(40)
}

func TestOrdinarySixWorkersAskOneSharedAgent(t *testing.T) {
	workers := []string{"w1", "w2", "w3", "w4", "w5", "w6"}
	w := newWorld(t, crewOf(append(workers, "library")...))
	for _, worker := range workers {
		w.tell(worker, "Do your part").ok()
	}
	for _, job := range w.peer.calls() {
		w.tell("library", "Send the style guide", w.serving(job)...).ok()
	}
	for _, worker := range workers { // and again, as workers that pass no chain on
		w.tell("library", "Send the style guide", w.as(worker)).ok()
	}
}

func TestOrdinaryParallelAttemptsUnderOneChain(t *testing.T) {
	w := newWorld(t, crewOf("judge", "solver"))
	w.tell("judge", "Find the best answer").ok()
	judge := w.serving(w.peer.last())
	equal(t, "the answers", race(19, func(int) *response { return w.tell("solver", "Solve it", judge...) }), "map[200:19]")
}

// turnsAway plays a peer that answers its next n calls with a status and a wait,
// and completes those that follow.
func (p *peer) turnsAway(n int64, status int, wait, body string) {
	var calls atomic.Int64
	p.plays(func(w http.ResponseWriter, call peerCall) {
		if calls.Add(1) > n {
			call.answer(w, completedTask("t", "Done"))
			return
		}
		w.Header().Set("Retry-After", wait)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

const slowDown = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Slow down"}}`

func TestOrdinaryRetriesOfACallThatThePeerDidNotTake(t *testing.T) {
	t.Parallel()
	const tries = 7 // more than a loop, and more than max_retries
	key := header("Idempotency-Key", "order-7")
	for name, c := range map[string]struct {
		body    string
		options []option
	}{
		"in a session": {hello, []option{oneSession}},
		"with a key":   {hello, []option{oneSession, key}},
		"in a tree":    {enveloped(hello, smallJob), []option{oneSession}},
		"in a tree with a key": {
			enveloped(hello, `{"root_task_id":"job","idempotency_key":"k","budget":{"max_retries":0,"max_fanout":1}}`), []option{oneSession},
		},
	} {
		for status, code := range map[int]string{429: "A2A_PEER_BUSY", 503: "A2A_PEER_UNAVAILABLE"} {
			t.Run(fmt.Sprint(status, " ", name), func(t *testing.T) {
				w := newWorld(t, "")
				w.peer.turnsAway(tries, status, "7", map[int]string{429: slowDown, 503: "<html>"}[status])
				for range tries {
					r := w.send(c.body, c.options...).refused(status, code, `"retryable":true`, `"retryAfterSeconds":7`)
					equal(t, "Retry-After", r.header.Get("Retry-After"), "7")
				}
				w.send(c.body, c.options...).ok()
				w.peer.wantCalls(tries + 1)
			})
		}
	}
}

func TestOrdinaryRetriesInEveryVersionAndBinding(t *testing.T) {
	w := newWorld(t, "")
	needsStreaming(t)
	for i, way := range wordings {
		w.peer.turnsAway(5, 429, "7", slowDown)
		options := []option{inSession(way.name), header("Idempotency-Key", fmt.Sprint("key-", i))}
		for range 5 {
			r := w.sendIn(way, turn{}, options...).gets(way.name, "A2A_PEER_BUSY")
			contains(t, "the refusal of "+way.name, r.body, `"retryAfterSeconds":`+way.dialect.pick(`7`, `"7"`))
			if r.status != http.StatusOK { // a stream may have begun with a heartbeat
				equal(t, "the Retry-After of "+way.name, r.header.Get("Retry-After"), "7")
			}
		}
		w.sendIn(way, turn{}, options...).gets(way.name, "")
	}
}

func TestOrdinaryCallsThatThePeerRejectsAreNotWorthRetrying(t *testing.T) {
	w := newWorld(t, "")
	for _, status := range []int{400, 404, 413} {
		w.peer.turnsAway(2, status, "", "No")
		for range 2 {
			w.send(hello, oneSession).refused(502, "A2A_PEER_REJECTED", `"retryable":false`, fmt.Sprint("HTTP ", status))
		}
	}
	w.send(hello, oneSession).ok()
}

// The workloads from here on have the shapes of agent frameworks' examples.

// In the number-guessing game of a2a-samples, one agent has another shuffle a list
// until it happens to be sorted. Five guesses take 120 shuffles on average.
func TestOrdinaryShufflingUntilSorted(t *testing.T) {
	w := conversationWorld(t, "")
	task := w.send(plainMessage("Shuffle my guesses"), oneSession).taskID()
	for range 120 {
		w.send(withID(plainMessage("Try again"), "taskId", task), oneSession).ok()
	}
	w.post("/a2a/researcher/tasks:cancel", `{"id":"`+task+`"}`).ok()
}

// ADK's LoopAgent draws from one prompt until a checker is content with a picture.
func TestOrdinaryDrawingUntilAPictureIsRight(t *testing.T) {
	w := newWorld(t, crewOf("painter", "counter"))
	for i := range 10 {
		w.tell("painter", "Draw five bananas").ok()
		picture := fmt.Sprintf(`{"kind":"file","file":{"uri":"https://example.com/%d.png"}}`, i)
		w.post("/a2a/counter", sendParts("", textPart("Count the bananas")+","+picture), oneSession).ok()
	}
}

// ADK's ParallelAgent gives three researchers one request, and a fourth agent merges their work.
func TestOrdinaryParallelResearch(t *testing.T) {
	researchers := []string{"energy", "vehicles", "carbon"}
	w := newWorld(t, crewOf(append(researchers, "merger")...))
	for year := range 5 {
		got := race(3, func(i int) *response { return w.tell(researchers[i], fmt.Sprint("What changed in year ", year)) })
		equal(t, "the answers", got, "map[200:3]")
		w.tell("merger", fmt.Sprint("Merge the findings on year ", year)).ok()
	}
}

// LangGraph's map-reduce sends one node a branch for each item, which differ only in their data.
func TestOrdinaryMapAndReduce(t *testing.T) {
	w := newWorld(t, crewOf("graph", "mapper", "reducer"))
	w.tell("graph", "Summarize these").ok()
	graph := w.serving(w.peer.last())
	for batch := range 4 {
		equal(t, "the answers", race(20, func(i int) *response {
			item := fmt.Sprintf(`{"kind":"data","data":{"document":%d}}`, batch*20+i)
			return w.post("/a2a/mapper", sendParts("", textPart("Summarize")+","+item), graph...)
		}), "map[200:20]")
	}
	w.tell("reducer", "Combine the summaries", graph...).ok()
}

// LangGraph's A2A example has two agents talk through a script, which leaves every ID empty.
func TestOrdinaryConversationBetweenTwoAgents(t *testing.T) {
	w := newWorld(t, crewOf("first", "second"))
	for i := range 12 {
		w.post("/a2a/"+[]string{"first", "second"}[i%2],
			`{"jsonrpc":"2.0","id":"","method":"message/send","params":{"messageId":"","thread":{"threadId":""},`+
				`"message":{"role":"user","parts":[`+textPart(fmt.Sprint("Remark ", i))+`]}}}`, oneSession).ok()
	}
}
