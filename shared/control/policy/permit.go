package policy

import (
	"strings"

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
