package policy

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// An Action is what a rule does to a hop that it matches.
type Action string

// The actions. All but Warn decide the hop.
const (
	Allow           Action = "ALLOW"
	Deny            Action = "DENY"
	Warn            Action = "WARN"
	RequireApproval Action = "REQUIRE_APPROVAL"
)

var actions = []Action{Allow, Deny, Warn, RequireApproval}

// Values implements [field.Enum].
func (Action) Values() []Action { return slices.Clone(actions) }

// UnmarshalText reads an action.
func (a *Action) UnmarshalText(text []byte) error { return field.Choose(a, text) }

// A Rule matches a hop when all its globs do and its CEL condition holds. An
// absent glob or condition matches anything.
type Rule struct {
	ID        string `json:"id,omitzero"`
	Source    string `json:"source,omitzero"`
	Target    string `json:"target,omitzero"`
	Skill     string `json:"skill,omitzero"`
	Operation string `json:"operation,omitzero"`
	When      string `json:"when,omitzero"`
	Action    Action `json:"action,omitzero"`
	Shadow    bool   `json:"shadow,omitzero"` // only record what the rule would do
}

// Settings are a workspace's policy.
type Settings struct {
	Policies []Rule `json:"policies,omitzero"`
	Default  Action `json:"default-policy,omitzero"` // Allow, the default, or Deny
	Shadow   bool   `json:"policy-shadow,omitzero"`  // only record what the whole set would do

	RequireSkill bool `json:"require-skill,omitzero"` // refuse a message that names none
}

// DefaultRule stands for the default in [Decision.Shadow].
const DefaultRule = "default-policy"

// Compile checks settings and prepares them for evaluation.
func Compile(settings Settings) (*Set, error) {
	set := &Set{fallback: cmp.Or(settings.Default, Allow), shadow: settings.Shadow, requireSkill: settings.RequireSkill}
	if set.fallback != Allow && set.fallback != Deny {
		return nil, field.Errorf("default-policy", "must be ALLOW or DENY")
	}
	taken := map[string]bool{}
	for i, r := range settings.Policies {
		compiled, err := compileRule(r)
		if err == nil && taken[r.ID] {
			err = field.Errorf("id", "an earlier rule is named %q too; give each its own ID", r.ID)
		}
		if err != nil {
			return nil, field.Within(field.Index("policies", i), err)
		}
		taken[r.ID] = true
		set.rules = append(set.rules, compiled)
		if compiled.skillMatters() {
			set.bySkill = append(set.bySkill, compiled)
		}
	}
	return set, nil
}

// Operations are the calls that rules judge. Discovery is not among them.
var Operations = append(
	names(a2a.Send, a2a.Stream, call.AdmitOperation, a2a.GetTask, a2a.ListTasks,
		a2a.CancelTask, a2a.Resubscribe, a2a.SetPush, a2a.GetPush, a2a.ListPush, a2a.DeletePush),
	names(mcp.CallTool, mcp.ReadResource, mcp.GetPrompt, mcp.TaskResult, mcp.UpdateTask)...)

func names[T ~string](operations ...T) (out []string) {
	for _, operation := range operations {
		out = append(out, string(operation))
	}
	return out
}

func compileRule(r Rule) (compiled rule, err error) {
	for _, text := range []*string{&r.Source, &r.Target, &r.Skill, &r.Operation, &r.When} {
		*text = norm.NFC.String(strings.TrimSpace(*text))
	}
	switch {
	case strings.TrimSpace(r.ID) == "":
		return rule{}, field.Errorf("id", "is required; refusals and audit events name the rule by it")
	case len(r.ID) > defaults.MaxIdentifierBytes, strings.ContainsFunc(r.ID, unicode.IsControl):
		return rule{}, field.Errorf("id", "must be one line of at most %d bytes", defaults.MaxIdentifierBytes)
	case r.ID == DefaultRule:
		return rule{}, field.Errorf("id", "%q stands for the default in audit events; choose another", r.ID)
	case !slices.Contains(actions, r.Action):
		return rule{}, field.Errorf("action", "must be ALLOW, DENY, WARN or REQUIRE_APPROVAL")
	case !slices.ContainsFunc(Operations, func(op string) bool { return glob.Match(r.Operation, op) }):
		return rule{}, field.Errorf("operation",
			"%q matches no operation that rules judge; use a name or glob such as message/*, tools/call or tasks/cancel", r.Operation)
	}
	compiled.Rule, compiled.needs = r, lettersOf(r.Source, r.Target, r.Skill)
	if r.When != "" {
		compiled.condition, err = compileCondition(r.When)
	}
	return compiled, field.Within("when", err)
}
