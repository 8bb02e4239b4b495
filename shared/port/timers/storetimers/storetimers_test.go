package storetimers_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/timers/storetimers"
	"github.com/hopgate/hopgate/shared/port/timers/timerstest"
)

func TestContract(t *testing.T) {
	timerstest.Run(t, func(t *testing.T, step timers.Step) (timers.Timers, timers.Kind) {
		return porttest.Timers(t, porttest.Store(t), map[timers.Kind]timers.Step{"test": step}), "test"
	})
}

func TestATimerOutlivesItsProcess(t *testing.T) {
	s := porttest.Store(t)
	if err := storetimers.New(s).Start(t.Context(), "test", "kept", time.Now()); err != nil {
		t.Fatal(err)
	}
	ran := make(chan string)
	porttest.Timers(t, s, map[timers.Kind]timers.Step{"test": func(_ context.Context, id string) (time.Time, error) {
		ran <- id
		return time.Time{}, nil
	}})
	if id := <-ran; id != "kept" {
		t.Errorf("%s ran; want kept", id)
	}
}

func TestStepsThatHangHoldUpNoOtherTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ran := make(chan struct{})
		port := porttest.Timers(t, porttest.Store(t), map[timers.Kind]timers.Step{"test": func(ctx context.Context, id string) (time.Time, error) {
			if id == "quick" {
				close(ran)
			} else {
				<-ctx.Done()
			}
			return time.Time{}, nil
		}})
		for i := range 300 {
			if err := port.Start(t.Context(), "test", strconv.Itoa(i), time.Now()); err != nil {
				t.Fatal(err)
			}
		}
		synctest.Wait()
		if err := port.Start(t.Context(), "test", "quick", time.Now()); err != nil {
			t.Fatal(err)
		}
		<-ran
	})
}
