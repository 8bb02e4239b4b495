package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// Each call in flight is a process on the rig, so there these cases run with a
// few, and no flood. The tests of shared/control/lease run the full numbers over
// as many instances.
func atFullSize() bool { return target == "embedded" }

func scaled(n int) int {
	if atFullSize() {
		return n
	}
	return min(n, 4)
}

// A crowd is calls that the peer keeps in flight, until it is told to answer.
type crowd struct {
	*world
	settled chan *response // nil when a call has reached the peer, or else its refusal
	answer  chan struct{}  // each value lets one call end
	calls   sync.WaitGroup
}

func newCrowd(w *world) *crowd {
	c := &crowd{world: w, settled: make(chan *response, 10_000), answer: make(chan struct{})}
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		c.settled <- nil
		if <-c.answer; call.body.Get("method").Text() == "message/stream" {
			call.emit(rw, finished)
		} else {
			call.answer(rw, completedTask("t", "Done"))
		}
	})
	return c
}

// join makes n calls at once, and returns the refusals once the rest are at the peer.
func (c *crowd) join(n int, call func() *response) (refused []*response) {
	for range n {
		c.calls.Go(func() {
			if r := call(); r.status != http.StatusOK || !strings.Contains(r.body, "completed") {
				c.settled <- r
			}
		})
	}
	for range n {
		if r := <-c.settled; r != nil {
			refused = append(refused, r)
		}
	}
	return refused
}

func (c *crowd) wantIn(n int, call func() *response) {
	c.Helper()
	if refused := c.join(n, call); len(refused) > 0 {
		c.Errorf("%d of %d calls were refused: %d %.300s", len(refused), n, refused[0].status, refused[0].body)
	}
}

func (c *crowd) wantOut(n int, code string, call func() *response) {
	c.Helper()
	refused := c.join(n, call)
	equal(c, "the calls of the flood that were refused", len(refused), n)
	for _, r := range refused {
		equal(c, "the status", r.status, http.StatusTooManyRequests)
		contains(c, "the refusal", r.body, code)
	}
}

// end lets every call end, and wants them all to end well.
func (c *crowd) end() {
	close(c.answer)
	c.calls.Wait()
	equal(c, "the calls that failed after reaching the peer", len(c.settled), 0)
}

func (w *world) sendHello() *response { return w.send(hello) }

func (w *world) streamHello() *response { return w.post("/a2a/researcher/message:stream", helloStream) }

func TestOrdinaryCallsInFlightPassUpToTheLimitsAndAFloodStops(t *testing.T) {
	w, neighbour := newWorld(t, ""), worldOn(t, deployment).apply("")
	c := newCrowd(w)
	defer c.end()
	c.wantIn(scaled(defaults.MaxPlainCalls), w.sendHello)
	c.wantIn(scaled(defaults.MaxOpenCalls), w.streamHello)
	if atFullSize() {
		c.wantOut(50, "A2A_TOO_MANY_CALLS", w.sendHello)
		c.wantOut(50, "A2A_TOO_MANY_STREAMS", w.streamHello)
	}
	neighbour.send(hello).ok()
}

func TestOrdinarySteadyLoadAtTheLimitLosesNothing(t *testing.T) {
	w, callers := newWorld(t, ""), scaled(defaults.MaxPlainCalls)
	const callsEach = 3
	c := newCrowd(w)
	for range callers {
		c.calls.Go(func() {
			for range callsEach {
				if r := w.send(hello).ok(); r.status != http.StatusOK {
					c.settled <- r
				}
			}
		})
	}

	// One call ends only when every caller has one in flight. Once the first
	// caller may be done, there are no longer enough of them for that.
	inFlight, ended := 0, 0
	for range callers * callsEach {
		if <-c.settled == nil {
			inFlight++
		}
		for ; inFlight > 0 && inFlight >= callers-ended/callsEach && !t.Failed(); inFlight, ended = inFlight-1, ended+1 {
			c.answer <- struct{}{}
		}
		if t.Failed() {
			break
		}
	}
	c.end()
	w.peer.wantCalls(callers * callsEach)
}

func TestOrdinaryChunkedRequestsAllPass(t *testing.T) {
	w := newWorld(t, "")
	c := newCrowd(w)
	defer c.end()
	chunked := func(r *http.Request) { r.ContentLength = -1 }
	c.wantIn(scaled(100), func() *response { return w.send(hello, chunked) })
	long := say("summarize", strings.Repeat("word ", 8000))
	c.wantIn(scaled(50), func() *response { return w.send(long, chunked) })
}

