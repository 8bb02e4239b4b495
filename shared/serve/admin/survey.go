package admin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// surveyPatience bounds the time that one change spends on cards it can do without.
const surveyPatience = 5 * time.Second

// survey reads the cards of the agents that the file adds or changes: for the
// scheme where the file leaves it out, and otherwise to warn of a mismatch. An
// unchanged agent keeps its survey, so a file still applies while a peer is down.
func (m *merge) survey(ctx context.Context, c *registry.Contents) error {
	optional, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	surveys := make([]registry.Survey, len(m.declared.Agents))
	var group errgroup.Group
	group.SetLimit(32)
	for i, agent := range m.declared.Agents {
		described := c.Settings.Peer(c.Workspace, agent)
		switch auth := agent.Auth; {
		case agent.IsMCP():
			surveys[i].Auth = serverAuth(auth)
		case registry.Same(c.Agents[agent.ID], agent):
			surveys[i] = c.Surveys[agent.ID]
		case cmp.Or(agent.Status, registry.Active) != registry.Active: // it is sent nothing
		case auth.Scheme == "" && auth.HasCredential():
			described.Credential = m.credentialForCard(ctx, c, agent)
			group.Go(func() (err error) {
				surveys[i].Auth, err = m.schemeFromCard(ctx, described)
				return field.Within(field.Index("agents", i)+".auth", err)
			})
		case auth.Scheme != "" || auth.Mode == peer.Delegated:
			group.Go(func() error {
				if public, err := m.pipeline.Cards.Public(optional, described, true); err == nil {
					surveys[i].Finding = public.Finding(described)
				}
				return nil
			})
		}
	}
	err := group.Wait()
	for i, agent := range m.declared.Agents {
		if c.Surveys[agent.ID] = surveys[i]; surveys[i].Finding != "" {
			m.warn("the agent %s does not match its card: %s", agent.ID, surveys[i].Finding)
		} else if surveys[i].Auth.Scheme == "" {
			delete(c.Surveys, agent.ID)
		}
	}
	return err
}

// credentialForCard returns the agent's credential, in case its card needs it. A
// public card does not, so a credential that cannot be had is no error here.
func (m *merge) credentialForCard(ctx context.Context, c *registry.Contents, agent registry.Agent) (credential string) {
	switch auth := agent.Auth; {
	case auth.CredentialSecret != "" && m.pipeline.Secret != nil:
		credential, _ = m.pipeline.Secret(ctx, c.Workspace, auth.CredentialSecret)
	case m.Env[auth.CredentialEnv] != "":
		credential = m.Env[auth.CredentialEnv]
	default:
		credential, _ = c.Credential(ctx, agent)
	}
	return credential
}

func (m *merge) schemeFromCard(ctx context.Context, agent card.Agent) (auth peer.Auth, err error) {
	public, err := m.pipeline.Cards.Public(ctx, agent, true)
	if err == nil {
		auth, err = public.Auth(agent)
	}
	if err != nil {
		return auth, fmt.Errorf("the scheme cannot be taken from the Agent Card (%s); set scheme", refusal.From(err).Detail)
	}
	return auth, nil
}

// serverAuth is the survey of a tool server, which has no card. A credential with no
// scheme is a bearer token, as MCP has it.
func serverAuth(declared registry.Auth) peer.Auth {
	if declared.Scheme != "" || !declared.HasCredential() {
		return peer.Auth{}
	}
	declared.Scheme = peer.HTTP
	return declared.Auth
}
