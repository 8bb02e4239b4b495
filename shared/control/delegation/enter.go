package delegation

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
)

// makeNode makes the hop's node, from its envelope and what the gateway knows.
// For a later turn of a task the node is a placeholder, which is replaced by
// the task's own once the tree has been read.
func (s *Step) makeNode(ctx context.Context, text rawjson.Value, wait time.Duration) error {
	c, token := &s.call, s.signed.ID
	if secret := c.Caller.DelegatedToken; len(secret) >= 16 && strings.Contains(text.String()+c.RequestID.String(), secret) {
		return refusal.EnvelopeInvalid.New("the envelope or the request's id holds the delegated token")
	}
	var e envelope.Envelope
	var malformed error
	if text.IsSet() || token != "" {
		if e, malformed = envelope.Parse(text); malformed != nil {
			e = envelope.Envelope{}
		}
	}
	if c.Continues.Root != "" {
		e, s.Chain.Root, s.Chain.Hop = envelope.Envelope{}, c.Continues.Root, ""
	}
	if malformed != nil && s.Chain.Root == "" && s.Mode != Observe {
		return malformed // there is no root to record it under
	}
	mismatch := s.identify(&e)
	root, keep := e.Root, func(name string) (string, error) { return s.guard.record(ctx, s.Workspace, name) }
	if err := e.Rewrite(keep); err != nil {
		return err
	}
	switch inherited, _, _ := strings.Cut(s.Chain.Root, "@"); {
	case inherited != "":
		if mismatch == nil && root != "" && root != inherited && e.Root != inherited {
			mismatch = refusal.RootMismatch.New("the chain belongs to the root %q", inherited)
		}
		e.Root = inherited
	case s.FromPartner != "": // a partner's names cannot collide with the workspace's
		e.Root = cmp.Or(e.Root, token)
		s.Chain.Root = e.Root + "@" + s.FromPartner
	default:
		e.Root = cmp.Or(e.Root, s.Hop)
		s.Chain.Root = e.Root
	}
	e.Parent, e.IdempotencyKey = cmp.Or(e.Parent, s.Chain.Hop), cmp.Or(e.IdempotencyKey, s.Hop)
	s.Node = &ledger.Node{
		ID: s.Hop, Parent: s.Chain.Hop, Caller: c.caller().Identity(), Holder: agentPrefix + s.Agent,
		Skill: c.Skill.Recorded, Envelope: e, Began: c.Time.UTC(), Token: token, Foreign: s.ToPartner != "", Outside: c.Admission != nil,
		Payer: c.Payer(), Held: wait > 0, Due: c.Time.Add(wait + defaults.LongestHop).UTC(),
	}

	var err error
	if s.Protocol = c.Protocol; c.Admission != nil {
		s.Node.Holder = outsidePrefix + s.Agent
		if s.Protocol, err = keep(cmp.Or(c.Admission.Protocol, "other")); err != nil {
			return err
		}
	}
	if s.RequestID, err = keep(cmp.Or(c.RequestID.Text(), c.RequestID.String())); err != nil {
		return err
	}
	s.Node.Protocol, s.Node.RequestID = s.Protocol, s.RequestID
	return s.judge(cmp.Or(malformed, mismatch))
}

// identify fills in the envelope's delegator, delegate, hop number and return
// path from what the gateway knows. It returns a refusal for the first of them
// that the caller stated differently.
func (s *Step) identify(e *envelope.Envelope) error {
	organisation, name := s.call.delegate()
	from := cmp.Or(s.FromPartner, s.Organisation)
	delegator, delegate := from+"/"+cmp.Or(s.call.Caller.Agent, s.call.Caller.Key), organisation+"/"+name
	if s.FromPartner != "" && strings.HasPrefix(e.Delegator, from+"/") {
		delegator = e.Delegator // a partner vouches for its own agents
	}
	hop, stated := int64(len(s.Chain.Ancestry)), *e
	e.Delegator, e.Delegate, e.Hop = delegator, delegate, &hop
	e.ReturnTo = qualify(cmp.Or(e.ReturnTo, delegator), from)
	returnOrganisation, returnAgent, _ := strings.Cut(e.ReturnTo, "/")
	switch {
	case qualify(cmp.Or(stated.Delegator, delegator), from) != delegator:
		return refusal.DelegatorMismatch.New("the key speaks for %s", delegator)
	case qualify(cmp.Or(stated.Delegate, delegate), organisation) != delegate:
		return refusal.DelegateMismatch.New("the call goes to %s", delegate)
	case stated.Hop != nil && *stated.Hop != hop:
		return refusal.HopMismatch.New("hop is %d, and the chain makes it %d", *stated.Hop, hop)
	case e.ReturnTo != delegator && !s.Chain.Ancestry.Holds(chain.NewLink(returnOrganisation, returnAgent, "")):
		return refusal.ReturnPathInvalid.New("return_to is neither the delegator nor one of its ancestors")
	}
	return nil
}

func qualify(name, organisation string) string {
	if strings.Contains(name, "/") {
		return name
	}
	return organisation + "/" + name
}
