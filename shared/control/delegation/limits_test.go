package delegation_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
)

const whole = `{"root_task_id":"rt-7f3a","parent_task_id":"task-42","hop":1,"max_hops":3,"delegator":"org-a/planner","delegate":"org-b/researcher",` +
	`"authority_scope":["read:public-corpus","write:evidence"],"budget":{"tokens":50000,"money_usd":2,"wall_clock_s":900,"max_retries":2,"max_fanout":2},` +
	`"deadline":"2126-10-31T18:00:00Z","return_to":"org-a/planner","idempotency_key":"org-a:rt-7f3a:hop-1","evidence_pointer":"topic-123-message-456"}`

func TestEachViolationHasItsOwnCode(t *testing.T) {
	g := newGateway(t, "org")
	g.settings.Ceiling.Tokens = new(int64(1000))
	g.agents["strict"] = delegation.AgentSettings{RequireEnvelope: true, Authority: envelope.Scope{"write:*"}}
	b := g.start("a", "b",
		`{"root_task_id":"r","max_hops":2,"deadline":"2126-01-01T00:00:00Z","authority_scope":["read:*"],"budget":{"money_usd":0.3,"wall_clock_s":60}}`).
		ok()
	c := b.then("c", `{"title":"Survey","parent_task_id":"t1","authority_scope":["read:x"],"budget":{"tokens":600,"money_usd":0.1}}`).ok()
	b.then("d", `{"budget":{"tokens":0,"money_usd":0.2}}`).ok()
	for envelope, want := range map[string]*refusal.Kind{
		`{"budget":{"token":1}}`:                    refusal.EnvelopeInvalid,
		`{"delegator":"org/a"}`:                     refusal.DelegatorMismatch,
		`{"delegate":"elsewhere/c"}`:                refusal.DelegateMismatch,
		`{"return_to":"stranger"}`:                  refusal.ReturnPathInvalid,
		`{"root_task_id":"fresh"}`:                  refusal.RootMismatch,
		`{"hop":1}`:                                 refusal.HopMismatch,
		`{"parent_task_id":"t2"}`:                   refusal.ParentMismatch,
		`{"parent_task_id":["t1","t2"]}`:            refusal.ParentMismatch,
		`{"max_hops":3}`:                            refusal.LimitWidened,
		`{"deadline":"2127-01-01T00:00:00Z"}`:       refusal.LimitWidened,
		`{"deadline":"2020-01-01T00:00:00Z"}`:       refusal.DeadlineExceeded,
		`{"authority_scope":["*"]}`:                 refusal.AuthorityWidened,
		`{"budget":{"tokens":401}}`:                 refusal.TokensExceeded,
		`{"budget":{"money_usd":0.000000001}}`:      refusal.MoneyExceeded,
		`{"title":"Survey"}`:                        refusal.DuplicateWork,
		`{"replaces":"nothing"}`:                    refusal.PredecessorUnknown,
		`{"replaces":` + strconv.Quote(c.Hop) + `}`: refusal.PredecessorRunning,
	} {
		b.then("c", envelope).is(want)
	}
	c.then("e", "").is(refusal.MaxHopsExceeded)
	b.then("strict", "").is(refusal.AuthorityDenied)
	g.start("a", "strict", "").is(refusal.EnvelopeRequired)
	g.start("a", "b", `{"hop":2}`).is(refusal.HopMismatch)
	g.start("a", "b", `{"budget":{"tokens":1001}}`).is(refusal.LimitNotAllowed)
	g.start("x", "b", `{"root_task_id":"r"}`).is(refusal.RootNotOwned)
	leaky := g.call("a", "b", nil, message(`{"title":"a-long-delegated-token"}`))
	leaky.Caller.DelegatedToken = "a-long-delegated-token"
	g.admit(leaky).is(refusal.EnvelopeInvalid)
	late := g.call("b", "e", b.header, message(""))
	late.Time = late.Time.Add(time.Minute)
	g.admit(late).is(refusal.WallClockExceeded)
	refused(t, b.Check(t.Context(), 3), refusal.RetriesExceeded)
	b.answer(task("t1", "completed", ""))
	b.then("e", "").is(refusal.ParentFinished)
}

func TestAChildWithNoEnvelopeInheritsInThreeRoundTrips(t *testing.T) {
	g := newGateway(t, "org")
	b := g.start("a", "b", `{"root_task_id":"r","authority_scope":["read"],"budget":{"tokens":100,"wall_clock_s":60,"max_fanout":3}}`).ok()
	g.store.Watch(nil)
	c := b.then("c", "").ok()
	c.answer(task("t", "completed", `"tokens":10`))
	equal(t, g.store.Trips(), 3)
	equal(t, c.sent("root_task_id").String()+c.sent("hop").String()+c.sent("delegator").String()+c.sent("authority_scope").String()+c.sent("budget",
		"tokens").String(), `"r"2"org/b"["read"]100`)
	mine, _ := c.Deadline()
	parents, bounded := b.Deadline()
	equal(t, bounded && mine.Equal(parents), true)
	equal(t, b.then("d", "").ok().sent("budget", "tokens"), rawjson.Int(90))
	equal(t, b.then("e", "").ok().sent("budget", "tokens"), rawjson.Int(90))
}

