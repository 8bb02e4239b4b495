package hop

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

func (h *Hop) limitSize(context.Context) error {
	limit := h.caller.Limits.MessageLength()
	if limit == 0 || h.request.Params.Len() <= limit { // a character takes at least a byte
		return nil
	}
	if length := h.request.TextLength(); length > limit {
		return refusal.MessageTooLarge.New("the message has %d characters of text, and the limit is %d", length, limit)
	}
	return nil
}
