package call

import (
	"slices"
	"strings"
)

// A Skill is what a call asks its agent to do. A caller need not say, and an
// agent acts on a message whatever its label, so rules must hold for every
// skill that the call could be asking for.
type Skill struct {
	// Name is the skill that the call is known by: the one that began its task,
	// or else the first that it names. It is empty if there is none.
	Name
	Inherited bool // from a task

	Others  []string // the further skills that the call, or an earlier turn of its task, names
	Implied []string // the agent's skills that it could be asking for without naming them
	Any     bool     // it names none, and the agent may have skills that are not known

	Listed []string // the agent's skills that the caller may be told of

	// Use is the operation that would use them, if the call only speaks of its skills.
	Use string
}

// An Offer is the skills that an agent is known to have. The zero Offer knows none.
type Offer struct {
	Skills   []string `json:"skills"`
	Listed   []string `json:"listed"`   // those that callers may see
	Complete bool     `json:"complete"` // the agent has no others
}

// Named returns every skill that the call names, beginning with the one that it
// is known by, even if that is empty.
func (s Skill) Named() []string { return append([]string{s.Text}, s.Others...) }

// Among returns the skill of a call to an agent with the given offer.
func (s Skill) Among(offer Offer) Skill {
	s.Implied, s.Any, s.Listed = nil, slices.Contains(s.Named(), "") && !offer.Complete, offer.Listed
	for _, name := range s.Named() {
		spellings := offer.Matching(name)
		if len(spellings) == 0 {
			s.Implied = offer.Skills
			break
		}
		s.Implied = append(s.Implied, slices.DeleteFunc(spellings, func(offered string) bool { return offered == name })...)
	}
	return s
}

// Matching returns the offered skills that have the name, in any letter case.
func (o Offer) Matching(name string) (skills []string) {
	for _, offered := range o.Skills {
		if strings.EqualFold(offered, name) {
			skills = append(skills, offered)
		}
	}
	return skills
}
