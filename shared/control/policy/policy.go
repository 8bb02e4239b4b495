// Package policy decides whether a workspace's rules let a hop through.
package policy

import (
	"cmp"
	"errors"

	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Decision is the outcome for one call.
type Decision struct {
	Action   Action   // Allow, Deny or RequireApproval
	Rule     string   // the rule that decided; empty for the default
	Warnings []string // the Warn rules that matched before it
	Shadow   []string // "rule:ACTION" or "rule:ERROR", for what was only recorded

	Skill   string // under which the call was decided; it can be AnySkill
	Implied bool   // the call does not name that skill
}

// A Set is compiled Settings. It is safe for concurrent use.
type Set struct {
	rules        []rule
	bySkill      []rule // those of them to which the skill matters
	fallback     Action
	shadow       bool
	requireSkill bool
}

type rule struct {
	Rule
	needs     letters
	condition *condition // nil without When
}

// Judge is Evaluate, with a refusal for every denial.
func (s *Set) Judge(f *call.Facts) (Decision, error) {
	if supports(f) {
		return s.judgeSupport(f)
	}
	if s.LacksSkill(f) {
		return Decision{}, refusal.SkillRequired.New("the workspace requires every message to name its skill")
	}
	switch d, err := s.Evaluate(f); {
	case d.Action != Deny:
		return d, nil
	case d.Implied:
		return d, s.errSkillRequired(f)
	case err != nil:
		return d, err
	case d.Rule == "":
		return d, refusal.PolicyDenied.New("no rule allows the call, and the workspace denies by default")
	default:
		return d, refusal.PolicyDenied.New("the rule %s denies the call", d.Rule)
	}
}

// Evaluate applies the rules under each skill that the call could be asking for,
// and returns the strictest decision. If a condition cannot be evaluated, the
// error is a refusal.PolicyError and the decision is that rule's denial.
func (s *Set) Evaluate(f *call.Facts) (Decision, error) {
	e := evaluation{set: s, facts: f}
	d, err := e.strictest()
	// A list spans skills, so one that no rule speaks of is let past the default,
	// and its tasks are judged one by one.
	if f.Kind == call.List && d.Rule == "" && s.Reaches(f.Caller.Source(), f.Target) {
		d.Action = Allow
	}
	if s.shadow {
		return d.asShadow(err), nil
	}
	return d, err
}

// An evaluation is the rules at work on one call.
type evaluation struct {
	set   *Set
	facts *call.Facts
	input *input // shared by the conditions, so the message is indexed once
}

// decide applies the rules in order, under one skill. If open is set the skill
// stands for many, and a condition on it is taken the stricter way.
func (e *evaluation) decide(skill string, open bool) (d Decision, err error) {
	source := e.facts.Caller.Source()
	has := lettersOf(source, e.facts.Target, skill)
	var mayHold string // a rule that asks for approval under some of those skills
	for i := range e.set.rules {
		r := &e.set.rules[i]
		if !has.include(r.needs) || !r.covers(source, e.facts, skill) {
			continue
		}
		matches, err := e.holds(r, skill, open)
		maybe := errors.Is(err, errOpenSkill)
		if maybe {
			matches, err = r.Action != Allow, nil
		} else if r.Action == Deny && (errors.Is(err, errNoUser) || errors.Is(err, errNoClaim)) {
			matches, err = true, nil // the rule is sound, and the caller has not shown that it does not apply
		}
		switch {
		case err != nil && r.Shadow:
			d.Shadow = append(d.Shadow, r.ID+":ERROR")
		case err != nil:
			d.Action, d.Rule = Deny, r.ID
			return d, refusal.PolicyError.New("rule %q could not be evaluated: %v", r.ID, err)
		case !matches:
		case r.Shadow:
			d.Shadow = append(d.Shadow, r.ID+":"+string(r.Action))
		case r.Action == Warn:
			d.Warnings = append(d.Warnings, r.ID)
		case maybe && r.Action == RequireApproval: // a later rule may deny the others
			mayHold = cmp.Or(mayHold, r.ID)
		default:
			d.Action, d.Rule = r.Action, r.ID
			return d.orHeldBy(mayHold), nil
		}
	}
	d.Action = e.set.fallback
	return d.orHeldBy(mayHold), nil
}

func (d Decision) orHeldBy(rule string) Decision {
	if d.Action == Allow && rule != "" {
		d.Action, d.Rule = RequireApproval, rule
	}
	return d
}

func (e *evaluation) holds(r *rule, skill string, open bool) (bool, error) {
	if r.condition == nil {
		return true, nil
	}
	if e.input == nil {
		e.input = &input{facts: e.facts}
	}
	return e.input.holds(r.condition, skill, open)
}

// asShadow allows the call, and records what enforcing the decision would have done.
func (d Decision) asShadow(err error) Decision {
	for _, id := range d.Warnings {
		d.Shadow = append(d.Shadow, id+":"+string(Warn))
	}
	switch {
	case err != nil:
		d.Shadow = append(d.Shadow, d.Rule+":ERROR")
	case d.Rule != "":
		d.Shadow = append(d.Shadow, d.Rule+":"+string(d.Action))
	case d.Action == Deny:
		d.Shadow = append(d.Shadow, DefaultRule+":"+string(Deny))
	}
	return Decision{Action: Allow, Shadow: d.Shadow}
}

func (r *rule) covers(source string, f *call.Facts, skill string) bool {
	return glob.Match(r.Skill, skill) && glob.Match(r.Target, f.Target) && glob.Match(r.Source, source) && r.CoversOperation(f)
}

// CoversOperation reports whether the rule's operation glob matches the call. An
// admission stands for a message, so it answers to that name as well as its own.
func (r Rule) CoversOperation(f *call.Facts) bool {
	return glob.Match(r.Operation, f.Operation) || glob.Match(r.Operation, operation(f))
}

// operation returns the operation as conditions see it.
func operation(f *call.Facts) string {
	switch f.Kind {
	case call.Admission:
		return string(a2a.Send)
	case call.Get: // which MCP also does by tasks/result
		return string(a2a.GetTask)
	default:
		return f.Operation
	}
}
