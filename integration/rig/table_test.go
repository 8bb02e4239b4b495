//go:build aws && linux

package rig_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

const (
	streamPath = "/a2a/researcher/message:stream"
	anHour     = 3600 * rig.PartitionUnits
)

var helloStream = strings.Replace(hello, "message/send", "message/stream", 1)

// streams has the peer keep each stream open until wait returns, and answer other calls at once.
func (w *world) streams(wait func(*http.Request)) {
	w.peer = func(rw http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
			answer("Done")(rw, r)
			return
		}
		const event = `data: {"jsonrpc":"2.0","id":1,"result":{"kind":"status-update","taskId":%q,"contextId":%[1]q,"status":{"state":%q},"final":%t}}` +
			"\n\n"
		task := rand.Text()
		rw.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(rw, event, task, "working", false)
		_ = http.NewResponseController(rw).Flush() // the caller's check finds a stream that has broken
		wait(r)
		fmt.Fprintf(rw, event, task, "completed", true)
	}
}

// openStream returns once a stream has reached the peer. Finish has the peer
// complete it, and fails the test unless the caller hears of that.
func (w *world) openStream(session string) (finish func()) {
	opened, resume, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	w.streams(func(r *http.Request) {
		close(opened)
		select {
		case <-resume:
		case <-r.Context().Done():
		}
	})
	go func() {
		defer close(ended)
		w.post(streamPath, helloStream, session, 200, `"completed"`)
	}()
	select {
	case <-opened:
	case <-ended:
	}
	return func() {
		close(resume)
		<-ended
	}
}

func TestWritesPastAPartitionKeysLimitAreThrottledAndThenGetThrough(t *testing.T) {
	defer shared.Table.Reset()
	table, partition := dynamostore.New(shared.Function("send").Config(), shared.Output("Table")), rand.Text()
	put := func(sort string, size int) *store.Put {
		return &store.Put{Key: session.Space.Key(partition, sort), Value: bytes.Repeat([]byte("x"), size)}
	}
	const large = 350 << 10 // three, at a transaction's price, take two seconds
	for throttles, tries := 0, 0; throttles == 0; throttles, _ = shared.Table.Troubles() {
		if tries++; tries > 5 { // on a busy machine, the key can have recovered before the next write
			t.Fatal("no write was throttled")
		}
		shared.Table.Reset()
		if err := table.Transact(t.Context(), put("a", large), put("b", large), put("c", large)); err != nil {
			t.Fatal(err)
		}
		if err := table.Do(t.Context(), put("d", 1)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAHotItemFailsOnlyTheHopsThatWriteIt(t *testing.T) {
	hot, other := newWorld(t), newWorld(t)
	resume := sync.OnceFunc(shared.Pause()) // the sealer could not delete what earlier tests left in a hot shard
	defer resume()
	defer shared.Table.Reset()

	// The session's item is hot, and a sixth of the inbox shares its partitions.
	var sessionKey atomic.Value
	shared.Intercept(func(a rig.Attempt) *rig.Answer {
		if strings.HasPrefix(a.Partition, session.Space.Prefix()) {
			sessionKey.Store(a.Partition)
		}
		return a.Forward()
	})
	hot.post(sendPath, hello, "busy", 200, "Done")
	shared.Intercept(func(a rig.Attempt) *rig.Answer { return a.Forward() })
	for _, partition := range append(audit.InboxPartitions()[:5], sessionKey.Load().(string)) {
		shared.Table.Spend(partition, anHour)
	}

	finish, hops := other.openStream("quiet"), 0
	for throttles := 0; throttles < 3 && hops < 200; throttles, _ = shared.Table.Troubles() {
		other.send(200, "Done")
		hops++
	}
	hot.post(sendPath, hello, "busy", 503, "A2A_STORE_UNAVAILABLE")
	hot.post(sendPath, hello, "another", 200, "Done")
	if finish(); hops == 200 {
		t.Error("no hop met a hot shard")
	}

	shared.Table.Reset()
	resume()
	other.wantHops(hops + 1)
}

func TestHopsAndStreamsOfSeveralWorkspacesGetThroughStalls(t *testing.T) {
	const rounds = 3
	capped := worldNamed(t, "w"+rand.Text(), "{scheme: NONE}", fmt.Sprintf("caps: {daily: %d}", 2*rounds+1))
	worlds := []*world{newWorld(t), capped}
	defer shared.Table.Reset()
	shared.Table.StallEvery(20)
	var callers sync.WaitGroup
	for _, w := range worlds {
		callers.Go(func() {
			defer w.openStream("stream")()
			for range rounds {
				w.send(200, "Done")
				w.post(sendPath, hello, "case", 200, "Done")
			}
		})
	}
	callers.Wait()
	if _, stalls := shared.Table.Troubles(); stalls < 4 {
		t.Errorf("there were only %d stalls", stalls)
	}

	// No hop was counted twice, by a cap, by a session or in a chain.
	shared.Table.Reset()
	for _, w := range worlds {
		w.wantHops(2*rounds + 1)
	}
	for range defaults.LoopRepetitions - 1 - rounds {
		worlds[0].post(sendPath, hello, "case", 200, "Done")
	}
	worlds[0].post(sendPath, hello, "case", 409, "A2A_LOOP_DETECTED")
	capped.send(429, "A2A_CALL_CAP_EXCEEDED")
}

// The intent's first attempt is held until the hop has ended, and then lands.
func TestAHopDoesNotWaitForAStalledIntentWhichThenChangesNothing(t *testing.T) {
	w := newWorld(t)
	var held atomic.Bool
	answered, landed := make(chan struct{}), make(chan struct{})
	shared.Intercept(func(a rig.Attempt) *rig.Answer {
		if a.Function == "send" && strings.HasPrefix(a.Partition, audit.InboxSpace.Prefix()) && !held.Swap(true) {
			defer close(landed)
			<-answered
		}
		return a.Forward()
	})
	defer shared.Intercept(func(a rig.Attempt) *rig.Answer { return a.Forward() })
	w.send(200, "Done")
	close(answered)
	select {
	case <-landed:
	case <-time.After(time.Minute):
		t.Fatal("no intent was written")
	}
	w.wantHops(1)
}
