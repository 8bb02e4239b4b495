package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A merge brings one declared workspace into its stored contents.
type merge struct {
	*Service
	Application
	declared registry.Workspace
	warnings []string
}

func (m *merge) warn(format string, args ...any) {
	m.warnings = append(m.warnings, m.declared.ID+": "+fmt.Sprintf(format, args...))
}

func (m *merge) into(ctx context.Context, c *registry.Contents) (err error) {
	m.warnings = nil // this may be a second attempt
	if c.Settings, err = m.declared.Restored(c.Settings); err != nil {
		return err
	}
	if err := m.checkIssuers(ctx); err != nil {
		return err
	}
	if err := m.keys(ctx, c); err != nil {
		return err
	}
	if err := m.secrets(ctx, c); err != nil {
		return err
	}
	if err := m.agents(ctx, c); err != nil {
		return err
	}
	return cmp.Or(checkCase("keys", c.KeysByID()), checkCase("agents", c.Agents), c.CheckAgentsPII())
}

// secrets takes each from its variable, or failing that keeps the stored one.
func (m *merge) secrets(ctx context.Context, c *registry.Contents) (err error) {
	values := map[string]string{}
	for _, use := range c.Settings.SecretUses() {
		value := strings.TrimSpace(m.Env[use.Name])
		if value == "" {
			if value, err = c.Secret(ctx, use.Key()); err != nil {
				return err
			} else if value == "" {
				return unsetVariable(use.Path, use.Name)
			}
			m.warn("%s is not set, so its stored value is kept", use.Name)
		}
		if err := use.Check(m.pipeline.Egress.Rules, value); err != nil {
			return field.Errorf(use.Path, "the value of %s: %v", use.Name, err)
		}
		values[use.Key()] = value
	}
	return c.SetSecrets(ctx, values)
}

func unsetVariable(path, name string) error {
	return field.Errorf(path, "the variable %s is empty or not set; export it and try again", name)
}

func (m *merge) keys(ctx context.Context, c *registry.Contents) error {
	if err := m.checkNewKeys(ctx, c); err != nil {
		return err
	}
	undeclared := c.KeysByID()
	clear(c.Keys)
	for i, key := range m.declared.Keys {
		if rotation, rotated := c.Rotated[key.SHA256]; rotated {
			key.SHA256 = rotation.Successor
			m.warn("the key %s was rotated and keeps its new secret; set its sha256 to %s", key.ID, key.SHA256)
		}
		if other, taken := c.Keys[key.Hash()]; taken {
			return field.Errorf(field.Index("keys", i)+".sha256", "since a rotation, this and %s are one key; keep one of them", other.ID)
		}
		if _, revoked := c.Revoked[key.Hash()]; revoked {
			m.warn("the key %s was revoked and stays so", key.ID)
			if stored := undeclared[key.ID]; stored.Hash() == key.Hash() {
				key.Expires = stored.Expires // an export gives it an expiry, which is no change here
			}
		}
		c.Keys[key.Hash()] = key
		delete(undeclared, key.ID)
	}
	maps.DeleteFunc(undeclared, func(_ string, key registry.Key) bool { return c.Keys[key.Hash()].ID != "" }) // renamed
	if m.keep("keys", slices.Sorted(maps.Keys(undeclared))) {
		for _, key := range undeclared {
			c.Keys[key.Hash()] = key
		}
	}
	return nil
}

// checkIssuers keeps a token from opening two workspaces.
func (m *merge) checkIssuers(ctx context.Context) error {
	for i, by := range m.declared.Issuers {
		if taker, err := m.registry.Taker(ctx, by.Address()); err != nil {
			return err
		} else if taker != "" && taker != m.declared.ID {
			return field.Errorf(field.Index("issuers", i)+".audience",
				"another workspace has the same issuer and audience; give each its own audience")
		}
	}
	return nil
}

// checkNewKeys keeps a secret from opening two workspaces.
func (m *merge) checkNewKeys(ctx context.Context, c *registry.Contents) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i, key := range m.declared.Keys {
		if _, known := c.Keys[key.Hash()]; known || key.Issuer != "" {
			continue
		}
		group.Go(func() error {
			holder, err := m.registry.Holder(ctx, key.SHA256)
			if holder != "" && holder != c.Workspace {
				return field.Errorf(field.Index("keys", i)+".sha256", "another workspace has the same key; give each its own")
			}
			return err
		})
	}
	return group.Wait()
}

func (m *merge) agents(ctx context.Context, c *registry.Contents) error {
	undeclared := maps.Clone(c.Agents)
	for _, agent := range m.declared.Agents {
		delete(undeclared, agent.ID)
	}
	if !m.keep("agents", slices.Sorted(maps.Keys(undeclared))) {
		for id := range undeclared {
			c.DeleteAgent(id)
		}
	}
	return m.putAgents(ctx, c)
}

func (m *merge) putAgents(ctx context.Context, c *registry.Contents) error {
	if err := m.survey(ctx, c); err != nil {
		return err
	}
	for i, agent := range m.declared.Agents {
		credential, err := m.credential(ctx, c, agent)
		if _, ok := errors.AsType[*field.Error](err); ok {
			return field.Within(field.Index("agents", i)+".auth", err)
		} else if err != nil {
			return err
		}
		if _, disabled := c.DisabledAgents[agent.ID]; disabled && m.Unasked && cmp.Or(agent.Status, registry.Active) == registry.Active {
			agent.Status = registry.Disabled
			m.warn("the agent %s is disabled until `hopgate agents enable`", agent.ID)
		} else if agent.Status != registry.Disabled {
			delete(c.DisabledAgents, agent.ID)
		}
		if err := c.PutAgent(ctx, agent, credential); err != nil {
			return err
		}
		if _, suspended := c.SuspendedAgents[agent.ID]; suspended {
			m.warn("the agent %s is suspended until `hopgate agents resume`", agent.ID)
		}
	}
	return nil
}

// credential returns the agent's credential: from its variable, or failing
// that the one already stored for the same endpoint.
func (m *merge) credential(ctx context.Context, c *registry.Contents, agent registry.Agent) (credential string, err error) {
	name := agent.Auth.CredentialEnv
	if name == "" {
		return "", nil
	}
	if credential = m.Env[name]; credential == "" {
		if credential, err = c.Credential(ctx, agent); err != nil {
			return "", err
		} else if credential == "" {
			return "", unsetVariable("credential-env", name)
		}
		m.warn("%s is not set, so the agent %s keeps its stored credential", name, agent.ID)
	}
	auth := agent.Auth.Auth
	if auth.Scheme == "" {
		auth = c.Surveys[agent.ID].Auth
	}
	return credential, auth.CheckCredential(credential)
}

// keep reports whether what the file leaves out stays, and says so if it does.
func (m *merge) keep(what string, ids []string) bool {
	if len(ids) > 0 && !m.Prune {
		m.warn("these %s are not in the file and were kept (--prune removes them): %s", what, strings.Join(ids, ", "))
	}
	return !m.Prune
}

// checkCase keeps what a file adds apart from what it leaves in place, since
// policy ignores letter case, and an export with both would not apply.
func checkCase[V any](what string, entries map[string]V) error {
	seen := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if other := seen[strings.ToLower(id)]; other != "" {
			return field.Errorf(what, "%q and %q differ only in letter case; use the stored spelling, or --prune", other, id)
		}
		seen[strings.ToLower(id)] = id
	}
	return nil
}
