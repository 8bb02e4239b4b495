package admin

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// ErrStale is the cause of a refusal to change something that has changed since it was read.
var ErrStale = errors.New("the revision is not the current one")

type revisionKey struct{}

// IfMatch returns a context in which an operation that could undo another's work is
// refused unless its agent, key or session is still at a revision. An empty one holds always.
func IfMatch(ctx context.Context, revision string) context.Context {
	return context.WithValue(ctx, revisionKey{}, revision)
}

func checkRevision(ctx context.Context, what, current string) error {
	if seen, _ := ctx.Value(revisionKey{}).(string); seen != "" && seen != current {
		return refusal.Conflict.New("the %s has changed since you looked at it, so nothing was done", what).Because(ErrStale)
	}
	return nil
}
