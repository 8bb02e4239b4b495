package integration

import (
	"strings"
	"testing"
)

func TestMessagesThatOwnershipRefusesLeaveNoMarkOnTheirSession(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		message turn
		code    string
	}{
		"an unknown task":   {turn{skill: "summarize", task: "unknown"}, "A2A_TASK_NOT_FOUND"},
		"another's task":    {turn{skill: "summarize", task: "task-1"}, "A2A_TASK_NOT_FOUND"},
		"another's context": {turn{skill: "summarize", context: "context-1"}, contextNotOwned},
	} {
		t.Run(name, func(t *testing.T) {
			w := conversationWorld(t, "sessions: {hops-per-minute: 6}")
			w.send(hello, w.as("other")).ok()
			for range 6 {
				w.send(c.message.body(), inSession("s")).gets(name, c.code)
			}
			w.send(hello, inSession("s")).gets("the session's first real hop", "")
			w.peer.wantCalls(2)
		})
	}
}

func TestAMessageToAnUnknownTaskDoesNotCompleteALoop(t *testing.T) {
	w := newWorld(t, "sessions: {repetitions: 2}")
	w.send(hello, inSession("s")).ok()
	w.send(turn{skill: "summarize", task: "unknown"}.body(), inSession("s")).refused(404, "A2A_TASK_NOT_FOUND")
	w.send(say("translate", "Hello"), inSession("s")).ok()
}

func TestAHopThatNeverReachesItsPeerIsNoPartOfALoop(t *testing.T) {
	t.Parallel()
	for code, body := range map[string]string{
		"A2A_FANOUT_EXCEEDED": enveloped(hello, smallJob),
		"A2A_PUSH_URL_DENIED": strings.Replace(hello, `"metadata"`, `"configuration":{"pushNotificationConfig":{"url":"not a URL"}},"metadata"`, 1),
	} {
		t.Run(code, func(t *testing.T) {
			w := newWorld(t, "sessions: {repetitions: 3}")
			w.send(enveloped(hello, smallJob), inSession("s")).ok()
			for range 3 {
				w.send(body, inSession("s")).gets("the refused hop", code)
			}
			w.send(hello, inSession("s")).gets("the second hop to reach the peer", "")
			w.send(hello, inSession("s")).gets("the third", "A2A_LOOP_DETECTED")
		})
	}
}
