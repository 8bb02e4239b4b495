package search_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/retention"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

var (
	onAWS   = signedlog.Rules{DeadBefore: signedlog.OlderThan(defaults.LongestHop)}
	unknown = search.HopFilter{Code: audit.OutcomeUnknown}
)

func TestADeadHopIsClosedOnceAndItsRealOutcomeTakesOver(t *testing.T) {
	r, old := newRig(t), time.Now().Add(-17*time.Minute)
	dead, late := hop(1, old)
	young, _ := hop(2, time.Now().Add(-15*time.Minute))
	reordered, first := hop(3, old)
	waiting, unsealed := hop(4, old)
	r.seal(first)
	r.ok(r.sealer.Upkeep(t.Context(), onAWS))
	r.seal(dead, young, reordered, waiting)
	r.ok(r.store.Do(t.Context(), audit.Record(unsealed)))
	r.ok(r.sealer.Upkeep(t.Context(), onAWS))
	r.ok(r.sealer.Upkeep(t.Context(), onAWS))

	closed := keep(r.exported(), func(e *audit.Event) bool { return e.ErrorCode == audit.OutcomeUnknown })
	if len(closed) != 1 || closed[0].Event.Hop != dead.Hop || closed[0].Event.Type != audit.HopResult {
		t.Fatalf("closed %+v, want only the dead hop", closed)
	}
	r.same("before the real outcome", r.hops(unknown), closed)
	r.seal(late)
	if rows := r.hops(search.HopFilter{Session: dead.SessionID}); len(rows) != 1 || rows[0].Decision != search.Allowed || len(r.hops(unknown)) > 0 {
		t.Errorf("got %+v, want only the real outcome", rows)
	}
}

func TestARestartClosesTheHopsOfTheLastProcessAndNoOthers(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		r := newRig(t)
		time.Sleep(500 * time.Microsecond)
		started := time.Now()
		before, _ := hop(1, started.Add(-time.Microsecond))
		stream, _ := hop(2, started)
		r.ok(r.store.Do(t.Context(), audit.Record(before), audit.Record(stream)))

		ctx, stop := context.WithTimeout(t.Context(), 20*time.Minute)
		defer stop()
		idle := func(ctx context.Context, _ store.Space, _ func(context.Context, []store.Item) error) error {
			<-ctx.Done()
			return nil
		}
		r.ok(r.sealer.Run(ctx, idle, signedlog.Rules{DeadBefore: signedlog.StartedAt(started)}))
		if rows := r.hops(unknown); len(rows) != 1 || rows[0].Event.HopID != before.HopID {
			t.Errorf("closed %+v, want only the earlier hop", rows)
		}
	})
}

func TestMoreOpenHopsThanFitInOneItemAreAllClosed(t *testing.T) {
	r := newRig(t)
	intents := make([]audit.Event, 8500)
	for n := range intents {
		at := time.Now().Add(-time.Hour)
		intents[n] = audit.Event{Type: audit.HopIntent, Time: at, Workspace: acme, Hop: audit.Hop{HopID: audit.NewID(at)}}
	}
	r.seal(intents...)
	r.ok(r.sealer.Upkeep(t.Context(), onAWS))
	stats, err := r.reader.Stats(t.Context(), acme, search.Day)
	if r.ok(err); stats.Total.Unknown != len(intents) {
		t.Errorf("closed %d hops of %d", stats.Total.Unknown, len(intents))
	}
}

func keeping(days int, err error) signedlog.Rules {
	return signedlog.Rules{Retention: func(context.Context, string) (retention.Settings, error) { return retention.Settings{Days: days}, err }}
}

func TestRetentionRemovesEventsWithTheirIndexAndStatistics(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		r, random := newRig(t), rand.New(rand.NewPCG(5, 6))
		m := r.metered()
		r.seal(mixed(random, 2100)...)
		old := slices.Clone(m.keys)
		time.Sleep(60 * time.Hour)
		r.seal(mixed(random, 300)...)

		for _, rules := range []signedlog.Rules{keeping(1, nil), keeping(2, errInjected)} {
			if err := r.sealer.Upkeep(t.Context(), rules); err == nil {
				t.Error("an unusable retention was not reported")
			}
		}
		r.ok(errors.Join(r.sealer.Upkeep(t.Context(), keeping(0, nil)), r.sealer.Upkeep(t.Context(), keeping(3, nil))))
		if n := len(r.exported()); n != 4800 {
			t.Fatalf("%d events are left before any is due", n)
		}

		r.ok(errors.Join(r.sealer.Upkeep(t.Context(), keeping(2, nil)), r.sealer.Upkeep(t.Context(), keeping(2, nil))))
		export := r.exported()
		if len(export) != 601 {
			t.Fatalf("%d events are left, want the new ones and one record of pruning", len(export))
		}
		r.checkLists(random, export)
		r.checkStats(export)
		for _, key := range old {
			_, found, err := store.Read(t.Context(), r.store, key)
			if r.ok(err); found && (strings.Contains(key.Partition, "#index#") || strings.Contains(key.Partition, "#tally#")) {
				t.Errorf("%v is still stored", key)
			}
		}
	})
}