// The replies together are more than a workspace's memory, so some must wait for
// others to be read. No caller reads until the peer has acted on every call.
func TestOrdinaryLargeRepliesAllReachSlowReaders(t *testing.T) {
	t.Parallel()
	w := worldOn(t, startProcess(t, t.TempDir())).apply("")
	const size = 15 << 20
	const callers = defaults.ReplyMemory/size + 1
	task := `{"kind":"task","id":"t","contextId":"c","status":{"state":"completed"},"artifacts":[{"artifactId":"a","parts":[` +
		`{"kind":"file","file":{"mimeType":"image/png","bytes":"` + strings.Repeat("////", size/4) + `"}}]}]}`
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		switch body := `{"jsonrpc":"2.0","id":"call-1","result":`; call.Header.Get("X-Trace-Id") {
		case "small":
			call.answer(rw, completedTask("t", "Done"))
		case "stream":
			call.emit(rw, task)
		case "declared":
			rw.Header().Set("Content-Length", fmt.Sprint(len(body)+len(task)+1))
			fallthrough
		default:
			fmt.Fprint(rw, body, task, "}")
		}
	})

	read := make(chan struct{})
	var calls sync.WaitGroup
	for i := range callers {
		kind, verb, body := []string{"declared", "chunked", "stream"}[i%3], "send", hello
		if kind == "stream" {
			verb, body = "stream", helloStream
		}
		calls.Go(func() {
			r, err := w.open(http.MethodPost, "/a2a/researcher/message:"+verb, body, header("X-Trace-Id", kind))
			if err != nil {
				t.Error(err)
				return
			}
			defer r.Body.Close()
			<-read
			if n, err := io.Copy(io.Discard, r.Body); r.StatusCode != http.StatusOK || n < size || err != nil {
				t.Errorf("a %s reply has the status %d and %d bytes: %v", kind, r.StatusCode, n, err)
			}
		})
	}
	w.eventually("the peer has every call", func() bool { return len(w.peer.calls()) == callers })
	w.send(hello, header("X-Trace-Id", "small")).ok()
	close(read)
	calls.Wait()
}

func TestOrdinaryWorkGoesOnAtOnceAfterACrash(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	process := startProcess(t, dir)
	w := worldOn(t, process).apply("")
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		if call.body.Get("method").Text() == "message/stream" {
			call.emit(rw, working)
		}
		<-call.Context().Done()
	})
	sent, streamed := header("Idempotency-Key", "sent"), header("Idempotency-Key", "streamed")
	w.stream(streamed).advance()
	var doomed sync.WaitGroup
	abandon := func(verb, body string, options ...option) {
		doomed.Go(func() {
			if r, err := w.open(http.MethodPost, "/a2a/researcher/message:"+verb, body, options...); err == nil {
				_, _ = io.Copy(io.Discard, r.Body)
				r.Body.Close()
			}
		})
	}
	abandon("send", hello, sent)
	for range defaults.MaxOpenCalls - 1 {
		abandon("stream", helloStream)
	}
	w.eventually("the peer has every call", func() bool { return len(w.peer.calls()) == defaults.MaxOpenCalls+1 })
	w.send(hello, sent).refused(http.StatusConflict, "A2A_IN_FLIGHT")
	process.Kill()
	doomed.Wait()

	w.Deployment = startProcess(t, dir)
	w.peer.answers(completedTask("t", "Done"))
	w.send(hello, sent).refused(http.StatusBadGateway, "A2A_OUTCOME_UNKNOWN")
	equal(t, "the task of the stream's retry", w.send(hello, streamed).ok().get("result", "id").Text(), "t")
	equal(t, "the messages at the peer", w.messagesAtPeer(), defaults.MaxOpenCalls+1)
	c := newCrowd(w)
	defer c.end()
	c.wantIn(defaults.MaxOpenCalls, w.streamHello)
	c.wantOut(10, "A2A_TOO_MANY_STREAMS", w.streamHello)
}

func TestAnApprovedCallThatDiedInACrashIsUnknownAtOnce(t *testing.T) {
	t.Parallel()
	dir, ops := t.TempDir(), newInbox(t)
	process := startProcess(t, dir)
	w := worldOn(t, process).apply(approvalSettings(ops, ""))
	w.peer.plays(func(_ http.ResponseWriter, call peerCall) { <-call.Context().Done() })
	refund := say("refund_order", "Order 7")
	var doomed sync.WaitGroup
	doomed.Go(func() {
		if r, err := w.open(http.MethodPost, "/a2a/researcher/message:send", refund); err == nil {
			r.Body.Close()
		}
	})
	w.cli("approvals", "approve", ops.next().body.Get("approval_id").Text())
	w.eventually("the call is dispatched", func() bool { return len(w.peer.calls()) == 1 })
	process.Kill()
	doomed.Wait()

	w.Deployment = startProcess(t, dir)
	w.send(refund).refused(http.StatusBadGateway, "A2A_OUTCOME_UNKNOWN")
	w.peer.wantCalls(1)
}
