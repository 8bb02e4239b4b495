package approval

import (
	"cmp"
	"errors"
	"net/mail"
	"regexp"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Settings are a workspace's approval rules.
type Settings struct {
	RequiredAgents []string   `json:"required-agents,omitzero"`
	RequiredSkills []string   `json:"required-skills,omitzero"` // globs
	TimeoutSeconds int        `json:"timeout-seconds,omitzero"`
	DefaultAction  Action     `json:"default-action,omitzero"`
	Quorum         int        `json:"quorum,omitzero"` // approvals needed; one denial is always enough
	Approvers      []Approver `json:"approvers,omitzero"`
}

// An Action is what becomes of a hop that nobody decides on.
type Action string

// The actions. Deny is the default.
const (
	Deny  Action = "deny"
	Allow Action = "allow"
)

// Values implements [field.Enum].
func (Action) Values() []Action { return []Action{Deny, Allow} }

// UnmarshalText reads an action.
func (a *Action) UnmarshalText(text []byte) error { return field.Choose(a, text) }

// An Approver is a person, and the one way to reach them.
type Approver struct {
	ID         string `json:"id"`
	Webhook    string `json:"webhook,omitzero"`
	WebhookEnv string `json:"webhook-env,omitzero"`
	Email      string `json:"email,omitzero"`
}

// Validate checks the settings.
func (s Settings) Validate(rules egress.Rules) error {
	for i, a := range s.Approvers {
		err := a.validate(rules)
		if slices.IndexFunc(s.Approvers, func(other Approver) bool { return other.ID == a.ID }) < i {
			err = field.Errorf("id", "another approver is already called %q; rename one of them", a.ID)
		}
		if err != nil {
			return field.Within(field.Index("approvers", i), err)
		}
	}
	return cmp.Or(
		field.Between("approvers", len(s.Approvers), 1, maxApprovers),
		field.Between("quorum", s.Quorum, 1, cmp.Or(len(s.Approvers), maxApprovers)),
		field.Between("timeout-seconds", s.TimeoutSeconds, 1, int(defaults.MaxApprovalTimeout/time.Second)),
	)
}

const maxApprovers = 50

var approverID = regexp.MustCompile(`^[\w.-]+$`)

func (a Approver) validate(rules egress.Rules) error {
	ways := slices.DeleteFunc([]string{a.Webhook, a.WebhookEnv, a.Email}, func(way string) bool { return way == "" })
	switch {
	case !approverID.MatchString(a.ID) || len(a.ID) > 64:
		return field.Errorf("id", `the ID goes into audit events; use 1 to 64 letters, digits, ".", "_" or "-"`)
	case len(ways) != 1:
		return errors.New("give exactly one of webhook, webhook-env and email")
	case a.Webhook != "":
		return field.Within("webhook", rules.CheckURL(a.Webhook))
	}
	if address, err := mail.ParseAddress(a.Email); a.Email != "" && (err != nil || address.Address != a.Email) {
		return field.Errorf("email", "give one plain address, such as ops@example.com")
	}
	return nil
}

// Timeout returns how long a decision is waited for.
func (s Settings) Timeout() time.Duration {
	return cmp.Or(time.Duration(s.TimeoutSeconds)*time.Second, defaults.ApprovalTimeout)
}

// Rule returns the rule by which a call needs approval, under any skill that it
// could be asking for, or "" if none does.
func (s Settings) Rule(f *call.Facts) string {
	for _, pattern := range s.RequiredAgents {
		if glob.Match(pattern, f.Target) {
			return "required-agents: " + pattern
		}
	}
	for _, pattern := range s.RequiredSkills {
		matches := func(skill string) bool { return glob.Match(pattern, skill) }
		if f.Skill.Any || slices.ContainsFunc(f.Skill.Named(), matches) || slices.ContainsFunc(f.Skill.Implied, matches) {
			return "required-skills: " + pattern
		}
	}
	return ""
}
