package store_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/hopgate/hopgate/shared/port/store"
)

func TestOnlyConflictsAreRetriedAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			conflicts  int
			then, want error
			tries      int
		}{
			{0, nil, nil, 1},
			{3, nil, nil, 4},
			{3, store.ErrLimit, store.ErrLimit, 4},
			{1000, nil, store.ErrConflict, 40},
		} {
			tries := 0
			err := store.RetryConflicts(t.Context(), func() error {
				if tries++; tries <= c.conflicts {
					return store.ErrConflict
				}
				return c.then
			})
			if !errors.Is(err, c.want) || tries != c.tries {
				t.Errorf("%+v: got %v after %d tries", c, err, tries)
			}
		}
	})
}
