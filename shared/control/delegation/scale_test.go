package delegation_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

func spent(n int) string { return task("t", "completed", fmt.Sprintf(`"tokens":%d`, n)) }

// together runs n jobs, at most width of them at once, and counts those that say yes.
func together(n, width int, job func(i int) bool) int {
	var next, yes atomic.Int64
	var workers sync.WaitGroup
	for range width {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				if job(i - 1) {
					yes.Add(1)
				}
			}
		})
	}
	workers.Wait()
	return int(yes.Load())
}

// hasLeft checks that a child of h can reserve exactly n tokens.
func (h *hop) hasLeft(n int) {
	h.g.t.Helper()
	h.then("z", tokens(n+1)).is(refusal.TokensExceeded)
	h.then("z", tokens(n)).ok().end("", false, refusal.PolicyDenied.New("later control"))
}

// A gauge notes the largest item that an append has returned.
type gauge struct {
	store.Store
	mu      sync.Mutex
	largest int
}

func (g *gauge) Do(ctx context.Context, ops ...store.Op) error {
	err := g.Store.Do(ctx, ops...)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, op := range ops {
		if op, ok := op.(*store.Append); ok {
			size := len(op.Item.Value)
			for _, entry := range op.Item.Log {
				size += len(entry)
			}
			g.largest = max(g.largest, size)
		}
	}
	return err
}

func TestATreeOfTenThousandHopsIsExactAndNoItemGrowsWithIt(t *testing.T) {
	const hops = 10_000
	g := newGateway(t, "")
	items := &gauge{Store: g.store.Store}
	g.store.Store = items
	b := g.start("a", "b", fmt.Sprintf(`{"root_task_id":"r","budget":{"tokens":%d,"max_fanout":%d}}`, 3*hops+50, hops+1)).ok()
	equal(t, together(hops, 8, func(int) bool {
		c := b.then("c", tokens(5))
		return c.err == nil && c.answer(spent(3)).Row != ""
	}), hops)
	equal(t, items.largest < 8<<10, true)
	b.hasLeft(50)
	b.then("c", tokens(1)).ok()
	b.then("c", tokens(1)).is(refusal.FanoutExceeded)

	pages := []*ledger.View{g.view("r")}
	for next := pages[0].Next; next != ""; next = pages[len(pages)-1].Next {
		pages = append(pages, must(g.Ledger.View(t.Context(), root("r"), ledger.Operator, next)))
	}
	whole := ledger.Join(pages)
	used, _ := whole.Used.Of(envelope.Tokens)
	equal(t, fmt.Sprint(len(pages), whole.Admitted, whole.Open, used, len(whole.Hops), len(whole.Hops[0].Children)), "21 10002 2 30000 1 10004")
	_, err := g.Ledger.View(t.Context(), root("r"), ledger.Operator, "nonsense")
	refused(t, err, refusal.InvalidParams)
}

func TestChildrenThatStateNoBudgetShareWhatIsLeftAtAnyDepth(t *testing.T) {
	g := newGateway(t, "")
	g.repeat = true
	b := g.start("a", "b", tokens(100)).ok()
	c, d := b.then("c", "").ok(), b.then("d", "").ok()
	equal(t, d.sent("budget", "tokens"), rawjson.Int(100))
	c.then("e", "").ok().then("f", "").ok().answer(spent(30))
	equal(t, d.then("e", "").ok().sent("budget", "tokens"), rawjson.Int(70))

	reserved := c.then("e", tokens(60)).ok()
	d.hasLeft(10)
	reserved.answer(spent(20))
	d.hasLeft(50)
	// Racers under different parents can all be refused, but two must never be admitted.
	admitted := together(40, 40, func(i int) bool { return []*hop{b, c, d}[i%3].then("e", tokens(30)).err == nil })
	equal(t, admitted <= 1, true)
	if admitted == 0 {
		d.then("e", tokens(30)).ok()
	}
	b.hasLeft(20)
	c.answer(spent(20))
	b.then("c", "").is(refusal.TokensExceeded)
	d.then("e", "").is(refusal.TokensExceeded)
}

