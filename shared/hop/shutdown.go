package hop

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A Shutdown tells hops that their process is about to exit. The zero Shutdown,
// which a Lambda has, never does.
type Shutdown struct {
	// Begun ends when the process stops taking requests. No approver can reach it
	// after that, so holds are answered at once.
	Begun context.Context

	// Overdue ends when it can wait no longer. That cuts even the work that
	// outlasts its caller.
	Overdue context.Context
}

// until returns a context that also ends when signal does, if there is one.
func until(ctx, signal context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if signal == nil {
		return ctx, cancel
	}
	stop := context.AfterFunc(signal, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func ended(signal context.Context) bool { return signal != nil && signal.Err() != nil }

// outlast returns a context with the deadline of ctx that does not end when
// the caller leaves.
func (s Shutdown) outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := until(context.WithoutCancel(ctx), s.Overdue)
	deadline, ok := ctx.Deadline()
	if !ok {
		return lasting, cancel
	}
	lasting, release := context.WithDeadline(lasting, deadline)
	return lasting, func() {
		release()
		cancel()
	}
}

// explain corrects the error of a hop that the shutdown has cut, which would
// otherwise blame its caller for leaving.
func (s Shutdown) explain(h *hop, err error) error {
	switch {
	case !ended(s.Overdue) || !errors.Is(err, refusal.CallerGone) && !errors.Is(err, context.Canceled):
		return err
	case !h.outcome(nil).Delivered():
		return refusal.Overloaded.New("the gateway is shutting down")
	case h.call.Kind.AsksForWork():
		return refusal.OutcomeUnknown.New("the gateway shut down before the agent answered")
	}
	return refusal.PeerTimeout.New("the gateway shut down before the agent answered")
}
