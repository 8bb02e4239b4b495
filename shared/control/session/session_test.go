package session_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

type fixture struct {
	*testing.T
	session.Session
	store store.Store
	now   time.Time
	hops  *atomic.Int64
}

func start(t *testing.T, settings session.Settings) *fixture {
	s := session.Session{Workspace: "acme", ID: "s", Settings: settings}
	return &fixture{t, s, porttest.Store(t), time.Now(), new(atomic.Int64)}
}

func (f *fixture) do(ops ...store.Op) {
	if err := f.store.Do(f.Context(), ops...); err != nil {
		f.Error(err)
	}
}

func (f *fixture) take(h hop) error {
	h.ID = fmt.Sprint("hop", f.hops.Add(1))
	turn := enter(f.Session, h, f.now)
	f.do(turn.Ops()...)
	err := turn.Verdict(f.Context(), f.store)
	f.do(turn.Release(delivered)...)
	return err
}

type hop struct {
	ID, Caller, Agent, Skill, Text string
	Chain, Approval, Question      string
	Recurs                         bool
}

var delivered = call.Outcome{Delivery: call.Delivered}

// text is content of which only the fingerprint can be read.
type text struct {
	call.Content
	string
}

func (t text) Fingerprint() uint64 { return rawjson.String(t.string).Fingerprint() }

type key string

func (k key) MAC(fields ...string) []byte {
	sum := sha256.Sum256([]byte(string(k) + strings.Join(fields, "\x00")))
	return sum[:]
}

func enterUnder(k key, s session.Session, h hop, now time.Time) *session.Turn {
	facts := call.Facts{
		ID: h.ID, Time: now, Caller: call.Caller{Identity: h.Caller}, Target: h.Agent,
		Skill: call.Skill{Name: call.Name{Recorded: h.Skill}}, Content: text{string: h.Text},
	}
	return s.Enter(&facts, session.Place{Chain: h.Chain, Recurs: h.Recurs, Approval: h.Approval, Question: h.Question}, k)
}

func enter(s session.Session, h hop, now time.Time) *session.Turn {
	return enterUnder("key", s, h, now)
}

// oneItem is a store that holds a session and nothing else.
type oneItem struct {
	store.Store
	item *store.Item
}

func (s oneItem) Do(_ context.Context, ops ...store.Op) error {
	write(s.item, ops...)
	return nil
}

func letter(err error) string {
	for kind, letter := range map[error]string{nil: ".", refusal.LoopDetected: "L", refusal.SessionKilled: "K", refusal.SessionRateLimited: "R"} {
		if errors.Is(err, kind) {
			return letter
		}
	}
	return err.Error()
}

// want sends a hop to each agent, named by one letter, and checks the verdicts.
func (f *fixture) want(agents, verdicts string) {
	f.Helper()
	var got strings.Builder
	for _, agent := range agents {
		got.WriteString(letter(f.take(hop{Agent: string(agent)})))
	}
	if got.String() != verdicts {
		f.Errorf("hops to %s\n  gave %s\n  want %s", agents, &got, verdicts)
	}
}

func TestLoopsAreRefusedAtTheHopThatCompletesThem(t *testing.T) {
	for agents, verdicts := range map[string]string{
		"aaaaab":               "....LK",
		"aaaabaaaab":           "..........",
		"ababab":               ".....L",
		"xabcabcabca":          ".........LK",
		"abcdabcdabcd":         "...........L",
		"aabaabaab":            "........L",
		"abcdeabcdeabcdeabcde": "....................",
	} {
		start(t, session.Settings{}).want(agents, verdicts)
	}
}

func TestThresholdsAreConfigurable(t *testing.T) {
	start(t, session.Settings{Repetitions: new(8)}).want("aaaaaaaa", ".......L")
	start(t, session.Settings{CycleRepetitions: new(2)}).want("abab", "...L")
	start(t, session.Settings{Repetitions: new(0), CycleRepetitions: new(0)}).want("aaaaaabababab", ".............")
	if err := (session.Settings{Repetitions: new(101)}).Validate(); err == nil {
		t.Error("a threshold beyond the history was accepted")
	}
}

func TestTheRateRefusesWithoutKilling(t *testing.T) {
	f := start(t, session.Settings{HopsPerMinute: new(3)})
	f.want("abc", "...")
	f.now = f.now.Add(59 * time.Second)
	f.want("dddddd", "RRRRRR")
	wait := refusal.From(f.take(hop{})).RetryAfter
	if wait != 2*time.Second {
		t.Errorf("RetryAfter = %v; want 2s", wait)
	}
	f.now = f.now.Add(wait)
	f.want("dddd", "...R")
}

func TestAKillLastsADayAndStaysInItsWorkspace(t *testing.T) {
	f := start(t, session.Settings{})
	f.want("aaaaa", "....L")
	other := *f
	other.Workspace = "globex"
	other.want("a", ".")
	f.now = f.now.Add(24*time.Hour - time.Second)
	f.want("b", "K")
	f.now = f.now.Add(time.Second)
	f.want("aaaa", "....")
}

func TestAnOperatorKillsAndReleases(t *testing.T) {
	f := start(t, session.Settings{})
	listed := func() (causes []string) {
		for status, err := range session.Killed(t.Context(), f.store, "acme", "") {
			causes = append(causes, fmt.Sprint(status.ID, " ", status.Cause, " ", err))
		}
		return causes
	}
	f.want("aaaa", "....")
	ops, _ := f.Kill(f.now)
	f.do(ops...)
	f.want("b", "K")
	probe := f.Probe()
	f.do(probe.Ops()...)
	if err := probe.Verdict(f.Context(), f.store); !errors.Is(err, refusal.SessionKilled) || fmt.Sprint(listed()) != "[s operator <nil>]" {
		t.Errorf("after a kill: %v, listed %q", err, listed())
	}
	ops, _ = f.Release(f.now)
	f.do(ops...)
	if got := listed(); got != nil {
		t.Errorf("after a release: listed %q", got)
	}
	f.want("aaaaa", "....L")
	if got := fmt.Sprint(listed()); got != "[s repetition <nil>]" {
		t.Errorf("after a loop: listed %s", got)
	}
}

