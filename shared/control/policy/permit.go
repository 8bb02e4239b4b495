package policy

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Permits reports whether the rules could let a message from the caller through to
// one of target's skills, with approval if need be. A rule that depends on what the
// message holds, or on its session or chain, leaves the question open.
func (s *Set) Permits(caller call.Caller, user call.User, target, skill string) bool {
	return s.shadow ||
		s.permits(&call.Facts{Kind: call.Send, Operation: string(a2a.Send), Caller: caller, User: user, Target: target}, skill) ||
		s.permits(&call.Facts{Kind: call.Stream, Operation: string(a2a.Stream), Caller: caller, User: user, Target: target}, skill)
}

// PermitsUse is Permits for one operation on a tool, a prompt or a resource, by the
// caller and at the target of a call.
func (s *Set) PermitsUse(by *call.Facts, operation, skill string) bool {
	asked := call.Facts{Kind: call.Send, Operation: operation, Caller: by.Caller, User: by.User, Target: by.Target}
	return s.shadow || s.permits(&asked, skill)
}

// supports reports whether a call only goes with tool calls, and is not about a task.
// No rule speaks of such a call.
func supports(f *call.Facts) bool {
	return f.Kind.In(call.Support|call.Listen|call.Input) && !f.Skill.Inherited
}

// judgeSupport lets a supporting call through if its caller could get anything from
// the server, and could use each skill that it names.
func (s *Set) judgeSupport(f *call.Facts) (Decision, error) {
	if !s.Reaches(f.Caller.Source(), f.Target) {
		return Decision{Action: Deny}, refusal.PolicyDenied.New("the rules allow this caller nothing from the server")
	}
	for _, skill := range f.Skill.Named() {
		if skill != "" && !s.PermitsUse(f, f.Skill.Use, skill) {
			return Decision{Action: Deny},
				refusal.PolicyDenied.New("the rules do not allow this caller %s for what the call names", f.Skill.Use)
		}
	}
	return Decision{Action: Allow}, nil
}

func (s *Set) permits(f *call.Facts, skill string) bool {
	e := evaluation{set: s, facts: f}
	for i := range s.rules {
		r := &s.rules[i]
		if r.Shadow || r.Action == Warn || !r.covers(f.Caller.Source(), f, skill) {
			continue
		}
		if r.readsMessage() {
			if r.Action != Deny {
				return true
			}
		} else if holds, err := e.holds(r, skill, false); holds || err != nil {
			return err == nil && r.Action != Deny
		}
	}
	return s.fallback != Deny
}

// readsMessage reports whether the rule's condition may read data, metadata, session or chain.
func (r *rule) readsMessage() bool {
	return strings.Contains(r.When, "data") || strings.Contains(r.When, "session") || strings.Contains(r.When, "chain")
}
