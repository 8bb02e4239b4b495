package search_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func decisionOf(e audit.Event) search.Decision {
	switch {
	case e.Type == audit.HopDenied:
		return search.Denied
	case e.Type != audit.HopResult && e.Type != audit.PushNotification:
		return ""
	case e.ErrorCode != "":
		return search.Failed
	case e.Operation == string(a2a.GetTask):
		return search.Allowed
	case e.ApprovalState == string(approval.Pending):
		return search.Held
	case e.ApprovalState == string(approval.Refused), e.ApprovalState == string(approval.Cancelled):
		return search.Denied
	}
	return search.Allowed
}

func is[T ~string](want T, got ...T) bool { return want == "" || slices.Contains(got, want) }

func within(at, from, until time.Time) bool {
	return !at.Before(from) && (until.IsZero() || at.Before(until))
}

func keep(entries []search.Entry, wanted func(*audit.Event) bool) (kept []search.Entry) {
	for i := range entries {
		if wanted(&entries[i].Event) {
			kept = append(kept, entries[i])
		}
	}
	return kept
}

func sometimes[T any](random *rand.Rand, value T) (chosen T) {
	if random.IntN(3) == 0 {
		return value
	}
	return chosen
}

// checkLists compares lists under random filters with a filter of the export.
func (r *rig) checkLists(random *rand.Rand, export []search.Entry) {
	ctx := r.Context()
	for range 25 {
		at, limit := random.IntN(len(export)), 20+random.IntN(300)
		e := export[at].Event
		from, until := sometimes(random, export[random.IntN(at+1)].Event.Time), sometimes(random, export[min(at+99, len(export)-1)].Event.Time)
		ef := search.EventFilter{
			Type: sometimes(random, e.Type), Hop: sometimes(random, sometimes(random, e.HopID)), Session: sometimes(random, e.SessionID),
			Trace: sometimes(random, sometimes(random, e.TraceID)), Agent: sometimes(random, e.Source), Key: sometimes(random, e.KeyID),
			Operator: e.Operator, From: from, Until: until,
		}
		want := keep(export, func(e *audit.Event) bool {
			return is(ef.Type, e.Type) && is(ef.Hop, e.HopID) && is(ef.Session, e.SessionID) && is(ef.Trace, e.TraceID) &&
				is(ef.Agent, e.Source, e.Target) && is(ef.Key, e.KeyID) && is(ef.Operator, e.Operator) && within(e.Time, from, until)
		})
		r.same(ef, r.all(limit, func(p search.Paging) (search.Page, error) { return r.reader.EventsSince(ctx, acme, ef, p) }), want)
		slices.Reverse(want)
		r.same(ef, r.all(limit, func(p search.Paging) (search.Page, error) { return r.reader.Events(ctx, acme, ef, p) }), want)

		hf := search.HopFilter{
			Session: ef.Session, Trace: ef.Trace, Target: sometimes(random, e.Target), Decision: sometimes(random, decisionOf(e)),
			Agent: ef.Agent, Source: sometimes(random, e.Source), Code: e.ErrorCode, From: from, Until: until,
		}
		want = keep(export, func(e *audit.Event) bool {
			return decisionOf(*e) != "" && is(hf.Session, e.SessionID) && is(hf.Trace, e.TraceID) && is(hf.Target, e.Target) &&
				is(hf.Source, e.Source) && (is(hf.Agent, e.Source) || is(hf.Agent, e.Target)) &&
				is(hf.Decision, decisionOf(*e)) && is(hf.Code, e.ErrorCode) && within(e.Time, from, until)
		})
		r.same(hf, r.all(limit, func(p search.Paging) (search.Page, error) { return r.reader.HopsSince(ctx, acme, hf, p) }), want)
		slices.Reverse(want)
		r.same(hf, r.hops(hf), want)

		if e.HopID != "" {
			got, err := r.reader.Hop(ctx, acme, strings.ToLower(e.HopID))
			r.ok(err)
			r.same(e.HopID, got, keep(export, func(o *audit.Event) bool { return o.HopID == e.HopID }))
			got = r.all(limit, func(p search.Paging) (search.Page, error) { return r.reader.Timeline(ctx, acme, e.SessionID, p) })
			r.same(e.SessionID, got, keep(export, func(o *audit.Event) bool { return o.SessionID == e.SessionID }))
		}
	}
}

