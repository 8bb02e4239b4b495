package task

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A reservation makes a new context the caller's before the peer hears of it, and
// keeps what a call has named with its owners for another term.
type reservation struct {
	caller Caller
	lookup Lookup
	claim  *store.Put // nil unless the context had no owner
}

// Keep returns the reservation of a call that has passed [Caller.Verdict].
func (c Caller) Keep(l Lookup, by Origin, now time.Time) call.Reservation {
	k := &reservation{caller: c, lookup: l}
	if l.context != nil && !l.context.Found {
		k.claim = c.ClaimContext(l.contextID, by, now)
	}
	return k
}

func (k *reservation) Ops() []store.Op {
	if k.claim == nil {
		return nil
	}
	return []store.Op{k.claim}
}

// Verdict makes a round trip of its own only if another call claimed the context first.
func (k *reservation) Verdict(ctx context.Context, s store.Store) error {
	if k.claim == nil || !k.claim.Conflict {
		return nil
	}
	again := k.lookup
	again.context = &store.Get{Key: k.claim.Key}
	if err := s.Do(ctx, again.context); err != nil {
		return refusal.StoreUnavailable.New("the context's owner cannot be read").Because(err)
	}
	return k.caller.Verdict(again)
}

// Release renews each item whose term has run for a day.
func (k *reservation) Release(o call.Outcome) (ops []store.Op) {
	expires := o.Time.Add(defaults.TaskOwnership)
	for _, op := range k.lookup.Ops() {
		if get := op.(*store.Get); get.Found && expires.Sub(get.Item.Expires) >= 24*time.Hour {
			ops = append(ops, &store.Put{Key: get.Key, Value: get.Item.Value, Expires: expires, If: store.IfUnchanged(get.Item)})
		}
	}
	return ops
}
