package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
)

func TestAStatusKeepsItsMeaningWhateverItsBody(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ agent, encoding, kind, body string }{
		"a JSON-RPC error": {`protocol: "0.3"`, "", "application/json", slowDown},
		"a REST error": {
			`protocol: "1.0", binding: HTTP+JSON`, "", "application/json",
			`{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"Slow down"}}`,
		},
		"an event stream": {`protocol: "0.3"`, "", "text/event-stream", ""},
		"too large":       {`protocol: "0.3"`, "", "text/html", strings.Repeat("x", 3000)},
		"unreadable":      {`protocol: "0.3"`, "br", "text/html", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "agents: [{id: researcher, endpoint: $PEER, "+c.agent+"}]\nresponse-limits: {max-body-bytes: 2000}\ncaps: {daily: 1}")
			needsStreaming(t)
			w.peer.plays(func(rw http.ResponseWriter, _ peerCall) {
				rw.Header().Set("Content-Type", c.kind)
				rw.Header().Set("Content-Encoding", c.encoding)
				rw.Header().Set("Retry-After", "7")
				rw.WriteHeader(http.StatusTooManyRequests)
				fmt.Fprint(rw, c.body)
			})
			r := w.post("/a2a/researcher", hello).refused(200, "A2A_PEER_BUSY", `"retryAfterSeconds":7`)
			equal(t, "Retry-After", r.header.Get("Retry-After"), "7")
			s := w.stream()
			s.endsIn("A2A_PEER_BUSY")
			contains(t, "the stream's error", s.body, `"retryAfterSeconds":7`)
			equal(t, "the audited status", w.trail().of(r)[audit.HopResult].PeerStatus, 429)
		})
	}
}

func TestAKeyIsNotFreedByAStatusUnderWhichTheAgentMayHaveActed(t *testing.T) {
	w := newWorld(t, "")
	for i, c := range []struct {
		status     int
		body, code string
	}{
		{502, "", "A2A_PEER_ERROR"},
		{504, "", "A2A_PEER_TIMEOUT"},
		{503, `{"error":{"code":-32603,"message":"A2A_OUTCOME_NOT_RECORDED: from another gateway"}}`, "A2A_PEER_ERROR"},
	} {
		key := header("Idempotency-Key", fmt.Sprint("key-", i))
		w.peer.turnsAway(1, c.status, "7", c.body)
		w.send(hello, key).gets("the first try", c.code)
		w.send(hello, key).gets("the retry", "A2A_OUTCOME_UNKNOWN")
	}
	w.peer.wantCalls(3)
}

func TestAHeldCallThatThePeerDidNotTakeKeepsItsApproval(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body    string
		options []option
	}{
		"a send":               {refund, nil},
		"a stream":             {strings.Replace(refund, "message/send", "message/stream", 1), nil},
		"in a tree with a key": {enveloped(refund, smallJob), []option{header("Idempotency-Key", "k")}},
	} {
		t.Run(name, func(t *testing.T) {
			w, ops := approvalWorld(t, "", "sessions: {repetitions: 2}")
			needsStreaming(t)
			w.peer.turnsAway(2, 503, "1", "")
			try := func() *response { return w.post("/a2a/researcher", c.body, append(c.options, oneSession)...) }
			contains(t, "the first try", w.asking(ops, "the first try", try)("approve").body, "A2A_PEER_UNAVAILABLE")
			contains(t, "the second", try().body, "A2A_PEER_UNAVAILABLE")
			contains(t, "the third", try().body, "completed")
			equal(t, "the messages at the peer", w.messagesAtPeer(), 3)
			equal(t, "the approvals", len(w.trail().ofType(audit.ApprovalRequested)), 1)
		})
	}
}

func TestADeferredCallIsSentAgainOnceThePeersWaitIsOver(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	notBefore := make(chan time.Time, 1)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		if len(w.peer.calls()) == 1 {
			notBefore <- time.Now().Add(2 * time.Second)
			rw.Header().Set("Retry-After", "2")
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		select {
		case at := <-notBefore: // no delay can make this fail
			equal(t, "the message came before the wait was over", time.Now().Before(at), false)
		default:
		}
		call.answer(rw, completedTask("t", "Paid"))
	})
	task := w.send(enveloped(refundLater, smallJob), oneSession).taskID()
	w.decide(ops.link(), "approve", "")
	w.eventually("the task is completed", func() bool {
		return w.post("/a2a/researcher/tasks:get", `{"id":"`+task+`"}`).get("result", "status", "state").Text() == "completed"
	})
	equal(t, "the messages at the peer", w.messagesAtPeer(), 2)
}

