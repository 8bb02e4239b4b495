package hop

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// discover answers with the governed card: the peer's extended card where
// there is one to be had, and otherwise its public card.
func (x *exchange) discover(ctx context.Context) (jsonrpc.Reply, error) {
	c := x.call
	agent, err := x.Peer(ctx, c.caller.View, c.agent)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	x.delivery = call.Delivered
	found, err := x.Cards.Discover(ctx, agent, card.Options{Refresh: c.Refresh, DelegatedToken: c.Caller.DelegatedToken})
	if x.card = found.Facts; err != nil {
		return jsonrpc.Reply{}, err
	}
	// A GET of the card has no id; the protocol's call for an extended one has.
	if c.RequestID != rawjson.Null && !found.Facts.ExtendedDeclared {
		return jsonrpc.Reply{}, refusal.Unsupported.New("the agent has no extended card; GET its URL for the public one")
	}
	served, err := found.Serve(ctx, card.Gateway{
		BaseURL: x.PublicURL, Streaming: !x.NoStreaming && c.caller.Streaming.On(), Push: true, Signer: x.Signer, Caller: c.a2a().Version,
		Schemes: c.caller.Schemes(),
		Screen: func(text rawjson.Value) (rawjson.Value, error) {
			l := checklist{kind: c.Kind, trace: c.trace}
			l.check(replyPII, func() error {
				screened, err := x.Screen.Card(ctx, c.screenRules(), text)
				text, x.pii = screened.Body, screened.Findings
				return err
			})
			return text, l.err
		},
	})
	return jsonrpc.NewResult(c.RequestID, served), err
}
