package integration

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestAStreamIsFlushedEventByEventAndSummarised(t *testing.T) {
	needsStreaming(t)
	w := newWorld(t, "")
	seen, sent := make(chan bool), make(chan int, 1)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		size := 0
		for _, event := range []string{working, chunk("é"), finished} {
			size += call.emit(rw, event)
			<-seen // the caller has it before the next is written
		}
		sent <- size
	})
	s, released := w.stream(), 0
	for _, want := range []string{working, chunk("é"), finished} {
		s.advance()
		equal(t, "the event", s.get("result").String(), want)
		released += len(s.body)
		seen <- true
	}
	equal(t, "there is more", s.advance(), false)

	events := w.trail().of(s.response)
	summary := events[audit.StreamSummary]
	equal(t, "the summary", *summary.Stream, audit.Stream{Events: 3, ReleasedEvents: 3, ReleasedBytes: released})
	equal(t, "the bytes from the peer", summary.ResponseBytes, <-sent)
	equal(t, "the result's task", events[audit.HopResult].TaskID, "t")
}

func TestAStreamPassesEveryControl(t *testing.T) {
	w := newWorld(t, `
policies: [{id: no, skill: bad, action: DENY}]
limits: {max-message-length: 10}
caps: {daily: 1}`)
	w.peer.streams(working, finished)
	refused := func(body string, status int, code string, options ...option) {
		t.Helper()
		for path, status := range map[string]int{"/a2a/researcher/message:stream": status, "/a2a/researcher": 200} {
			s := w.streamAt(path, body, options...)
			s.endsIn(code)
			equal(t, code+" at "+path, s.status, status)
		}
	}
	w.cli("sessions", "kill", "dead")
	refused(strings.Replace(helloStream, "summarize", "bad", 1), 403, "A2A_POLICY_DENIED")
	refused(strings.Replace(helloStream, "Hello", "Hello, at length", 1), 413, "A2A_MESSAGE_TOO_LARGE")
	refused(helloStream, 403, "A2A_SESSION_KILLED", inSession("dead"))
	w.post("/a2a/researcher", helloStream, w.as("nobody")).refused(401, "A2A_UNAUTHENTICATED")
	w.stream().rest()
	refused(helloStream, 429, "A2A_CALL_CAP_EXCEEDED")
	w.peer.wantCalls(1)
}

func TestAQuietStreamSendsHeadersAndHeartbeats(t *testing.T) {
	needsStreaming(t)
	w := newWorld(t, "pii: {action: BLOCK}") // it releases nothing before the end
	w.peer.hangsAfter(working)
	r, err := w.open(http.MethodPost, "/a2a/researcher/message:stream", helloStream)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Body.Close()
	line, err := bufio.NewReader(r.Body).ReadString('\n')
	equal(t, "the first line is a comment", err == nil && line[0] == ':', true)
}

func TestAStreamThatEndsBadlySaysHow(t *testing.T) {
	for name, c := range map[string]struct {
		after script
		code  string
	}{
		"reset":      {func(http.ResponseWriter, peerCall) { panic(http.ErrAbortHandler) }, "A2A_UPSTREAM_TRUNCATED"},
		"half event": {func(w http.ResponseWriter, _ peerCall) { fmt.Fprint(w, `data: {"jsonrpc":`) }, "A2A_UPSTREAM_TRUNCATED"},
		"silent":     {func(_ http.ResponseWriter, call peerCall) { <-call.Context().Done() }, "A2A_PEER_TIMEOUT"},
		"endless": {func(w http.ResponseWriter, call peerCall) {
			for i := 0; i < 1000 && call.Context().Err() == nil; i++ {
				call.emit(w, chunk("more "))
			}
		}, "A2A_RESPONSE_TOO_LARGE"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "streaming: {idle-timeout-seconds: 1}\nresponse-limits: {max-stream-bytes: 5000}")
			w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
				call.emit(rw, working, chunk("so far "))
				c.after(rw, call)
			})
			s := w.stream()
			contains(t, "the text before the error", s.endsIn(c.code), "so far")
			summary := w.trail().of(s.response)[audit.StreamSummary]
			equal(t, "the summary", fmt.Sprint(summary.ErrorCode, summary.Truncated, summary.Interrupted), fmt.Sprint(c.code, true, false))
		})
	}
}