func TestADeferredCallThatThePeerRejectsGivesItsPlaceBack(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{"with a status": "No", "with an A2A error": `{"error":{"code":-32602,"message":"No"}}`} {
		t.Run(name, func(t *testing.T) {
			w, ops := approvalWorld(t, "", "")
			w.peer.turnsAway(1, 400, "", body)
			task := w.send(enveloped(refundLater, smallJob)).taskID()
			w.decide(ops.link(), "approve", "")
			w.eventually("the task has ended", func() bool {
				state := w.post("/a2a/researcher/tasks:get", `{"id":"`+task+`"}`).get("result", "status", "state").Text()
				return state == "failed" || state == "rejected"
			})
			w.eventually("the root has room again", func() bool { return w.send(enveloped(hello, smallJob)).code() == "" })
		})
	}
}

// behindAnotherGateway returns a world whose agent is the standard endpoint of a second gateway.
func behindAnotherGateway(t *testing.T) (near, far *world) {
	t.Parallel()
	far = worldOn(t, startProcess(t, t.TempDir())).apply("")
	near = worldOn(t, deployment)
	near.env["CREDENTIAL"] = far.secrets["planner"]
	return near.apply("delegation: {mode: off}\nagents: [{id: researcher, endpoint: '" + far.URL() +
		"/a2a/researcher', protocol: '0.3', auth: {scheme: HTTP, credential-env: CREDENTIAL}}]"), far
}

func TestAnotherGatewaysWaitIsPassedOnThoughItComesUnder200(t *testing.T) {
	near, far := behindAnotherGateway(t)
	try := func(name, body string) string {
		return near.post("/a2a/researcher", body, inSession(name), header("Idempotency-Key", name)).body
	}
	const tries = 6 // more than a loop
	for status, code := range map[int]string{429: "A2A_PEER_BUSY", 503: "A2A_PEER_UNAVAILABLE"} {
		far.peer.turnsAway(tries, status, "7", "")
		for range tries {
			contains(t, "a try", try(code, hello), code, `"retryAfterSeconds":7`)
		}
		contains(t, "the last try", try(code, hello), "completed")
	}

	far.apply("caps: {monthly: 1}")
	far.send(hello)
	for range tries {
		contains(t, "a stream past the other gateway's cap", try("stream", helloStream), "A2A_PEER_BUSY", "retryAfterSeconds")
	}
	far.apply("")
	contains(t, "the last stream", try("stream", helloStream), "completed")
}

func TestARefusalThatAnAgentOnlyQuotesDoesNotFreeAKey(t *testing.T) {
	near, far := behindAnotherGateway(t)
	far.peer.turnsAway(1, 200, "7",
		`{"jsonrpc":"2.0","id":"call-1","error":{"code":-32000,"message":"A2A_PEER_BUSY: of a call that the agent made"}}`)
	for range 2 {
		contains(t, "the answer", near.send(hello, header("Idempotency-Key", "k")).body, "of a call that the agent made")
	}
	far.peer.wantCalls(1)
}

func TestABudgetIsNotFreedByAGatewayThatWithholdsItsAgentsReply(t *testing.T) {
	w, onward := treeWorld(t, `"tokens":100`)
	job := func(i int) *response { return onward("writer", enveloped(treeJob(i), `{"budget":{"tokens":100}}`)) }
	w.peer.turnsAway(1, http.StatusForbidden, "", "")
	job(1).refused(502, "A2A_PEER_AUTH_FAILED") // a refused credential costs nothing

	hopID := w.send(hello).ok().header.Get("X-Hopgate-Hop-Id")
	w.peer.plays(func(rw http.ResponseWriter, _ peerCall) {
		rw.Header().Set("X-Hopgate-Hop-Id", hopID)
		rw.WriteHeader(http.StatusForbidden)
	})
	job(2).refused(502, "A2A_PEER_AUTH_FAILED", "withheld the reply")
	job(3).refused(409, "A2A_TOKEN_BUDGET_EXCEEDED")
}
