// Package hop is the pipeline that every call passes, whatever its route,
// version or binding.
//
// A hop costs two store round trips: one before the peer and one after. The
// controls therefore do not call the store. Each one that needs it adds its
// operations to the hop's trip, with a verdict to run when they return.
package hop

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// controls decide whether a call may reach its peer. The first to refuse ends
// the hop, and each passes over the operations it does not govern.
var controls = []step{
	{"authenticate", (*Hop).authenticate},
	{"request", (*Hop).checkRequest},
	{"agent", (*Hop).resolveAgent},
	{"intent", (*Hop).recordIntent},
	{"size limit", (*Hop).limitSize},
	{"task ownership", (*Hop).checkTasks},
	{"policy", (*Hop).applyPolicy},
	{"pii", (*Hop).screenRequest},
	{"approval rules", (*Hop).matchApproval},
	{"delegation", (*Hop).guardDelegation},
	{"session", (*Hop).checkSession},
	{"call cap", (*Hop).countCall},
	{"calls in flight", (*Hop).takeSlot},
}

// gates come after the controls' trip. A gate can take its time, and can answer
// in the peer's place.
var gates = []step{
	{"idempotency", (*Hop).answerRetry},
	{"held task", (*Hop).followHeldTask},
	{"push", (*Hop).swapPush},
	{"approval", (*Hop).awaitApproval},
}

// heldControls run again on a message whose configuration changed during its hold.
var heldControls = []step{
	{"request", (*Hop).checkRequest},
	{"agent", (*Hop).resolveAgent},
	{"size limit", (*Hop).limitSize},
	{"policy", (*Hop).applyPolicy},
	{"pii", (*Hop).screenRequest},
	{"push", (*Hop).swapPush},
}

type step struct {
	name string
	run  func(*Hop, context.Context) error
}

// Call runs the hop to its end. The reply is the peer's result or error; if
// the gateway has none to give, the refusal says why.
func (h *Hop) Call(ctx context.Context) (reply a2a.Reply, refused *refusal.Error) {
	err := h.admit(ctx, controls)
	if err == nil {
		err = h.run(ctx, gates)
	}
	if err == nil {
		reply, err = h.exchange(ctx)
	}
	if refused = h.recordOutcome(ctx, err); refused != nil {
		if question, ok := h.step.InputRequired(refused); ok {
			return question, nil
		}
		return a2a.Reply{}, refused
	}
	return reply, nil
}

// errStale ends a pass that ran on configuration which has since changed.
var errStale = errors.New("the configuration has changed")

// admit runs the controls on cached configuration, and once more if their trip
// finds that it was out of date.
func (h *Hop) admit(ctx context.Context, controls []step) error {
	err := h.runControls(ctx, controls, true)
	if !errors.Is(err, errStale) {
		return err
	}
	undo := append(h.givenBack(), h.step.Undo()...)
	h.undo = nil // a refund whose fate is unknown must not be repeated
	if err := h.write(ctx, undo); err != nil {
		return err
	}
	return h.runControls(ctx, controls, false)
}

func (h *Hop) runControls(ctx context.Context, controls []step, revalidate bool) error {
	h.pass = pass{request: h.call.Request}
	refused := h.run(ctx, controls)
	if err := h.span("store").end(h.makeTrip(ctx, revalidate)); err != nil {
		return err
	}
	return refused
}

func (h *Hop) run(ctx context.Context, steps []step) error {
	for _, step := range steps {
		if err := h.span(step.name).end(step.run(h, ctx)); err != nil {
			return err
		}
	}
	return nil
}
