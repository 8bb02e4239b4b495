package delegation

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
)

// Locate learns where a call came from, by its chain or its partner's signed
// envelope. It returns a step even with a refusal.
func (g *Guard) Locate(ctx context.Context, c Call) (*Step, error) {
	s := &Step{guard: g, call: c, State: State{
		Workspace: c.Caller.Workspace, Hop: c.ID, Agent: c.Target, Mode: c.Settings.Mode, Organisation: c.organisation(),
		Lifetime: int64(c.Settings.chainLifetime() / time.Second),
	}}
	if c.Agent.IsForeign(c.Settings, s.Workspace) {
		s.ToPartner, s.Share = c.Agent.Organisation, c.Agent.ShareMetadata
	}
	signed := c.Header.Get(EnvelopeHeader)
	fromPartner := signed != "" || c.Key.Partner != ""
	if s.Mode == Off && (fromPartner || s.ToPartner != "" || c.Admission != nil) {
		s.Mode = Enforce // a hop between organisations is guarded in any mode, and an admission was asked for
	}

	var err error
	switch {
	case fromPartner:
		s.signed, err = s.verifyPartner(ctx, signed)
		s.Chain.Ancestry = s.signed.Ancestry
	case s.Mode != Off:
		err = s.judge(s.takeChain())
	}
	s.Chain.User = c.User
	err = cmp.Or(err, s.place(ctx))
	s.entered = s.Mode == Off || err != nil // there is nothing more to find out
	return s, err
}

// Enter reads the call's envelope and holds it to its chain. Wait is the longest
// that it may be held for approval. After a refusal, Close can still record the
// attempt. A second Enter does nothing.
func (s *Step) Enter(ctx context.Context, envelope rawjson.Value, wait time.Duration) (err error) {
	if s.entered {
		return nil
	}
	c := &s.call
	s.entered, s.Chain.Session = true, c.Session.Recorded
	if s.FromPartner != "" {
		envelope = s.signed.Envelope
	}
	inherits := s.Chain.Hop != "" || c.Continues.Root != ""
	if envelope.IsSet() || inherits || s.FromPartner != "" || s.ToPartner != "" || c.Admission != nil || c.Settings.Ceiling != (Ceiling{}) {
		err = s.makeNode(ctx, envelope, wait)
	}
	if err == nil && !envelope.IsSet() && !inherits && (c.Settings.RequireEnvelope || c.Agent.RequireEnvelope) {
		err = s.judge(refusal.EnvelopeRequired.New("calls to %s need an envelope", c.Target))
	}

	organisation, name := c.delegate()
	next := chain.NewLink(organisation, name, c.Skill.Recorded)
	if err == nil {
		err = s.judge(s.checkAncestry(next))
	}
	s.Chain.Ancestry = s.Chain.Ancestry.With(next)

	// A later turn cannot shed its task's ancestors by leaving its chain out.
	if inherited := c.Continues.ancestry(); len(inherited) > len(s.Chain.Ancestry) {
		s.Chain.Ancestry = inherited
	}
	return err
}

// takeChain continues the chain that the call came with, or else begins one.
func (s *Step) takeChain() error {
	caller, carried := s.call.caller(), &s.call.Carried
	err := carried.err
	switch {
	case err != nil:
	case carried.token != "":
		s.Chain, s.incoming = carried.chain, carried.token
		return nil
	case caller.NeverRoot && s.call.Continues.isZero():
		err = refusal.ChainRequired.New("this key only continues work that it was given")
	}
	name := caller.Agent
	if name == "" {
		name = caller.Identity()
	}
	s.Chain.Ancestry = chain.Ancestry{chain.NewLink(s.Organisation, name, "")}
	return err
}

func (s *Step) verifyPartner(ctx context.Context, token string) (partner.Claims, error) {
	partners := s.call.Settings.Partners
	i := slices.IndexFunc(partners, named(s.call.Key.Partner))
	if i < 0 {
		return partner.Claims{}, refusal.PartnerNotTrusted.New("the key does not belong to a partner of this workspace")
	}
	s.from, s.FromPartner = partners[i], partners[i].Name
	if token == "" {
		return partner.Claims{}, refusal.SignatureInvalid.New("a partner's call needs a signed envelope in %s", EnvelopeHeader)
	}
	claims, err := s.from.Verify(ctx, s.guard.partners, s.Organisation, token, s.call.Time)
	if err != nil {
		return claims, err
	}
	if len(claims.Ancestry) == 0 { // a first hop from a gateway that keeps none
		_, name, _ := strings.Cut(claims.Envelope.Get("delegator").Text(), "/")
		claims.Ancestry = chain.Ancestry{chain.NewLink(s.FromPartner, name, "")}
	}
	claims.ID, err = s.guard.record(ctx, s.Workspace, claims.ID)
	return claims, err
}

func (s *Step) checkAncestry(next chain.Link) error {
	ancestry, settings := s.Chain.Ancestry, s.call.Settings
	if ancestry.Repeats(next, settings.Rule) {
		return refusal.DelegationLoop.New("calling %s would repeat the chain, under the rule %s",
			s.Agent, cmp.Or(settings.Rule, chain.AgentSkill))
	}
	if len(ancestry) > settings.depth() {
		return refusal.DelegationDepth.New("this is hop %d, and the workspace allows %d", len(ancestry), settings.depth())
	}
	return nil
}
