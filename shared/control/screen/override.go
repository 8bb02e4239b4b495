package screen

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// IsSet reports whether the block says anything.
func (s *Settings) IsSet() bool { return !reflect.ValueOf(s).Elem().IsZero() }

// Over returns an agent's settings, completed by its workspace's. The agent's lists
// come first, so that an error's path fits the agent's block.
func (s Settings) Over(workspace Settings) Settings {
	s.Action = cmp.Or(s.Action, workspace.Action)
	s.Names = cmp.Or(s.Names, workspace.Names)
	s.BinaryFiles = cmp.Or(s.BinaryFiles, workspace.BinaryFiles)
	s.UnreadableFiles = cmp.Or(s.UnreadableFiles, workspace.UnreadableFiles)
	s.Stream = cmp.Or(s.Stream, workspace.Stream)
	s.HoldCharacters = cmp.Or(s.HoldCharacters, workspace.HoldCharacters)
	s.HoldBytes = cmp.Or(s.HoldBytes, workspace.HoldBytes)
	s.HoldEvents = cmp.Or(s.HoldEvents, workspace.HoldEvents)
	s.TokenLifetimeSeconds = cmp.Or(s.TokenLifetimeSeconds, workspace.TokenLifetimeSeconds)
	s.Allow = slices.Concat(s.Allow, workspace.Allow)

	decided := map[string]bool{} // the types whose action the agent gives
	for name := range s.Types {
		decided[typeName(name)] = true
	}
	for _, p := range s.Patterns {
		decided[typeName(p.Name)] = decided[typeName(p.Name)] || p.Action != ""
	}
	s.Patterns = slices.Clone(s.Patterns)
	for _, p := range workspace.Patterns {
		if decided[typeName(p.Name)] {
			p.Action = ""
		}
		s.Patterns = append(s.Patterns, p)
	}
	types := map[string]Action{}
	for name, action := range workspace.Types {
		if !decided[typeName(name)] {
			types[name] = action
		}
	}
	maps.Copy(types, s.Types)
	s.Types = types
	return s
}

// typeName returns a type's name as findings have it.
func typeName(written string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToUpper(strings.TrimSpace(written)))
}

// Same reports whether two sets of rules come from the same settings.
func (r *Rules) Same(other *Rules) bool { return reflect.DeepEqual(r.settings, other.settings) }

// Mask returns rules for showing content to a person. They redact every type,
// whatever its action, and refuse nothing.
func (r *Rules) Mask() *Rules { return r.mask() }

func (s Settings) mask() *Rules {
	masking := Settings{Action: Redact, Allow: s.Allow, UnreadableFiles: AllowBinary}
	for _, pattern := range s.Patterns {
		masking.Patterns = append(masking.Patterns, Pattern{Name: pattern.Name, Regex: pattern.Regex})
	}
	rules, _ := Compile(masking) // these have compiled once
	rules.masks = true
	return rules
}

// Redacting returns the rules with REDACT in place of BLOCK. They are for what a server
// says of itself, where one example address must not hide all of its tools.
func (r *Rules) Redacting() *Rules { return r.redacting() }

func (r *Rules) withoutBlocking() *Rules {
	softer := *r
	softer.actions = maps.Clone(r.actions)
	for kind, action := range r.actions {
		if action == Block {
			softer.actions[kind] = Redact
		}
	}
	return &softer
}
