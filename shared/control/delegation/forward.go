package delegation

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
)

// Terms are what a delegate is given with its work. Under the mode off there are none.
type Terms struct {
	Envelope rawjson.Value // absent outside a tree
	Chain    string
	Signed   string // in the chain's place, for another organisation

	share []string // the metadata that may go there
}

// Terms returns the hop's terms. Call it at dispatch, since time is among them.
func (s *Step) Terms(ctx context.Context) (t Terms, err error) {
	if s == nil || s.Mode == Off {
		return t, nil
	}
	now := time.Now()
	expires, c := now.Add(time.Duration(s.Lifetime)*time.Second), s.Chain
	if s.Node != nil {
		if err := s.judge(s.checkTime(now)); err != nil {
			return t, err
		}
		e := s.outgoing(now, expires)
		if t.Envelope = e.JSON(); s.ToPartner != "" {
			t.share = s.Share
			t.Signed, err = partner.Sign(ctx, s.guard.signer, partner.Claims{
				Issuer: s.Organisation, Audience: s.ToPartner, ID: s.Hop, Envelope: t.Envelope, Ancestry: c.Ancestry[:len(c.Ancestry)-1],
			}, now)
			return t, err
		}
		c.Hop, c.Above = s.Node.ID, nil
		for _, key := range s.Node.Ancestors {
			c.Above = append(c.Above, uint64(key))
		}
		if s.Node.Ends.After(expires) {
			expires = s.Node.Ends
		}
	}
	t.Chain, err = s.guard.mint.Encrypt(ctx, c, s.Workspace, s.Agent, expires)
	return t, err
}

// outgoing returns the envelope with the time that is really left.
func (s *Step) outgoing(now, expires time.Time) envelope.Envelope {
	e, ends := s.Node.Envelope, s.Node.Ends
	if e.Budget.WallClock != nil && !ends.Equal(e.Deadline) {
		e.Budget.WallClock = new(min(max(int64((ends.Sub(now)+time.Second-1)/time.Second), 1), *e.Budget.WallClock))
	}
	if e.Deadline.IsZero() {
		if e.Deadline = ends; ends.IsZero() {
			e.Deadline = expires.UTC().Truncate(time.Second)
		}
	}
	e.Replaces = "" // it means nothing beyond this tree
	if s.ToPartner != "" || s.continues() {
		// A partner sees all the workspace's callers as one, and a later turn is
		// no retry of the first, so neither goes under the node's key.
		e.IdempotencyKey = s.Hop
	}
	return e
}
