package hop

import (
	"context"
	"iter"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// revision returns the version of the protocol that the caller would have its peer speak.
func (c *resolved) revision() a2a.Version {
	version := c.a2a().Version
	if version == a2a.V10 && translate.Asked(c.Header, nil) == a2a.V11 {
		return a2a.V11
	}
	return version
}

// roundTrip sends a request and returns its whole reply. If the peer's answer
// shows that its card was wrong, the request goes again as [card.Search] says.
func (l *agentLink) roundTrip(ctx context.Context, request a2a.Request) (jsonrpc.Reply, error) {
	search := l.Cards.Search(l.agent, request.Op, l.Interface, l.call.Caller.DelegatedToken)
	for {
		if reply, err := l.sendOnce(ctx, request); !l.again(ctx, &search, reply, err) {
			return search.Reply, search.Err
		}
	}
}

// read is roundTrip for a stream, whose first event decides.
func (l *agentLink) read(ctx context.Context) iter.Seq2[jsonrpc.Reply, error] {
	return func(yield func(jsonrpc.Reply, error) bool) {
		search := l.Cards.Search(l.agent, l.request.Op, l.Interface, l.call.Caller.DelegatedToken)
		for again := true; again; {
			again = false
			first := true
			for event, err := range l.readOnce(ctx) {
				if first {
					if again = l.again(ctx, &search, event, err); again {
						break
					}
					first, event, err = false, search.Reply, search.Err
				}
				if !yield(event, err) {
					return
				}
			}
		}
	}
}

// again gives the search an answer, and keeps the link and the hop's record in step with it.
func (l *agentLink) again(ctx context.Context, search *card.Search, reply jsonrpc.Reply, err error) bool {
	again := search.Again(ctx, l.httpStatus, reply, err)
	if again && l.op.CarriesMessage() { // the search has proved it, whatever the status said
		l.delivery = call.NotTaken
	}
	if l.Interface != search.To {
		l.Interface, l.peer.protocol = search.To, string(search.To.Version)
		if l.peer.status, l.peer.errorCode = 0, 0; !again {
			l.peer.status = search.Status
			l.peer.errorCode, _ = search.Reply.Error.Get("code").Int()
		}
	}
	return again
}
