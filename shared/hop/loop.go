package hop

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// canLoop reports whether anything joins the call to others, so that it can be
// found to repeat them.
func (c *resolved) canLoop() bool {
	return c.Session.Recorded != "" || c.step != nil && c.step.Incoming() != ""
}

// takeTurn begins the call's turn in its session or, if it has none, under its chain.
func (p *Pipeline) takeTurn(ctx context.Context, c *resolved, approval store.Key) (*session.Turn, error) {
	key, err := p.Keyring.First(ctx, chain.Purpose) // until it is rotated a hop needs this one anyway, so a session adds no call to KMS
	if err != nil {
		return nil, err
	}
	place := session.Place{Chain: c.step.Incoming(), Approval: approval.Partition}
	if ancestry := c.step.Chain.Ancestry; len(ancestry) > 1 { // it ends with the call's own target
		place.Recurs = ancestry[:len(ancestry)-1].Repeats(ancestry[len(ancestry)-1], chain.AgentSkill)
	}
	if c.question != nil {
		place.Question = string(c.question.Item.Value)
	}
	return c.session(c.Session.Recorded).Enter(&c.Facts, place, key), nil
}

// noteQuestion returns the write, if one is due, which notes that the peer's task
// now asks for input, so that the caller's answer is not taken for a repeat.
func (x *exchange) noteQuestion(news call.News) []store.Op {
	if news.State == "" || !x.call.Kind.In(call.Messages|call.Get|call.Subscribe) {
		return nil
	}
	asked := x.asking
	if x.asking = a2a.AsksForInput(string(news.State)); !x.asking || asked {
		return nil
	}
	return []store.Op{x.call.owner().NoteQuestion(news.Task, time.Now())}
}
