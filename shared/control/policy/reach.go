package policy

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/glob"
)

// Reaches reports whether the rules could let any call from source through to
// target. A rule that denies only some calls leaves the question open.
func (s *Set) Reaches(source, target string) bool {
	for _, r := range s.rules {
		switch {
		case r.Shadow, r.Action == Warn, !glob.Match(r.Source, source), !glob.Match(r.Target, target):
		case r.Action != Deny:
			return true
		case r.When == "" && strings.Trim(r.Skill+r.Operation, "*") == "":
			return s.shadow
		}
	}
	return s.shadow || s.fallback != Deny
}
