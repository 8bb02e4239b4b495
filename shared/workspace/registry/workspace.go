// Package registry holds each workspace's keys, agents and settings.
//
// A workspace's configuration is a set of immutable pages behind one small
// pointer. A change of any size writes its pages and then moves the pointer,
// so it is atomic. A process reads only the pages that its hops need, keeps
// them for as long as the pointer names them, and checks the pointer before it
// acts on pages that it has not confirmed in the last half second.
package registry

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/audit/retention"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/guardrail"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
)

// A Workspace is a tenant, as a configuration file declares it. Nothing is
// shared between workspaces.
type Workspace struct {
	ID     string  `json:"id"`
	Keys   []Key   `json:"keys,omitzero"`
	Agents []Agent `json:"agents,omitzero"`
	Settings
}

// Settings are what a workspace tells the controls.
type Settings struct {
	Issuers []issuer.Issuer `json:"issuers,omitzero"`
	policy.Settings
	PII            screen.Settings     `json:"pii,omitzero"`
	Guardrails     guardrail.Set       `json:"guardrails,omitzero"`
	Sessions       session.Settings    `json:"sessions,omitzero"`
	Caps           quota.Caps          `json:"caps,omitzero"`
	Approval       approval.Settings   `json:"approval,omitzero"`
	Push           push.Settings       `json:"push,omitzero"`
	Audit          retention.Settings  `json:"audit,omitzero"`
	Delegation     delegation.Settings `json:"delegation,omitzero"`
	Limits         Limits              `json:"limits,omitzero"`
	ResponseLimits ResponseLimits      `json:"response-limits,omitzero"`
	Streaming      Streaming           `json:"streaming,omitzero"`
	Discovery      card.Discovery      `json:"discovery,omitzero"`
}

// Rules are Settings made ready for hops.
type Rules struct {
	Settings
	Policy *policy.Set
	screen *screen.Rules // for agents with no settings of their own; see [View.ScreenFor]
}

// TellsSkillsApart reports whether any rule could treat two messages from source
// to target differently for their skill.
func (r *Rules) TellsSkillsApart(source, target string) bool {
	return len(r.Approval.RequiredSkills) > 0 || r.Policy.TellsSkillsApart(source, target)
}

// ApprovalRule returns the rule by which a call needs approval, given what policy
// made of it, or "" if it needs none.
func (r *Rules) ApprovalRule(f *call.Facts, decision policy.Decision) string {
	if decision.Action == policy.RequireApproval {
		return "policy: " + decision.Rule
	}
	return r.Approval.Rule(f)
}

// Compile validates the settings and prepares them.
func (s Settings) Compile() (*Rules, error) {
	policies, policyErr := policy.Compile(s.Settings)
	screening, screenErr := screen.Compile(s.PII)
	return &Rules{s, policies, screening}, cmp.Or(
		policyErr,
		field.Within("pii", screenErr),
		field.Within("sessions", s.Sessions.Validate()),
		field.Within("caps", s.Caps.Validate()),
		field.Within("audit", s.Audit.Validate()),
		field.Within("discovery", s.Discovery.Validate()),
		field.Between("streaming.idle-timeout-seconds", s.Streaming.IdleTimeoutSeconds, 1, 870),
		field.Between("limits.max-open-calls", s.Limits.MaxOpenCalls, 1, 10_000),
		field.Between("limits.max-plain-calls", s.Limits.MaxPlainCalls, 1, 100_000),
		field.Between("limits.max-message-length", s.Limits.MessageLength(), 1, defaults.MaxRequestBytes),
		field.Between("response-limits.max-body-bytes", s.ResponseLimits.MaxBodyBytes, 1, 64<<20),
		field.Between("response-limits.max-stream-bytes", s.ResponseLimits.MaxStreamBytes, 1, 180<<20), // Lambda streams 200 MB
	)
}

// Validate checks everything that can be known without the store or the network.
func (w Workspace) Validate(rules egress.Rules) error {
	if err := checkID("id", w.ID); err != nil {
		return err
	}
	if err := w.checkIssuers(rules); err != nil {
		return err
	}
	keyIDs, hashes, agentIDs := distinct{}, distinct{}, distinct{}
	for i, key := range w.Keys {
		err := cmp.Or(key.Validate(), key.CheckIssuer(&w.Settings), key.KeySettings.Validate(w.Delegation),
			keyIDs.add("id", key.ID, "another key is already called %q; rename one of them", key.ID),
			hashes.add(key.HashField(), string(key.Hash()), "another key has the same %s; give each key its own", key.HashField()))
		if err != nil {
			return field.Within(field.Index("keys", i), err)
		}
	}
	for i, agent := range w.Agents {
		err := cmp.Or(agent.Validate(rules),
			agentIDs.add("id", agent.ID, "A2A_AGENT_DUPLICATE: another agent is already called %q; rename one of them", agent.ID))
		if err != nil {
			return field.Within(field.Index("agents", i), err)
		}
	}
	_, err := w.Compile()
	for i := 0; i < len(w.Agents) && err == nil; i++ {
		err = field.Within(field.Index("agents", i), w.CheckPII(&w.Agents[i]))
	}
	return cmp.Or(err, w.checkGuardrails(rules), field.Within("approval", w.Approval.Validate(rules)),
		field.Within("push", w.Push.Validate(rules)),
		field.Within("delegation", w.Delegation.Validate(rules)))
}

// checkIssuers checks the issuers, and that they list the claims which rules read.
func (s *Settings) checkIssuers(rules egress.Rules) error {
	ids, addresses := distinct{}, distinct{}
	var claims []string
	for i, by := range s.Issuers {
		address := by.Address()
		err := cmp.Or(checkID("id", by.ID), by.Validate(rules),
			ids.add("id", by.ID, "another issuer is already called %q; rename one of them", by.ID),
			addresses.add("audience", address.Issuer+" "+address.Audience, "another issuer has the same url and audience; merge the two"))
		if err != nil {
			return field.Within(field.Index("issuers", i), err)
		}
		claims = append(claims, by.Claims...)
	}
	return s.CheckClaims(claims)
}

// Issuer returns the issuer with the given ID, or nil.
func (s *Settings) Issuer(id string) *issuer.Issuer {
	if i := slices.IndexFunc(s.Issuers, func(by issuer.Issuer) bool { return by.ID == id }); i >= 0 {
		return &s.Issuers[i]
	}
	return nil
}

// distinct ignores letter case, as policy does.
type distinct map[string]bool

func (d distinct) add(path, name, format string, args ...any) error {
	if name = strings.ToLower(name); d[name] {
		return field.Errorf(path, format, args...)
	}
	d[name] = true
	return nil
}

var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]*$`)

// IsID reports whether s can name a workspace, a key or an agent. Such a name
// is safe as it stands in a URL's path and in a store key.
func IsID(s string) bool {
	return len(s) <= 64 && idPattern.MatchString(s) && !strings.Contains(s, "::")
}

const idRule = `use 1 to 64 letters, digits, ".", "_", "-" or single ":", starting with a letter or a digit`

func checkID(path, id string) error {
	if !IsID(id) {
		return field.Errorf(path, "%q is not a valid ID; %s", id, idRule)
	}
	return nil
}
