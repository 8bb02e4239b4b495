package delegation

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
)

// Begin learns where a call came from and reads its envelope. It returns a
// step even with a refusal, so that Close can record the attempt.
func (g *Guard) Begin(ctx context.Context, call Call) (*Step, error) {
	s := &Step{guard: g, call: call, State: State{
		Workspace: call.Caller.Workspace, Hop: call.Hop, Agent: call.Agent, Mode: call.Settings.Mode, Home: call.home(),
		Chain: chain.Chain{Session: call.Session}, Lifetime: int64(call.Settings.chainLifetime() / time.Second),
	}}
	organisation, name := call.delegate()
	if organisation != s.Home {
		s.Abroad, s.Share = organisation, call.Target.ShareMetadata
	}
	signed := call.Header.Get(EnvelopeHeader)
	arrives := signed != "" || call.Caller.Partner != ""
	if s.Mode == Off && (arrives || s.Abroad != "" || call.outside) {
		s.Mode = Enforce // a border is guarded whatever the mode, and an admission was asked for
	} else if s.Mode == Off {
		return s, nil
	}

	metadata := call.Request.Params.Get("metadata")
	text, token := metadata.Get("delegation"), ""
	if !text.IsZero() && metadata.Ambiguous("delegation") != "" {
		return s, refusal.InvalidParams.New("params.metadata holds delegation under two spellings")
	}
	if arrives {
		claims, err := s.verifyPartner(ctx, signed)
		if err != nil {
			return s, err
		}
		text, token, s.Chain.Ancestry = claims.Envelope, claims.ID, claims.Ancestry
	} else if err := s.judge(s.openChain(ctx)); err != nil {
		return s, err
	}

	var err error
	if text.IsSet() || arrives || s.Chain.Root != "" || s.Abroad != "" || call.outside {
		err = s.enter(ctx, text, token)
	}
	if !text.IsSet() && s.Chain.Hop == "" && (call.Settings.RequireEnvelope || call.Target.RequireEnvelope) {
		err = cmp.Or(err, s.judge(refusal.EnvelopeRequired.New("calls to %s need an envelope", call.Agent)))
	}
	next := chain.NewLink(organisation, name, call.Skill)
	err = cmp.Or(err, s.judge(s.checkAncestry(next)))
	s.Chain.Ancestry = s.Chain.Ancestry.With(next)
	return s, err
}

func (s *Step) openChain(ctx context.Context) error {
	caller, token := s.call.Caller, s.call.Header.Get(ChainHeader)
	var err error
	switch {
	case token == "" && caller.NeverRoot:
		err = refusal.ChainRequired.New("this key only continues work that it was given")
	case token != "" && caller.Agent == "":
		err = refusal.ChainInvalid.New("the key speaks for no agent, so no chain was sent to it")
	case token != "":
		var c chain.Chain
		if c, err = s.guard.mint.Decrypt(ctx, token, s.Workspace, caller.Agent, s.call.Time); err == nil {
			c.Session = cmp.Or(c.Session, s.call.Session)
			s.Chain, s.incoming = c, token
			return nil
		}
	}
	name := caller.Agent
	if name == "" {
		name = caller.Identity()
	}
	s.Chain.Ancestry = chain.Ancestry{chain.NewLink(s.Home, name, "")}
	return err
}

func (s *Step) verifyPartner(ctx context.Context, token string) (partner.Claims, error) {
	partners := s.call.Settings.Partners
	i := slices.IndexFunc(partners, named(s.call.Caller.Partner))
	if i < 0 {
		return partner.Claims{}, refusal.PartnerNotTrusted.New("the key does not belong to a partner of this workspace")
	}
	s.from, s.Partner = partners[i], partners[i].Name
	if token == "" {
		return partner.Claims{}, refusal.SignatureInvalid.New("a partner's call needs a signed envelope in %s", EnvelopeHeader)
	}
	claims, err := s.guard.partners.Verify(ctx, s.from, s.Home, token, s.call.Time)
	if err != nil {
		return claims, err
	}
	if len(claims.Ancestry) == 0 { // a first hop from a gateway that keeps none
		_, name, _ := strings.Cut(claims.Envelope.Get("delegator").Text(), "/")
		claims.Ancestry = chain.Ancestry{chain.NewLink(s.Partner, name, "")}
	}
	claims.ID, err = s.guard.record(ctx, s.Workspace, claims.ID)
	return claims, err
}

func (s *Step) checkAncestry(next chain.Link) error {
	ancestry, settings := s.Chain.Ancestry, s.call.Settings
	if ancestry.Repeats(next, settings.Rule) {
		return refusal.DelegationLoop.New("calling %s would repeat the chain, under the rule %s", s.Agent, cmp.Or(settings.Rule, chain.AgentSkill))
	}
	if len(ancestry) > settings.depth() {
		return refusal.DelegationDepth.New("this is hop %d, and the workspace allows %d", len(ancestry), settings.depth())
	}
	return nil
}