func TestCallsFromOneChainEachCountForRate(t *testing.T) {
	f := start(t, session.Settings{HopsPerMinute: new(10)})
	var got string
	for range 11 {
		got += letter(f.take(hop{Agent: "a", Chain: "one"}))
	}
	if got != "..........R" {
		t.Errorf("verdicts %s", got)
	}
}

func TestConcurrentHopsAreJudgedExactly(t *testing.T) {
	for want, settings := range map[string]session.Settings{
		"map[.:4 K:295 L:1]": {},
		"map[.:60 R:240]":    {Repetitions: new(0), HopsPerMinute: new(60)},
	} {
		f := start(t, settings)
		var mu sync.Mutex
		var wg sync.WaitGroup
		got := map[string]int{}
		for range 300 {
			wg.Go(func() {
				verdict := letter(f.take(hop{Agent: "a"}))
				mu.Lock()
				defer mu.Unlock()
				got[verdict]++
			})
		}
		wg.Wait()
		if fmt.Sprint(got) != want {
			t.Errorf("verdicts %v; want %s", got, want)
		}
	}
}

func TestAClockThatWasSetBackDoesNotStopTheMinute(t *testing.T) {
	f := start(t, session.Settings{HopsPerMinute: new(2)})
	f.now = f.now.Add(time.Hour)
	f.want("a", ".")
	f.now = f.now.Add(-time.Hour)
	f.want("bcd", "..R")
	f.now = f.now.Add(2 * time.Minute)
	f.want("e", ".")
}

func TestAHopThatIsToldToComeBackIsNoLoop(t *testing.T) {
	f := start(t, session.Settings{})
	f.want("aaa", "...")
	for i := range 10 {
		turn := enter(f.Session, hop{ID: fmt.Sprint("try", i), Agent: "a"}, f.now)
		f.do(turn.Ops()...)
		if err := turn.Verdict(f.Context(), f.store); err != nil {
			t.Fatalf("try %d: %v", i, err)
		}
		withdrawal := turn.Release(call.Outcome{Time: f.now})
		f.do(withdrawal...)
		f.do(withdrawal...)
	}
	f.want("aa", ".L")
}

// size is the item's in DynamoDB, with its other attributes.
func size(item store.Item) int {
	return 48 + len(item.Partition) + len(item.Value) + len(item.Log) + len(slices.Concat(item.Log...))
}

func TestASessionAtItsDefaultRateStaysWithinOneWriteUnit(t *testing.T) {
	s, now := session.Session{Workspace: "customer-support", ID: "0b54f6a2-7c1e-4c59-9a55-3f1d2e8b7a10"}, time.Now()
	var item store.Item
	for i := range 3000 {
		h := hop{ID: fmt.Sprint("hop", i), Agent: fmt.Sprint(i % 7), Text: fmt.Sprint(i)}
		if i%3 != 0 {
			h.Chain = fmt.Sprint("chain", i)
		}
		turn := enter(s, h, now.Add(time.Duration(i)*62*time.Second/defaults.HopsPerMinute))
		write(&item, turn.Ops()...)
		if err := turn.Verdict(context.Background(), oneItem{item: &item}); err != nil || size(item) > 1<<10 {
			t.Fatalf("hop %d: %v, in %d bytes", i, err, size(item))
		}
		write(&item, turn.Release(delivered)...)
	}
}

func TestHopsThatAreAllInFlightDoNotOutgrowTheirItem(t *testing.T) {
	s, now := session.Session{Settings: session.Settings{HopsPerMinute: new(0)}}, time.Now()
	var item store.Item
	for i := range 1000 {
		turn := enter(s, hop{ID: fmt.Sprint("hop", i), Agent: fmt.Sprint(i % 7)}, now)
		write(&item, turn.Ops()...)
		if err := turn.Verdict(context.Background(), oneItem{item: &item}); err != nil || size(item) > 3<<10 {
			t.Fatalf("hop %d: %v, in %d bytes", i, err, size(item))
		}
	}
}

func BenchmarkTurn(b *testing.B) {
	s, now := session.Session{Workspace: "acme", ID: "s"}, time.Now()
	hops := make([]hop, 50)
	for i := range hops {
		hops[i] = hop{ID: fmt.Sprint("hop", i), Agent: "a", Skill: fmt.Sprint("skill", i%5)}
	}
	b.ReportAllocs()
	var item store.Item
	for i := 0; b.Loop(); i++ {
		if i%len(hops) == 0 {
			item.Value, item.Log = nil, item.Log[:0]
		}
		turn := enter(s, hops[i%len(hops)], now)
		write(&item, turn.Ops()...)
		if err := turn.Verdict(context.Background(), oneItem{item: &item}); err != nil {
			b.Fatal(err)
		}
		write(&item, turn.Release(delivered)...)
	}
}

// write stands in for a store where only the session's own work is of interest.
func write(item *store.Item, ops ...store.Op) {
	for _, op := range ops {
		switch op := op.(type) {
		case *store.Append:
			item.Key, item.Log = op.Key, append(item.Log, op.Entry)
			op.Item = *item
		case *store.Compact:
			item.Value, item.Log = op.Value, append(item.Log[:0], item.Log[op.Drop:]...)
		}
	}
}
