package call

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Delivery says whether the peer got a call.
type Delivery int

// The deliveries, from least to most.
const (
	NotSent   Delivery = iota // the gateway stopped the call, or answered it itself
	NotTaken                  // the gateway tried, and the peer surely did not get it or turned it away
	Waiting                   // it may be waiting for approval, for the gateway to send later
	Delivered                 // the peer has it, or may have
)

// An Outcome is how a call ended.
type Outcome struct {
	Time     time.Time
	Delivery Delivery
	Refusal  *refusal.Error // nil if the caller gets an answer
}

// Delivered reports whether the peer may have the call.
func (o Outcome) Delivered() bool { return o.Delivery == Delivered }

// Counts reports whether the call uses up what it reserved, because the peer may
// have it now or get it later.
func (o Outcome) Counts() bool { return o.Delivery >= Waiting }

// CanRetry reports whether the peer surely did not get the call, and a retry
// could reach it.
func (o Outcome) CanRetry() bool { return !o.Delivered() && o.Refusal != nil && o.Refusal.Transient() }

// A Reservation is a stateful control's part in one call. The pipeline sends the
// operations of all a call's reservations in one round trip.
type Reservation interface {
	// Ops returns what to send. It is called once.
	Ops() []store.Op

	// Verdict returns nil if the call may go on. It is asked once the
	// operations have landed, even if another reservation has refused the call.
	// Any further work of the control's own is done in s.
	Verdict(ctx context.Context, s store.Store) error

	// Release returns what to write when the call has ended. It follows every
	// Ops, even if their fate is unknown. The writes are housekeeping: the call
	// does not fail if they do.
	Release(Outcome) []store.Op
}
