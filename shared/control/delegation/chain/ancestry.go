package chain

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"iter"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
)

// A Rule says what counts as coming back to an ancestor.
type Rule string

// The rules, each stricter than the one before.
const (
	AgentSkill   Rule = "agent-skill"  // the same agent for the same skill, or the root caller for any
	Agent        Rule = "agent"        // the same agent
	Organisation Rule = "organisation" // the same agent, or an organisation that the work has left
)

// Values implements [field.Enum].
func (Rule) Values() []Rule { return []Rule{AgentSkill, Agent, Organisation} }

// UnmarshalText reads a rule.
func (r *Rule) UnmarshalText(text []byte) error { return field.Choose(r, text) }

// A Link is one holder of the work, as fingerprints of a fixed size. A
// collision could refuse a hop, but never let a loop through.
type Link struct{ organisation, agent, skill uint64 }

const linkSize = 24

// NewLink returns the link for an agent that is asked for a skill. Like
// policy, it ignores the skill's letter case.
func NewLink(organisation, agent, skill string) Link {
	return Link{fingerprint(organisation), fingerprint(agent), fingerprint(strings.ToLower(skill))}
}

func fingerprint(s string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return h.Sum64()
}

func (l Link) sameAgent(other Link) bool {
	return l.organisation == other.organisation && l.agent == other.agent
}

// An Ancestry lists who has held the work, from the root caller on. Its length
// is therefore the number of the next hop.
type Ancestry []Link

// Holds reports whether the link's agent is among the ancestors.
func (a Ancestry) Holds(l Link) bool { return slices.ContainsFunc(a, l.sameAgent) }

// Names returns each link's agent if it is one of the organisation's that are
// given, and otherwise "".
func (a Ancestry) Names(organisation string, agents iter.Seq[string]) []string {
	names := make([]string, len(a))
	for agent := range agents {
		candidate := NewLink(organisation, agent, "")
		for i, l := range a {
			if l.sameAgent(candidate) {
				names[i] = agent
			}
		}
	}
	return names
}

// Repeats reports whether handing the work to next would close a loop.
func (a Ancestry) Repeats(next Link, rule Rule) bool {
	switch rule {
	case Organisation:
		inside := func(l Link) bool { return l.organisation == next.organisation }
		return a.Holds(next) || !inside(a[len(a)-1]) && slices.ContainsFunc(a, inside)
	case Agent:
		return a.Holds(next)
	default:
		return a[0].sameAgent(next) || slices.Contains(a, next)
	}
}

// With returns the ancestry with one more link. It stops growing once it is
// too deep for any workspace, which only observe mode allows.
func (a Ancestry) With(next Link) Ancestry {
	return slices.Concat(a[:min(len(a), defaults.MaxDelegationDepth)], Ancestry{next})
}

// MarshalText writes the form that crosses between organisations.
func (a Ancestry) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, a.appendTo(nil)), nil
}

// UnmarshalText reads what MarshalText wrote.
func (a *Ancestry) UnmarshalText(text []byte) error {
	b, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || len(b)%linkSize != 0 {
		return errors.New("the ancestry is malformed")
	}
	*a = decodeAncestry(b)
	return nil
}

func (a Ancestry) appendTo(b []byte) []byte {
	for _, l := range a {
		b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, l.organisation), l.agent), l.skill)
	}
	return b
}

func decodeAncestry(b []byte) Ancestry {
	a := make(Ancestry, 0, len(b)/linkSize)
	for link := range slices.Chunk(b, linkSize) {
		a = append(a, Link{binary.BigEndian.Uint64(link), binary.BigEndian.Uint64(link[8:]), binary.BigEndian.Uint64(link[16:])})
	}
	return a
}
