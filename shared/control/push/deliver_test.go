package push_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

// onFakeClock runs a test with one configuration set.
func onFakeClock(t *testing.T, test func(t *testing.T, r *rig, held rawjson.Value)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		test(t, r, r.set(config03))
	})
}

func TestRetriesKeepOrderAndHonourRetryAfter(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		r.answer = failing
		large := strings.Repeat("a", 500<<10)
		for _, text := range []any{1, 2, large} {
			equal(t, "status", r.post(held, update("t1", text)), 200)
		}
		r.answer = func(w http.ResponseWriter) { w.Header().Set("Retry-After", "90"); failing(w) }
		r.step()
		r.answer = nil
		r.drain()
		equal(t, "in order", slices.Equal(r.texts(), []string{"1", "1", "1", "2", large}), true)
		equal(t, "first retry within 5 s", r.tries[1].at.Sub(r.tries[0].at) < 5*time.Second, true)
		equal(t, "Retry-After", r.tries[2].at.Sub(r.tries[1].at), 90*time.Second)
		equal(t, "ID", r.tries[2].header.Get("Webhook-Id"), r.tries[0].header.Get("Webhook-Id"))
		equal(t, "timers", len(r.started), 1)
	})
}

func TestAfterADayLettersDieAndCanBeReplayed(t *testing.T) {
	t.Parallel()
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		r.answer = failing
		began := time.Now()
		for i := range 102 {
			r.post(held, update("t1", i))
		}
		r.drain()
		if took := time.Since(began); took < 23*time.Hour || took > 26*time.Hour {
			t.Errorf("gave up after %v", took)
		}
		page, next, _ := r.DeadLetters(t.Context(), "acme", push.Filter{}, "")
		rest, last, _ := r.DeadLetters(t.Context(), "acme", push.Filter{}, next)
		equal(t, "pages", fmt.Sprint(len(page), len(rest), last), "100 2")
		equal(t, "problem", page[0].Problem, "the webhook answered HTTP 503")
		equal(t, "audited", len(r.events(audit.PushDeadLettered)), 102)

		r.answer, r.tries = nil, nil
		r.set(`{"id":"c1","url":"http://127.0.0.1/corrected"}`)
		equal(t, "another workspace", r.replay("other", page[0].ID), refusal.NotFound.Code)
		equal(t, "replay", r.replay("acme", page[0].ID), "delivered")
		equal(t, "twice", r.replay("acme", page[0].ID), "delivered")
		equal(t, "tries", len(r.tries), 1)
		equal(t, "delivered", r.tries[0].path+" "+r.tries[0].header.Get("Webhook-Id"), "/corrected "+page[0].ID)
		equal(t, "operator", r.events(audit.PushReplayed)[0].Operator, "ops")
	})
}

func TestLettersReplayedTogetherKeepTheirOrderAndDoNotWaitForASlowWebhook(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		r.answer = func(w http.ResponseWriter) { w.WriteHeader(http.StatusGone) }
		var ids, sent []string
		for i := range 10 {
			r.post(held, update("t1", i))
			time.Sleep(time.Second)
			ids = append(ids, r.dead()[i].ID)
		}
		r.answer, r.tries = func(http.ResponseWriter) { time.Sleep(6 * time.Second) }, nil
		began := time.Now()
		fates := must(r.ReplayAll(t.Context(), "acme", append(slices.Clone(ids[5:]), ids...), "ops"))
		equal(t, "the wait, and the first and last fates",
			fmt.Sprint(time.Since(began), len(fates), fates[0].State, " ", fates[9].State), "12s 10delivered retrying")
		r.drain()
		for _, try := range r.tries {
			sent = append(sent, try.header.Get("Webhook-Id"))
		}
		equal(t, "what was sent", fmt.Sprint(sent), fmt.Sprint(ids))
		equal(t, "the last fate", must(r.Fates(t.Context(), "acme", ids))[9].State, push.Delivered)
	})
}

func TestAReplayThatDiesAgainIsStillListed(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		r.answer = func(w http.ResponseWriter) { w.WriteHeader(http.StatusGone) }
		r.post(held, update("t1", 1))
		equal(t, "replay", r.replay("acme", r.dead()[0].ID), "dead the webhook answered HTTP 410")
		equal(t, "tries, dead letters and timers", fmt.Sprint(len(r.tries), len(r.dead()), len(r.started)), "2 1 0")
	})
}

func TestSuspensionPausesDeliveryAndDeletionEndsIt(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		r.answer = failing
		r.post(held, update("t1", 1))
		r.refused = refusal.WorkspaceSuspended.New("suspended")
		r.step()
		r.refused = nil
		equal(t, "dead while suspended", len(r.dead()), 0)
		r.remove("c1")
		r.drain()
		equal(t, "tries", len(r.tries), 1)
		equal(t, "state", r.dead()[0].State, push.Blocked)
		equal(t, "replay", r.replay("acme", r.dead()[0].ID), refusal.PushConfigNotFound.Code)
	})
}

func TestAFullBacklogRefusesAndDrainsAcrossTimers(t *testing.T) {
	t.Parallel()
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		r.answer = failing
		want := []string{"0"}
		for i := range defaults.PushBacklog {
			r.post(held, update("t1", i))
			want = append(want, fmt.Sprint(i))
		}
		equal(t, "one more", r.post(held, update("t1", "more")), 429)
		r.answer = nil
		r.drain()
		equal(t, "in order", slices.Equal(r.texts(), want), true)
		equal(t, "timers", len(r.started), 3)
	})
}

