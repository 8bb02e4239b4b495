// Package backoff says how long to wait before trying something again.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Schedule is a run of delays that doubles from First up to Longest. Both are positive.
type Schedule struct{ First, Longest time.Duration }

// Delay returns the delay after a number of failed tries, counted from 1.
func (s Schedule) Delay(failures int) time.Duration {
	doublings := max(failures-1, 0)
	if s.First > s.Longest>>doublings { // compared this way round so that nothing overflows
		return s.Longest
	}
	return s.First << doublings
}

// Jittered returns a random part of the delay, so that callers who failed together
// do not try again together.
func (s Schedule) Jittered(failures int) time.Duration { return rand.N(s.Delay(failures)) }

// Wait sleeps for a jittered delay. If ctx ends first, it returns ctx's error.
func (s Schedule) Wait(ctx context.Context, failures int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.Jittered(failures)):
		return nil
	}
}
