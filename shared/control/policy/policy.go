// Package policy decides whether a workspace's rules let a hop through.
package policy

import (
	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A Hop is what rules can see of a call.
type Hop struct {
	Workspace, Key   string
	Source, Target   string
	Skill, Operation string
	Session          string
	Params           rawjson.Value
	// Data returns the content of the data parts. It is called at most once,
	// and only if a condition needs them. Nil means there are none.
	Data func() []rawjson.Value
}

// A Decision is the outcome for one hop.
type Decision struct {
	Action   Action   // Allow, Deny or RequireApproval
	Rule     string   // the rule that decided; empty for the default
	Warnings []string // the Warn rules that matched before it
	Shadow   []string // "rule:ACTION" or "rule:ERROR", for what was only recorded
}

// A Set is compiled Settings. It is safe for concurrent use.
type Set struct {
	rules    []rule
	fallback Action
	shadow   bool
}

type rule struct {
	Rule
	needs     letters
	condition *condition // nil without When
}

// Evaluate applies the rules in order. If a condition cannot be evaluated, the
// error is a refusal.PolicyError and the decision is that rule's denial.
func (s *Set) Evaluate(hop Hop) (Decision, error) {
	if s.shadow {
		return s.rehearse(hop), nil
	}
	return s.decide(hop)
}

func (s *Set) decide(hop Hop) (d Decision, err error) {
	var in *input // shared by the conditions, so the message is indexed once
	has := lettersOf(hop.Source, hop.Target, hop.Skill)
	for i := range s.rules {
		r := &s.rules[i]
		matches := has.include(r.needs) && r.covers(&hop)
		if matches && r.condition != nil {
			if in == nil {
				in = &input{hop: hop}
			}
			matches, err = r.condition.holds(in)
		}
		switch {
		case err != nil && r.Shadow:
			d.Shadow, err = append(d.Shadow, r.ID+":ERROR"), nil
		case err != nil:
			d.Action, d.Rule = Deny, r.ID
			return d, refusal.PolicyError.New("rule %q could not be evaluated: %v", r.ID, err)
		case !matches:
		case r.Shadow:
			d.Shadow = append(d.Shadow, r.ID+":"+string(r.Action))
		case r.Action == Warn:
			d.Warnings = append(d.Warnings, r.ID)
		default:
			d.Action, d.Rule = r.Action, r.ID
			return d, nil
		}
	}
	d.Action = s.fallback
	return d, nil
}

// rehearse allows the hop, and records what enforcing the set would have done.
func (s *Set) rehearse(hop Hop) Decision {
	d, err := s.decide(hop)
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

func (r *rule) covers(hop *Hop) bool {
	return glob.Match(r.Skill, hop.Skill) && glob.Match(r.Target, hop.Target) &&
		glob.Match(r.Source, hop.Source) && glob.Match(r.Operation, hop.Operation)
}
