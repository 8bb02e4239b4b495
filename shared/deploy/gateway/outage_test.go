package gateway_test

import (
	"errors"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

var errStoreDown = errors.New("the store is down")

// spy moves the world's calls to an instance whose store can be made to fail.
func (w *world) spy() *porttest.Spy {
	sound, spy := w.store, &porttest.Spy{Store: w.store}
	w.store = spy
	w.gateway, w.store = w.instance(), sound
	return spy
}

func outage(spy *porttest.Spy, lasting time.Duration) {
	spy.Watch(func(int) error { return errStoreDown })
	pass(lasting)
	spy.Watch(nil)
}

const shortOutage = defaults.UnwatchedFor - 2*defaults.WatchInterval

func TestAStreamOutlastsShortOutagesOfTheStore(t *testing.T) {
	inWorld(t, func(w *world) {
		spy := w.spy()
		_, finish := w.openStream(message("message/stream", "task", "work", "s"))
		for range 3 {
			outage(spy, shortOutage)
			pass(defaults.WatchInterval)
		}
		if got := finish(); got.code() != "" {
			w.Errorf("the stream ended in %s", got)
		}
	})
}

func TestAStreamEndsWhenItsPermissionHasLongBeenUnconfirmed(t *testing.T) {
	inWorld(t, func(w *world) {
		spy := w.spy()
		ended, _ := w.openStream(message("message/stream", "task", "work", "s"))
		if outage(spy, defaults.UnwatchedFor); len(ended) == 0 {
			w.Error("the stream is still open")
		} else if got := <-ended; got.code() != "A2A_OUTCOME_NOT_RECORDED" {
			w.Errorf("the stream ended in %s", got)
		}
	})
}

func TestAPolicyChangeEndsAStreamWhicheverReadOfItFails(t *testing.T) {
	for failing := 1; failing <= 4; failing++ {
		inWorld(t, func(w *world) {
			spy := w.spy()
			ended, _ := w.openStream(message("message/stream", "task", "work", ""))
			spy.Watch(func(trip int) error {
				if trip == failing {
					return errStoreDown
				}
				return nil
			})
			w.change(denying("skill: work"))
			if pass(defaults.WatchInterval); len(ended) == 0 {
				w.Errorf("after read %d failed, the stream is still open", failing)
			}
		})
	}
}

func TestAHeldCallOutlastsAShortOutageOfTheStore(t *testing.T) {
	inWorld(t, func(w *world) {
		w.change(settings{"approval": "{required-skills: [work]}"})
		spy := w.spy()
		ended, ballot := w.hold(message("message/send", "held", "work", "s"))
		outage(spy, shortOutage)
		operate(w, admin.Approve, ballot)
		if got := <-ended; got.code() != "" {
			w.Errorf("once approved it got %s", got)
		}
	})
}
