package hop

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/control/quota"
)

// countCall counts a message once, however many tries it takes. A try that
// rejoins an approval needs room only if it turns out to dispatch.
func (h *Hop) countCall(context.Context) error {
	if !h.request.Op.CarriesMessage() || h.deferred != nil || h.prior != nil || h.waived || !h.capped() {
		return nil
	}
	charge := h.charge(h.began)
	h.ask(func() error { return h.charged(charge) }, charge.Ops()...)
	return nil
}

func (h *Hop) capped() bool {
	return h.caller.Caps != quota.Caps{} || h.caller.Key.Caps != quota.Caps{}
}

// countRejoined counts a try that countCall passed over, as it is about to dispatch.
func (h *Hop) countRejoined(ctx context.Context) error {
	charge := h.charge(time.Now())
	if err := h.write(ctx, charge.Ops()); err != nil {
		return err
	}
	return h.charged(charge)
}

func (h *Hop) charge(now time.Time) *quota.Charge {
	return h.meter.Charge(h.caller.Workspace, h.caller.Caps, h.caller.Key.ID, h.caller.Key.Caps, now)
}

func (h *Hop) charged(charge *quota.Charge) error {
	h.undo = append(h.undo, charge.Refund()...)
	return charge.Verdict()
}
