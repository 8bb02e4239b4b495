package integration

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
)

// An ownDeployment serves one test, which may end it.
type ownDeployment interface {
	Deployment
	Quit() // its processes log their goroutines' stacks
}

// startOwn starts another deployment of the target's kind. On the rig, one
// instance of a function serves all the calls that come in turn.
var startOwn = func(t *testing.T) ownDeployment {
	needsOwnDeployment(t)
	return startProcess(t, t.TempDir())
}

// badPeers go on until the gateway hangs up.
var badPeers = []struct {
	name           string
	script         script
	sent, streamed string // the refusals
}{
	{"silent", func(_ http.ResponseWriter, call peerCall) { <-call.Context().Done() }, "A2A_PEER_TIMEOUT", "A2A_PEER_TIMEOUT"},
	{"slow", func(w http.ResponseWriter, call peerCall) {
		for pace := time.Tick(1500 * time.Millisecond); call.Context().Err() == nil; <-pace {
			fmt.Fprint(w, " ")
			call.emit(w)
		}
	}, "A2A_PEER_TIMEOUT", "A2A_PEER_TIMEOUT"},
	{"resetting", func(w http.ResponseWriter, call peerCall) {
		call.emit(w, working)
		panic(http.ErrAbortHandler)
	}, "A2A_PEER_ERROR", "A2A_UPSTREAM_TRUNCATED"},
	{"endless", func(w http.ResponseWriter, call peerCall) {
		for i := 0; i < 10_000 && call.Context().Err() == nil; i++ {
			call.emit(w, chunk(strings.Repeat("x ", 2000)))
		}
	}, "A2A_RESPONSE_TOO_LARGE", "A2A_RESPONSE_TOO_LARGE"},
}

func TestBadPeersAndCallersGetAClearErrorAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{"send": hello, "stream": helloStream} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := startOwn(t)
			w := worldOn(t, own).apply(`
agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", timeout-seconds: 1}]
streaming: {idle-timeout-seconds: 1}
response-limits: {max-body-bytes: 100000, max-stream-bytes: 100000}`)
			w.peer.Config.SetKeepAlivesEnabled(false)
			// On Lambda this must hold of a frozen instance, which no other call thaws.
			hungUp := func() bool { return w.peer.open.Load() == 0 }

			for _, bad := range badPeers {
				w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
					rw.Header().Set("Content-Type", call.Header.Get("Accept"))
					bad.script(rw, call)
				})
				if body == hello {
					equal(t, "the answer with a "+bad.name+" peer", w.post("/a2a/researcher", body).code(), bad.sent)
				} else {
					w.streamAt("/a2a/researcher", body).endsIn(bad.streamed)
				}
				w.eventually("the gateway hangs up on a "+bad.name+" peer", hungUp)
			}

			w.peer.plays(badPeers[0].script)
			reset(w.dial(body[:10], len(body)))
			leaving := w.dial(body, len(body))
			w.eventually("the peer has the call", func() bool { return len(w.peer.calls()) > len(badPeers) })
			reset(leaving)
			w.eventually("the gateway hangs up for a caller that has left", hungUp)
			contains(t, "the answer to an endless caller", w.sendWithoutEnd(), "A2A_REQUEST_TOO_LARGE")

			w.peer.answers(completedTask("t2", "Done"))
			w.post("/a2a/researcher", hello).ok()
			w.eventually("every hop has its outcome", func() bool {
				events := w.trail()
				return len(events.ofType(audit.HopResult))+len(events.ofType(audit.HopDenied)) >= len(events.ofType(audit.HopIntent))
			})
			own.Quit()
			wantNoHopAtWork(t, own.Logs())
		})
	}
}

// dial sends a request that promises a length, and no more of its body than is given.
func (w *world) dial(body string, length int) net.Conn {
	target, _ := url.Parse(w.URL() + "/a2a/researcher")
	conn, err := net.Dial("tcp", target.Host)
	if err != nil {
		w.Fatal(err)
	}
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: g\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		target.Path, w.secrets["planner"], length, body)
	return conn
}

func reset(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0)
	conn.Close()
}

// sendWithoutEnd returns the answer to a body that is never finished.
func (w *world) sendWithoutEnd() string {
	conn := w.dial("", 1<<40)
	defer conn.Close()
	go conn.Write(make([]byte, 11<<20)) //nolint:errcheck // the gateway hangs up
	r, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer r.Body.Close()
	text, _ := io.ReadAll(r.Body)
	return string(text)
}

var (
	// One that is not blocked was frozen on its way out.
	unblocked = regexp.MustCompile(`^goroutine .*\[(running|runnable)`)
	hopFrame  = regexp.MustCompile(`hopgate/shared/(serve/api|hop|protocol/peer|control/(screen|lease)|base/sse|deploy/aws/apigw)\.`)
)

func wantNoHopAtWork(t *testing.T, log string) {
	t.Helper()
	contains(t, "the log", log, "SIGQUIT", "main.main")
	for stack := range strings.SplitSeq(log, "\n\n") {
		if hopFrame.MatchString(stack) && !unblocked.MatchString(stack) {
			t.Errorf("a goroutine is left:\n%s", stack)
		}
	}
}
