package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A catalog is one version of a workspace, put in order once so that a page of
// it costs the same however much it holds. It is shared, so nothing changes it.
type catalog struct {
	*registry.Contents
	view     *registry.View
	keys     []registry.Key              // by ID
	agents   []registry.Agent            // by ID
	overlaps map[registry.Hash]time.Time // when the last of a key's earlier secrets stops
	speakers map[string]bool             // each source of a key, and whether a key names it as its agent
}

func keyID(k registry.Key) string     { return k.ID }
func agentID(a registry.Agent) string { return a.ID }

// catalog returns the current version's.
func (s *Service) catalog(ctx context.Context, workspace string) (*catalog, error) {
	view, err := s.registry.View(ctx, workspace)
	if err != nil {
		return nil, err
	}
	if kept, ok := s.catalogs.Load(workspace); ok && kept.(*catalog).view == view {
		return kept.(*catalog), nil
	}
	contents, err := view.Contents(ctx)
	if err != nil {
		return nil, err
	}
	c := &catalog{
		contents, view, sortedBy(keyID, contents.Keys), sortedBy(agentID, contents.Agents),
		map[registry.Hash]time.Time{}, map[string]bool{},
	}
	for _, key := range c.keys {
		c.speakers[key.Source()] = c.speakers[key.Source()] || key.Agent != ""
	}
	for _, r := range c.Rotated {
		if r.Until.After(c.overlaps[r.Successor]) {
			c.overlaps[r.Successor] = r.Until
		}
	}
	s.catalogs.Store(workspace, c)
	return c, nil
}

func (c *catalog) key(id string) (registry.Key, error) {
	if rest := from(c.keys, keyID, id); len(rest) > 0 && rest[0].ID == id {
		return rest[0], nil
	}
	return registry.Key{}, noKey(id)
}

func sortedBy[K comparable, V any](id func(V) string, entries map[K]V) []V {
	return slices.SortedFunc(maps.Values(entries), func(a, b V) int { return cmp.Compare(id(a), id(b)) })
}

// from returns the entries whose IDs are not before first.
func from[V any](sorted []V, id func(V) string, first string) []V {
	i, _ := slices.BinarySearchFunc(sorted, first, func(entry V, first string) int { return cmp.Compare(id(entry), first) })
	return sorted[i:]
}
