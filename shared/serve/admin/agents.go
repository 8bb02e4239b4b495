package admin

import (
	"context"
	"regexp"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// AgentInfo describes an agent. Its Status counts a suspension, so an edit
// starts from Declared.
type AgentInfo struct {
	registry.Agent
	Revision       string          `json:"revision"` // for If-Match
	DeclaredStatus registry.Status `json:"declared-status,omitzero"`
	Survey         registry.Survey `json:"card,omitzero"`
	Checkup        Checkup         `json:"health,omitzero"` // absent until the agent, as it is now, has been checked
	DroppedChain   DroppedChain    `json:"dropped-chain,omitzero"`
	WithheldTools  int             `json:"withheld-tools,omitzero"`
}

// Declared returns the agent as it was saved.
func (a AgentInfo) Declared() registry.Agent {
	a.Status = a.DeclaredStatus
	return a.Agent
}

func (c *catalog) describeAgent(agent registry.Agent) AgentInfo {
	info := AgentInfo{Agent: agent, Revision: c.AgentRevision(agent.ID), DeclaredStatus: agent.Status, Survey: c.Surveys[agent.ID]}
	info.Status = c.StatusOf(agent)
	return info
}

func (s *Service) listAgents(ctx context.Context, by Operator, in Paged) (page Page[AgentInfo], err error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return page, err
	}
	agents, err := pageOf(c.agents, agentID, in)
	if err != nil {
		return page, err
	}
	page = describePage(agents, c.describeAgent)
	s.addDroppedChains(ctx, c, page.Items)
	s.addWithheld(ctx, in.Workspace, page.Items)
	err = s.addCheckups(ctx, c, page.Items)
	concealQueries(by, in.Workspace, page.Items)
	return page, err
}

func (s *Service) showAgent(ctx context.Context, by Operator, in Named) (AgentInfo, error) {
	c, err := s.catalog(ctx, in.Workspace)
	if err != nil {
		return AgentInfo{}, err
	}
	agent, err := findAgent(c.Contents, in.ID)
	if err != nil {
		return AgentInfo{}, err
	}
	infos := []AgentInfo{c.describeAgent(agent)}
	s.addDroppedChains(ctx, c, infos)
	s.addWithheld(ctx, in.Workspace, infos)
	err = s.addCheckups(ctx, c, infos)
	concealQueries(by, in.Workspace, infos)
	return infos[0], err
}

// concealQueries hides the query of each of the agents' addresses, which can hold a
// key, from an operator who may not read the workspace's configuration.
func concealQueries(by Operator, workspace string, agents []AgentInfo) {
	if auditors.MetBy(by, workspace) {
		return
	}
	for i := range agents {
		a := &agents[i]
		for _, text := range []*string{
			&a.Endpoint, &a.CardURL, &a.Auth.TokenURL, &a.Auth.Issuer, &a.Survey.Auth.TokenURL, &a.Survey.Auth.Issuer,
			&a.Survey.Finding, &a.Checkup.Interface.URL, &a.Checkup.Problem, &a.Checkup.CardProblem, &a.Checkup.AuthFinding,
		} {
			*text = urlQuery.ReplaceAllString(*text, "$1?(hidden)")
		}
	}
}

var urlQuery = regexp.MustCompile(`(://[^?]*)\?(?s:.*)`)

func setAgentSuspended(suspended bool) func(*Service, context.Context, Operator, Named) (registry.Result, error) {
	return func(s *Service, ctx context.Context, by Operator, in Named) (registry.Result, error) {
		return s.edit(ctx, by, in.Workspace, func(c *registry.Contents) error {
			agent, err := findAgent(c, in.ID)
			switch {
			case err != nil:
				return err
			case suspended:
				c.SuspendedAgents[in.ID] = time.Now().UTC()
			default:
				if err := checkRevision(ctx, "agent", c.AgentRevision(in.ID)); err != nil {
					return err
				}
				delete(c.SuspendedAgents, in.ID)
				if agent.Status == registry.Suspended {
					return refusal.ConfigInvalid.New("the agent's configuration says `status: suspended`; change that and apply it")
				}
			}
			return nil
		})
	}
}
