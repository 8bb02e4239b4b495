package hop

import (
	"context"

	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func (h *Hop) screenScope() screen.Scope {
	return screen.Scope{Workspace: h.caller.Workspace, Caller: h.caller.Key.Identity(), Agent: h.agent.ID, Issued: h.tokens}
}

func (h *Hop) screenRequest(ctx context.Context) error {
	result, err := h.Screen.Request(ctx, h.caller.Screen, h.screenScope(), h.request.Body)
	h.event.RequestPII, h.event.PIIAction, h.event.Unscanned = result.Counts, string(result.Action), result.Unscanned
	if err != nil {
		return err
	}
	for _, uris := range h.extensions(h.call.Header) {
		if err := h.caller.Screen.CheckIdentifiers(uris...); err != nil {
			return err
		}
	}
	h.trip, h.tokens = append(h.trip, result.Ops...), result.Issued
	if result.Body != h.request.Body {
		h.request = h.request.WithBody(result.Body)
	}
	if h.request.Op == a2a.Resubscribe {
		h.resume = screen.GetCarry(h.screenScope(), h.request.TaskID())
		h.trip = append(h.trip, h.resume)
	}
	return nil
}

func (h *Hop) screenReply(ctx context.Context, reply a2a.Reply) (a2a.Reply, error) {
	span := h.span("reply pii")
	result, err := h.Screen.Reply(ctx, h.caller.Screen, h.screenScope(), reply.Body)
	h.noteReplyPII(result.Counts, result.Action, result.Unscanned)
	if span.end(err) != nil || result.Body == reply.Body {
		return reply, err
	}
	return a2a.ReplyOf(result.Body), nil
}

func (h *Hop) screenStream(ctx context.Context) (*screen.Stream, error) {
	if h.resume != nil {
		return h.Screen.Resume(ctx, h.caller.Screen, h.screenScope(), h.resume)
	}
	return h.Screen.Stream(ctx, h.caller.Screen, h.screenScope()), nil
}

func (h *Hop) noteReplyPII(counts map[string]int, action screen.Action, unscanned int) {
	h.event.ResponsePII, h.event.PIIAction = counts, string(screen.Stronger(screen.Action(h.event.PIIAction), action))
	h.event.Unscanned += unscanned
}
