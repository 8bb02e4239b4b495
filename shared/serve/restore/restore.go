// Package restore readies a store that came from a backup, before any gateway
// runs on it.
package restore

import (
	"context"
	"errors"
	"fmt"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// actor is whom a restore's revocations are audited under.
const actor = "restore"

// A Restore is a store from a backup, and what is left of the one it replaces.
type Restore struct {
	Store store.Store
	Old   store.Store // nil if it is lost; it is only read
}

// A Fate is what became of a key or an operator after the backup.
type Fate string

// The fates.
const (
	Revoked    Fate = "revoked"
	Reinstated Fate = "revoked-then-restored" // the backup revives the console sessions that this ended
	Removed    Fate = "removed"
	Unknown    Fate = "unknown" // there is no old store to ask
)

// VoidApprovals denies every held message, since any may have been dispatched
// after the backup, and returns how many there were.
func (r Restore) VoidApprovals(ctx context.Context) (total int, err error) {
	views, err := registry.New(r.Store, nil).Workspaces(ctx)
	if err != nil {
		return 0, err
	}
	approvals := &approval.Service{Store: r.Store}
	for _, view := range views {
		voided, err := approvals.VoidAll(ctx, view.Workspace)
		if total += voided; err != nil {
			return total, err
		}
	}
	return total, nil
}

// OpenEpochs signs the restore into every workspace's chain, those that began
// after the backup included, and returns each one's new epoch.
func (r Restore) OpenEpochs(ctx context.Context, signer keys.Signer, reason string) (map[string]uint64, error) {
	if _, err := signedlog.NewReader(r.Store).PublicKeys(ctx); errors.Is(err, signedlog.ErrNoKeys) {
		return nil, errors.New("no gateway has ever run on this store; check that it is the restored one")
	} else if err != nil {
		return nil, err
	}
	sealer, epochs := signedlog.NewSealer(r.Store, signer, search.NewIndexer(r.Store), signedlog.Hooks{}), map[string]uint64{}
	for _, s := range []store.Store{r.Store, r.Old} {
		if s == nil {
			continue
		}
		names, err := signedlog.NewReader(s).Workspaces(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if epochs[name] != 0 {
				continue
			}
			if epochs[name], err = sealer.OpenEpoch(ctx, name, reason); err != nil {
				return nil, fmt.Errorf("opening an epoch for %s: %w", name, err)
			}
		}
	}
	return epochs, nil
}
