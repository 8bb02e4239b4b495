package card

import (
	"strings"
	"weak"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Summary is what a directory says of an agent, in its served card's words.
type Summary struct {
	Name        string
	Description string
	Skills      []SkillSummary

	of weak.Pointer[Card]
}

// A SkillSummary is one skill in a directory.
type SkillSummary struct {
	ID          string   `json:"id"`
	Name        string   `json:"name,omitzero"`
	Description string   `json:"description,omitzero"`
	Tags        []string `json:"tags,omitempty"`

	UnscreenedID string `json:"-"` // for rules to match
}

// Summarize returns the words that [Found.Serve] would give, cut to
// [defaults.MaxSummaryBytes]. They are cut after the screen has seen them whole.
func (f Found) Summarize(address string, screen func(rawjson.Value) (rawjson.Value, error)) (Summary, error) {
	s := Summary{of: weak.Make(f.card)}
	p, err := f.profile(address, screen)
	if err != nil {
		return s, err
	}
	room := defaults.MaxSummaryBytes
	take := func(text string) string {
		text = strings.Clone(strings.ToValidUTF8(text[:min(len(text), defaults.MaxSummaryText, max(room, 0))], ""))
		room -= len(text)
		return text
	}
	s.Name, s.Description = take(p.Name), take(p.Description)

	// Every ID comes before any skill's prose, since a caller needs the ID to ask.
	const perSkill = 32
	var kept []skill
	for i, original := range f.skills() {
		if size := perSkill + len(original.ID); original.ID != "" && i < len(p.Skills) && size <= room {
			room -= size
			kept, s.Skills = append(kept, p.Skills[i]), append(s.Skills, SkillSummary{ID: p.Skills[i].ID, UnscreenedID: original.ID})
		}
	}
	for i, skill := range kept {
		s.Skills[i].Name, s.Skills[i].Description = take(skill.Name), take(skill.Description)
		for _, tag := range skill.Tags {
			if tag = take(tag); tag != "" {
				s.Skills[i].Tags = append(s.Skills[i].Tags, tag)
			}
		}
	}
	return s, nil
}

// Describes reports whether the summary was made from the card that was found.
func (s Summary) Describes(f Found) bool { return f.card != nil && s.of == weak.Make(f.card) }

// Cached reports whether the agent's public card, or the failure to get it, is
// at hand, so that asking for it would start no fetch.
func (r *Resolver) Cached(a Agent) bool {
	r.public.mu.Lock()
	defer r.public.mu.Unlock()
	e, ok := r.public.entries.Peek(a.key())
	return ok && e.current(a.lifetime(), a.authDigest)
}
