package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/backoff"
)

// ConflictBackoff spaces the retries of a write whose condition was not met. A
// conflict means that another writer made progress, so the delays are short.
var ConflictBackoff = backoff.Schedule{First: 2 * time.Millisecond, Longest: 200 * time.Millisecond}

// conflictAttempts makes the waits add up to about 3 s.
const conflictAttempts = 40

// RetryConflicts calls try again for as long as it returns [ErrConflict], up to
// a limit or until ctx ends. Each call must read afresh what its write depends on.
func RetryConflicts(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		if err := try(); !errors.Is(err, ErrConflict) || attempt == conflictAttempts {
			return err
		}
		if ended := ConflictBackoff.Wait(ctx, attempt); ended != nil {
			return errors.Join(ended, ErrConflict)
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
