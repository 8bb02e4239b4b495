package hop

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// ask adds operations to the trip. The verdict runs once they have returned,
// even if an earlier one refused, so that it can note what it must undo.
func (h *Hop) ask(verdict func() error, ops ...store.Op) {
	h.trip, h.verdicts = append(h.trip, ops...), append(h.verdicts, verdict)
}

// makeTrip sends what the controls asked for and returns the first refusal
// among their verdicts.
func (h *Hop) makeTrip(ctx context.Context, revalidate bool) error {
	var check *registry.Check
	if revalidate && h.caller.View != nil {
		if check = h.caller.Check(time.Now()); check != nil {
			h.trip = append(h.trip, check.Op())
		}
	}
	if h.intends {
		h.trip = append(h.trip, h.intent())
	}
	if err := h.write(ctx, h.trip); err != nil {
		return err
	}
	h.intended = h.intended || h.intends
	var refused error
	for _, verdict := range h.verdicts {
		refused = cmp.Or(refused, verdict())
	}
	if check != nil {
		if current, err := check.Current(ctx); !current {
			return cmp.Or(err, errStale)
		}
	}
	return refused
}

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

// write is send for a gate, whose failure ends the hop.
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
