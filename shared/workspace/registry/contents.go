package registry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Contents are the whole of one version of a workspace.
type Contents struct {
	Workspace string
	Version   int64 // zero for a workspace that does not exist yet
	Suspended bool
	Settings  Settings
	Entries

	registry *Registry
}

// Contents reads every page of the view. The result is the caller's to change.
func (v *View) Contents(ctx context.Context) (*Contents, error) {
	gets := map[int]*store.Get{}
	var ops []store.Op
	for i, digest := range v.pointer.Buckets {
		if digest != "" && v.pages[i].Load() == nil {
			gets[i] = &store.Get{Key: pageKey(v.Workspace, digest)}
			ops = append(ops, gets[i])
		}
	}
	if err := v.registry.store.Do(ctx, ops...); err != nil {
		return nil, unavailable(err)
	}
	for i, get := range gets {
		page := new(Entries)
		if err := decodePage(get, page); err != nil {
			return nil, err
		}
		v.pages[i].Store(page)
	}

	c := v.registry.empty(v.Workspace)
	c.Version, c.Suspended, c.Settings = v.Version(), v.Suspended(), v.Settings
	for i := range v.pages {
		if page := v.pages[i].Load(); page != nil {
			c.add(page)
		}
	}
	return c, nil
}

func (r *Registry) empty(workspace string) *Contents {
	return &Contents{Workspace: workspace, Entries: newEntries(), registry: r}
}

func newEntries() Entries {
	return Entries{
		Keys: map[Hash]Key{}, Agents: map[string]Agent{}, Credentials: map[string][]byte{}, Surveys: map[string]Survey{},
		Secrets: map[string][]byte{}, Patterns: map[string][]string{},
		Revoked: map[Hash]time.Time{}, Rotated: map[Hash]Rotation{}, SuspendedAgents: map[string]time.Time{},
		DisabledAgents: map[string]time.Time{}, RevokedSubjects: map[Hash]RevokedSubject{},
	}
}

func (e *Entries) add(page *Entries) {
	maps.Copy(e.Keys, page.Keys)
	maps.Copy(e.Agents, page.Agents)
	maps.Copy(e.Credentials, page.Credentials)
	maps.Copy(e.Surveys, page.Surveys)
	maps.Copy(e.Secrets, page.Secrets)
	maps.Copy(e.Patterns, page.Patterns)
	maps.Copy(e.Rotated, page.Rotated)
	maps.Copy(e.Revoked, page.Revoked)
	maps.Copy(e.RevokedSubjects, page.RevokedSubjects)
	maps.Copy(e.SuspendedAgents, page.SuspendedAgents)
	maps.Copy(e.DisabledAgents, page.DisabledAgents)
}

func (c *Contents) clone() *Contents {
	clone := *c
	clone.Entries = newEntries()
	clone.add(&c.Entries)
	return &clone
}

// KeysByID indexes the keys by their IDs.
func (e *Entries) KeysByID() map[string]Key {
	keys := make(map[string]Key, len(e.Keys))
	for _, key := range e.Keys {
		keys[key.ID] = key
	}
	return keys
}

// paginate returns the contents' pointer, and its pages by digest.
func (c *Contents) paginate() (pointer, map[string][]byte, error) {
	var split [buckets]Entries
	for i := range split {
		split[i] = newEntries()
	}
	spread(c.Keys, func(i int) map[Hash]Key { return split[i].Keys })
	spread(c.Agents, func(i int) map[string]Agent { return split[i].Agents })
	spread(c.Credentials, func(i int) map[string][]byte { return split[i].Credentials })
	spread(c.Surveys, func(i int) map[string]Survey { return split[i].Surveys })
	spread(c.Secrets, func(i int) map[string][]byte { return split[i].Secrets })
	spread(c.patterns(), func(i int) map[string][]string { return split[i].Patterns })
	spread(c.Rotated, func(i int) map[Hash]Rotation { return split[i].Rotated })
	spread(c.Revoked, func(i int) map[Hash]time.Time { return split[i].Revoked })
	spread(c.RevokedSubjects, func(i int) map[Hash]RevokedSubject { return split[i].RevokedSubjects })
	spread(c.SuspendedAgents, func(i int) map[string]time.Time { return split[i].SuspendedAgents })
	spread(c.DisabledAgents, func(i int) map[string]time.Time { return split[i].DisabledAgents })

	settings := encode(c.Settings)
	p := pointer{Version: c.Version, Suspended: c.Suspended, Marked: c.Settings.Limits.needMarkers(), Settings: digestOf(settings)}
	p.NoSecrets, p.KeyIssuers = c.schemes()
	pages := map[string][]byte{p.Settings: settings}
	for i := range split {
		if page := encode(split[i]); string(page) != "{}" {
			p.Buckets[i] = digestOf(page)
			pages[p.Buckets[i]] = page
		}
	}
	for _, page := range pages {
		if len(page) > store.MaxValueBytes {
			return pointer{}, nil, refusal.ConfigInvalid.New(
				"workspace %s is too large: its settings, and each 64th of its keys and agents, must fit in %d KiB; split it",
				c.Workspace, store.MaxValueBytes>>10)
		}
	}
	return p, pages, nil
}

// schemes returns whether every key is for an issuer's tokens, and for which issuers'.
func (c *Contents) schemes() (noSecrets bool, issuers []string) {
	named := map[string]bool{}
	for hash, key := range c.Keys {
		if !has(c.Revoked, hash) {
			named[key.Issuer] = true
		}
	}
	noSecrets = len(named) > 0 && !named[""]
	delete(named, "")
	return noSecrets, slices.Sorted(maps.Keys(named))
}

func spread[Name ~string, V any](all map[Name]V, page func(bucket int) map[Name]V) {
	for name, value := range all {
		page(bucketOf(name))[name] = value
	}
}