func TestWithNoStatedFanOutOnlyOpenChildrenCount(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{}`).ok()
	first := b.then("c", "").ok()
	equal(t, together(150, 50, func(int) bool { return b.then("c", "").err == nil }), defaults.OpenChildren-1)
	first.answer(spent(1))
	b.then("c", "").ok()
	b.then("c", "").is(refusal.FanoutExceeded)
}

func TestLateNewsOfFoldedHopsCountsOnce(t *testing.T) {
	g := newGateway(t, "")
	g.repeat = true
	top := g.start("a", "b", tokens(1000)).ok()
	b := top.then("c", tokens(800)).ok()
	var children []*hop
	for range 60 {
		c := b.then("d", tokens(10)).ok()
		c.answer(task("t", "completed", ""))
		children = append(children, c)
	}
	b.answer(spent(0))
	top.hasLeft(400)
	for _, used := range []int{4, 7} {
		together(120, 12, func(i int) bool { return children[i/2].hear(spent(used - i%2)).IsZero() })
		top.hasLeft(1000 - 60*used)
	}
}

func TestOneOfManyRacersGetsATitle(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", `{}`).ok()
	b.then("c", `{"title":"Survey"}`).ok().answer(task("t", "failed", ""))
	equal(t, together(20, 20, func(int) bool { return b.then("c", `{"title":"Survey"}`).err == nil }), 1)
	b.then("d", "").ok().answer(task("done", "completed", ""))
	equal(t, together(20, 20, func(int) bool { return b.then("d", `{"replaces":"done"}`).err == nil }), 1)
}

// Each child dies with a random part of its admission or its ending written.
func TestNoCrashLosesOrInventsBudget(t *testing.T) {
	g, random := newGateway(t, ""), rand.New(rand.NewPCG(1, 2))
	b := g.start("a", "b", tokens(1000)).ok()
	b.answer(task("b", "working", ""))
	some := func(ops []store.Op) {
		for _, op := range ops {
			if random.IntN(2) == 0 {
				g.do([]store.Op{op})
			}
		}
	}
	var ended []*hop
	for range 40 {
		c := b.then("c", tokens(10)).ok()
		some(must(c.Close(t.Context(), report(spent(4)), call.Outcome{Time: time.Now(), Delivery: call.Delivered})).Ops)
		ended = append(ended, c)

		held := g.call("b", "c", b.header, message(tokens(10)))
		held.hold = time.Minute
		step := must(g.begin(held))
		g.do(step.Read())
		must(0, step.Check(t.Context(), 0))
		some(step.Ops())
	}
	for _, c := range ended { // the peer says it again
		c.hear(spent(4))
	}
	for _, later := range []time.Duration{time.Hour, 2 * time.Hour} {
		tree := must(g.Ledger.Open(t.Context(), root(b.Hop), ledger.KeyOf(b.Hop)))
		must(0, tree.Sweep(t.Context(), b.Hop, time.Now().Add(later)))
	}
	b.hasLeft(1000 - 40*4)
}

func TestAnAdmissionThatLandsAgainLongAfterItsHopEndedIsIgnored(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", tokens(100)).ok()
	c := b.then("c", tokens(50)).ok()
	admission := c.Ops()[:1]
	c.answer(spent(5))
	for range 120 {
		b.then("c", "").ok().answer(spent(0))
		g.do(admission)
	}
	b.hasLeft(95)
}

func TestRacingAndDyingInstancesMigrateATreeOnce(t *testing.T) {
	g := newGateway(t, "")
	now := time.Now().UTC().Format(time.RFC3339)
	admit := func(id, parent, budget string) string {
		return fmt.Sprintf(`{"time":%q,"hop":%q,"owner":"agent:a","admit":{"id":%[2]q,"pass":1,"parent":%q,"caller":"agent:a","holder":"agent:c","began":%[1]q,`+
			`"envelope":{"root_task_id":"r","title":%[2]q,"budget":{%[4]s"max_fanout":4,"max_retries":1}}}}`, now, id, parent, budget)
	}
	for _, entry := range []string{
		admit("top", "", `"tokens":100,`), admit("half", "top", ""), admit("lavish", "top", `"tokens":51,`), admit("done", "top", `"tokens":20,`),
		`{"time":"` + now + `","hop":"done","settle":{"outcome":"completed","task":"t","usage":{"tokens":5}}}`,
	} {
		g.do([]store.Op{&store.Append{Key: ledger.TreeSpace.Key("acme/r", ""), Entry: []byte(entry)}})
	}
	equal(t, must(g.Ledger.Stopped(t.Context(), root("r"), "half")), false)
	for _, last := range []int{2, 3, 3} {
		g.store.Watch(func(trip int) error { return map[int]error{last: io.ErrUnexpectedEOF}[trip] })
		_, err := g.Ledger.Open(t.Context(), root("r"))
		equal(t, err, io.ErrUnexpectedEOF)
	}
	g.store.Watch(nil)
	equal(t, together(12, 12, func(i int) bool {
		n := &ledger.Node{ID: fmt.Sprint("new", i), Parent: "top", Envelope: must(envelope.Parse(rawjson.MustParse(tokens(45))))}
		admission := must(must(g.Ledger.Open(t.Context(), root("r"), ledger.KeyOf("top"))).Admit(t.Context(), n, false, time.Now()))
		g.do(admission.Ops())
		admitted, _ := admission.Verdict(t.Context())
		return admitted
	}), 1)
	equal(t, g.view("r").Admitted, 4)
	g.start("a", "c", `{"root_task_id":"r","title":"done"}`).is(refusal.DuplicateWork)
}

func TestReservationsThatAreAboutToBeRefusedDoNotCrowdOutOneThatFits(t *testing.T) {
	g := newGateway(t, "")
	b := g.start("a", "b", tokens(100)).ok()
	c := b.then("c", "").ok()
	var racers []*hop
	for range 3 {
		h := &hop{g: g, Step: must(g.begin(g.call("c", "d", c.header, message(tokens(60)))))}
		g.do(h.Read())
		must(0, h.Check(t.Context(), 0))
		g.do(h.Ops())
		racers = append(racers, h)
	}
	for _, i := range []int{1, 0, 2} {
		h := racers[i]
		if h.err = h.Verdict(t.Context(), g.store); h.err != nil {
			h.end("", false, refusal.From(h.err))
		}
	}
	racers[0].ok()
	b.hasLeft(40)
	equal(t, together(20, 20, func(int) bool { return c.then("d", tokens(12)).err == nil }), 3)
	b.hasLeft(4)
}

// A reply and a notification both end a task, and the lower figure reaches the parent
// just as another hop is folding the task's line. Each run moves it one round trip on.
func TestALowerReportThatRacesAFoldDoesNotRefundTheHigher(t *testing.T) {
	for trip, landed := 1, true; landed; trip++ {
		g := newGateway(t, "")
		b := g.start("a", "b", tokens(100)).ok()
		c := b.then("c", tokens(50)).ok()
		late := must(g.Update(t.Context(), "acme", c.Ref(), report(spent(1))))
		c.answer(spent(40))
		for range 6 { // the next hop's ending fills the parent's log
			b.then("d", "").ok().answer(spent(0))
		}
		last := b.then("d", "").ok()
		landed = false
		g.store.Watch(func(n int) error {
			if n != trip {
				return nil
			}
			landed = true
			return g.store.Store.Do(t.Context(), late.Ops...)
		})
		last.answer(spent(0))
		if g.store.Watch(nil); landed {
			must(late.Finish(t.Context()))
		}
		b.hasLeft(60)
	}
}

func TestAReservationStandsWhileWorkThatSharesItIsOpen(t *testing.T) {
	g := newGateway(t, "")
	g.repeat = true
	b := g.start("a", "b", tokens(100)).ok()
	c := b.then("c", tokens(80)).ok()
	d := c.then("d", "").ok()
	sharing, stating := d.then("e", "").ok(), d.then("e", tokens(10)).ok()
	c.answer(spent(1))
	d.answer(spent(2))
	b.hasLeft(20)
	sharing.answer(spent(50))
	b.hasLeft(37)
	stating.answer(spent(4))
	b.hasLeft(43)
}