func TestFiftyConcurrentChildrenGetTwoPlaces(t *testing.T) {
	g := newGateway(t, "")
	g.repeat = true
	b := g.start("a", "b", `{"root_task_id":"r","budget":{"max_fanout":2}}`).ok()
	for _, call := range []func() *hop{
		func() *hop { return b.then("c", "") },
		func() *hop { return g.start("a", "b", `{"root_task_id":"top","budget":{"max_fanout":2}}`) },
	} {
		var admitted, turnedAway atomic.Int32
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				if err := call().err; err == nil {
					admitted.Add(1)
				} else if errors.Is(err, refusal.FanoutExceeded) {
					turnedAway.Add(1)
				}
			})
		}
		wg.Wait()
		equal(t, [2]int32{admitted.Load(), turnedAway.Load()}, [2]int32{2, 48})
	}
	equal(t, len(g.view("r").Hops[0].Children), 50)
	equal(t, len(must(g.Ledger.Roots(t.Context(), "acme", ledger.RootFilter{}, "", 50)).Items), 2)
}

func TestAHopThatNeverLeftGivesItsShareBack(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{"budget":{"tokens":10,"max_fanout":1}}`).ok()
	b.then("c", "").ok().end("", false, refusal.CallCapExceeded.New("later control"))
	b.then("c", "").ok().end("", false, refusal.PeerUnreachable.New("down"))

	again := b.then("c", "").ok()
	equal(t, again.sent("budget", "tokens"), rawjson.Int(10))
	again.end("", true, refusal.PeerTimeout.New("slow"))
	b.then("c", "").is(refusal.FanoutExceeded)
}

func TestAReplacementOrAFollowUpTakesNoNewPlace(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{"budget":{"max_fanout":1,"max_retries":1}}`).ok()
	first := b.then("c", "").ok()
	first.answer(task("t1", "input-required", ""))
	more := g.call("b", "c", nil, message(`{"root_task_id":"elsewhere"}`))
	more.Continues.Ref = first.Ref()
	equal(t, g.admit(more).ok().Ref(), first.Ref())
	b.then("d", `{"replaces":"t1"}`).is(refusal.PredecessorRunning)
	g.settle(must(g.Update(t.Context(), "acme", first.Ref(), report(`{"id":"t1","status":{"state":"TASK_STATE_CANCELED"}}`))))
	first.then("e", "").is(refusal.WorkCancelled)
	b.then("d", `{"replaces":"t1"}`).ok().answer(task("t2", "failed", ""))
	b.then("d", `{"replaces":"t1"}`).is(refusal.PredecessorUnknown)
	b.then("d", `{"replaces":"t2"}`).is(refusal.RetriesExceeded)
}

func TestAHeldHopIsDispatchedFromItsState(t *testing.T) {
	g := newGateway(t, "")
	held := g.start("a", "b", `{"root_task_id":"r","budget":{"tokens":5}}`).ok()
	var state delegation.State
	must(0, json.Unmarshal(must(json.Marshal(held.State)), &state))
	held.Step = g.Resume(state, "")
	clear(held.header)
	must(0, held.Secure(t.Context(), ""))
	held.forward(message(""))
	held.then("c", `{"budget":{"tokens":6}}`).is(refusal.TokensExceeded)
	must(g.Cancel(t.Context(), root("r"), ledger.Operator))
	refused(t, held.Secure(t.Context(), ""), refusal.WorkCancelled)
	held.end("", false, refusal.WorkCancelled.New("held"))
	equal(t, g.view("r").Admitted, 0)
}

// Each agent delegates at random, in parallel, and then spends all that its
// grant leaves it, some of it, or an amount that it does not report.
func TestNoTreeOverspendsItsRoot(t *testing.T) {
	g := newGateway(t, "")
	g.repeat = true
	var hops atomic.Int32
	var work func(h *hop, seed uint64) int64
	work = func(h *hop, seed uint64) int64 {
		random := rand.New(rand.NewPCG(seed, 7))
		grant, _ := h.sent("budget", "tokens").Int()
		var below atomic.Int64
		for range 2 {
			var wg sync.WaitGroup
			for range 1 + random.IntN(3) {
				seed, terms := random.Uint64(), tokens(int(random.Int64N(grant+2)))
				wg.Go(func() {
					if child := h.then(h.Agent+"x", terms); child.err == nil && seed%7 == 0 {
						child.end("", false, refusal.PolicyDenied.New("later control"))
					} else if child.err == nil {
						below.Add(work(child, seed))
					}
				})
			}
			wg.Wait()
		}
		own := grant - below.Load()
		if hops.Add(1); own < 0 {
			t.Errorf("the delegates of a hop with %d tokens spent %d", grant, below.Load())
			return below.Load()
		}
		if random.IntN(3) > 0 {
			own = random.Int64N(own/4 + 1)
		}
		h.answer(task(h.Hop, "completed", []string{"", fmt.Sprintf(`"tokens":%d`, own)}[min(random.IntN(5), 1)]))
		return own + below.Load()
	}
	for seed := range uint64(10) {
		top := g.start("a", "b", `{"max_hops":3,"budget":{"tokens":1000,"max_fanout":4}}`).ok()
		spent := work(top, seed)
		reported, _ := g.view(top.Hop).Used.Of(envelope.Tokens)
		equal(t, reported <= spent && spent <= 1000, true)
	}
	equal(t, hops.Load() > 50, true)
}

func TestAStepThatHasNotPassedItsCheckIsNotSecured(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{"max_hops":1}`).ok()
	s := must(g.begin(g.call("b", "c", b.header, message(`{}`))))
	refused(t, g.Resume(s.State, "").Secure(t.Context(), ""), refusal.Internal)
	refused(t, s.CheckLate(t.Context()), refusal.MaxHopsExceeded)
	refused(t, s.Secure(t.Context(), ""), refusal.Internal)
	equal(t, g.view(b.Hop).Admitted, 1)
}
