package hop

import (
	"context"
	"fmt"
	"maps"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// earlierHolders names, for an approver, those who held a call's work before its
// sender. A chain has only the root caller's name, and fingerprints of the others.
func (c *resolved) earlierHolders(ctx context.Context) ([]string, error) {
	ancestry := c.step.Chain.Ancestry // which ends with the sender and the target
	if len(ancestry) <= 2 {
		return nil, nil
	}
	holders := []string{c.Chain.Root}
	if len(ancestry) == 3 {
		return holders, nil
	}
	contents, err := c.caller.Contents(ctx)
	if err != nil {
		return nil, err
	}
	return append(holders, ancestry[1:len(ancestry)-2].Names(c.step.Organisation, maps.Keys(contents.Agents))...), nil
}

// delivered says, for an approver, what came of a call that the peer may have. Only
// a result shows that the peer took it. After an error, even the peer's own, it
// may still have acted.
func (h *hop) delivered(o call.Outcome) (_ approval.Delivery, cause string) {
	r := &h.result
	switch {
	case h.call.Kind == call.Admission && o.Refusal == nil:
		return approval.Delivered, "the caller was told that it may make the call itself"
	case !r.last.Error.IsZero():
		return approval.MayHaveActed, fmt.Sprintf("the agent got the call, and answered with the error %d", r.peer.errorCode)
	case o.Refusal == nil && r.report.GaveUp():
		return approval.MayHaveActed, "the agent got the call, and answered that the work did not succeed"
	case o.Refusal == nil:
		return approval.Delivered, "the agent got the call and answered"
	case !r.last.Result.IsZero() && endingType(o) == audit.HopDenied:
		return approval.Delivered, "the agent answered, and the gateway withheld the answer: " + h.call.reason(o.Refusal)
	case !r.last.Result.IsZero():
		return approval.Delivered, "the agent answered, but the caller did not get all of the answer: " + h.call.reason(o.Refusal)
	}
	return approval.MayHaveActed, "the call was sent, and then failed: " + h.call.reason(o.Refusal)
}