func TestWhichAnswersHoldUpLaterNotifications(t *testing.T) {
	t.Parallel()
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		const patience = 9 // tries, after which the webhook accepts the first letter
		for status, want := range map[int]int{
			400: 1, 410: 1, 413: 1, 415: 1, 422: 1, 403: 5, 409: 5,
			302: patience, 401: patience, 404: patience, 408: patience, 429: patience, 500: patience,
		} {
			first, second, dead := fmt.Sprint(status, "a"), fmt.Sprint(status, "b"), len(r.dead())
			r.tries, r.answer = nil, func(w http.ResponseWriter) {
				if texts := r.texts(); texts[len(texts)-1] == first && len(texts) < patience {
					w.WriteHeader(status)
				}
			}
			r.post(held, update("t1", first))
			r.post(held, update("t1", second))
			r.drain()
			equal(t, "tries", fmt.Sprint(r.texts()), fmt.Sprint(append(slices.Repeat([]string{first}, want), second)))
			equal(t, first+" is dead", len(r.dead()) > dead, want < patience)
			equal(t, "backlogs", len(r.backlogs()), 0)
		}
	})
}

func TestALetterWaitsForASlotWithoutUsingATry(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		for range defaults.WebhookHostSlots {
			must(webhook.Reserve(t.Context(), r.Store, "acme", hookURL))
		}
		equal(t, "status", r.post(held, update("t1", 1)), 200)
		r.step()
		waiting := r.backlogs()[0]
		equal(t, "the backlog", fmt.Sprint(len(r.tries), waiting.Tries, waiting.Waiting, waiting.Problem),
			fmt.Sprint(0, 0, 1, webhook.ErrBusy.Error()))
		r.drain()
		equal(t, "tries", r.events(audit.PushDelivered)[0].PushTries, 1)
		equal(t, "backlogs", len(r.backlogs()), 0)
	})
}

// lossy lets a transaction land and then reports that it failed.
type lossy struct {
	store.Store
	loses func() bool
}

func (s lossy) Transact(ctx context.Context, puts ...*store.Put) error {
	if err := s.Store.Transact(ctx, puts...); err != nil || !s.loses() {
		return err
	}
	return errFault
}

// A crash is every call failing from one on. The peer sends again only what
// was not acknowledged.
func TestNoCrashLosesAnAcknowledgedNotification(t *testing.T) {
	t.Parallel()
	onFakeClock(t, func(t *testing.T, r *rig, held rawjson.Value) {
		r.post(held, update("t1", "loads the keys"))
		for point := range 8 << 3 {
			at, lands, timersWork, hookFails := point>>3+1, point&1 != 0, point&2 != 0, point&4 != 0
			r.Store = lossy{r.spy, func() bool { return lands && r.spy.Trips() == at-1 }}
			if r.tries = nil; hookFails {
				r.answer = failing
			}
			want := []string{fmt.Sprint(point, "a"), fmt.Sprint(point, "b")}
			for _, text := range want {
				r.noTimers = !timersWork
				r.spy.Watch(crashAt(at))
				status := r.post(held, update("t1", text))
				r.spy.Watch(nil)
				if r.noTimers, lands = false, false; status != 200 {
					equal(t, "unacknowledged", status, 503)
					equal(t, "sent again", r.post(held, update("t1", text)), 200)
				}
			}
			r.answer = nil
			for range 3 {
				r.spy.Watch(crashAt(at))
				r.step()
			}
			r.spy.Watch(nil)
			r.drain()
			equal(t, "order", fmt.Sprint(slices.Compact(r.texts())), fmt.Sprint(want))
		}
		equal(t, "fates", len(r.events(audit.PushDelivered)), 1+2*(8<<3))
	})
}

func crashAt(first int) func(int) error {
	return func(trip int) error {
		if trip >= first {
			return errFault
		}
		return nil
	}
}

func TestRacingCallbacksAreDeliveredOnceEachAndOneAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Timers = porttest.Timers(t, r.Store, map[timers.Kind]timers.Step{push.Timer: r.Step})
	held := r.set(config03)
	var busy sync.Mutex
	done := make(chan struct{})
	r.answer = func(http.ResponseWriter) {
		if !busy.TryLock() {
			t.Error("two deliveries overlap")
			return
		}
		defer busy.Unlock()
		r.mu.Lock()
		defer r.mu.Unlock()
		if slices.Contains(r.texts(), "last") {
			close(done)
		}
	}
	var senders sync.WaitGroup
	for sender := range 8 { // in pairs that send the same
		senders.Go(func() {
			for i := range 5 {
				equal(t, "status", r.post(held, update("t1", fmt.Sprint(sender/2, "-", i))), 200)
			}
		})
	}
	senders.Wait()
	r.post(held, update("t1", "last"))
	<-done
	equal(t, "deliveries", len(r.texts()), 4*5+1)
	for pair := range 4 {
		own := slices.DeleteFunc(r.texts(), func(text string) bool { return text[0] != byte('0'+pair) })
		equal(t, fmt.Sprint(own), len(own) == 5 && slices.IsSorted(own), true)
	}
}
