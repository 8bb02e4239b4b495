// Package trial tries a workspace's rules on hops that are not happening:
// described by an operator, listed in a file, or recorded earlier.
package trial

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// An Outcome is what the rules do to a hop.
type Outcome string

// The outcomes. Error is a refusal too: a condition could not be evaluated.
const (
	Allow           = Outcome(policy.Allow)
	Deny            = Outcome(policy.Deny)
	RequireApproval = Outcome(policy.RequireApproval)
	Error           = Outcome("ERROR")
)

// Values implements [field.Enum].
func (Outcome) Values() []Outcome { return []Outcome{Allow, Deny, RequireApproval, Error} }

// UnmarshalText reads an outcome.
func (o *Outcome) UnmarshalText(text []byte) error { return field.Choose(o, text) }

// A Verdict is an outcome and how it came about.
type Verdict struct {
	Outcome Outcome `json:"outcome"`
	Rule    string  `json:"rule"` // a rule's ID, or the name of the setting that decided
	Reason  string  `json:"reason"`
	Steps   []Step  `json:"steps"` // the rules that were read, in order
}

// A Step is what one rule made of the hop.
type Step struct {
	Rule    string `json:"rule"`
	Matched bool   `json:"matched"`
	Reason  string `json:"reason"`
}

// A Bench is a workspace's rules, ready to be tried.
type Bench struct {
	workspace registry.Workspace
	enforced  *policy.Set // as if policy-shadow were off
}

// New prepares a workspace's rules.
func New(w registry.Workspace) (*Bench, error) {
	enforced, err := policy.Compile(policy.Settings{Policies: w.Policies, Default: w.Default})
	return &Bench{w, enforced}, err
}

// Try says what the policy and the approval rules would do to a hop. Its
// error, a [field.Error], is about how the hop was described.
func (b *Bench) Try(described Hop) (Verdict, error) {
	hop, err := described.resolve(b.workspace)
	if err != nil {
		return Verdict{}, err
	}
	isMessage := a2a.Operation(hop.Operation).CarriesMessage()
	if isMessage && hop.Skill == "" && b.workspace.RequireSkill {
		return Verdict{Outcome: Deny, Rule: "require-skill", Reason: "the message names no skill, and the workspace requires one"}, nil
	}
	v := b.judge(hop)
	if b.workspace.Shadow && v.Outcome != Allow {
		v.Outcome, v.Rule, v.Reason = Allow, "policy-shadow", "the policy is only recorded; if it were enforced, "+v.Reason
	}
	if rule := b.workspace.Approval.Rule(hop.Target, hop.Skill); isMessage && v.Outcome == Allow && rule != "" {
		setting, _, _ := strings.Cut(rule, ":")
		v.Outcome, v.Rule, v.Reason = RequireApproval, "approval."+setting, "the policy allows the message, but it matches approval."+rule
	}
	return v, nil
}

func (b *Bench) judge(hop policy.Hop) Verdict {
	d, err := decide(b.enforced, hop)
	v := Verdict{Outcome: Outcome(d.Action), Rule: cmp.Or(d.Rule, policy.DefaultRule), Reason: "no rule decides, so the default applies"}
	for _, rule := range b.workspace.Policies {
		step := explain(rule, hop, d)
		if rule.ID != d.Rule {
			v.Steps = append(v.Steps, step)
			continue
		}
		v.Reason = fmt.Sprintf("%s is the first rule to decide, with %s", rule.ID, rule.Action)
		if err != nil {
			v.Outcome, v.Reason = Error, refusal.From(err).Detail
			step.Matched, step.Reason = false, "its condition cannot be evaluated, which refuses the hop"
		}
		v.Steps = append(v.Steps, step)
		break
	}
	return v
}

// decide evaluates the rules as the pipeline does, which lets a list of tasks
// past the default and then judges each task in it.
func decide(set *policy.Set, hop policy.Hop) (policy.Decision, error) {
	d, err := set.Evaluate(hop)
	if hop.Operation == string(a2a.ListTasks) && d.Rule == "" && set.Reaches(hop.Source, hop.Target) {
		d.Action = policy.Allow
	}
	return d, err
}

// explain reads what became of a rule that was reached from the decision, so
// that it cannot disagree with it.
func explain(rule policy.Rule, hop policy.Hop, d policy.Decision) Step {
	for _, g := range [][3]string{
		{"source", rule.Source, hop.Source}, {"target", rule.Target, hop.Target},
		{"skill", rule.Skill, hop.Skill}, {"operation", rule.Operation, hop.Operation},
	} {
		if pattern := strings.TrimSpace(g[1]); !glob.Match(pattern, g[2]) {
			return Step{rule.ID, false, fmt.Sprintf("the %s %q does not match %q", g[0], g[2], pattern)}
		}
	}
	switch {
	case rule.ID == d.Rule:
		return Step{rule.ID, true, "it matches, and decides: " + string(rule.Action)}
	case slices.Contains(d.Warnings, rule.ID):
		return Step{rule.ID, true, "it matches, and records a warning"}
	case slices.Contains(d.Shadow, rule.ID+":"+string(rule.Action)):
		return Step{rule.ID, true, "it matches, but is a shadow, so " + string(rule.Action) + " is only recorded"}
	case slices.Contains(d.Shadow, rule.ID+":ERROR"):
		return Step{rule.ID, false, "its condition cannot be evaluated, but it is a shadow, so that is only recorded"}
	}
	return Step{rule.ID, false, "its condition is false: " + strings.TrimSpace(rule.When)}
}