// checkStats compares each window with a count of the export.
func (r *rig) checkStats(export []search.Entry) {
	for _, window := range []search.Window{search.Hour, search.Day, search.Week} {
		stats, err := r.reader.Stats(r.Context(), acme, window)
		r.ok(err)
		step := time.Duration(stats.IntervalSeconds) * time.Second
		for _, got := range stats.Intervals {
			r.checkInterval(got, keep(export, func(e *audit.Event) bool { return within(e.Time, got.Start, got.Start.Add(step)) }))
		}
		recent := keep(export, func(e *audit.Event) bool { return !e.Time.Before(stats.Total.Start) })
		r.checkInterval(stats.Total, recent)
		recent = keep(recent, func(e *audit.Event) bool { return decisionOf(*e) != "" && e.ErrorCode != audit.OutcomeUnknown })
		r.checkCounts(stats.Agents, recent, func(e *audit.Event) string { return e.Target })
		var routes []search.Count
		for _, route := range stats.Routes {
			routes = append(routes, search.Count{Name: route.Source + " " + route.Target, Hops: route.Hops})
		}
		r.checkCounts(routes, keep(recent, func(e *audit.Event) bool { return e.Source != "" && e.Target != "" }),
			func(e *audit.Event) string { return e.Source + " " + e.Target })
		r.checkCounts(stats.Refusals, recent, func(e *audit.Event) string { return e.ErrorCode })
	}
}

func (r *rig) checkInterval(got search.Interval, entries []search.Entry) {
	counts := map[search.Decision]int{}
	var latencies []float64
	for _, e := range entries {
		if e.Event.ErrorCode == audit.OutcomeUnknown {
			counts["unknown"]++
		} else if counts[decisionOf(e.Event)]++; e.Event.Type == audit.HopResult {
			latencies = append(latencies, e.Event.LatencyMillis)
		}
	}
	if got.Allowed != counts[search.Allowed] || got.Held != counts[search.Held] ||
		got.Denied != counts[search.Denied] || got.Failed != counts[search.Failed] || got.Unknown != counts["unknown"] {
		r.Fatalf("got %+v, want %v", got, counts)
	}
	slices.Sort(latencies)
	for percent, got := range map[int]float64{50: got.P50Millis, 95: got.P95Millis, 99: got.P99Millis} {
		want := 0.0
		if len(latencies) > 0 {
			want = latencies[(len(latencies)*percent+99)/100-1]
		}
		if math.Abs(got-want) > want*0.05 {
			r.Fatalf("p%d is %v, want %v", percent, got, want)
		}
	}
}

func (r *rig) checkCounts(got []search.Count, entries []search.Entry, name func(*audit.Event) string) {
	want := map[string]int{}
	for _, e := range entries {
		want[name(&e.Event)]++
	}
	delete(want, "")
	if len(got) != len(want) || slices.ContainsFunc(got, func(c search.Count) bool { return want[c.Name] != c.Hops }) ||
		!slices.IsSortedFunc(got, func(a, b search.Count) int { return b.Hops - a.Hops }) {
		r.Fatalf("got %v, want %v, most first", got, want)
	}
}

func TestEveryQueryAgreesWithTheExportUnderFaultsAndRivalSealers(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	events := mixed(random, 2400)
	items := feed(events...)
	r.race(func(n int, sealer *signedlog.Sealer) error {
		for batch := range slices.Chunk(items, []int{23, 150, 700}[n]) {
			if err := persist(func() error { return sealer.Seal(t.Context(), batch) }); err != nil {
				return err
			}
		}
		return nil
	})
	r.checkStats(r.exported())

	r.race(func(_ int, sealer *signedlog.Sealer) error {
		return persist(func() error { return sealer.Upkeep(t.Context(), signedlog.Rules{DeadBefore: signedlog.OlderThan(0)}) })
	})
	export := r.exported()
	r.checkLists(random, export)
	r.checkStats(export)

	unanswered := map[string]int{}
	for _, e := range export {
		unanswered[e.Event.HopID] += map[audit.Type]int{audit.HopIntent: 1, audit.HopResult: -1, audit.HopDenied: -1}[e.Event.Type]
	}
	for hop, n := range unanswered {
		if n != 0 {
			t.Errorf("hop %s has %d more intents than outcomes", hop, n)
		}
	}
}

func TestALookupInALongChainTakesFewRoundTrips(t *testing.T) {
	r := newRig(t)
	const hops = 33_000 // enough for three levels
	at := time.Now()
	var events []audit.Event
	for n := range hops {
		intent, _ := hop(n, at.Add(time.Duration(n)*time.Microsecond))
		intent.Hop = audit.Hop{SessionID: intent.SessionID}
		events = append(events, intent, intent)
	}
	r.seal(events...)
	spy := &porttest.Spy{Store: r.store}
	for _, n := range []int{0, 127, 128, 17_000, 32_767, 32_768, hops - 1} {
		spy.Watch(nil)
		page, err := search.NewReader(spy).Events(t.Context(), acme, search.EventFilter{Session: events[2*n].SessionID}, search.Paging{})
		if r.ok(err); len(page.Entries) != 2 || page.Next != "" || spy.Trips() > 12 {
			t.Errorf("session %d: %d events in %d round trips", n, len(page.Entries), spy.Trips())
		}
	}
}

