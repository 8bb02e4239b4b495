package signedlog

import (
	"context"
	"fmt"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/base/defaults"
)

// OpenEpoch signs the fact that a workspace's chain was restored from a backup,
// and returns the new epoch. Call it before anything else seals into the
// restored store: a verifier excuses only the checkpoints lost from here on.
func (s *Sealer) OpenEpoch(ctx context.Context, workspace, reason string) (epoch uint64, err error) {
	if !proof.ValidName(workspace) {
		return 0, fmt.Errorf("%q is not a workspace's name", workspace)
	}
	if len(reason) > defaults.MaxRestoreReasonBytes {
		return 0, fmt.Errorf("the reason has %d bytes; shorten it to %d", len(reason), defaults.MaxRestoreReasonBytes)
	}
	opened, err := s.sealOwnEvent(ctx, workspace, audit.EpochOpened, audit.Upkeep{RestoreReason: reason},
		func(c *proof.Checkpoint) { c.Epoch++ })
	if err != nil {
		return 0, err
	}
	return opened.Epoch, nil
}
