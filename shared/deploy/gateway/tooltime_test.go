package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	toolAsks     = `{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Sure?"}}`
	toolProgress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1}}`
	toolAnswers  = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Done"}]}}`
)

// saysInTurn makes a a tool server that pauses after each message.
func (w *world) saysInTurn(pause time.Duration, messages ...string) {
	w.tools = true
	w.change(nil)
	w.plays(func(rw http.ResponseWriter, call peerCall) {
		rw.Header().Set("Content-Type", "text/event-stream")
		for _, message := range messages {
			fmt.Fprintf(rw, "data: %s\n\n", message)
			_ = http.NewResponseController(rw).Flush() // the gateway may have hung up
			select {
			case <-time.After(pause):
			case <-call.Context().Done():
			}
		}
	})
}

func TestANotificationDoesNotShortenAPersonsTimeToAnswer(t *testing.T) {
	inWorld(t, func(w *world) {
		w.saysInTurn(6*time.Minute, toolAsks, toolProgress, toolAnswers)
		w.want("the call", message("message/send", "t", "work", ""), "")
	})
}

func TestARetryWaitsForAToolCallThatProgressHasProlonged(t *testing.T) {
	inWorld(t, func(w *world) {
		w.saysInTurn(20*time.Second, append(strings.Fields(strings.Repeat(toolProgress+" ", 30)), toolAnswers)...)
		call := message("message/send", "t", "work", "")
		call.header["Idempotency-Key"] = "k"
		first := w.begin(call)
		pass(9 * time.Minute)
		w.want("a retry", call, "A2A_IN_FLIGHT")
		if got := <-first; got.code() != "" {
			w.Errorf("the first try got %s", got.code())
		}
	})
}

func TestACancellationOutsideASessionLeavesAnotherClientsCallAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.saysInTurn(time.Minute, toolProgress, toolAnswers)
		w.tools = false // so that the requests go as they are written
		running := w.begin(request{path: "/mcp/a", body: rpc("tools/call", `{"name":"work"}`).body})
		pass(time.Second)
		w.want("the cancellation", request{path: "/mcp/a", body: `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`}, "")
		if got := <-running; got.code() != "" {
			w.Errorf("the call got %s", got.code())
		}
	})
}
