package admin

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Operations that change one agent without a file. They check and survey it as
// applying a file would.
var (
	RegisterAgent = define("POST", "/workspaces/{workspace}/agents", admins, (*Service).registerAgent,
		"Register an agent from its Agent Card, or a tool server")
	EditAgent = define("PUT", "/workspaces/{workspace}/agents/{id}", admins, (*Service).editAgent,
		"Replace an agent's settings")
	DisableAgent = define("POST", "/workspaces/{workspace}/agents/{id}/disable", admins, setAgentStatus(registry.Disabled),
		"Set an agent's status to disabled")
	EnableAgent = define("POST", "/workspaces/{workspace}/agents/{id}/enable", admins, setAgentStatus(""),
		"Set an agent's status to active")
	DeleteAgent = define("DELETE", "/workspaces/{workspace}/agents/{id}", admins, (*Service).deleteAgent,
		"Remove an agent, its stored credential and any suspension")
)

// A Registration is an agent to add. Its card supplies what is left out. A tool server
// has no card, so it needs its ID and its endpoint.
type Registration struct {
	Workspace  string            `json:"workspace"`
	CardURL    string            `json:"card-url,omitzero"` // or the URL that has it at the well-known path
	ID         string            `json:"id,omitzero"`
	Endpoint   string            `json:"endpoint,omitzero"`
	Protocol   registry.Protocol `json:"protocol,omitzero"`
	PinTools   bool              `json:"pin-tools,omitzero"`
	PublicKey  string            `json:"public-key,omitzero"`
	Auth       registry.Auth     `json:"auth,omitzero"`
	Credential string            `json:"credential,omitzero"`
}

// An AgentEdit is the whole of an agent's new settings.
type AgentEdit struct {
	Workspace string `json:"workspace"`
	registry.Agent
	Credential string `json:"credential,omitzero"` // if absent, the one stored for the same endpoint is kept
}

// SavedAgent is an agent that was stored, and what that changed.
type SavedAgent struct {
	ID       string          `json:"id"`
	Result   registry.Result `json:"result"`
	Warnings []string        `json:"warnings"`
}

func (s *Service) registerAgent(ctx context.Context, by Operator, in Registration) (SavedAgent, error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return SavedAgent{}, err
	}
	agent, err := s.agentFromCard(ctx, in)
	if err != nil {
		return SavedAgent{}, invalid(err)
	}
	saved, err := s.saveAgent(ctx, by, in.Workspace, in.Credential, func(c *registry.Contents) (registry.Agent, error) {
		for id := range c.Agents {
			if strings.EqualFold(id, agent.ID) {
				return agent, invalid(field.Errorf("id", "A2A_AGENT_DUPLICATE: another agent is already called %q; choose another ID", id))
			}
		}
		delete(c.SuspendedAgents, agent.ID) // of an earlier agent, which a file removed
		return agent, nil
	})
	if err == nil { // so that it has its badges from the start
		ctx, cancel := context.WithTimeout(ctx, surveyPatience)
		defer cancel()
		if health, err := s.checkAgent(ctx, by, Named{in.Workspace, agent.ID}); err == nil && !health.Healthy {
			saved.Warnings = append(saved.Warnings, "the agent is registered, but is not healthy: "+health.Problem)
		}
	}
	return saved, err
}

func (s *Service) editAgent(ctx context.Context, by Operator, in AgentEdit) (SavedAgent, error) {
	return s.saveAgent(ctx, by, in.Workspace, in.Credential, func(c *registry.Contents) (registry.Agent, error) {
		_, err := findAgent(c, in.ID)
		return in.Agent, cmp.Or(err, checkRevision(ctx, "agent", c.AgentRevision(in.ID)))
	})
}

func setAgentStatus(status registry.Status) func(*Service, context.Context, Operator, Named) (SavedAgent, error) {
	return func(s *Service, ctx context.Context, by Operator, in Named) (SavedAgent, error) {
		return s.saveAgent(ctx, by, in.Workspace, "", func(c *registry.Contents) (registry.Agent, error) {
			agent, err := findAgent(c, in.ID)
			if status == registry.Disabled {
				c.DisabledAgents[in.ID] = time.Now().UTC()
			} else {
				err = cmp.Or(err, checkRevision(ctx, "agent", c.AgentRevision(in.ID)))
			}
			if cmp.Or(agent.Status, registry.Active) != cmp.Or(status, registry.Active) {
				agent.Status = status
			}
			return agent, err
		})
	}
}

func (s *Service) deleteAgent(ctx context.Context, by Operator, in Named) (registry.Result, error) {
	return s.edit(ctx, by, in.Workspace, func(c *registry.Contents) error {
		_, err := findAgent(c, in.ID)
		err = cmp.Or(err, checkRevision(ctx, "agent", c.AgentRevision(in.ID)))
		c.DeleteAgent(in.ID)
		delete(c.SuspendedAgents, in.ID) // an operator may lift it, though no file can
		return err
	})
}

func (s *Service) saveAgent(ctx context.Context, by Operator, workspace, credential string,
	declare func(*registry.Contents) (registry.Agent, error),
) (saved SavedAgent, err error) {
	saved.Result, err = s.edit(ctx, by, workspace, func(c *registry.Contents) error {
		agent, err := declare(c)
		if err != nil {
			return err
		}
		if credential != "" && agent.Auth.CredentialEnv == "" {
			agent.Auth.CredentialEnv = variableFor(c, agent.ID)
		}
		if err := cmp.Or(agent.Validate(s.pipeline.Egress.Rules), c.Settings.CheckPII(&agent)); err != nil {
			return invalid(err)
		}
		m := &merge{Service: s, declared: registry.Workspace{ID: workspace, Agents: []registry.Agent{agent}}}
		if m.Env, err = credentialFor(ctx, c, agent, credential); err == nil {
			err = m.putAgents(ctx, c)
		}
		saved.ID, saved.Warnings = agent.ID, m.warnings
		if problem, ok := errors.AsType[*field.Error](err); ok {
			return invalid(field.Errorf(strings.TrimPrefix(problem.Path, "agents[0]."), "%s", problem.Problem))
		}
		return err
	})
	return saved, err
}

// credentialFor returns the environment in which a file would store the given credential.
func credentialFor(ctx context.Context, c *registry.Contents, agent registry.Agent, given string) (_ map[string]string, err error) {
	if given == "" && agent.Auth.CredentialEnv != "" {
		if given, err = c.Credential(ctx, agent); err == nil && given == "" {
			err = field.Errorf("credential", "give the credential; a stored one is never sent to a new address")
		}
	}
	return map[string]string{agent.Auth.CredentialEnv: given}, err
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// variableFor names the variable that stands in an export for a credential that
// was typed in. No two agents share one, or each would be sent the other's.
func variableFor(c *registry.Contents, agent string) string {
	taken := map[string]bool{}
	for _, other := range c.Agents {
		if other.ID != agent {
			taken[other.Auth.CredentialEnv] = true
		}
	}
	stem := "CREDENTIAL_" + strings.ToUpper(notAlphanumeric.ReplaceAllString(agent, "_"))
	name := stem
	for n := 2; taken[name]; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	return name
}

func findAgent(c *registry.Contents, id string) (registry.Agent, error) {
	agent, ok := c.Agents[id]
	if !ok {
		return agent, refusal.NotFound.New("the workspace has no agent %q", id)
	}
	return agent, nil
}
