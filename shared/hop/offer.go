package hop

import (
	"context"

	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// possibleSkills adds the skills that a message could be asking for without
// naming them. That can take the agent's card, so it is done only where a rule
// would tell one skill from another. A tool call always names its tool.
func (p *Pipeline) possibleSkills(ctx context.Context, c *resolved) call.Skill {
	if !c.Kind.AsksForWork() || c.agent.IsMCP() || !c.caller.TellsSkillsApart(c.Caller.Source(), c.Target) {
		return c.Skill
	}
	return c.Skill.Among(p.Offer(ctx, c.caller.View, c.Target, c.Skill.Text, c.Caller.DelegatedToken))
}

// Offer returns what is known of an agent's skills. It looks for a newer card if
// the one that it has lacks the wanted skill.
func (p *Pipeline) Offer(ctx context.Context, view *registry.View, id, wanted, delegatedToken string) call.Offer {
	agent, err := view.Agent(ctx, id)
	if err != nil || agent.IsMCP() {
		return call.Offer{}
	}
	described, err := p.Peer(ctx, view, agent)
	if err != nil {
		return call.Offer{Skills: agent.Skills, Listed: agent.Skills}
	}
	return p.Cards.Offer(ctx, described, wanted, delegatedToken)
}
