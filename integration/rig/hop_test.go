//go:build aws && linux

package rig_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
)

// roundTrips counts the runs of calls that overlap.
func roundTrips(calls []rig.Call) (trips int) {
	var busyUntil time.Time
	for _, call := range calls {
		if call.Began.After(busyUntil) {
			trips++
		}
		if call.End.After(busyUntil) {
			busyUntil = call.End
		}
	}
	return trips
}

func TestAWarmHopMakesTwoRoundTripsToDynamoDBAndNoOtherCall(t *testing.T) {
	t.Run("with a secret", func(t *testing.T) { wantTwoRoundTrips(t, newWorld(t), "send", sendPath, hello) })
	t.Run("with a token and a user", func(t *testing.T) { wantTwoRoundTrips(t, newTokenWorld(t), "send", sendPath, hello) })
	t.Run("to a pinned tool", func(t *testing.T) {
		w := newWorld(t)
		w.peer = func(rw http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(rw, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Done"}]}}`)
		}
		wantTwoRoundTrips(t, w, "mcp", "/mcp/tools",
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"greet","arguments":{"with":"Hello"}}}`)
	})
}

// newTokenWorld returns a world whose calls carry a service's token and a person's.
func newTokenWorld(t testing.TB) *world {
	provider := oidctest.Start(t)
	w := worldNamed(t, "w"+rand.Text(), "{scheme: NONE}", "issuers: [{id: corp, url: '"+provider.URL+"', audience: hopgate, users: true}]")
	t.Cleanup(func() { // or the doctor would find an issuer that has gone
		must(admin.Apply.Call(context.WithoutCancel(t.Context()), w.admin(), admin.Application{
			File: "workspaces: [{id: " + w.workspace + "}]", Prune: true,
		}))(t)
	})
	must(admin.CreateKey.Call(t.Context(), w.admin(), admin.NewKey{
		Named: admin.Named{Workspace: w.workspace, ID: "services"}, Issuer: "corp", Subject: "svc-*",
	}))(t)
	w.key = provider.Token(oidctest.Claims{"aud": "hopgate", "sub": "svc-planner"})
	w.user = provider.Token(oidctest.Claims{"aud": "hopgate", "sub": "ana"})
	return w
}

func wantTwoRoundTrips(t *testing.T, w *world, function, path, body string) {
	send := shared.Function(function)
	for range 2 * rig.Spread {
		w.post(path, body, rand.Text(), 200, "Done")
	}
	shared.SetLatency(defaults.ConfigFreshness / 5) // so that calls which go out together overlap
	defer shared.SetLatency(0)
	defer shared.SetSpread(rig.Spread)
	shared.SetSpread(1)
	for _, session := range []string{"", "case-1"} {
		// An instance that has been idle reads its configuration first, and a busy
		// machine can leave it idle, so the test waits for a hop that finds it warm.
		var calls []rig.Call
		for try := 0; try < 50 && roundTrips(calls) != 2; try++ {
			before := len(send.Calls())
			w.post(path, strings.Replace(body, "Hello", rand.Text(), 1), session, 200, "Done")
			calls = send.Calls()[before:]
			if slices.ContainsFunc(calls, func(c rig.Call) bool { return !strings.HasPrefix(c.Action, "dynamodb:") }) {
				t.Errorf("in session %q, a call went elsewhere: %+v", session, calls)
			}
		}
		if trips := roundTrips(calls); trips != 2 {
			t.Errorf("in session %q, %d round trips: %+v", session, trips, calls)
		}
	}
}

func TestALoopIsRefusedAtTheSameHopHoweverManyInstancesItCrosses(t *testing.T) {
	w, send := newWorld(t), shared.Function("send")
	for session, between := range map[string]func(){"in-turn": func() {}, "each-cold": send.Recycle} {
		for range defaults.LoopRepetitions - 1 {
			w.post(sendPath, hello, session, 200, "Done")
			between()
		}
		w.post(sendPath, hello, session, 409, "A2A_LOOP_DETECTED")
		if session == "in-turn" && len(send.Instances()) != rig.Spread {
			t.Errorf("the hops took turns on %d instances; want %d", len(send.Instances()), rig.Spread)
		}
		w.post("/a2a/researcher", hello, session, 200, "A2A_SESSION_KILLED") // another function
	}
}

func TestAHopThatRunsOutOfTimeIsAnsweredAndRecorded(t *testing.T) {
	w, send := newWorld(t), shared.Function("send")
	w.peer = func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	defer send.SetTimeout(send.SetTimeout(defaults.LambdaReserve + 3*time.Second))
	w.send(504, "A2A_PEER_TIMEOUT")
	if results := w.events(audit.HopResult); len(results) != 1 || results[0].ErrorCode != "A2A_PEER_TIMEOUT" {
		t.Errorf("the results are %+v; want one timeout", results)
	}
}

func TestTheLargestRequestAndReplyPassAndLargerOnesAreRefusedClearly(t *testing.T) {
	w := newWorld(t)
	padded := func(size int) string { return hello + strings.Repeat(" ", size-len(hello)) }
	w.post(sendPath, padded(defaults.MaxRequestBytes), "", 200, "Done")
	for _, size := range []int{defaults.MaxRequestBytes + 1, 5 << 20, 10<<20 + 1} { // the gateway's limit, Lambda's, API Gateway's
		w.post(sendPath, padded(size), "", 413, "A2A_REQUEST_TOO_LARGE")
	}
	large := strings.Repeat("word ", (defaults.MaxBodyBytes-1000)/5)
	w.peer = answer(large)
	w.send(200, large)
}

func TestBytesReachTheGatewayAsTheyWereSent(t *testing.T) {
	newWorld(t).post(sendPath, strings.Replace(hello, "Hello", "H\xe9llo", 1), "", 400, "A2A_INVALID_JSON")
}

func TestAPathWithNoRouteIsRefusedInTheGatewaysWords(t *testing.T) {
	newWorld(t).post("/a2a/researcher/message:shout", hello, "", 404, "A2A_ROUTE_NOT_FOUND")
}

func TestEachHopPublishesItsMetricsInOneLogLine(t *testing.T) {
	w := newWorld(t)
	w.send(200, "Done")
	w.post("/a2a/nobody/message:send", hello, "", 404, "A2A_AGENT_NOT_FOUND")
	lines := slices.DeleteFunc(strings.Split(shared.Logs(), "\n"), func(line string) bool {
		return !strings.Contains(line, w.workspace) || strings.Contains(line, `"msg":"sealed"`)
	})
	if len(lines) != 2 || !strings.Contains(lines[0], `"Metrics":[{"Name":"Latency","Unit":"Milliseconds"}]`) ||
		!strings.Contains(lines[1], `"Denied":1`) {
		t.Fatalf("the log is %q", lines)
	}
	t.Logf("a hop logs %d bytes", len(lines[0]))
}

// BenchmarkTokens reports the rate of hops with a repeated token and a user's, as a
// share of the rate with a secret. The two take turns.
func BenchmarkTokens(b *testing.B) {
	defer shared.SetSpread(rig.Spread)
	shared.SetSpread(1)
	worlds, taken := [2]*world{newWorld(b), newTokenWorld(b)}, [2][]time.Duration{}
	for b.Loop() {
		for i, w := range worlds {
			began := time.Now()
			w.send(200, "Done")
			taken[i] = append(taken[i], time.Since(began))
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(taken[i]))[len(taken[i])/2].Seconds() }
	b.ReportMetric(100*median(0)/median(1), "%-of-secret")
}

// BenchmarkColdStart reports the send function's time from exec to its first
// poll, and its memory once it has served a hop.
func BenchmarkColdStart(b *testing.B) {
	traced := shared
	shared = must(rig.Start(b.TempDir(), ""))(b)
	b.Cleanup(func() {
		_ = shared.Close() // the tests look for violations
		shared = traced
	})
	w, send := newWorld(b), shared.Function("send")
	var startUps []time.Duration
	for b.Loop() {
		send.Recycle()
		w.send(200, "Done")
		startUps = append(startUps, send.Instances()[0].StartUp())
	}
	slices.Sort(startUps)
	b.ReportMetric(startUps[len(startUps)/2].Seconds()*1000, "ms-to-poll")
	b.ReportMetric(float64(send.Instances()[0].Resident())/(1<<20), "MiB-idle")
}
