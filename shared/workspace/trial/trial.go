// Package trial tries a workspace's rules on hops that are not happening:
// described by an operator, listed in a file, or recorded earlier.
package trial

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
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
	Rule    string  `json:"rule"` // a rule's ID, or the name of the setting or control that decided
	Reason  string  `json:"reason"`
	Code    string  `json:"code,omitzero"` // of the refusal, from a running gateway
	Key     string  `json:"key,omitzero"`  // with which a running gateway tried the call
	Steps   []Step  `json:"steps"`         // the rules that were read, in order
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
	offers    Offers
	enforced  *policy.Set // as if policy-shadow were off
}

// New prepares a workspace's rules. Only [Bench.Try] needs the offers.
func New(w registry.Workspace, offers Offers) (*Bench, error) {
	settings := w.Settings.Settings
	settings.Shadow = false
	enforced, err := policy.Compile(settings)
	return &Bench{w, offers, enforced}, err
}

// A Run is what the controls made of a supposed call.
type Run struct {
	Facts        *call.Facts // nil if the call was refused before any control saw it
	Refusal      error
	ApprovalRule string
}

// TryOn says what a gateway would do to a call, given the function that takes one
// through its pipeline. Of several keys that speak for the source, it goes by the first
// that is let in. A [field.Error] is about how the call was described.
func (b *Bench) TryOn(pipeline func(Supposed) Run, described Call) (v Verdict, err error) {
	keys, err := described.keys(b.workspace)
	if err != nil {
		return v, err
	} else if len(keys) == 0 {
		_, err = described.suppose(b.workspace, registry.Key{})
		unknown := refusal.Unauthenticated.New("no key of the workspace is, or speaks for, %q", cmp.Or(described.Key, described.Source))
		return b.verdict(Run{Refusal: unknown}), err
	}
	for _, key := range keys {
		supposed, err := described.suppose(b.workspace, key)
		if err != nil {
			return v, err
		}
		run := pipeline(supposed)
		if refused := refusal.From(run.Refusal); run.Refusal != nil && refused.Control() == "" && refused.Status >= 500 {
			return v, refused // the gateway's own failure is no verdict
		}
		v = b.verdict(run)
		if v.Key = key.ID; !errors.Is(run.Refusal, refusal.Unauthenticated) && !errors.Is(run.Refusal, refusal.ScopeDenied) {
			break
		}
	}
	return v, nil
}

// Try says what a file's policy, PII settings and approval rules would do to a call,
// with no gateway. The file need not declare the caller or the target.
func (b *Bench) Try(described Call) (Verdict, error) {
	keys, err := described.keys(b.workspace)
	if err != nil {
		return Verdict{}, err
	}
	supposed, err := described.suppose(b.workspace, append(keys, registry.Key{})[0])
	if err != nil {
		return Verdict{}, err
	}
	f := supposed.Facts
	if _, isMCP := f.Content.(mcp.Request); !isMCP {
		f.Skill = supposed.Skill(f.Skill.Among(b.offers(f.Target)))
	}
	run := Run{Facts: f, Refusal: b.screen(described, f)}
	if f.Kind.AsksForWork() {
		run.ApprovalRule = b.workspace.Approval.Rule(f)
	}
	v := b.verdict(run)
	v.Code = "" // a gateway could refuse the call sooner, for another reason
	return v, nil
}

// verdict puts a run into words.
func (b *Bench) verdict(run Run) (v Verdict) {
	if run.Facts != nil {
		v = b.policy(run.Facts)
	}
	switch {
	case run.Refusal != nil:
		refused := refusal.From(run.Refusal)
		if v.Code = refused.Code; v.Outcome == Deny || v.Outcome == Error {
			break
		}
		v.Outcome, v.Rule, v.Reason = Deny, cmp.Or(refused.Control(), "request"), refused.Detail
		if run.Facts != nil {
			v.Reason = "the policy lets the call through, but " + v.Reason
		}
	case v.Outcome == Allow && run.ApprovalRule != "":
		setting, _, _ := strings.Cut(run.ApprovalRule, ":")
		v.Outcome = RequireApproval
		v.Rule = "approval." + setting
		v.Reason = "the policy allows the call, but it matches approval." + run.ApprovalRule
	}
	return v
}

func (b *Bench) policy(f *call.Facts) Verdict {
	if b.enforced.LacksSkill(f) {
		return Verdict{Outcome: Deny, Rule: "require-skill", Reason: "the message names no skill, and the workspace requires one"}
	}
	v := b.judge(f)
	if b.workspace.Shadow && v.Outcome != Allow {
		v.Outcome, v.Rule, v.Reason = Allow, "policy-shadow", "the policy is only recorded; if it were enforced, "+v.Reason
	}
	return v
}

// screen returns the refusal that the target's PII settings have for a call's content.
func (b *Bench) screen(described Call, f *call.Facts) error {
	request, isMCP := f.Content.(mcp.Request)
	if f.Kind == call.Admission || !isMCP && described.Text == "" && !described.Data.IsSet() && !described.Metadata.IsSet() {
		return nil
	}
	rules, err := b.workspace.CompilePII(new(findAgent(b.workspace, f.Target)))
	if err != nil {
		return err
	} else if isMCP {
		return rules.TryTool(request.Body)
	}
	return rules.Try(described.message().Body)
}

func (b *Bench) judge(f *call.Facts) Verdict {
	d, err := b.enforced.Evaluate(f)
	v := Verdict{Outcome: Outcome(d.Action), Rule: cmp.Or(d.Rule, policy.DefaultRule), Reason: "no rule decides, so the default applies"}
	for _, rule := range b.workspace.Policies {
		step := explain(rule, f, d)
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
	switch {
	case d.Implied && d.Skill == policy.AnySkill:
		v.Reason = "the message names no skill and the agent's are not known, so it could be asking for one under which " + v.Reason
	case d.Implied:
		v.Reason = fmt.Sprintf("the message could be asking for the skill %q, under which %s", d.Skill, v.Reason)
	}
	if d.Implied && v.Outcome == Error { // the caller is asked for its skill, as after any denial
		v.Outcome = Deny
	}
	return v
}

// explain reads what became of a rule that was reached from the decision, so
// that it cannot disagree with it.
func explain(rule policy.Rule, f *call.Facts, d policy.Decision) Step {
	mismatch := func(what, value, pattern string) Step {
		return Step{rule.ID, false, fmt.Sprintf("the %s %q does not match %q", what, value, pattern)}
	}
	for _, g := range [][3]string{
		{"source", f.Caller.Source(), rule.Source}, {"target", f.Target, rule.Target}, {"skill", d.Skill, rule.Skill},
	} {
		if pattern := strings.TrimSpace(g[2]); rule.ID != d.Rule && !glob.Match(pattern, g[1]) {
			return mismatch(g[0], g[1], pattern)
		}
	}
	if rule.Operation = strings.TrimSpace(rule.Operation); !rule.CoversOperation(f) {
		return mismatch("operation", f.Operation, rule.Operation)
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