func TestAPageDoesBoundedWorkWhateverTheFilter(t *testing.T) {
	r := newRig(t)
	var events []audit.Event
	for n := range 600 { // each condition is met everywhere, and both only once
		intent, _ := hop(n, time.Now())
		intent.Skill, intent.SessionID, intent.KeyID = strings.Repeat("x", 64<<10), names[1+n%2], names[1+min(n, n%2^1)]
		events = append(events, intent)
	}
	r.seal(events...)
	pages := 0
	got := r.all(0, func(p search.Paging) (search.Page, error) {
		pages++
		return r.reader.Events(t.Context(), acme, search.EventFilter{Session: "a", Key: "a"}, p)
	})
	if len(got) != 1 || pages < 2 {
		t.Errorf("found %d events in %d pages, want one, past the first page", len(got), pages)
	}
}

func TestATailYieldsEachNewHopOnce(t *testing.T) {
	r := newRig(t)
	page, err := r.reader.Hops(t.Context(), acme, search.HopFilter{}, search.Paging{})
	r.ok(err)
	for n := range 3 {
		intent, result := hop(n, time.Now())
		r.seal(intent, result)
		for want := 1; want >= 0; want-- {
			page, err = r.reader.HopsSince(t.Context(), acme, search.HopFilter{}, search.Paging{Cursor: page.Tail})
			if r.ok(err); len(page.Entries) != want ||
				want == 1 && (page.Entries[0].Event.HopID != intent.HopID || page.Entries[0].Decision != search.Allowed) {
				t.Fatalf("got %+v, want %d of hop %d", page, want, n)
			}
		}
	}
}

func TestMalformedLinesAreListedAndStopNothing(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(3, 4))
	items := feed(mixed(random, 300)...)
	for _, item := range items {
		for range 3 {
			if at := 9 + random.IntN(len(item.Value)-11); item.Value[at] < 0x80 {
				item.Value[at] = `"\{}[],:`[random.IntN(8)]
			}
		}
	}
	r.ok(r.sealer.Seal(t.Context(), items))
	r.ok(r.sealer.Upkeep(t.Context(), signedlog.Rules{}))
	page, err := r.reader.Events(t.Context(), acme, search.EventFilter{}, search.Paging{Limit: 1000})
	if r.ok(err); len(page.Entries) != len(items) || slices.ContainsFunc(page.Entries, func(e search.Entry) bool { return !e.Line.IsValid() }) {
		t.Errorf("got %d entries, want %d that are JSON", len(page.Entries), len(items))
	}
}

func TestABadQueryIsRefused(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for paging, want := range map[search.Paging]error{
		{Cursor: "?"}: search.ErrCursor, {Cursor: "n1"}: search.ErrCursor, {Cursor: "ozz"}: search.ErrCursor,
		{Limit: -1}: search.ErrLimit, {Limit: 1001}: search.ErrLimit,
	} {
		if _, err := r.reader.Hops(ctx, acme, search.HopFilter{}, paging); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", paging, err, want)
		}
	}
	for id, want := range map[string]error{"x": signedlog.ErrHopID, audit.NewID(time.Now()): signedlog.ErrNoHop} {
		if _, err := r.reader.Hop(ctx, acme, id); !errors.Is(err, want) {
			t.Errorf("hop %s: got %v, want %v", id, err, want)
		}
	}
	if _, err := r.reader.Stats(ctx, acme, "year"); !errors.Is(err, search.ErrWindow) {
		t.Errorf("a year: got %v", err)
	}
}

// FuzzCursor checks that a cursor is refused, or leads to an unbroken run of the list.
func FuzzCursor(f *testing.F) {
	s, signer := porttest.Store(f), porttest.Keys(f)
	if err := newSealer(s, signer).Seal(f.Context(), feed(mixed(rand.New(rand.NewPCG(1, 1)), 20)...)); err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{"", "o0", "oA", "n0", "n15", "n16", "o-1", "n3w5e11264sgsf"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		reader, paging := search.NewReader(s), search.Paging{Cursor: search.Cursor(cursor)}
		list, step, end := reader.Events, -1, 1
		if strings.HasPrefix(cursor, "n") {
			list, step, end = reader.EventsSince, 1, 40
		}
		page, err := list(t.Context(), acme, search.EventFilter{}, paging)
		if err != nil && !errors.Is(err, search.ErrCursor) {
			t.Fatal(err)
		}
		for i, entry := range page.Entries {
			if want := end - step*(len(page.Entries)-1-i); int(entry.Seq) != want {
				t.Fatalf("row %d is seq %d, want %d", i, entry.Seq, want)
			}
		}
	})
}
