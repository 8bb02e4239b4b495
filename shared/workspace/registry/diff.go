package registry

import (
	"bytes"
	"maps"
	"slices"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Change is one difference between two versions of a workspace.
type Change struct {
	Type    audit.Type `json:"type"`
	Key     string     `json:"key,omitzero"`
	Agent   string     `json:"agent,omitzero"`
	Changed []string   `json:"changed,omitzero"` // the names of the settings that differ
	Finding string     `json:"finding,omitzero"` // see Survey
	Details []Detail   `json:"details,omitzero"` // in a plan only
}

// diff lists what turns before into after.
func diff(before, after *Contents) []Change {
	var changes []Change
	changed := differing(before.Settings, after.Settings)
	if !maps.EqualFunc(before.Secrets, after.Secrets, bytes.Equal) {
		changed = append(changed, "secrets")
	}
	if before.Version == 0 {
		changes = append(changes, Change{Type: audit.WorkspaceCreated})
	} else if changed != nil {
		changes = append(changes, Change{Type: audit.WorkspaceUpdated, Changed: changed})
	}
	if kind := toggled(before.Suspended, after.Suspended, audit.WorkspaceSuspended, audit.WorkspaceResumed); kind != "" {
		changes = append(changes, Change{Type: kind})
	}
	return slices.Concat(changes, diffKeys(before, after), diffAgents(before, after))
}

func diffKeys(before, after *Contents) (changes []Change) {
	old, now := before.KeysByID(), after.KeysByID()
	for _, id := range union(old, now) {
		if kind := toggled(has(old, id), has(now, id), audit.KeyCreated, audit.KeyDeleted); kind != "" {
			changes = append(changes, Change{Type: kind, Key: id})
		} else if changed := differing(old[id], now[id]); has(after.Rotated, old[id].SHA256) {
			changes = append(changes, Change{Type: audit.KeyRotated, Key: id, Changed: changed})
		} else if changed != nil {
			changes = append(changes, Change{Type: audit.KeyUpdated, Key: id, Changed: changed})
		}
		if hash := now[id].Hash(); has(after.Revoked, hash) && !has(before.Revoked, hash) {
			changes = append(changes, Change{Type: audit.KeyRevoked, Key: id})
		}
	}
	return changes
}

func diffAgents(before, after *Contents) (changes []Change) {
	for _, id := range union(before.Agents, after.Agents) {
		changed := differing(before.Agents[id], after.Agents[id])
		if !bytes.Equal(before.Credentials[id], after.Credentials[id]) {
			changed = append(changed, "credential")
		}
		if kind := toggled(has(before.Agents, id), has(after.Agents, id), audit.AgentCreated, audit.AgentDeleted); kind != "" {
			changes = append(changes, Change{Type: kind, Agent: id, Finding: after.Surveys[id].Finding})
		} else if changed != nil {
			changes = append(changes, Change{Type: audit.AgentUpdated, Agent: id, Changed: changed, Finding: after.Surveys[id].Finding})
		}
		if kind := toggled(has(before.SuspendedAgents, id), has(after.SuspendedAgents, id),
			audit.AgentSuspended, audit.AgentResumed); kind != "" && has(after.Agents, id) {
			changes = append(changes, Change{Type: kind, Agent: id})
		}
	}
	return changes
}

func toggled(before, after bool, on, off audit.Type) audit.Type {
	switch {
	case before == after:
		return ""
	case after:
		return on
	}
	return off
}

// differing returns the names of the JSON members in which a and b differ.
func differing[T any](a, b T) []string {
	x, y := maps.Collect(rawjson.Marshal(a).Members()), maps.Collect(rawjson.Marshal(b).Members())
	var names []string
	for _, name := range union(x, y) {
		if x[name] != y[name] {
			names = append(names, name)
		}
	}
	return names
}

func union[V any](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

func has[K comparable, V any](m map[K]V, key K) bool {
	_, ok := m[key]
	return ok
}

// Same reports whether two declarations would be stored alike.
func Same[T any](a, b T) bool { return bytes.Equal(encode(a), encode(b)) }
