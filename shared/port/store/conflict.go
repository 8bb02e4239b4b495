package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

// A conflict means that another writer made progress, so retries are many and quick.
const (
	conflictAttempts = 40
	maxBackoff       = 200 * time.Millisecond
)

// RetryConflicts calls try again for as long as it returns [ErrConflict], up to
// a limit. Each call must read afresh what its write depends on.
func RetryConflicts(ctx context.Context, try func() error) error {
	backoff := 2 * time.Millisecond
	for attempt := 1; ; attempt++ {
		if err := try(); !errors.Is(err, ErrConflict) || attempt == conflictAttempts {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(backoff)):
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

// PutAll makes independent writes in one round trip. It returns [ErrConflict] if
// any has an unmet condition, and the others have then still been made.
func PutAll(ctx context.Context, s Store, puts ...*Put) error {
	ops := make([]Op, len(puts))
	for i, put := range puts {
		ops[i] = put
	}
	err := s.Do(ctx, ops...)
	if err == nil && slices.ContainsFunc(puts, func(put *Put) bool { return put.Conflict }) {
		return ErrConflict
	}
	return err
}
