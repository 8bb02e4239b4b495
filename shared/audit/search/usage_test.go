package search_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/port/porttest"
)

// spending returns hops from the last three days, and what they come to.
func spending(random *rand.Rand, hops, users int) (events []audit.Event, want map[search.Group]search.Totals) {
	want = map[search.Group]search.Totals{}
	for n := range hops {
		_, e := hop(n, time.Now().Add(-time.Duration(random.Int64N(int64(72*time.Hour)))))
		e.Source, e.Target = names[random.IntN(len(names))], fmt.Sprint("agent-", random.IntN(2))
		if user := random.IntN(users); user > 0 {
			e.User = fmt.Sprintf("%032x", user)
		}
		e.Usage = audit.Usage{Tokens: random.Int64N(1000), Money: money.USD(random.Int64N(1e9))}
		t := search.Totals{Tokens: e.Tokens, Money: e.Money}
		switch random.IntN(10) {
		case 0:
			e.Type = audit.UsageReported
		case 1:
			e.Operation = "tasks/get"
		case 2:
			e.ReplayOf = e.HopID
		case 3:
			e.ApprovalState = "pending"
		case 4:
			e.Type, e.PeerStatus = audit.HopDenied, 0
		case 5:
			e.Type, t.Calls = audit.HopDenied, 1 // its reply was withheld
		default:
			t.Calls = 1
		}
		group := search.Group{Day: e.Time.UTC().Format(time.DateOnly), Caller: e.Source, Agent: e.Target, User: e.User}
		events, want[group] = append(events, e), want[group].Plus(t)
	}
	return events, want
}

func (r *rig) usage(q search.UsageQuery) map[search.Group]search.Totals {
	r.Helper()
	q.From = time.Now().AddDate(0, 0, -10)
	usage, err := r.reader.Usage(r.Context(), acme, q)
	r.ok(err)
	got, total := map[search.Group]search.Totals{}, search.Totals{}
	for _, row := range usage.Rows {
		got[row.Group], total = row.Totals, total.Plus(row.Totals)
	}
	if usage.Behind || usage.Total != total {
		r.Fatalf("behind: %t; the total is %+v, and the rows come to %+v", usage.Behind, usage.Total, total)
	}
	return got
}

func TestUsageIsExactDespiteRacesAndFaults(t *testing.T) {
	r := newRig(t)
	events, want := spending(rand.New(rand.NewPCG(1, 1)), 18_000, 30)
	batches := slices.Collect(slices.Chunk(feed(events...), 1500))
	r.race(func(_ int, sealer *signedlog.Sealer) error {
		for _, batch := range batches {
			if err := persist(func() error { return sealer.Seal(t.Context(), batch) }); err != nil {
				return err
			}
		}
		return nil
	})
	if got := r.usage(search.UsageQuery{By: search.Dimensions}); !maps.Equal(got, want) {
		t.Errorf("got %d rows, which are not the %d that the events come to", len(got), len(want))
	}

	selected, user := map[search.Group]search.Totals{}, fmt.Sprintf("%032x", 7)
	for group, totals := range want {
		if key := (search.Group{Agent: group.Agent}); group.Caller == `q"` && group.User == user {
			selected[key] = selected[key].Plus(totals)
		}
	}
	if got := r.usage(search.UsageQuery{By: []search.Dimension{search.ByAgent}, Caller: `q"`, User: user}); len(got) != 2 ||
		!maps.Equal(got, selected) {
		t.Errorf("one caller's usage for one user is %+v; want %+v", got, selected)
	}
}

func TestUsageCostsFewWritesAndNoMoreReadsForMoreHops(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(2, 2))
	m, spy := r.metered(), &porttest.Spy{Store: r.store}
	r.reader = search.NewReader(spy)
	var trips []int
	for range 4 {
		events, _ := spending(random, 8192, 30)
		for batch := range slices.Chunk(events, 1024) {
			r.seal(batch...)
		}
		spy.Watch(nil)
		r.usage(search.UsageQuery{})
		trips = append(trips, spy.Trips())
	}
	writes := 0
	for _, key := range m.keys {
		if strings.Contains(key.Partition, "#usage#") {
			writes++
		}
	}
	if writes == 0 || writes > 4*(4*4+1) || trips[3] > trips[0]+2 { // each time, four days' sheets and the tab
		t.Errorf("32,768 hops took %d writes, and reading took %v round trips", writes, trips)
	}
}

func TestUsageGoesWithTheRetention(t *testing.T) {
	r := newRig(t)
	events, want := spending(rand.New(rand.NewPCG(3, 3)), 300, 5)
	r.seal(events...)
	cutoff := time.Now().Add(-48 * time.Hour)
	r.ok(search.NewIndexer(r.store).Expire(t.Context(), acme, cutoff))
	maps.DeleteFunc(want, func(g search.Group, _ search.Totals) bool { return g.Day < cutoff.UTC().Format(time.DateOnly) })
	if got := r.usage(search.UsageQuery{By: search.Dimensions}); !maps.Equal(got, want) {
		t.Errorf("got %d rows; want %d", len(got), len(want))
	}
}

func TestAUsagePeriodIsWholeDays(t *testing.T) {
	r := newRig(t)
	r.seal(hop(0, time.Now()))
	at := func(day, hour int) time.Time { return time.Date(2020, time.March, day, hour, 0, 0, 0, time.UTC) }
	for want, q := range map[string]search.UsageQuery{
		"2020-03-02 2020-03-04": {From: at(2, 23), Until: at(5, 0)},
		"2020-03-01 2020-03-05": {Until: at(5, 1)},
		"2020-02-01 2020-02-29": {Until: at(1, 0)},
	} {
		if got, err := r.reader.Usage(t.Context(), acme, q); err != nil || got.FirstDay+" "+got.LastDay != want || len(got.Rows) > 0 {
			t.Errorf("got %+v, %v; want %s", got, err, want)
		}
	}
	for _, q := range []search.UsageQuery{{From: at(5, 0), Until: at(5, 0)}, {From: at(1, 0), Until: at(368, 0)}} {
		if _, err := r.reader.Usage(t.Context(), acme, q); !errors.Is(err, search.ErrUsage) {
			t.Errorf("%+v: %v", q, err)
		}
	}
}