func TestACallerThatLeavesIsAnInterruptionAndFreesItsSlot(t *testing.T) {
	needsDisconnects(t)
	w := newWorld(t, "limits: {max-open-calls: 1}")
	w.peer.hangsAfter(working)
	s := w.stream()
	s.advance()
	w.stream().endsIn("A2A_TOO_MANY_STREAMS")
	equal(t, "hanging up", s.close(), nil)
	<-w.peer.last().Context().Done()

	var summary audit.Event
	w.eventually("the summary is written", func() bool {
		summary = w.trail().of(s.response)[audit.StreamSummary]
		return summary.Stream != nil
	})
	equal(t, "the summary", fmt.Sprint(summary.ErrorCode, summary.Truncated, summary.Interrupted), fmt.Sprint("A2A_STREAM_INTERRUPTED", false, true))
	w.peer.streams(working, finished)
	w.stream().rest()
	w.peer.wantCalls(2)
}

func TestAMessageIsDeliveredThoughItsPeerLeavesTheStreamOpen(t *testing.T) {
	needsStreaming(t)
	w, more := newWorld(t, ""), make(chan bool)
	message := func(text string) string {
		return `{"kind":"message","messageId":"m","role":"agent","parts":[` + textPart(text) + `]}`
	}
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.emit(rw, message("First."))
		<-more
		call.emit(rw, message("Second."))
	})
	s := w.stream()
	s.advance()
	contains(t, "the first event", s.body, "First.")
	close(more)
	s.rest()
	contains(t, "the last event", s.body, "Second.")
}

func TestOpenStreamsAreCappedForEachWorkspace(t *testing.T) {
	needsStreaming(t)
	w := newWorld(t, "limits: {max-open-calls: 1}")
	end := make(chan bool)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.emit(rw, working)
		<-end
	})
	first := w.stream()
	first.advance()
	w.stream().endsIn("A2A_TOO_MANY_STREAMS")
	close(end)
	first.rest()
	w.stream().rest()
	w.peer.wantCalls(2)
}

func TestAnOperatorEndsALiveStream(t *testing.T) {
	needsStreaming(t)
	for command, code := range map[string]string{
		"sessions kill s":           "A2A_SESSION_KILLED",
		"keys revoke planner":       "A2A_UNAUTHENTICATED",
		"agents suspend researcher": "A2A_AGENT_INACTIVE",
	} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, "")
			w.peer.hangsAfter(working)
			started := w.stream(inSession("s"))
			started.advance()
			resumed := w.resubscribe() // it names no session, but its task has one
			resumed.advance()
			w.peer.answers(taskOfState(rawjson.MustParse(working).Get("id"), "canceled")) // a kill asks the task to stop
			w.cli(strings.Fields(command)...)
			started.endsIn(code)
			resumed.endsIn(code)
			if code == "A2A_SESSION_KILLED" {
				w.resubscribe().endsIn(code)
				w.peer.wantCalls(3) // the two streams and the cancellation
			}
		})
	}
}

func TestAPeersWholeReplyToAStreamIsOneEvent(t *testing.T) {
	w := newWorld(t, "")
	s := w.stream()
	s.advance()
	equal(t, "the event's state", s.get("result", "status", "state"), rawjson.String("completed"))
	w.peer.plays(func(w http.ResponseWriter, _ peerCall) {
		fmt.Fprint(w, `{"error":{"code":-32004,"message":"No streams"}}`)
	})
	s = w.stream()
	s.endsIn("")
	equal(t, "the peer's error", s.get("error", "code"), rawjson.Int(-32004))
}

func TestStreamingCanBeTurnedOff(t *testing.T) {
	w := newWorld(t, "streaming: {enabled: false}")
	w.stream().endsIn("A2A_STREAMING_DISABLED")
	w.resubscribe().endsIn("A2A_STREAMING_DISABLED")
	w.send(hello).ok()

	process := startProcess(t, t.TempDir(), "--no-streaming")
	worldOn(t, process).stream().endsIn("A2A_STREAMING_DISABLED") // before the key is looked at
	contains(t, "the log", process.Logs(), "streaming is turned off")
}
