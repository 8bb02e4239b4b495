package backoff_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/backoff"
)

var schedule = backoff.Schedule{First: time.Second, Longest: 5 * time.Second}

func TestDelaysDoubleUpToTheLongest(t *testing.T) {
	for failures, want := range map[int]int{-1: 1, 0: 1, 1: 1, 2: 2, 3: 4, 4: 5, 35: 5, 64: 5, math.MaxInt: 5} {
		if got := schedule.Delay(failures); got != time.Duration(want)*time.Second {
			t.Errorf("after %d failures: %v, want %d s", failures, got, want)
		}
	}
}

func TestWaitsAreSpreadOverTheDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waits := make([]time.Duration, 200)
		for i := range waits {
			began := time.Now()
			if err := schedule.Wait(t.Context(), 3); err != nil {
				t.Fatal(err)
			}
			waits[i] = time.Since(began)
		}
		if least, most := slices.Min(waits), slices.Max(waits); least > time.Second || most < 3*time.Second || most > 4*time.Second {
			t.Errorf("the waits are from %v to %v, want them spread up to 4 s", least, most)
		}
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := (backoff.Schedule{First: math.MaxInt64, Longest: math.MaxInt64}).Wait(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
