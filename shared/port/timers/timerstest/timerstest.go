// Package timerstest is the contract of the timers port, as a test.
package timerstest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/port/timers"
)

// Run tests a back end. Open returns one whose timers of the returned kind run step.
func Run(t *testing.T, open func(*testing.T, timers.Step) (timers.Timers, timers.Kind)) {
	type run struct {
		id string
		at time.Time
	}
	runs, answers := make(chan run, 16), make(chan func() (time.Time, error), 16)
	port, kind := open(t, func(_ context.Context, id string) (time.Time, error) {
		runs <- run{id, time.Now()}
		select {
		case answer := <-answers:
			return answer()
		default:
			return time.Time{}, nil
		}
	})
	start := func(id string, at time.Time) {
		t.Helper()
		if err := port.Start(t.Context(), kind, id, at); err != nil {
			t.Fatalf("Start(%s): %v", id, err)
		}
	}
	expect := func(what, id string, notBefore time.Time) {
		t.Helper()
		select {
		case got := <-runs:
			if got.id != id || got.at.Before(notBefore) {
				t.Fatalf("%s: %s ran at %v; want %s, not before %v", what, got.id, got.at, id, notBefore)
			}
		case <-time.After(2 * time.Minute):
			t.Fatalf("%s: %s did not run", what, id)
		}
	}

	first, second := time.Now().Add(time.Second), time.Now().Add(3*time.Second)
	answers <- func() (time.Time, error) { return time.Time{}, errors.New("the step failed") }
	answers <- func() (time.Time, error) { return second, nil }
	start("a", first)
	start("a", time.Now())
	expect("at its time", "a", first)
	expect("after an error", "a", first)
	expect("when it asked", "a", second)

	start("overdue", time.Now().Add(-time.Hour))
	expect("at once", "overdue", time.Time{})
	start("a", time.Now())
	start("last", time.Now().Add(time.Second))
	expect("with a used ID doing nothing", "last", time.Time{})

	for _, id := range []string{"", "a/b", strings.Repeat("x", 81)} {
		if err := port.Start(t.Context(), kind, id, time.Now()); !errors.Is(err, timers.ErrID) {
			t.Errorf("Start(%q): %v; want ErrID", id, err)
		}
	}
}
