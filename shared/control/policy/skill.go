package policy

import (
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// AnySkill is a decision's skill when it is none in particular: the call names no
// skill, and its agent's are not known.
const AnySkill = "*"

// LacksSkill reports whether the call names no skill where the workspace requires one.
func (s *Set) LacksSkill(f *call.Facts) bool {
	return s.requireSkill && f.Kind.AsksForWork() && f.Skill.Name == call.Name{} && len(f.Skill.Others) == 0
}

// TellsSkillsApart reports whether a rule could treat two calls from source to
// target differently for their skill.
func (s *Set) TellsSkillsApart(source, target string) bool {
	return slices.ContainsFunc(s.bySkill, func(r rule) bool { return glob.Match(r.Source, source) && glob.Match(r.Target, target) })
}

func (r *rule) skillMatters() bool {
	return strings.Trim(r.Skill, "*") != "" || strings.Contains(r.When, "skill")
}

// strictest decides the call as it stands, and again under each other skill that
// it could be asking for, until one is denied.
func (e *evaluation) strictest() (Decision, error) {
	skill := &e.facts.Skill
	d, err := e.decide(skill.Text, false)
	d.Skill = skill.Text
	weigh := func(name string, implied, open bool) {
		if d.Action == Deny {
			return
		}
		var next Decision
		next, err = e.decide(name, open)
		d.Warnings, d.Shadow = union(d.Warnings, next.Warnings), union(d.Shadow, next.Shadow)
		if next.Action == Deny || next.Action == RequireApproval && d.Action == Allow {
			d.Action, d.Rule, d.Skill, d.Implied = next.Action, next.Rule, name, implied
			if open {
				d.Skill = AnySkill
			}
		}
	}
	for _, name := range skill.Others {
		weigh(name, false, false)
	}
	for _, name := range skill.Implied {
		weigh(name, true, false)
	}
	if skill.Any { // try one skill that no pattern matches, and one for each pattern
		weigh(sampleSkill("*"), true, true)
		for _, r := range e.set.bySkill {
			weigh(sampleSkill(r.Skill), true, true)
		}
	}
	return d, err
}

// sampleSkill returns a skill that the pattern matches, and that no narrower pattern
// is likely to. Its wildcards become a character that no text may hold.
var sampleSkill = strings.NewReplacer("*", strings.Repeat("\uffff", 32), "?", "\uffff").Replace

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// errSkillRequired tells a caller which skills it may name.
func (s *Set) errSkillRequired(f *call.Facts) error {
	const why, most = "the message could be asking for a skill that this caller may not use", 32
	if f.Skill.Inherited {
		return refusal.SkillRequired.New("the task could be one for a skill that this caller may not use, so begin a new one")
	}
	var allowed []string
	e := evaluation{set: s, facts: f}
	for _, skill := range f.Skill.Listed {
		if d, _ := e.decide(skill, false); d.Action != Deny && len(allowed) < most && call.IsIdentifier(skill) {
			allowed = append(allowed, skill)
		}
	}
	switch {
	case allowed != nil:
		return refusal.SkillRequired.New(why+"; it may name %s", strings.Join(allowed, ", "))
	case f.Skill.Any:
		return refusal.SkillRequired.New(why + ", since it names none and the agent lists none")
	}
	return refusal.SkillRequired.New(why + ", and the agent lists no other")
}
