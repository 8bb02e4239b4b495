package hop

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/card"
)

// discover answers with the governed card: the peer's extended card where
// there is one to be had, and otherwise its public card.
func (h *Hop) discover(ctx context.Context) (a2a.Reply, error) {
	agent, err := h.Peer(ctx, h.caller.View, h.agent)
	if err != nil {
		return a2a.Reply{}, err
	}
	h.reached = true
	found, err := h.Cards.Discover(ctx, agent, card.Options{Refresh: h.call.Refresh, DelegatedToken: h.call.delegatedToken()})
	if h.event.Card = found.Facts; err != nil {
		return a2a.Reply{}, err
	}
	// A GET of the card has no id; the protocol's call for an extended one has.
	if h.request.ID != rawjson.Null && !found.Facts.ExtendedDeclared {
		return a2a.Reply{}, refusal.Unsupported.New("the agent has no extended card; GET its URL for the public one")
	}
	served, err := found.Serve(ctx, card.Gateway{
		BaseURL: h.PublicURL, Streaming: h.streams(), Push: true, Signer: h.Signer,
		Screen: func(text rawjson.Value) (rawjson.Value, error) {
			result, err := h.Screen.Card(ctx, h.caller.Screen, text)
			h.noteReplyPII(result.Counts, result.Action, result.Unscanned)
			return result.Body, err
		},
	})
	return a2a.NewResult(h.request.ID, served), err
}
