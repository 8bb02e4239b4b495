package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestFiftyRetriesOfOneKeyReachThePeerOnce(t *testing.T) {
	w := newWorld(t, "caps: {daily: 2}")
	key := header("Idempotency-Key", "order-7")
	answers := race(50, func(int) *response { return w.send(hello, key, inSession("s")) })
	w.peer.wantCalls(1)
	if strings.Trim(strings.NewReplacer("200:", "", "409A2A_IN_FLIGHT:", "").Replace(answers), "map[] 0123456789") != "" {
		t.Errorf("the answers were %s", answers)
	}
	first, retry := w.send(hello, key).ok(), w.send(strings.Replace(hello, "call-1", "call-2", 1), key).ok()
	equal(t, "a retry's task", retry.get("result"), first.get("result"))
	equal(t, "a retry's id", retry.get("id"), rawjson.String("call-2"))
	w.send(say("summarize", "Something else"), key).refused(409, "A2A_IDEMPOTENCY_MISMATCH")
	w.send(hello, key, w.as("other")).ok()
	w.peer.wantCalls(2)
}

func TestARetryAfterATimeoutIsUnknownUnlessItsTaskIsKnown(t *testing.T) {
	w := newWorld(t, `
agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", timeout-seconds: 1}]
streaming: {idle-timeout-seconds: 1}`)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		switch call.body.Get("method").Text() {
		case "tasks/get":
			call.answer(rw, completedTask("t", "Done"))
			return
		case "message/stream":
			call.emit(rw, working)
		}
		<-call.Context().Done()
	})
	w.send(hello, header("Idempotency-Key", "a")).refused(504, "A2A_PEER_TIMEOUT")
	equal(t, "the retry", w.send(hello, header("Idempotency-Key", "a")).code(), "A2A_OUTCOME_UNKNOWN")

	w.stream(header("Idempotency-Key", "b")).endsIn("A2A_PEER_TIMEOUT")
	equal(t, "the retry's task", w.send(hello, header("Idempotency-Key", "b")).ok().get("result", "status", "state"), rawjson.String("completed"))
	equal(t, "the messages at the peer", w.messagesAtPeer(), 2)
}
