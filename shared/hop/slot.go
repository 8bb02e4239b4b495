package hop

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/lease"
)

// takeSlot keeps one workspace's calls from occupying every Lambda.
func (h *Hop) takeSlot(ctx context.Context) error {
	if h.deferred != nil || h.errand != nil { // the gateway's own work is never turned away
		return nil
	}
	limit, full, what := h.caller.Limits.PlainCalls(), refusal.WorkspaceBusy, "limits.max-plain-calls"
	if h.request.Op.Streams() || h.hold != nil && !h.hold.async {
		limit, full, what = h.caller.Limits.OpenCalls(), refusal.TooManyStreams, "limits.max-open-calls"
		h.slot = lease.Open(h.caller.Workspace, limit)
	} else {
		h.slot = h.sampler.Plain(h.caller.Workspace, limit)
	}
	h.ask(func() error {
		if !h.slot.Granted(ctx, h.Store) {
			return full.New("the workspace has as many calls in flight as its %s of %d allows", what, limit).After(time.Second)
		}
		return nil
	}, h.slot.Ask(h.began)...)
	return nil
}
