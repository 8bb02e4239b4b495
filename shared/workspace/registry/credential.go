package registry

import (
	"context"
	"slices"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
)

// CredentialPurpose is the data key that peers' credentials are encrypted under.
const CredentialPurpose keyring.Purpose = "credentials"

// credentialBinding ties a credential to the places it is sent, so that
// pointing an agent elsewhere does not carry the stored credential along.
func credentialBinding(workspace string, agent Agent) []string {
	return []string{workspace, agent.ID, agent.Endpoint, agent.Auth.TokenURL, agent.Auth.Issuer}
}

func (r *Registry) openCredential(ctx context.Context, workspace string, agent Agent, e *Entries) (string, error) {
	encrypted, ok := e.Credentials[agent.ID]
	if !ok {
		return "", nil
	}
	credential, err := r.keyring.Decrypt(ctx, CredentialPurpose, encrypted, credentialBinding(workspace, agent)...)
	if err != nil {
		return "", refusal.Internal.New("the agent's stored credential cannot be read").Because(err)
	}
	return string(credential), nil
}

// Credential returns the stored credential that agent could use, or "" if there
// is none or it was stored for another endpoint.
func (c *Contents) Credential(ctx context.Context, agent Agent) (string, error) {
	stored, ok := c.Agents[agent.ID]
	if !ok || !slices.Equal(credentialBinding(c.Workspace, stored), credentialBinding(c.Workspace, agent)) {
		return "", nil
	}
	return c.registry.openCredential(ctx, c.Workspace, agent, &c.Entries)
}

// PutAgent adds or replaces an agent, with its credential if it has one.
func (c *Contents) PutAgent(ctx context.Context, agent Agent, credential string) error {
	stored, err := c.Credential(ctx, agent)
	if err != nil {
		return err
	}
	c.Agents[agent.ID] = agent
	switch credential {
	case "":
		delete(c.Credentials, agent.ID)
	case stored: // encrypting it again would look like a change
	default:
		c.Credentials[agent.ID], err = c.registry.keyring.Encrypt(ctx, CredentialPurpose,
			[]byte(credential), credentialBinding(c.Workspace, agent)...)
	}
	return err
}

// DeleteAgent removes an agent and its credential.
func (c *Contents) DeleteAgent(id string) {
	delete(c.Agents, id)
	delete(c.Credentials, id)
	delete(c.Surveys, id)
	delete(c.DisabledAgents, id)
}

// AgentDigest returns a digest of an agent's settings and encrypted credential.
func (c *Contents) AgentDigest(id string) string {
	return digestOf(append(encode(c.Agents[id]), c.Credentials[id]...))
}

// AgentRevision is AgentDigest with the agent's suspension, so any change of the agent changes it.
func (c *Contents) AgentRevision(id string) string {
	return digestOf(slices.Concat([]byte(c.AgentDigest(id)), encode(c.SuspendedAgents[id]), encode(c.DisabledAgents[id])))
}
