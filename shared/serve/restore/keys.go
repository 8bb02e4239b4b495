package restore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Key is one that works in the backup and perhaps should not.
type Key struct {
	Workspace string `json:"workspace"`
	ID        string `json:"id"`
	Since     Fate   `json:"since"`

	hash registry.Hash
}

// Keys returns the keys that the restore brings back to life. Without the old
// store, that could be any key that works.
func (r Restore) Keys(ctx context.Context) (revived []Key, err error) {
	backup, err := workspaces(ctx, r.Store)
	if err != nil {
		return nil, err
	}
	old, err := workspaces(ctx, r.Old)
	if err != nil {
		return nil, fmt.Errorf("reading the old store: %w", err)
	}
	for _, workspace := range slices.Sorted(maps.Keys(backup)) {
		byID := backup[workspace].KeysByID()
		for _, id := range slices.Sorted(maps.Keys(byID)) {
			key, since := byID[id], Unknown
			if r.Old != nil {
				since = fateIn(old[workspace], key)
			}
			if since != "" && fateIn(backup[workspace], key) == "" && !key.Expired(time.Now()) {
				revived = append(revived, Key{workspace, id, since, key.Hash()})
			}
		}
	}
	return revived, nil
}

func fateIn(workspace *registry.Entries, key registry.Key) Fate {
	if workspace == nil {
		return Removed
	} else if _, revoked := workspace.Revoked[key.Hash()]; revoked {
		return Revoked
	} else if _, kept := workspace.Keys[key.Hash()]; !kept {
		return Removed
	}
	return ""
}

func workspaces(ctx context.Context, s store.Store) (map[string]*registry.Entries, error) {
	if s == nil {
		return nil, nil
	}
	views, err := registry.New(s, nil).Workspaces(ctx) // nothing encrypted is opened, so it needs no keyring
	if err != nil {
		return nil, err
	}
	all := map[string]*registry.Entries{}
	for _, view := range views {
		contents, err := view.Contents(ctx)
		if err != nil {
			return nil, err
		}
		all[view.Workspace] = &contents.Entries
	}
	return all, nil
}

// RevokeKeys revokes keys that [Restore.Keys] returned.
func (r Restore) RevokeKeys(ctx context.Context, revived []Key) error {
	byWorkspace := map[string][]registry.Hash{}
	for _, key := range revived {
		byWorkspace[key.Workspace] = append(byWorkspace[key.Workspace], key.hash)
	}
	for workspace, hashes := range byWorkspace {
		_, err := registry.New(r.Store, nil).Update(ctx, actor,
			registry.Edit{Workspace: workspace, Apply: func(c *registry.Contents) error {
				for _, hash := range hashes {
					c.Revoked[hash] = time.Now().UTC()
				}
				return nil
			}})
		if err != nil {
			return err
		}
	}
	return nil
}
