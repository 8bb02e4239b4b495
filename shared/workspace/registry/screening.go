package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/guardrail"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/egress"
)

// CompilePII returns the PII rules for calls to an agent: its own, over the workspace's.
func (s *Settings) CompilePII(agent *Agent) (*screen.Rules, error) {
	rules, err := screen.Compile(agent.PII.Over(s.PII))
	return rules, field.Within("pii", err)
}

// CheckPII reports whether an agent's PII settings fit the workspace's.
func (s *Settings) CheckPII(agent *Agent) (err error) {
	if agent.PII.IsSet() {
		_, err = s.CompilePII(agent)
	}
	return err
}

// CheckAgentsPII is CheckPII for every agent. A change of the workspace's patterns
// can leave an agent that it does not mention with an action for no type.
func (c *Contents) CheckAgentsPII() error {
	for _, id := range slices.Sorted(maps.Keys(c.Agents)) {
		if err := c.Settings.CheckPII(new(c.Agents[id])); err != nil {
			return field.Errorf("pii", "no longer fits the settings of the agent %s: %v", id, err)
		}
	}
	return nil
}

// ScreenFor returns the PII rules for calls to one of the view's agents.
func (v *View) ScreenFor(agent *Agent) *screen.Rules {
	if !agent.PII.IsSet() {
		return v.screen
	}
	if known, ok := v.screens.Load(agent.ID); ok {
		return known.(*screen.Rules)
	}
	rules, err := v.CompilePII(agent)
	if err != nil { // they compiled when they were stored, so only another release's can fail
		rules, _ = screen.Compile(screen.Settings{Action: screen.Block})
	}
	v.screens.Store(agent.ID, rules)
	return rules
}

// PushFor returns the push settings for an agent's tasks. Direct delivery would
// take its notifications past a guardrail, so then the gateway delivers them.
func (s *Settings) PushFor(agent string) push.Settings {
	settings := s.Push
	if len(s.Guardrails.For(agent, guardrail.Reply).Enforced()) > 0 {
		settings.Delivery = push.Gateway
	}
	return settings
}

func (s *Settings) checkGuardrails(rules egress.Rules) error {
	if len(s.Guardrails) > defaults.MaxGuardrails {
		return field.Errorf("guardrails", "there are %d; keep at most %d", len(s.Guardrails), defaults.MaxGuardrails)
	}
	ids := distinct{}
	for i, g := range s.Guardrails {
		err := cmp.Or(checkID("id", g.ID), g.Validate(rules),
			ids.add("id", g.ID, "another guardrail is already called %q; rename one of them", g.ID))
		if err != nil {
			return field.Within(field.Index("guardrails", i), err)
		}
	}
	return nil
}

// GuardrailCredential returns the value that a guardrail's credential-env had when it was applied.
func (v *View) GuardrailCredential(ctx context.Context, g guardrail.Guardrail) (string, error) {
	return v.Secret(ctx, SecretUse{Name: g.CredentialEnv, Origin: g.Origin()}.Key())
}
