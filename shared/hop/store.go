package hop

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// send makes one round trip. It outlasts the caller, so that a hop which has
// begun is always accounted for.
func (p *Pipeline) send(ctx context.Context, ops []store.Op) error {
	if len(ops) == 0 {
		return nil
	}
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	return p.Store.Do(ctx, ops...)
}

// write is send for a trip whose failure refuses the call.
func (p *Pipeline) write(ctx context.Context, ops []store.Op) error {
	if err := p.send(ctx, ops); err != nil {
		return storeFailure(err)
	}
	return nil
}

// storeFailure names the store in an error that is not a refusal already.
func storeFailure(cause error) error {
	if refused, ok := errors.AsType[*refusal.Error](cause); ok {
		return refused
	}
	return refusal.StoreUnavailable.New("the hop cannot be recorded").Because(cause)
}
